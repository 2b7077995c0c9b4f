"""Find a soccer field and the ball, in pixels and in metres.

Run it beside a superpixel node. It publishes `~/mask` (mono8, 255 on the field) and `~/boundary`
(the field's far edge from left to right, in pixels). Given `camera_height` and camera info, it also
publishes `~/boundary_metres` and `~/ball`: x ahead and y left, from the ground below the camera.
"""

import sys
from typing import NamedTuple

import cv2
import numpy as np
from geometry_msgs.msg import Point, Point32, PointStamped, Polygon, PolygonStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from superpixel_ros import CameraModel
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.consumer import read_parameters, spin, to_image


class Settings(NamedTuple):
    """The node's parameters. Hues are in degrees, and lengths in metres."""

    min_hue: float = 60.0
    max_hue: float = 165.0
    min_saturation: float = 0.4
    # Dark walls and clothes are often a little green, but less so than the grass beside them.
    hue_spread: float = 20.0  # from the hue of the frame's green
    min_chroma: float = 0.35  # as a share of the chroma of the frame's green
    min_share: float = 0.01  # of the frame; a smaller patch of green is a shirt or a banner
    min_patch: float = 0.25  # of the largest patch, for the others; a near player parts the field
    ball_hue: float = 35.0  # orange to yellow, give or take `hue_spread`
    ball_saturation: float = 0.6  # at least
    ball_radius: float = 0.11
    camera_height: float = 0.0  # 0 if unknown
    camera_pitch_deg: float = 0.0  # downwards
    max_range: float = 30.0
    ground_frame: str = "base_footprint"
    camera_info: str = "camera_info"  # its topic


DEFAULTS = Settings()


def camera_pose(settings: Settings) -> np.ndarray:
    """Return the transform from the optical frame to the ground. A walking robot asks tf for it."""
    pitch, height = np.radians(settings.camera_pitch_deg), settings.camera_height
    sin, cos = np.sin(pitch), np.cos(pitch)
    return np.array([[0, -sin, cos, 0], [-1, 0, 0, 0], [0, -cos, -sin, height], [0, 0, 0, 1]])


def hsv(regions: np.ndarray) -> np.ndarray:
    colours = np.column_stack([regions[f"mean_{channel}"] for channel in "rgb"])
    return cv2.cvtColor(colours[None], cv2.COLOR_RGB2HSV)[0].T


def green_regions(frame: SuperpixelFrame, settings: Settings) -> np.ndarray:
    hue, saturation, value = hsv(frame.regions)
    green = (hue > settings.min_hue) & (hue < settings.max_hue)
    green &= saturation > settings.min_saturation
    if settings.camera_height and np.isfinite(frame.regions["z"]).any():
        x, y, _ = frame.ground_points(camera_pose(settings)).T  # NaN above the horizon
        green &= np.hypot(x, y) < settings.max_range
    chroma = saturation * value
    if not (weights := green * chroma * frame.regions["area"]).any():
        return green
    green &= abs(hue - np.average(hue, weights=weights)) < settings.hue_spread
    return green & (chroma > settings.min_chroma * np.average(chroma, weights=weights))


def grass_regions(frame: SuperpixelFrame, settings: Settings) -> np.ndarray:
    """Tell which regions are in the large patches of green. One region, a line, parts no patch."""
    green, edges = green_regions(frame, settings), frame.edges
    patches = frame.groups(green[edges["source"]] | green[edges["target"]])
    areas = np.bincount(patches, frame.regions["area"] * green)
    least = max(settings.min_share * frame.labels.size, settings.min_patch * areas.max())
    return green & (areas >= least)[patches]


