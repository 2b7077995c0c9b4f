"""The node's settings as ROS parameters."""

from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from superpixel_ros.settings.model_file import OF_THE_RUN, with_model
from superpixel_ros.settings.options import OPTIONS, Option
from superpixel_ros.settings.parameters import (
    FIXED_AT_START,
    PARAMETERS,
    is_ros_parameter,
    refuse_misspelt,
    with_preset,
)
from superpixel_ros.settings.user_text import one_line
from superpixel_ros.settings.yaml_files import from_text


def declare_beside_others(node: Node, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Declare our parameters on a node that has parameters of its own, and leave those alone."""
    for name in defaults:
        if name not in PARAMETERS and not is_ros_parameter(name):
            refuse_misspelt(name)
            raise ValueError(f"unknown parameter {name}; see docs/options.md")
    if taken := [name for name in PARAMETERS if node.has_parameter(name)]:
        raise ValueError(
            f"the node has already declared {', '.join(taken)}, which the segmenter needs; "
            "rename yours, or give the segmenter a node of its own"
        )
    ours = {
        name: value
        for name, value in overrides_of(node).items()
        if name in PARAMETERS or is_ros_parameter(name)
    }
    return declare_parameters(node, {**defaults, **ours})


def undeclare(node: Node) -> None:
    """Take our parameters off a node. rclpy's own way refuses those that are read-only."""
    for name in PARAMETERS:
        node._parameters.pop(name, None)
        node._descriptors.pop(name, None)


def overrides_of(node: Node) -> dict[str, Any]:
    # rclpy has no public way to see what was given before it is declared.
    return {name: each.value for name, each in node._parameter_overrides.items()}


def declare_parameters(node: Node, explicit: Mapping[str, Any]) -> dict[str, Any]:
    """Declare every parameter, or raise a ValueError.

    Return their values, but for the options that are left to the defaults or to a model.
    """
    chosen = with_preset(explicit, node.get_fully_qualified_name())
    given, left = with_model(chosen), OPTIONS.keys() - {*chosen, *OF_THE_RUN}
    values = {name: from_text(given.get(name, x.default), x) for name, x in PARAMETERS.items()}
    for name, value in values.items():
        node.declare_parameter(name, value, descriptor(PARAMETERS[name]), ignore_override=True)
        if value == ():
            node.set_parameters([as_parameter(name, value)])
    for name in sorted(given.keys() - PARAMETERS.keys()):
        adopt_other_parameter(node, name, given[name])
    return {name: value for name, value in values.items() if name not in left}


def as_parameter(name: str, value: Any) -> Parameter:
    if isinstance(value, tuple):  # rclpy would take an empty list for one of bytes.
        return Parameter(name, Parameter.Type.DOUBLE_ARRAY, list(value))
    return Parameter(name, value=value)


def adopt_other_parameter(node: Node, name: str, value: Any) -> None:
    if name == "use_sim_time":  # rclpy has declared it, but has not seen the preset.
        node.set_parameters([Parameter(name, value=Option(name, False, "").checked(value))])
    elif name.startswith("qos_overrides.") and not node.has_parameter(name):
        node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
    elif not is_ros_parameter(name):
        refuse_misspelt(name)
        node.get_logger().warning(f"unknown parameter {name} is ignored")


def descriptor(option: Option) -> ParameterDescriptor:
    described = ParameterDescriptor(
        description=option.description + (f" In {option.unit}." if option.unit else ""),
        additional_constraints=f"One of {', '.join(option.choices)}." if option.choices else "",
        read_only=option.name in FIXED_AT_START,
        # Without this, ROS refuses 10 where it expects 10.0.
        dynamic_typing=not isinstance(option.default, bool | str),
    )
    if option.limits and isinstance(option.default, int):
        low, high = option.limits
        described.integer_range = [IntegerRange(from_value=int(low), to_value=int(high), step=1)]
    elif option.limits:
        low, high = map(float, option.limits)
        described.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return described


def on_change(node: Node, apply: Callable[[dict[str, Any]], None]) -> Callable[[], None]:
    """Call `apply` with changed values, until what this returns is called.

    It may add others that follow from them. Any exception refuses them, and gives the reason.
    """

    def consider(parameters: list[Parameter]) -> SetParametersResult:
        try:
            values = {each.name: checked(each) for each in parameters if each.name in PARAMETERS}
            if values:
                apply(values)
        except Exception as error:  # rclpy would let it end the node.
            return SetParametersResult(successful=False, reason=one_line(error))
        # rclpy stores what is in this list, and Humble has no other way to correct a type.
        others = [each for each in parameters if each.name not in values]
        parameters[:] = [*others, *(as_parameter(*each) for each in values.items())]
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(consider)
    return lambda: node.remove_on_set_parameters_callback(consider)


def checked(parameter: Parameter) -> Any:
    if parameter.value is None:
        raise ValueError(f"{parameter.name} cannot be unset")
    # `ros2 param set` and `load` send nan and 1e-06 as text, and a list with them as one text.
    return from_text(parameter.value, PARAMETERS[parameter.name])
