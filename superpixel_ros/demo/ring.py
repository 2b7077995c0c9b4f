"""A ring of four cameras in the drawn town square, and what rig.launch.py would start for it."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import cycle
from posixpath import join
from typing import Any

import numpy as np

from superpixel_ros.camera.poses import as_pose
from superpixel_ros.demo.processes import Children
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays, places_in_panorama, sampled
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.demo.sources import SourceFrame, paced
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_labels, read_table
from superpixel_ros.io.rig_view import draw_rig
from superpixel_ros.rig import Rig
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.views import Mount
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.ros.transport import mark_segments
from superpixel_ros.settings.join import JOIN_OPTIONS

NAMES = ("front", "left", "back", "right")
FOV_DEG = 100.0
DRAWN = 12  # frames, played forth and back, so that drawing takes no time from the nodes


def ring_mounts(width: int, height: int) -> dict[str, Mount]:
    lens = pinhole(FOV_DEG, width, height)
    poses = ({"rpy_deg": (0, 0, yaw), "axes": "body"} for yaw in (0, 90, 180, 270))
    return {name: Mount(lens, as_pose(pose)) for name, pose in zip(NAMES, poses, strict=True)}


def start_ring(
    children: Children, size: tuple[int, int], rate: float, parameters: Mapping[str, Any]
) -> None:
    """Start the cameras, a node for each and the joining node."""
    mounts, file = ring_mounts(*size), children.folder / "rig.yaml"
    cameras = [{"namespace": name, "pose": mounts[name].pose.tolist()} for name in mounts]
    # The cameras take turns, so the slower they run, the further apart their stamps are.
    slowness = max(1.0, 15 / rate)
    waits = {name: JOIN_OPTIONS[name].default * slowness for name in ("tolerance_ms", "timeout_ms")}
    file.write_text(json.dumps({"defaults": parameters, "join": waits, "cameras": cameras}))
    rig = plan_rig(file)
    # The cameras start first and so stop last, or their nodes would warn of that.
    children.start("ring", __name__, json.dumps([children.namespace, *size, rate]))
    for plan in rig.cameras:
        children.start_node(f"{plan.namespace} node", "superpixel_ros.ros.node", plan)
    children.start_node("joining node", "superpixel_ros.ros.rig_node", rig.joining_node())


def draw_ring(messages: Mapping[str, Any]) -> np.ndarray:
    """Draw the published `regions` and `edges` over each `<camera>/image` and its `labels`."""
    regions, edges = read_table(messages["regions"]), read_table(messages["edges"])
    images = {name: read_frame(messages[f"{name}/image"])[0] for name in NAMES}
    labels = {name: read_labels(messages[f"{name}/labels"]) for name in NAMES}
    firsts = np.searchsorted(regions["camera"], np.arange(len(NAMES) + 1))
    rows = {name: slice(*firsts[index : index + 2]) for index, name in enumerate(NAMES)}
    graph = RigGraph(labels, regions, edges, NAMES, rows, np.zeros(len(NAMES), int))
    picture = draw_rig(Rig(ring_mounts(*labels[NAMES[0]].shape[::-1])).joiner, graph, images)
    return picture[picture.any(axis=(1, 2))]  # A ring sees neither pole.


def publish_ring(namespace: str, width: int, height: int, rate: float) -> None:
    """Let the cameras take turns, until a signal."""
    from superpixel_ros.demo.publisher import CameraNode  # These need ROS.
    from superpixel_ros.ros.process import ros_session

    square, frames = Panorama(2048, 1024), []
    mounts = ring_mounts(width, height).values()
    places = [places_in_panorama(pixel_rays(mount), square.draw(0).shape) for mount in mounts]
    lens = next(iter(mounts)).camera.fx, (width - 1) / 2, (height - 1) / 2
    for panorama in (square.draw(index / rate) for index in range(DRAWN)):
        frames.append([SourceFrame(sampled(panorama, x), "bgr8", pinhole=lens) for x in places])
    played = cycle(frame for turn in frames + frames[-2:0:-1] for frame in turn)
    with suppress(KeyboardInterrupt), ros_session():
        cameras = [CameraNode(name, False, frames[0][0], join(namespace, name)) for name in NAMES]
        mark_segments()
        for camera, frame in zip(cycle(cameras), paced(played, rate * len(NAMES))):
            camera.publish(frame)


if __name__ == "__main__":
    publish_ring(*json.loads(sys.argv[1]))