def find_field(
    frame: SuperpixelFrame, settings: Settings = DEFAULTS
) -> tuple[np.ndarray, np.ndarray]:
    """Return the field's mask, and its far edge as N × 2 pixels. Whatever stands on it counts."""
    mask = np.zeros(frame.labels.shape, np.uint8)
    if not frame.count or not (grass := grass_regions(frame, settings)).any():
        return mask, np.empty((0, 2), np.int32)
    pixels = frame.paint(grass)
    columns = np.flatnonzero(pixels.any(axis=0))
    tops = np.column_stack((columns, pixels.argmax(axis=0)[columns]))
    # A field is convex, so the hull passes behind the robots that hide its edge.
    feet = [(columns[0], len(mask)), (columns[-1], len(mask))]
    hull = cv2.convexHull(np.vstack((tops, feet)).astype(np.int32))[:, 0]
    cv2.fillConvexPoly(mask, hull, (255,))
    edge = hull[hull[:, 1] < len(mask)]
    return mask, edge[edge[:, 0].argsort()]


def in_metres(
    pixels: np.ndarray, camera: CameraModel, shape: tuple[int, ...], settings: Settings
) -> np.ndarray:
    """Return x and y on the ground, for those of N × 2 pixels that see it within range."""
    u, v = pixels.T.astype(float)
    rays = camera.bearings(u, v, shape[1], shape[0]) @ camera_pose(settings)[:3, :3].T
    rays = rays[rays[:, 2] < 0]
    points = rays[:, :2] * (settings.camera_height / -rays[:, 2:])
    return points[np.hypot(*points.T) < settings.max_range]


def find_ball(frame: SuperpixelFrame, field: np.ndarray, settings: Settings) -> np.ndarray | None:
    """Return the centre, in metres, of the largest patch of the ball's colour on the field."""
    if not field.any():
        return None
    hue, saturation, value = hsv(frame.regions)
    coloured = abs((hue - settings.ball_hue + 180) % 360 - 180) < settings.hue_spread
    coloured &= (saturation > settings.ball_saturation) & (value > np.median(value))
    if not (coloured := coloured & (frame.pool(field > 0) > 0.5)).any():
        return None
    patches = frame.merge_by_class(coloured)
    largest = np.bincount(patches.parents, frame.regions["area"] * coloured).argmax()
    # The line of sight passes through the ball's centre, which is a radius above the ground.
    lowered = settings._replace(camera_height=settings.camera_height - settings.ball_radius)
    x, y, _ = patches.ground_points(camera_pose(lowered))[largest]
    return np.array([x, y, settings.ball_radius]) if np.hypot(x, y) < settings.max_range else None


def polygon(header: Header, corners: np.ndarray) -> PolygonStamped:
    points = [Point32(x=x, y=y) for x, y in corners.astype(float).tolist()]
    return PolygonStamped(header=header, polygon=Polygon(points=points))


class FieldNode(Node):
    def __init__(self) -> None:
        super().__init__("field")
        self._settings = settings = read_parameters(self, DEFAULTS)
        if settings.camera_height and settings.camera_height <= settings.ball_radius:
            raise ValueError("camera_height must be more than ball_radius, or 0 if unknown")
        self._mask = self.create_publisher(Image, "~/mask", 5)
        self._boundary = self.create_publisher(PolygonStamped, "~/boundary", 5)
        self._metres = self.create_publisher(PolygonStamped, "~/boundary_metres", 5)
        self._ball = self.create_publisher(PointStamped, "~/ball", 5)
        SuperpixelClient(self, self._on_frame, camera_info=settings.camera_info)

    def _on_frame(self, frame: SuperpixelFrame) -> None:
        if "mean_g" not in frame.regions.dtype.names:
            self.get_logger().warning("the field needs a colour camera", once=True)
            return
        settings = self._settings
        mask, edge = find_field(frame, settings)
        self._mask.publish(to_image(frame.header, mask, "mono8"))
        self._boundary.publish(polygon(frame.header, edge))
        if not settings.camera_height:
            return
        if frame.camera is None:
            self.get_logger().warning(
                f"metres need camera info on {settings.camera_info}", once=True
            )
            return
        header = Header(stamp=frame.header.stamp, frame_id=settings.ground_frame)
        self._metres.publish(polygon(header, in_metres(edge, frame.camera, mask.shape, settings)))
        if (ball := find_ball(frame, mask, settings)) is not None:
            x, y, z = ball.tolist()
            self._ball.publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))


if __name__ == "__main__":
    sys.exit(spin(FieldNode))
