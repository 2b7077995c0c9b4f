"""The input topics, joined into frames."""

import re
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.endpoints import Throttle, steady_timer
from superpixel_ros.ros.subscription import MatchingSubscription, drain, is_remapped
from superpixel_ros.settings.parameters import queue_bytes
from superpixel_ros.settings.topics import TRANSPORTS, beside, without_transport
from superpixel_ros.stream.side_inputs import SIDE_INPUTS
from superpixel_ros.stream.synchronizer import (
    MOST_LIVE,
    PairedFrame,
    SideTopic,
    Stamped,
    Synchronizer,
)

# How long a frame waits on a silent topic. Counted in polls, not seconds, because a node that was
# busy meanwhile has not yet looked at its queues.
PATIENCE = 20
WAIT_STEP_S = 0.01  # how often a live frame that waits for its depth looks at the clock


class SubscribedSideTopic(SideTopic):
    """A side input's topic, which may have no publisher or fall silent."""

    def __init__(
        self,
        node: Node,
        name: str,
        topic: str,
        settings: Mapping[str, Any],
        throttle: Throttle,
        wake: Callable[[], None],
        is_fallback: bool,
    ) -> None:
        by_stamp = settings["pair_by_stamp"]
        limits = queue_bytes(settings), settings["depth_tolerance_ms"]
        super().__init__(name, node.resolve_topic_name(topic), by_stamp, *limits)
        self._throttle, self._is_fallback = throttle, is_fallback
        self._last_stamp: int | None = None
        self.expect()
        types = [CameraInfo] if self.kind.is_calibration else image_types(self.topic)
        queue_depth = settings["queue_depth"] if by_stamp else 1
        if self.kind.is_named_only:  # The newest may not be the frame's.
            queue_depth = max(queue_depth, MOST_LIVE)
        self.subscription = MatchingSubscription(
            node, types, topic, self._store, wake, queue_depth, latched=True
        )

    def expect(self) -> None:
        """Forget that the topic has been silent."""
        self._silent_polls, self._is_silent = 0, False

    def poll(self) -> None:
        self._silent_polls += 1
        self._look()

    def may_deliver(self, frame: PairedFrame, now: int) -> bool:
        if min(now - frame.time, self._silent_polls) >= PATIENCE:
            return False
        if not self.exists:
            self._look()
        return self.exists

    def take(self, frame: PairedFrame, count: int) -> Stamped:
        taken = super().take(frame, count)
        if not self._is_fallback or taken.value is None:
            return taken
        # A topic that is neither named nor beside the image may be another camera's.
        frame_ids = {each.header.frame_id.strip("/") for each in (frame.message, taken.value)}
        return taken if len(frame_ids - {""}) <= 1 else Stamped()

    def _look(self) -> None:
        self.subscription.follow()
        self.exists |= bool(self.subscription.publishers)

    def _store(self, message: Any) -> None:
        stamp = read_stamp(message)
        if stamp != self._last_stamp:  # A topic that repeats one stamp settles no later frame.
            self.exists, self._last_stamp, self._silent_polls = True, stamp, 0
        try:
            self.add(message)
        except Exception as error:  # Whatever a message holds, the next is read.
            self._throttle.warn(self.topic, error, "message ignored")


class LiveDepthTopic(SubscribedSideTopic):
    """A live frame waits briefly for its depth, and not at all once the topic has fallen silent."""

    def __init__(self, node: Node, name: str, topic: str, settings: Mapping[str, Any], *rest: Any):
        self._settings = settings
        self._heard_ns = 0
        super().__init__(node, name, topic, settings, *rest)

    def may_deliver(self, frame: PairedFrame, now: int) -> bool:
        if self._is_silent or not (self.subscription.publishers or self._heard_ns):
            return False
        if time.monotonic_ns() - frame.arrived_ns < self._settings["depth_wait_ms"] * 1e6:
            return True
        self._is_silent = self._heard_ns < frame.arrived_ns
        return False

    def _store(self, message: Any) -> None:
        self._heard_ns, self._is_silent = time.monotonic_ns(), False
        super()._store(message)


