"""The three input topics, joined into frames."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from superpixel_ros.images.camera import CameraModel
from superpixel_ros.images.stream import read_mask_message
from superpixel_ros.messages import read_stamp
from superpixel_ros.pairing import ByStamp, Latest
from superpixel_ros.ros.subscription import MatchingSubscription
from superpixel_ros.ros.throttle import Throttle

POLL_S = 0.1
# How long a frame waits on a silent topic. Counted in polls, not seconds, because a node that was
# busy meanwhile has not yet looked at its queues.
PATIENCE = 20


class Stamped(NamedTuple):
    """What a camera_info or mask message held. Both are None if there was no message."""

    stamp: int | None = None
    value: Any = None


class Frame(NamedTuple):
    message: Image | CompressedImage
    camera: Stamped
    mask: Stamped


class Companion:
    """camera_info or mask: an optional topic whose messages go with frames."""

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        read: Callable[[Any], Any],
        settings: Mapping[str, Any],
        throttle: Throttle,
        on_message: Callable[[], None],
    ) -> None:
        self._by_stamp = settings["pair_by_stamp"]
        depth = settings["queue_depth"] if self._by_stamp else 1
        self._values: ByStamp[Stamped] | Latest[Stamped] = ByStamp() if self._by_stamp else Latest()
        self._read, self._throttle, self._on_message = read, throttle, on_message
        self._exists = False
        self._last_stamp: int | None = None
        self._silent_polls = 0
        self._subscription = MatchingSubscription(
            node, message_type, topic, self._receive, depth, latched=True
        )

    def poll(self) -> None:
        self._silent_polls += 1
        self._look()

    def is_awaited(self, stamp: int, waited_polls: int) -> bool:
        """Tell whether a message that may yet come would change what this frame takes."""
        if self._values.is_settled(stamp) or min(waited_polls, self._silent_polls) >= PATIENCE:
            return False
        if not self._exists:
            self._look()
        return self._exists

    def take(self, stamp: int) -> Stamped:
        return self._values.take(stamp) or Stamped()

    def _look(self) -> None:
        self._subscription.follow()
        self._exists |= bool(self._subscription.publishers)

    def _receive(self, message: Any) -> None:
        stamp = read_stamp(message)
        if stamp != self._last_stamp:  # A topic that repeats one stamp settles no later frame.
            self._exists, self._last_stamp, self._silent_polls = True, stamp, 0
        try:
            self._values.add(stamp, Stamped(stamp, self._read(message)))
        except ValueError as error:
            self._throttle.warn(self._subscription.topic, error, "message ignored")
        self._on_message()


class Inputs:
    """Calls `serve` with each frame, in order, once its camera model and mask are known."""

    def __init__(
        self,
        node: Node,
        settings: Mapping[str, Any],
        throttle: Throttle,
        serve: Callable[[Frame], None],
    ) -> None:
        self._node, self._serve, self._depth = node, serve, settings["queue_depth"]
        self._waiting: deque[tuple[Any, int]] = deque()  # each message, and the poll it came at
        self._polls = 0
        shared = settings, throttle, self._release
        self._companions = (
            Companion(node, CameraInfo, "camera_info", CameraModel.from_camera_info, *shared),
            Companion(node, Image, "mask", read_mask_message, *shared),
        )
        self.image = self._subscribe(settings)

    def resubscribe(self, settings: Mapping[str, Any]) -> None:
        """Take up a changed `image_transport` or `input_reliability`."""
        self.image.close()
        self.image = self._subscribe(settings)

    def poll(self) -> None:
        """Call this every `POLL_S` seconds."""
        self._polls += 1
        for companion in self._companions:
            companion.poll()
        self.image.follow()
        self._release()

    def _subscribe(self, settings: Mapping[str, Any]) -> MatchingSubscription:
        message_type, topic = Image, "image"
        if settings["image_transport"] == "compressed":
            message_type = CompressedImage
            topic = self._node.resolve_topic_name(topic) + "/compressed"
        reliability = settings["input_reliability"]
        return MatchingSubscription(
            self._node, message_type, topic, self._receive, self._depth, reliability
        )

    def _receive(self, message: Any) -> None:
        self._waiting.append((message, self._polls))
        self._release()

    def _release(self) -> None:
        while self._waiting:
            message, came_at = self._waiting[0]
            stamp, waited = read_stamp(message), self._polls - came_at
            has_room = len(self._waiting) <= self._depth
            if has_room and any(each.is_awaited(stamp, waited) for each in self._companions):
                return
            self._waiting.popleft()
            self._serve(Frame(message, *(each.take(stamp) for each in self._companions)))
