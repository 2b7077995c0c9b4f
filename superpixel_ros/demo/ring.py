"""The drawn ring: its rig file, and the processes that rig.launch.py would start for it."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from posixpath import join
from subprocess import Popen
from typing import Any

from superpixel_ros.demo.processes import running, running_node
from superpixel_ros.demo.scenes.lenses import pinhole, ring
from superpixel_ros.rigs.views import Mount
from superpixel_ros.ros.launching.rig import plan_rig

NAMES = ("front", "left", "back", "right")
FOV_DEG = 100.0


def ring_mounts(width: int, height: int) -> dict[str, Mount]:
    mounts = ring(len(NAMES), pinhole(FOV_DEG, width, height))
    return dict(zip(NAMES, mounts.values(), strict=True))


@contextmanager
def running_ring(
    namespace: str, size: tuple[int, int], rate: float, parameters: Mapping[str, Any]
) -> Iterator[dict[str, Popen[bytes]]]:
    """Run the cameras, a node for each and the joining node, for the length of the block."""
    mounts = ring_mounts(*size)
    cameras = [{"namespace": name, "pose": mounts[name].pose.tolist()} for name in mounts]
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rig.yaml")
        file.write_text(json.dumps({"defaults": parameters, "join": True, "cameras": cameras}))
        rig = plan_rig(file)
        nodes = {f"{plan.namespace} node": ("node", plan) for plan in rig.cameras}
        nodes["joining node"] = "rig_node", rig.joining_node()
        starts = {
            name: running_node(
                f"superpixel_ros.ros.{module}",
                join(namespace, plan.namespace).rstrip("/"),
                plan.parameters,
                plan.remappings,
            )
            for name, (module, plan) in nodes.items()
        }
        words = [*map(str, (*size, rate)), "--ros-args", "-r", f"__ns:={namespace}"]
        # The cameras start first and so stop last, or their nodes would warn of that.
        starts = {"ring": running("superpixel_ros.demo.camera.ring", words), **starts}
        yield {name: stack.enter_context(start) for name, start in starts.items()}