class Inputs:
    """Calls `serve` with each frame, in order, once its side inputs are known.

    Frames wait here and not in DDS, so that `queue_mb` bounds them. The oldest are dropped.
    `topics` replaces the names `image`, `camera_info` and so on, as remapping would.
    """

    def __init__(
        self,
        node: Node,
        settings: Mapping[str, Any],
        ros_arguments: Sequence[str],
        throttle: Throttle,
        serve: Callable[[PairedFrame], None],
        topics: Mapping[str, str] = {},
    ) -> None:
        self._node, self._serve = node, serve
        names = {name: topics.get(name) or name for name in ("image", *SIDE_INPUTS)}
        named = {name for name in names if topics.get(name) or is_named(node, name, ros_arguments)}
        self._image_name = names["image"]
        self._queue_depth, self._most_bytes = settings["queue_depth"], queue_bytes(settings)
        # A side input that comes late releases a whole queue of frames at once.
        self._most_paired = self._queue_depth * (2 if settings["pair_by_stamp"] else 1)
        self._paired: deque[tuple[PairedFrame, int]] = deque()  # each frame, and its bytes
        self._paired_bytes = self._polls = self._dropped = 0
        self._last_sides: Mapping[str, Stamped] = {}
        self._overflowing_bytes = 0  # the size of a frame that found no room
        self._next = node.create_guard_condition(self._serve_next)
        # In the live case no frame waits for these, so they need wake nobody.
        wake = self._serve_next if settings["pair_by_stamp"] else lambda: None
        self._sides = [
            SubscribedSideTopic(node, name, topic, settings, throttle, wake, is_fallback=rank > 0)
            for name, kind in SIDE_INPUTS.items()
            if not kind.is_named_only
            for rank, topic in enumerate(
                camera_info_topics(node, names["image"])
                if kind.is_calibration and name not in named
                else [names[name]]
            )
        ]
        self._depth_images: list[MatchingSubscription] = []
        self._alarm: Any = None  # runs while a frame waits for live depth
        is_image = len({node.resolve_topic_name(names[each]) for each in ("image", "depth")}) == 1
        if (settings["use_depth"] or "depth" in named) and not is_image:
            self._subscribe_to_depth(names["depth"], settings, throttle)
        most_waiting = max(self._queue_depth, MOST_LIVE if self._depth_images else 0)
        self._unpaired = Synchronizer(self._sides, most_waiting, self._most_bytes // 2)
        self.image = self._subscribe(settings)

    @property
    def are_waiting(self) -> bool:
        """Whether a frame is ready to be served."""
        return bool(self._paired)

    def resubscribe(self, settings: Mapping[str, Any]) -> None:
        """Take up a changed `image_transport` or `input_reliability`."""
        self._dropped += self.image.take_skipped()
        is_paused = self.image.is_paused
        self.image.close()
        self.image = self._subscribe(settings)
        if is_paused:
            self.image.pause()

    def set_paused(self, paused: bool) -> None:
        """Leave or rejoin the image and depth. The others may be sent only once, so they stay."""
        if paused == self.image.is_paused:
            return
        for subscription in self.image, *self._depth_images:
            (subscription.pause if paused else subscription.resume)()
        for side in self._sides:
            side.expect()
        list(self._unpaired.released(None))
        while self._paired:
            self._pop()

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
        transport, topic = settings["image_transport"], self._image_name
        resolved = self._node.resolve_topic_name(topic)
        types = image_types(resolved) if transport == "auto" else [Image]
        if transport in TRANSPORTS:
            types, topic = [CompressedImage], f"{without_transport(resolved)}/{transport}"
        reliability = settings["input_reliability"]
        return MatchingSubscription(
            self._node, types, topic, self._store, self._serve_next, self._queue_depth, reliability
        )

    def _subscribe_to_depth(
        self, topic: str, settings: Mapping[str, Any], throttle: Throttle
    ) -> None:
        source = SubscribedSideTopic if settings["pair_by_stamp"] else LiveDepthTopic
        side = source(self._node, "depth", topic, settings, throttle, self._serve_next, False)
        self._sides.append(side)
        self._depth_images.append(side.subscription)
        if source is LiveDepthTopic:
            self._alarm = steady_timer(self._node, WAIT_STEP_S, self._serve_next)

    def _store(self, message: Any) -> None:
        self._unpaired.add(PairedFrame(message, self._polls, {}, arrived_ns=time.monotonic_ns()))
        if self._queue_depth == 1 and self._depth_images:
            drain(self._depth_images)  # The executor may have served the image first.
        self._pair()

    def _serve_next(self) -> None:
        """Serve one frame, so that timers and parameters get their turn before the next."""
        if self._queue_depth > 1:
            drain([*(side.subscription for side in self._sides), self.image])
        elif self._depth_images:
            drain(self._depth_images)
        self._pair()
        if self._alarm and not self._unpaired:
            self._alarm.cancel()
        elif self._alarm and self._alarm.is_canceled():
            self._alarm.reset()
        if self._overflowing_bytes:  # Frames are lost as it is, so a new subscription costs little.
            self.image.limit_queue(max(self._most_bytes // self._overflowing_bytes // 2, 1))
            self._overflowing_bytes = 0
        if self._paired:
            frame = self._pop()
            if self._paired:
                self._next.trigger()
            self._serve(frame)

    def _pair(self) -> None:
        for frame in self._unpaired.released(self._polls):
            size = len(frame.message.data) + sum(
                side.nbytes
                for name, side in frame.sides.items()
                if side is not self._last_sides.get(name)
            )
            self._last_sides = frame.sides
            self._paired.append((frame, size))
            self._paired_bytes += size
        while len(self._paired) > 1:
            if self._paired_bytes + self._unpaired.waiting_bytes > self._most_bytes:
                self._overflowing_bytes = self._paired[-1][1]
            elif len(self._paired) <= self._most_paired:
                return
            self._pop()
            self._dropped += 1

    def _pop(self) -> PairedFrame:
        frame, size = self._paired.popleft()
        self._paired_bytes -= size
        return frame


def image_types(topic: str) -> list[Any]:
    """Return the types that a topic may have, the likelier first."""
    is_plain = without_transport(topic) == topic
    return [Image, CompressedImage] if is_plain else [CompressedImage, Image]


def camera_info_topics(node: Node, image: str) -> list[str]:
    """Return where to look if nobody has said, best first: beside the image, and then as named."""
    usual = beside(node.resolve_topic_name(image), "camera_info")
    is_usual = usual == node.resolve_topic_name("camera_info")
    return ["camera_info"] if is_usual else [usual, "camera_info"]


def is_named(node: Node, topic: str, ros_arguments: Sequence[str]) -> bool:
    # Only the arguments show a rule that maps the name to itself.
    in_full = node.resolve_topic_name(topic, only_expand=True)
    has_rule = any(re.match(rf"(\w+:)?({topic}|{in_full}):=", word) for word in ros_arguments)
    return has_rule or is_remapped(node, topic)
