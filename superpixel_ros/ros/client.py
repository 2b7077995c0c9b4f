"""Read the node's outputs: one callback with the labels, regions and edges of one frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from superpixel_ros.io.messages import read_labels, read_stamp, read_table
from superpixel_ros.io.parameter_files import NODE_NAME
from superpixel_ros.result import Superpixels
from superpixel_ros.ros.joining import Join
from superpixel_ros.ros.throttle import Throttle

PARTS = {
    "labels": (Image, read_labels),
    "regions": (PointCloud2, read_table),
    "edges": (PointCloud2, read_table),
}


@dataclass(frozen=True, eq=False, repr=False)
class SuperpixelFrame(Superpixels):
    """One frame's superpixels, with the header of the camera's image."""

    header: Header


class SuperpixelClient:
    """Subscribes `node` to the outputs of the superpixel node named `source`.

    At most `depth` messages of each topic wait for their partners. A frame that has lost one of
    its three messages is skipped.
    """

    def __init__(
        self,
        node: Node,
        callback: Callable[[SuperpixelFrame], object],
        source: str = NODE_NAME,
        depth: int = 10,
    ) -> None:
        self._node, self._callback, self._source = node, callback, source.rstrip("/")
        self._join = Join(depth)
        self._throttle = Throttle(node.get_logger())
        self._subscriptions = [
            node.create_subscription(
                message_type, f"{self._source}/{part}", partial(self._receive, part), depth
            )
            for part, (message_type, _) in PARTS.items()
        ]

    def close(self) -> None:
        """Unsubscribe. A superpixel node with no other reader then rests."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def _receive(self, part: str, message: Any) -> None:
        _, read = PARTS[part]
        try:
            whole = self._join.add(part, read_stamp(message), read(message))
        except ValueError as error:
            self._throttle.warn(f"{self._source}/{part}", error, "message ignored")
            return
        if whole is not None:
            self._callback(SuperpixelFrame(*whole, header=message.header))
