"""Find the ground, and what stands on it, from colour and depth.

Run it beside a superpixel node that has depth and camera info. It publishes `~/ground` (mono8, 255
on the ground) and `~/obstacles`, a table with the nearest first.
"""

import sys
from typing import NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2

from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.consumer import read_parameters, spin, to_cloud, to_image

# In metres: the centroid in the optical frame, its highest region's height and its nearest's range.
OBSTACLE = np.dtype([(name, np.float32) for name in ("x", "y", "z", "height", "distance")])
TRIALS = 50  # planes that are tried for the ground


class Limits(NamedTuple):
    """The node's parameters."""

    min_height: float = 0.05  # metres above the ground; anything lower can be driven over
    max_gap: float = 0.1  # metres of depth between two parts of one obstacle
    max_range: float = 5.0  # metres; farther depth is too noisy
    max_tilt_deg: float = 60.0  # between the ground's normal and the picture's up
    min_share: float = 0.3  # of a region's pixels that have a reading


def vectors(regions: np.ndarray, name: str) -> np.ndarray:
    return np.column_stack([regions[f"{name}_{axis}"] for axis in "xyz"]).astype(float)


def heights_over_ground(regions: np.ndarray, limits: Limits) -> np.ndarray:
    """Return each region's height over the level plane that holds the most pixels, or NaN."""
    points, normals = vectors(regions, "point"), vectors(regions, "normal")
    points[(regions["depth_share"] < limits.min_share) | (regions["depth"] > limits.max_range)] = (
        np.nan
    )
    is_level = -normals[:, 1] > np.cos(np.radians(limits.max_tilt_deg))
    level = np.flatnonzero(is_level & np.isfinite(points[:, 2]))
    if len(level) < 3:
        return np.full(len(regions), np.nan)
    areas, on_level = regions["area"][level], points[level]
    tried = level[np.argsort(regions["plane_error"][level] / areas)[:TRIALS]]
    offsets = on_level @ normals[tried].T - (points[tried] * normals[tried]).sum(axis=1)
    is_on, is_below = abs(offsets) < limits.min_height, offsets < -3 * limits.min_height
    best = (areas @ is_on - 4.0 * (areas @ is_below)).argmax()  # A table has floor below it.
    heights = (points - points[tried[best]]) @ normals[tried[best]]
    for _ in range(2):  # One region's plane is right only near it, so fit all that lie on it.
        inliers = on_level[abs(heights[level]) < limits.min_height]
        if len(inliers) >= 3:
            centre = inliers.mean(axis=0)
            normal = np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
            heights = (points - centre) @ normal * -np.sign(centre @ normal)
    return heights


def find_obstacles(frame: SuperpixelFrame, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Return which regions are ground, and the obstacles. Without depth a region is neither."""
    regions, edges = frame.regions, frame.edges
    heights = heights_over_ground(regions, limits)
    raised, points = heights >= limits.min_height, vectors(regions, "point")
    joined = raised[edges["source"]] & raised[edges["target"]] & ~(edges["step"] > limits.max_gap)
    groups, rows = frame.groups(joined), []
    for group in np.unique(groups[raised]):
        parts = groups == group
        centroid = np.average(points[parts], axis=0, weights=regions["area"][parts])
        rows.append((*centroid, heights[parts].max(), np.linalg.norm(points[parts], axis=1).min()))
    return abs(heights) < limits.min_height, np.sort(np.array(rows, OBSTACLE), order="distance")


class ObstacleNode(Node):
    def __init__(self) -> None:
        super().__init__("obstacles")
        self._limits = read_parameters(self, Limits())
        self._ground = self.create_publisher(Image, "~/ground", 5)
        self._obstacles = self.create_publisher(PointCloud2, "~/obstacles", 5)
        SuperpixelClient(self, self._on_frame)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        # An empty table would say that the way is clear, so such frames get no answer.
        if "point_z" not in frame.regions.dtype.names:
            self._warn("obstacles need frames with depth and camera info")
            return
        ground, obstacles = find_obstacles(frame, self._limits)
        if not ground.any():
            self._warn("no ground is in sight, so obstacles are unknown")
            return
        self._ground.publish(to_image(frame.header, frame.paint(ground * np.uint8(255)), "mono8"))
        self._obstacles.publish(to_cloud(frame.header, obstacles))

    def _warn(self, line: str) -> None:
        self.get_logger().warning(line, throttle_duration_sec=5.0)


if __name__ == "__main__":
    sys.exit(spin(ObstacleNode))
