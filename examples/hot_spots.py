"""Find what is much warmer than the rest of a thermal camera's scene.

Run it beside a superpixel node. It publishes `~/spots`: a table with the fields of `~/regions`
and a row for each spot, the hottest first. The parameter `rise` is in the sensor's units.
"""

import sys

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from superpixel_ros.io.messages import cloud_fields
from superpixel_ros.result import Superpixels
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.conversion import cloud_message
from superpixel_ros.ros.process import run_node

RISE = 1000.0  # 10 K, for a camera that reports centikelvin
SMALL = 256  # pixels


def find_hot_spots(superpixels: Superpixels, rise: float) -> np.ndarray:
    """Return a row for each group of touching regions `rise` above the scene's median."""
    regions, edges = superpixels.regions, superpixels.edges
    if not len(regions):
        return regions
    by_mean = regions[np.argsort(regions["mean"])]
    covered = by_mean["area"].cumsum()
    threshold = by_mean["mean"][np.searchsorted(covered, covered[-1] / 2)] + rise
    # `max` shows a target of a few pixels, which the mean would hide. But in a large region it
    # may be one stuck pixel, and the region says nothing of where that is.
    hot = np.where(regions["area"] <= SMALL, regions["max"], regions["mean"]) > threshold
    parted = ~(hot[edges["source"]] & hot[edges["target"]])
    merged = superpixels.merge(1, costs=parted).regions
    spots = merged[np.unique(superpixels.groups(~parted)[hot])]
    return spots[np.argsort(-spots["max"], kind="stable")]


class HotSpotNode(Node):
    def __init__(self) -> None:
        super().__init__("hot_spots")
        meaning = "How far a spot's peak lies above the scene's median, in the sensor's units."
        described = ParameterDescriptor(description=meaning, dynamic_typing=True, read_only=True)
        self._rise = float(self.declare_parameter("rise", RISE, described).value)
        self._spots = self.create_publisher(PointCloud2, "~/spots", 5)
        SuperpixelClient(self, self._on_frame)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        if "max" not in frame.regions.dtype.names:
            self.get_logger().warning("hot spots need a camera of one channel", once=True)
            return
        spots = find_hot_spots(frame, self._rise)
        self._spots.publish(cloud_message(frame.header, cloud_fields(spots)))


if __name__ == "__main__":
    sys.exit(run_node(lambda _stopping: HotSpotNode(), "hot_spots"))
