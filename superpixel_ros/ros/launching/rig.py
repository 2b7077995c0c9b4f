"""A rig file, which lists cameras: one node for each, and one that joins their graphs."""

from contextlib import suppress
from pathlib import Path
from posixpath import join
from typing import Any, NamedTuple

from superpixel_ros.ros.launching.plan import NODE_ARGUMENTS, NodePlan, is_topic_name, plan_node
from superpixel_ros.settings.join import JOIN_OPTIONS, JoinSettings, RigMember, open_calibration
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.parameter_files import NODE_NAME, preset_names
from superpixel_ros.settings.topics import is_rectified, is_ros_name
from superpixel_ros.settings.user_text import concerning, user_path
from superpixel_ros.settings.yaml_files import mapping, read_yaml

RIG_FILE = Option("rig", "", "A YAML file that lists cameras, as config/rig.yaml.")
ONLY = Option("only", "", "What starts on this host: cameras' namespaces, and join. Default: all.")
RIG_ARGUMENTS = {each.name: each for each in (RIG_FILE, ONLY)}
FRAME_AXES = Option("frame_axes", "auto", "", choices=("auto", "optical", "body"))
MEMBER_KEYS = ("join", "pose", FRAME_AXES.name)
FILE_KEYS = ["preset", "lens_calibration", "classifier"]
FILE_KEYS += [name for name in NODE_ARGUMENTS if name.endswith("_file")]


class RigPlan(NamedTuple):
    """All that a rig file starts."""

    path: Path
    cameras: list[NodePlan]
    join: JoinSettings | None

    def joining_node(self) -> NodePlan:
        """The node reads the file itself, since ROS parameters cannot hold a list of cameras."""
        is_simulated = any(plan.in_force["use_sim_time"] for plan in self.cameras)
        clock = {"use_sim_time": True} if is_simulated else {}
        return NodePlan("", {}, {RIG_FILE.name: str(self.path), **clock}, {})

    def only(self, names: str) -> "RigPlan":
        """Return the part that is named, for a rig whose nodes run on several hosts."""
        known = [plan.namespace for plan in self.cameras] + ["join"] * bool(self.join)
        wanted = [name.strip("/") for name in names.replace(",", " ").split()] or known
        for name in (name for name in wanted if name not in known):
            raise ValueError(f"only: {self.path} has no {name}; choose among {', '.join(known)}")
        cameras = [plan for plan in self.cameras if plan.namespace in wanted]
        return RigPlan(self.path, cameras, self.join if "join" in wanted else None)


def plan_rig(path: str | Path) -> RigPlan:
    """Check a rig file, or raise a ValueError that names the faulty camera."""
    rig = read_yaml(path)
    cameras, defaults = rig.pop("cameras", None), mapping(rig.pop("defaults", None), "defaults")
    joining = rig.pop("join", False)
    if rig:
        raise ValueError(f"{path} may hold cameras, defaults and join, but not {next(iter(rig))}")
    if not cameras or not isinstance(cameras, list):
        raise ValueError(f"{path} must list cameras, each beginning `- namespace: NAME`")
    file = user_path(path).absolute()
    plans: list[NodePlan] = []
    members = []
    for number, camera in enumerate(cameras, 1):
        with concerning(f"{path}, camera {number}"):
            entry = anchored({**defaults, **mapping(camera, "it")}, file.parent)
            for_join = *MEMBER_KEYS, *["calibrated_as"] * ("calibration_file" not in entry)
            plan = plan_node({key: entry[key] for key in entry if key not in for_join})
            if not plan.namespace or any(plan.namespace == other.namespace for other in plans):
                raise ValueError("it needs a namespace of its own")
            if joining is not False and Option("join", True, "").checked(entry.get("join", True)):
                members.append(member(plan, entry))
        plans.append(plan)
    with concerning(f"{path}, join"):
        settings = None if joining is False else join_settings(joining, members, file.parent)
    if settings and settings.calibration_file:
        plans = [with_filed_lens(plan, settings) for plan in plans]
    return RigPlan(file, plans, settings)


def with_filed_lens(plan: NodePlan, settings: JoinSettings) -> NodePlan:
    """Give a camera's node the lens that the join will use, so that both mask the same pixels."""
    for each in (each for each in settings.members if each.name == plan.namespace):
        with suppress(ValueError):  # The joining node reports it, and the cameras' nodes go on.
            file = open_calibration(settings.calibration_file)
            if file.has_lens_of(each):
                lens = {"calibration_file": file.path, "calibrated_as": file.name_of(each)}
                return plan._replace(parameters=plan.parameters | lens)
    return plan


def anchored(camera: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Take the files that a camera names as relative to the rig file."""
    return camera | {
        name: str(folder / user_path(value))
        for name in FILE_KEYS
        if isinstance(value := camera.get(name), str) and value not in ("", *preset_names())
    }


def member(plan: NodePlan, entry: dict[str, Any]) -> RigMember:
    name, values = plan.namespace, plan.in_force
    if (projection := values["projection"]) != "planar":
        raise ValueError(f"{name} is {projection}, and cannot be joined; give it `join: false`")
    if not values["graph"]:
        raise ValueError(f"{name} has no graph to join; give it `graph: true` or `join: false`")
    if values["calibration_file"]:
        raise ValueError(f"{name} is joined, so its calibration_file belongs under join")
    image = topic_of(plan, "image")
    return RigMember(
        name,
        join(name, NODE_NAME),
        image,
        topic_of(plan, "camera_info"),
        is_rectified(image, values["calibration"]),
        int(values["n_segments"]),
        entry.get("pose"),
        str(entry.get("calibrated_as") or ""),
        FRAME_AXES.checked(entry.get(FRAME_AXES.name, FRAME_AXES.default)),
    )


def topic_of(plan: NodePlan, name: str) -> str:
    """Return the topic that a camera's node reads, as seen from outside its namespace."""
    topic = plan.remappings[name].replace("~", NODE_NAME).replace("{node}", NODE_NAME)
    for key in "{ns}", "{namespace}":
        topic = topic.replace(key, f"/{plan.namespace}")
    return join(plan.namespace, topic)


def join_settings(given: Any, members: list[RigMember], folder: Path) -> JoinSettings:
    given = {} if given is True else mapping(given, "it")
    for key in (key for key in given if key not in JOIN_OPTIONS):
        raise ValueError(f"it may hold {', '.join(JOIN_OPTIONS)}, but not {key}")
    if not members:
        raise ValueError("every camera has `join: false`, so there is nothing to join")
    values = {
        name: option.checked(option.default if given.get(name) is None else given[name])
        for name, option in JOIN_OPTIONS.items()
    }
    if "/" in values["name"] or not is_ros_name(values["name"]):
        raise ValueError(f"name must be a node's name such as rig, got {values['name']!r}")
    if not is_topic_name(values["tf_topic"]):
        raise ValueError(f"tf_topic must be a topic such as /tf_static, got {values['tf_topic']!r}")
    if values["calibration_file"]:
        values["calibration_file"] = str(folder / user_path(values["calibration_file"]))
        read_yaml(values["calibration_file"])
    return JoinSettings(tuple(members), **values | {"frame": values["frame"].lstrip("/")})
