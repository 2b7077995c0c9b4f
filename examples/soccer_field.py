"""Find a soccer field and its boundary by growing green regions over the graph.

Run it beside a superpixel node. It publishes `~/mask` (mono8, 255 on the field) and `~/boundary`
(the field's far edge from left to right, in pixels).
"""

import sys

import cv2
import numpy as np
from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from rclpy.node import Node
from sensor_msgs.msg import Image

from superpixel_ros.io.messages import image_fields
from superpixel_ros.result import Superpixels
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.conversion import image_message
from superpixel_ros.ros.process import run_node

GREEN_HUES = (60, 165)  # degrees
LEAST_SATURATION = 0.45
LEAST_SHARE = 0.01  # of the frame; a smaller patch of green is a shirt or a banner


def green_regions(regions: np.ndarray) -> np.ndarray:
    colours = np.column_stack([regions[f"mean_{channel}"] for channel in "rgb"])
    hue, saturation, _ = cv2.cvtColor(colours[None], cv2.COLOR_RGB2HSV)[0].T
    return (hue > GREEN_HUES[0]) & (hue < GREEN_HUES[1]) & (saturation > LEAST_SATURATION)


def grass_regions(superpixels: Superpixels) -> np.ndarray:
    """Tell which regions are in the largest patch of green. One region, a line, parts no patch."""
    regions, edges = superpixels.regions, superpixels.edges
    green = green_regions(regions)
    patches = superpixels.groups(green[edges["source"]] | green[edges["target"]])
    areas = np.bincount(patches, regions["area"] * green)
    is_large = areas.max() >= LEAST_SHARE * superpixels.labels.size
    return green & (patches == areas.argmax()) & is_large


def find_field(superpixels: Superpixels) -> tuple[np.ndarray, np.ndarray]:
    """Return the field's mask, and its far edge as N × 2 pixels. Whatever stands on it counts."""
    mask = np.zeros(superpixels.labels.shape, np.uint8)
    if not superpixels.count or not (grass := grass_regions(superpixels)).any():
        return mask, np.empty((0, 2), np.int32)
    pixels = superpixels.paint(grass)
    columns = np.flatnonzero(pixels.any(axis=0))
    tops = np.column_stack((columns, pixels.argmax(axis=0)[columns]))
    # A field is convex, so the hull passes behind the robots that hide its edge.
    feet = [(columns[0], len(mask)), (columns[-1], len(mask))]
    hull = cv2.convexHull(np.vstack((tops, feet)).astype(np.int32))[:, 0]
    cv2.fillConvexPoly(mask, hull, (255,))
    edge = hull[hull[:, 1] < len(mask)]
    return mask, edge[edge[:, 0].argsort()]


class FieldNode(Node):
    def __init__(self) -> None:
        super().__init__("field")
        self._mask = self.create_publisher(Image, "~/mask", 5)
        self._boundary = self.create_publisher(PolygonStamped, "~/boundary", 5)
        SuperpixelClient(self, self._on_frame)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        if "mean_g" not in frame.regions.dtype.names:
            self.get_logger().warning("the field needs a colour camera", once=True)
            return
        mask, edge = find_field(frame)
        self._mask.publish(image_message(frame.header, image_fields(mask, "mono8")))
        points = [Point32(x=u, y=v) for u, v in edge.astype(float).tolist()]
        self._boundary.publish(PolygonStamped(header=frame.header, polygon=Polygon(points=points)))


if __name__ == "__main__":
    sys.exit(run_node(lambda _stopping: FieldNode(), "soccer_field"))
