"""From launch arguments to one node's namespace, remappings and parameters."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from superpixel_ros.settings.model_file import with_model
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.parameter_files import NODE_NAME, read_parameter_file
from superpixel_ros.settings.parameters import PARAMETERS, check_parameters, with_preset
from superpixel_ros.settings.topics import SIDE_INPUTS, beside, is_ros_name, without_transport
from superpixel_ros.settings.yaml_files import from_text

WIRING = (
    Option("image", "image", "The camera's topic, an Image or a CompressedImage."),
    *(
        Option(name, "" if name in ("camera_info", "depth") else name, description)
        for name, description in SIDE_INPUTS.items()
    ),
    Option("namespace", "", "The node's namespace."),
    Option("params_file", "", "A ROS 2 parameter file. It wins over the preset."),
)
SIM_TIME = Option("use_sim_time", False, "Take the time from /clock.")
NODE_ARGUMENTS = {**{each.name: each for each in WIRING}, **PARAMETERS, SIM_TIME.name: SIM_TIME}


class NodePlan(NamedTuple):
    """All that starts one node."""

    namespace: str
    remappings: dict[str, str]
    parameters: dict[str, Any]
    in_force: dict[str, Any]  # every parameter as the node will have it
    named_sides: tuple[str, ...] = ()  # the side inputs whose topics were given


def plan_node(given: Mapping[str, Any], preferred: Mapping[str, Any] | None = None) -> NodePlan:
    """Check the values of some `NODE_ARGUMENTS`, or raise a ValueError.

    The order of precedence is `given`, `preferred`, the parameter file, the preset and the model.
    """
    parameters = {name: checked(name, value) for name, value in given.items()}
    wiring = {each.name: parameters.pop(each.name, each.default) for each in WIRING}
    namespace, image = wiring["namespace"].strip("/"), wiring["image"]
    if namespace and not is_ros_name(namespace):
        raise ValueError(f"namespace must be a ROS name such as head/left, got {namespace!r}")
    for name in "image", *SIDE_INPUTS:
        if name in given and wiring[name] and not is_topic_name(wiring[name]):
            raise ValueError(f"{name} must be a topic such as /front/{name}, got {wiring[name]!r}")
    # launch_ros would only warn of a missing file, and ROS would pass over another node's section.
    node = "/" + "/".join(filter(None, (namespace, NODE_NAME)))
    filed = read_parameter_file(wiring["params_file"], node) if wiring["params_file"] else {}
    parameters = {**filed, **(preferred or {}), **parameters}
    merged = with_model(with_preset(parameters, node))
    check_parameters(merged)
    if image != without_transport(image) and "image_transport" in merged:
        # The topic is named in full, so the node must not add a transport to it.
        parameters["image_transport"] = merged["image_transport"] = "auto"
    remappings = {name: wiring[name] for name in ("image", *SIDE_INPUTS)}
    remappings["camera_info"] = wiring["camera_info"] or beside(image, "camera_info")
    if not wiring["depth"]:  # Any rule for it would make the node read depth.
        del remappings["depth"]
    defaults = {name: option.default for name, option in NODE_ARGUMENTS.items()}
    named_sides = tuple(name for name in SIDE_INPUTS if given.get(name))
    return NodePlan(namespace, remappings, parameters, defaults | merged, named_sides)


def checked(name: str, value: Any) -> Any:
    if name not in NODE_ARGUMENTS:
        similar = difflib.get_close_matches(str(name), NODE_ARGUMENTS, n=1)
        hint = f"; did you mean {similar[0]}?" if similar else ""
        raise ValueError(f"unknown setting {name}{hint}")
    if isinstance(value, str) and "\0" in value:
        raise ValueError(f"{name} holds a NUL character; remove it")
    return NODE_ARGUMENTS[name].checked(value)


def is_topic_name(name: str) -> bool:
    """Tell whether a topic can be remapped to this name, which may hold `~` and `{node}`."""
    return is_ros_name(re.sub(r"^~|\{\w+\}", "node", name).removeprefix("/"))


def read_arguments(texts: Mapping[str, str], declared: Mapping[str, Option]) -> dict[str, Any]:
    """Return the declared arguments that are not empty, each in its own type."""
    return {name: from_text(texts[name], declared[name]) for name in declared if texts.get(name)}
