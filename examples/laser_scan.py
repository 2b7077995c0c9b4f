"""Publish the free space around the robot as a `LaserScan`, which Nav2's costmaps can take.

Run it beside a superpixel node that has camera info, and either depth or a classifier.
With a classifier it can also publish `~/ball`: where the largest patch of one class lies.
"""

import sys
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from superpixel_ros.camera.poses import TransformTree, as_pose
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.consumer import read_parameters, spin
from superpixel_ros.ros.subscription import subscribe_to_transforms


class Settings(NamedTuple):
    """The node's parameters. Lengths are in metres, and heights are above the ground."""

    free_classes: tuple[float, ...] = ()  # what the robot may drive on; with none, depth decides
    min_height: float = 0.05  # With depth, what is lower can be driven over,
    max_height: float = 1.5  # and what is higher, under.
    ball_class: int = -1  # -1 for no ball
    ball_radius: float = 0.11
    base_frame: str = "base_link"
    base_height: float = 0.0  # of that frame's origin
    camera_xyz: tuple[float, ...] = ()  # in `base_frame`; without it, the pose is from `tf_topic`
    camera_rpy_deg: tuple[float, ...] = (0.0, 0.0, 0.0)  # x forward; a positive pitch looks down
    beams: int = 360
    range_max: float = 10.0
    tf_topic: str = "/tf_static"
    camera_info: str = "camera_info"  # the topics that the superpixel node reads
    depth: str = "depth"
    calibration: str = "raw"  # or "rectified", if its image is


def clear_by_height(
    regions: np.ndarray, pose: np.ndarray, focal: float, settings: Settings
) -> np.ndarray:
    """Tell which regions lie wholly below or above the robot."""
    heights, levelness = (
        pose[2, :3] @ [regions[f"{name}_{axis}"] for axis in "xyz"] for name in ("point", "normal")
    )
    # A region is about square. It reaches above and below its centroid as far as it is upright.
    half_sides = np.sqrt(regions["area"]) * regions["depth"] / focal / 2
    reaches = np.nan_to_num(half_sides * np.sqrt(1 - levelness.clip(-1, 1) ** 2))
    heights += pose[2, 3]
    return (heights + reaches < settings.min_height) | (heights - reaches > settings.max_height)


def classes_of(frame: SuperpixelFrame) -> np.ndarray:
    if "class_id" not in frame.regions.dtype.names:
        raise ValueError("the regions have no class_id; give the superpixel node a classifier")
    return frame.regions["class_id"]


def find_ball(frame: SuperpixelFrame, pose: np.ndarray, settings: Settings) -> np.ndarray | None:
    """Return the centre of the largest patch of `ball_class` below the horizon, if there is one."""
    is_ball = classes_of(frame) == settings.ball_class
    patches = frame.merge_by_class(is_ball)
    # The line of sight passes through the ball's centre, which is a radius above the ground.
    centres = patches.ground_points(raised(pose, -settings.ball_radius))
    areas = np.bincount(patches.parents, frame.regions["area"] * is_ball)
    areas *= np.hypot(centres[:, 0], centres[:, 1]) < settings.range_max
    height = settings.ball_radius - settings.base_height
    return np.add(centres[areas.argmax()], (0, 0, height)) if areas.any() else None


def raised(pose: np.ndarray, metres: float) -> np.ndarray:
    moved = pose.copy()
    moved[2, 3] += metres
    return moved


def scan_message(header: Header, ranges: np.ndarray, range_max: float) -> LaserScan:
    step = 2 * np.pi / len(ranges)
    angles = {"angle_min": -np.pi, "angle_max": np.pi - step, "angle_increment": step}
    within = np.where(ranges > range_max, np.inf, ranges)  # as REP 117 has it
    return LaserScan(header=header, range_max=range_max, ranges=within.tolist(), **angles)


class LaserScanNode(Node):
    def __init__(self, **keywords) -> None:
        super().__init__("laser_scan", **keywords)
        self._settings = settings = read_parameters(self, Settings())
        self._transforms, self._mount = TransformTree(), None
        if settings.camera_xyz:
            place, turn = settings.camera_xyz, settings.camera_rpy_deg
            self._mount = as_pose({"translation": place, "rpy_deg": turn, "axes": "body"})
        else:
            try:
                subscribe_to_transforms(self, settings.tf_topic, self._transforms.add)
            except ModuleNotFoundError:
                raise ValueError("tf2_msgs is not installed; set camera_xyz") from None
        self._scans = self.create_publisher(LaserScan, "~/scan", 5)
        self._balls = self.create_publisher(PointStamped, "~/ball", 5)
        topics = {"camera_info": settings.camera_info, "depth_image": settings.depth}
        SuperpixelClient(self, self._on_frame, calibration=settings.calibration, **topics)

    def _pose(self, frame_id: str) -> np.ndarray:
        """Return the transform from the optical frame to the ground below `base_frame`."""
        mount, tree = self._mount, self._transforms
        if mount is None:
            mount = tree.pose(tree.optical_frame(frame_id), self._settings.base_frame)
        return raised(mount, self._settings.base_height)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        try:
            self._answer(frame, self._settings)
        except ValueError as error:  # An empty scan would say that the way is clear.
            self.get_logger().warning(f"{error}; frame skipped", throttle_duration_sec=5.0)

    def _answer(self, frame: SuperpixelFrame, settings: Settings) -> None:
        if frame.stats and frame.stats.degraded:
            raise ValueError(f"{frame.stats.degraded}; raise the superpixel node's budget_ms")
        if frame.camera is None:
            raise ValueError(f"a scan needs camera info, on {settings.camera_info}")
        pose = self._pose(frame.header.frame_id)
        if settings.free_classes:
            free = np.isin(classes_of(frame), settings.free_classes)
        elif frame.depth is not None and "point_z" in frame.regions.dtype.names:
            free = clear_by_height(frame.regions, pose, frame.camera.fx, settings)
        else:
            raise ValueError("set free_classes, or give the superpixel node depth")
        ranges = frame.scan(free, pose, frame.camera, settings.beams, frame.depth)
        header = Header(stamp=frame.header.stamp, frame_id=settings.base_frame)
        self._scans.publish(scan_message(header, ranges, settings.range_max))
        if settings.ball_class >= 0 and (ball := find_ball(frame, pose, settings)) is not None:
            x, y, z = ball.tolist()
            self._balls.publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))


if __name__ == "__main__":
    sys.exit(spin(LaserScanNode))
