"""A publisher whose history is bounded in bytes."""

from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from superpixel_ros.ros.endpoints import NO_PUBLISHER_EVENTS, qos_overrides

LIVE_DEPTH = 5  # messages kept to be sent again; older ones are dropped, so no reader holds us up
ACKNOWLEDGE_S = 4.0  # Fast DDS asks its readers every 3 s


class BoundedPublisher:
    """DDS keeps each message until all readers have it, up to a depth that is fixed in messages.

    So a deep publisher counts the bytes since its readers last caught up. Past `most_bytes` it
    waits for them, and if one has stalled it starts anew with a depth that fits.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, depth: int, most_bytes: int):
        self._node, self._type, self._topic = node, message_type, topic
        self._depth, self._most_bytes = max(depth, LIVE_DEPTH), most_bytes
        self._unacknowledged = 0  # bytes
        self.publisher = self._advertise()

    def publish(self, message: Any, size: int = 0) -> None:
        """`size` is about how many bytes a message has that has no `data`."""
        size = size or len(getattr(message, "data", ""))
        if self._depth > LIVE_DEPTH and self._depth * size > self._most_bytes:
            self._make_room(size)
        self.publisher.publish(message)

    def _make_room(self, size: int) -> None:
        is_full = self._unacknowledged + size > self._most_bytes
        if self.publisher.wait_for_all_acked(Duration(seconds=ACKNOWLEDGE_S if is_full else 0)):
            self._unacknowledged = 0
        elif is_full:
            self._depth, self._unacknowledged = max(self._most_bytes // size, LIVE_DEPTH), 0
            stalled, self.publisher = self.publisher, self._advertise()
            self._node.destroy_publisher(stalled)
            self._node.get_logger().warning(
                f"{self.publisher.topic_name}: a subscriber has stalled, and misses frames"
            )
        self._unacknowledged += size

    def _advertise(self) -> Any:
        return self._node.create_publisher(
            self._type,
            self._topic,
            self._depth,
            event_callbacks=NO_PUBLISHER_EVENTS,
            qos_overriding_options=qos_overrides(self._node, self._topic, "publisher"),
        )
