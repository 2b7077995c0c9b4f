"""The input topics, joined into frames."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from superpixel_ros.images.stream import read_mask_message
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.pairing import ByStamp, Latest
from superpixel_ros.io.settings import queue_bytes
from superpixel_ros.io.topic_names import TRANSPORTS, beside, without_transport
from superpixel_ros.ros.subscription import MatchingSubscription, drain
from superpixel_ros.ros.throttle import Throttle

POLL_S = 0.1
# How long a frame waits on a silent topic. Counted in polls, not seconds, because a node that was
# busy meanwhile has not yet looked at its queues.
PATIENCE = 20
MOST_VALUES = 1000  # of a side input, ahead of the frames


class Stamped(NamedTuple):
    """What a camera_info or mask message held. Both are None if there was no message."""

    stamp: int | None = None
    value: Any = None
    topic: str = ""


class Frame(NamedTuple):
    message: Image | CompressedImage
    camera_info: Stamped
    mask: Stamped


class Arrival(NamedTuple):
    """A frame's message, before it has its camera info and mask."""

    message: Image | CompressedImage
    poll: int
    counts: dict["SideInput", int]  # of the messages that each had by then


class SideInput:
    """camera_info or mask: an optional topic whose messages go with frames."""

    def __init__(
        self,
        node: Node,
        message_types: Sequence[Any],
        topic: str,
        read: Callable[[Any], Any],
        settings: Mapping[str, Any],
        throttle: Throttle,
        wake: Callable[[], None],
    ) -> None:
        self._by_stamp, self._most_bytes = settings["pair_by_stamp"], queue_bytes(settings)
        depth = settings["queue_depth"] if self._by_stamp else 1
        self._is_calibration = CameraInfo in message_types
        self.values: ByStamp[Stamped] | Latest[Stamped] = Latest()
        if self._by_stamp:
            self.values = ByStamp(self._is_calibration)
        self._read, self._throttle = read, throttle
        self.exists = False
        self._last_stamp: int | None = None
        self._silent_polls = 0
        self.subscription = MatchingSubscription(
            node, message_types, topic, self._store, wake, depth, latched=True
        )

    def poll(self) -> None:
        self._silent_polls += 1
        self._look()

    def is_awaited(self, arrival: Arrival, polls: int) -> bool:
        """Tell whether a message that may yet come would change what this frame takes."""
        if self.values.is_settled(read_stamp(arrival.message), arrival.counts[self]):
            return False
        if min(polls - arrival.poll, self._silent_polls) >= PATIENCE:
            return False
        if not self.exists:
            self._look()
        return self.exists

    def take(self, arrival: Arrival) -> Stamped:
        return self.values.take(read_stamp(arrival.message), arrival.counts[self]) or Stamped()

    def _look(self) -> None:
        self.subscription.follow()
        self.exists |= bool(self.subscription.publishers)

    def _store(self, message: Any) -> None:
        stamp, topic = read_stamp(message), self.subscription.topic
        if stamp != self._last_stamp:  # A topic that repeats one stamp settles no later frame.
            self.exists, self._last_stamp, self._silent_polls = True, stamp, 0
        try:
            value = self._read(message)
        except Exception as error:  # Whatever a message holds, the next is read.
            self._throttle.warn(topic, error, "message ignored")
            return
        if self._by_stamp and not self.values.count:  # The first tells how large they are.
            fitting = self._most_bytes // getattr(value, "nbytes", 1)
            self.values = ByStamp(self._is_calibration, min(max(fitting, 2), MOST_VALUES))
        self.values.add(stamp, Stamped(stamp, value, topic))


