"""Read the node's outputs: one callback with the labels, regions and edges of one frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_labels, read_stamp, read_table
from superpixel_ros.ros.delivery import Delivery, SuperpixelFrame, Topics
from superpixel_ros.ros.endpoints import Throttle
from superpixel_ros.ros.joining import Join
from superpixel_ros.settings.parameter_files import NODE_NAME
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import beside, is_rectified
from superpixel_ros.stream.calibration import Calibration
from superpixel_ros.stream.synchronizer import Stamped

__all__ = ["SuperpixelClient", "SuperpixelFrame"]


def read_compressed_labels(message: CompressedImage) -> np.ndarray:
    labels, encoding = read_frame(message)
    if labels.dtype != np.uint16 or labels.ndim != 2:
        raise ValueError(f"labels must be 16UC1, got {encoding}")
    return labels


PARTS = {
    "labels": ("labels", Image, read_labels),
    "regions": ("regions", PointCloud2, read_table),
    "edges": ("edges", PointCloud2, read_table),
}
COMPRESSED_LABELS = "labels/compressed", CompressedImage, read_compressed_labels


class SuperpixelClient:
    """Subscribes `node` to the outputs of the superpixel node named `source`, with this `qos`.

    A frame also brings its picture from the topic `image`, its camera model from `camera_info`
    (by default beside `image`), and the message of its stamp from each of `topics`.
    At most `depth` messages of each topic wait for their partners, and a frame that has lost one
    is skipped. With `compressed` the labels travel as PNG.
    """

    def __init__(
        self,
        node: Node,
        callback: Callable[[SuperpixelFrame], object],
        source: str = NODE_NAME,
        depth: int = 10,
        *,
        image: str = "",
        camera_info: str = "",
        topics: Topics | None = None,
        qos: QoSProfile | int | None = None,
        calibration: str = "auto",
        compressed: bool = False,
    ) -> None:
        self._node = node
        self._throttle = Throttle(node.get_logger())
        self._calibration = Calibration(self._throttle.warn)
        picture = image and node.resolve_topic_name(image)
        self._is_rectified = is_rectified(picture, NODE_OPTIONS["calibration"].checked(calibration))
        self._delivery = Delivery(node, callback, depth, topics or {}, image)
        self._join = Join(depth)
        info = camera_info or (picture and beside(picture, "camera_info"))
        self._infos = self._delivery.listen([CameraInfo], info, latched=True) if info else None
        self._subscriptions = []
        parts = {**PARTS, "labels": COMPRESSED_LABELS} if compressed else PARTS
        for part, (name, message_type, read) in parts.items():
            topic = f"{source.rstrip('/')}/{name}"
            receive = partial(self._receive, part, topic, read)
            self._subscriptions.append(
                node.create_subscription(message_type, topic, receive, qos or depth)
            )

    def close(self) -> None:
        """Unsubscribe. A superpixel node with no other reader then idles."""
        self._delivery.close()
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def _receive(self, part: str, topic: str, read: Callable[[Any], Any], message: Any) -> None:
        stamp = read_stamp(message)
        try:
            whole = self._join.add(part, stamp, read(message))
        except ValueError as error:
            self._throttle.warn(topic, error, "message ignored")
            return
        if whole is not None:
            camera = self._camera(stamp, *whole[0].shape)
            self._delivery.add(SuperpixelFrame(*whole, header=message.header, camera=camera))

    def _camera(self, stamp: int, height: int, width: int) -> CameraModel | None:
        """Use the camera info of this stamp or else the latest, as some drivers send only one."""
        if not (self._infos and self._infos.waiting):
            return None
        message = (self._infos.of_stamp(stamp) or [self._infos.waiting[-1][1]])[0]
        info = Stamped(value=message, topic=self._infos.subscription.topic)
        with self._calibration.fitted(info, self._is_rectified, width, height) as camera:
            return camera
