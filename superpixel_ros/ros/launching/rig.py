"""A rig file, which lists cameras: one node for each."""

from pathlib import Path
from typing import Any

from superpixel_ros.images.user_paths import user_path
from superpixel_ros.io.parameter_files import preset_names
from superpixel_ros.io.yaml_files import mapping, read_yaml
from superpixel_ros.options import Option
from superpixel_ros.ros.launching.plan import NodePlan, plan_node

RIG_ARGUMENTS = {"rig": Option("rig", "", "A YAML file that lists cameras, as config/rig.yaml.")}


def plan_rig(path: str | Path) -> list[NodePlan]:
    """Return a plan for each camera, or raise a ValueError that names the faulty one."""
    rig = read_yaml(path)
    cameras, defaults = rig.pop("cameras", None), mapping(rig.pop("defaults", None), "defaults")
    if rig:
        raise ValueError(f"{path} may hold cameras and defaults, but not {next(iter(rig))}")
    if not cameras or not isinstance(cameras, list):
        raise ValueError(f"{path} must list cameras, each beginning `- namespace: NAME`")
    folder = user_path(path).absolute().parent
    plans: list[NodePlan] = []
    for number, camera in enumerate(cameras, 1):
        try:
            plan = plan_node(anchored({**defaults, **mapping(camera, "it")}, folder))
            if not plan.namespace or any(plan.namespace == other.namespace for other in plans):
                raise ValueError("it needs a namespace of its own")
        except ValueError as error:
            raise ValueError(f"{path}, camera {number}: {error}") from error
        plans.append(plan)
    return plans


def anchored(camera: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Take the files that a camera names as relative to the rig file."""
    return camera | {
        name: str(folder / user_path(value))
        for name in ("preset", "params_file", "mask_file")
        if isinstance(value := camera.get(name), str) and value not in ("", *preset_names())
    }