class Inputs:
    """Calls `serve` with each frame, in order, once its camera info and mask are known.

    Frames wait here and not in DDS, so that `queue_mb` bounds them. The oldest are dropped.
    """

    def __init__(
        self,
        node: Node,
        settings: Mapping[str, Any],
        ros_arguments: Sequence[str],
        throttle: Throttle,
        serve: Callable[[Frame], None],
    ) -> None:
        self._node, self._serve = node, serve
        self._depth, self._most_bytes = settings["queue_depth"], queue_bytes(settings)
        # A side input that comes late releases a whole queue of frames at once.
        self._most_paired = self._depth * (2 if settings["pair_by_stamp"] else 1)
        self._unpaired: deque[Arrival] = deque()
        self._paired: deque[tuple[Frame, int]] = deque()  # each frame, and its bytes
        self._unpaired_bytes = self._paired_bytes = self._polls = self._dropped = 0
        self._last_mask = Stamped()
        self._overflowing_bytes = 0  # the size of a frame that found no room
        self._next = node.create_guard_condition(self._serve_next)
        # In the live case no frame waits for these, so they need wake nobody.
        shared = settings, throttle, self._serve_next if settings["pair_by_stamp"] else lambda: None
        self._camera_infos = [
            SideInput(node, [CameraInfo], topic, lambda info: info, *shared)
            for topic in camera_info_topics(node, ros_arguments)
        ]
        mask_types = image_types(node.resolve_topic_name("mask"))
        self._mask = SideInput(node, mask_types, "mask", read_mask_message, *shared)
        self._sides = *self._camera_infos, self._mask
        self.image = self._subscribe(settings)

    @property
    def are_waiting(self) -> bool:
        """Whether a frame is ready to be served."""
        return bool(self._paired)

    def resubscribe(self, settings: Mapping[str, Any]) -> None:
        """Take up a changed `image_transport` or `input_reliability`."""
        self._dropped += self.image.take_skipped()
        self.image.close()
        self.image = self._subscribe(settings)

    def poll(self) -> None:
        """Call this every `POLL_S` seconds."""
        self._polls += 1
        for side in self._sides:
            side.poll()
        self.image.follow()
        if self._unpaired:
            self._serve_next()

    def take_skipped(self) -> int:
        """Return how many frames were published but will not be served, since the last call."""
        skipped, self._dropped = self._dropped + self.image.take_skipped(), 0
        return skipped

    def _subscribe(self, settings: Mapping[str, Any]) -> MatchingSubscription:
        transport, topic = settings["image_transport"], "image"
        resolved = self._node.resolve_topic_name(topic)
        types = image_types(resolved) if transport == "auto" else [Image]
        if transport in TRANSPORTS:
            types, topic = [CompressedImage], f"{without_transport(resolved)}/{transport}"
        reliability = settings["input_reliability"]
        return MatchingSubscription(
            self._node, types, topic, self._store, self._serve_next, self._depth, reliability
        )

    def _store(self, message: Any) -> None:
        counts = {side: side.values.count for side in self._sides}
        self._unpaired.append(Arrival(message, self._polls, counts))
        self._unpaired_bytes += len(message.data)
        self._pair()

    def _serve_next(self) -> None:
        """Serve one frame, so that timers and parameters get their turn before the next."""
        if self._depth > 1:
            drain([*(side.subscription for side in self._sides), self.image])
        self._pair()
        if self._overflowing_bytes:  # Frames are lost as it is, so a new subscription costs little.
            self.image.limit_depth(max(self._most_bytes // self._overflowing_bytes // 2, 1))
            self._overflowing_bytes = 0
        if self._paired:
            frame = self._pop()
            if self._paired:
                self._next.trigger()
            self._serve(frame)

    def _pair(self) -> None:
        while self._unpaired and not self._must_wait(self._unpaired[0]):
            arrival = self._unpaired.popleft()
            size = len(arrival.message.data)
            self._unpaired_bytes -= size
            frame = Frame(arrival.message, self._camera_info(arrival), self._mask.take(arrival))
            if frame.mask.value is not None and frame.mask is not self._last_mask:
                size, self._last_mask = size + frame.mask.value.nbytes, frame.mask
            self._paired.append((frame, size))
            self._paired_bytes += size
        while len(self._paired) > 1:
            if self._paired_bytes + self._unpaired_bytes > self._most_bytes:
                self._overflowing_bytes = self._paired[-1][1]
            elif len(self._paired) <= self._most_paired:
                return
            self._pop()
            self._dropped += 1

    def _pop(self) -> Frame:
        frame, size = self._paired.popleft()
        self._paired_bytes -= size
        return frame

    def _must_wait(self, arrival: Arrival) -> bool:
        if len(self._unpaired) > self._depth or self._unpaired_bytes > self._most_bytes // 2:
            return False
        sides = self._calibrations(), self._mask
        return any(side.is_awaited(arrival, self._polls) for side in sides)

    def _calibrations(self) -> SideInput:
        """Return the camera_info topic in use: the first that has had a publisher."""
        return next((side for side in self._camera_infos if side.exists), self._camera_infos[0])

    def _camera_info(self, arrival: Arrival) -> Stamped:
        side = self._calibrations()
        taken = side.take(arrival)
        if side is self._camera_infos[0] or taken.value is None:
            return taken
        # A topic that is neither named nor beside the image may be another camera's.
        frame_ids = {each.header.frame_id.strip("/") for each in (arrival.message, taken.value)}
        return taken if len(frame_ids - {""}) <= 1 else Stamped()


def image_types(topic: str) -> list[Any]:
    """Return the types that a topic may have, the likelier first."""
    is_plain = without_transport(topic) == topic
    return [Image, CompressedImage] if is_plain else [CompressedImage, Image]


def camera_info_topics(node: Node, ros_arguments: Sequence[str]) -> list[str]:
    """Return where to look, best first: as remapped, or else beside the image and then as named."""
    named = node.resolve_topic_name("camera_info")
    # Only the arguments show a rule that maps the name to itself.
    is_remapped = named != node.resolve_topic_name("camera_info", only_expand=True) or any(
        "camera_info:=" in word for word in ros_arguments
    )
    usual = beside(node.resolve_topic_name("image"), "camera_info")
    return ["camera_info"] if is_remapped or usual == named else [usual, "camera_info"]
