"""Find what is much warmer than the rest of a thermal camera's scene.

Run it beside a superpixel node. It publishes `~/spots`: a table with the fields of `~/regions`
and a row for each spot, the hottest first. A spot keeps its `track` from frame to frame.
"""

import sys
from typing import NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.consumer import read_parameters, spin, to_cloud

SMALL = 256  # pixels


class Settings(NamedTuple):
    """The node's parameters."""

    rise: float = 1000.0  # over the scene's median: 10 K, for a camera that reports centikelvin


def hot_regions(regions: np.ndarray, rise: float) -> np.ndarray:
    """Tell which regions are `rise` above the scene's median, in the sensor's units."""
    if not len(regions):
        return np.zeros(0, bool)
    by_mean = regions[np.argsort(regions["mean"])]
    covered = by_mean["area"].cumsum()
    threshold = by_mean["mean"][np.searchsorted(covered, covered[-1] / 2)] + rise
    # `max` shows a target of a few pixels, which the mean would hide. But in a large region it
    # may be one stuck pixel, and the region says nothing of where that is.
    return np.where(regions["area"] <= SMALL, regions["max"], regions["mean"]) > threshold


class SpotTracker:
    """Call it with each frame, for a row per group of touching hot regions."""

    def __init__(self, rise: float) -> None:
        self._rise, self._patches = rise, None

    def __call__(self, frame: SuperpixelFrame) -> np.ndarray:
        hot = hot_regions(frame.regions, self._rise)
        self._patches = frame.merge_by_class(hot, previous=self._patches)
        spots = self._patches.regions[np.unique(self._patches.parents[hot])]
        return spots[np.argsort(-spots["max"], kind="stable")]


class HotSpotNode(Node):
    def __init__(self) -> None:
        super().__init__("hot_spots")
        self._track = SpotTracker(read_parameters(self, Settings()).rise)
        self._spots = self.create_publisher(PointCloud2, "~/spots", 5)
        SuperpixelClient(self, self._on_frame)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        if "max" not in frame.regions.dtype.names:
            self.get_logger().warning("hot spots need a camera of one channel", once=True)
            return
        self._spots.publish(to_cloud(frame.header, self._track(frame)))


if __name__ == "__main__":
    sys.exit(spin(HotSpotNode))
