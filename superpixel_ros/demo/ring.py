"""A ring of four cameras in the drawn town square, and what rig.launch.py would start for it."""

import json
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from posixpath import join
from subprocess import Popen
from typing import Any

from superpixel_ros.demo.camera.sources import SourceFrame, paced
from superpixel_ros.demo.processes import running, running_node
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays, places_in_panorama, ring, sampled
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.rigs.views import Mount
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.ros.transport import mark_segments

NAMES = ("front", "left", "back", "right")
FOV_DEG = 100.0
DRAWN = 12  # frames, played forth and back, so that drawing takes no time from the nodes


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
        # The cameras start first and so stop last, or their nodes would warn of that.
        starts = {"ring": running(__name__, [json.dumps([namespace, *size, rate])])}
        for plan in *rig.cameras, rig.joining_node():
            module = f"superpixel_ros.ros.{'node' if plan.namespace else 'rig_node'}"
            starts[f"{plan.namespace or 'joining'} node"] = running_node(
                module,
                join(namespace, plan.namespace).rstrip("/"),
                plan.parameters,
                plan.remappings,
            )
        yield {name: stack.enter_context(start) for name, start in starts.items()}


def publish_ring(namespace: str, width: int, height: int, rate: float) -> None:
    """Let the cameras take turns, until a signal."""
    from superpixel_ros.demo.camera.publisher import CameraNode  # These need ROS.
    from superpixel_ros.ros.process import ros_session

    square, frames = Panorama(2048, 1024), []
    mounts = ring_mounts(width, height).values()
    places = [places_in_panorama(pixel_rays(mount), square.draw(0).shape) for mount in mounts]
    focal = next(iter(mounts)).camera.fx
    for panorama in (square.draw(index / rate) for index in range(DRAWN)):
        frames.append([SourceFrame(sampled(panorama, x), "bgr8", focal=focal) for x in places])
    played = cycle(frame for turn in frames + frames[-2:0:-1] for frame in turn)
    with suppress(KeyboardInterrupt), ros_session():
        cameras = [CameraNode(name, False, frames[0][0], join(namespace, name)) for name in NAMES]
        mark_segments()
        for camera, frame in zip(cycle(cameras), paced(played, rate * len(NAMES))):
            camera.publish(frame)


if __name__ == "__main__":
    publish_ring(*json.loads(sys.argv[1]))
