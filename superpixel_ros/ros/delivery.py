"""What a user's callback gets: a frame's superpixels, with other topics' messages of its stamp."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.graph.carrying import Past, frames_apart
from superpixel_ros.images.encodings import MATRICES, decode
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.result import StreamSuperpixels, Superpixels
from superpixel_ros.ros.endpoints import POLL_S, Throttle, steady_timer
from superpixel_ros.ros.joining import StampHistory, mean_fields
from superpixel_ros.ros.node.inputs import image_types
from superpixel_ros.ros.subscription import MatchingSubscription, drain

Topics = Mapping[str, tuple[Any, str]]  # a message type and a topic, by a name of the user's


@dataclass(frozen=True, eq=False, repr=False)
class SuperpixelFrame(StreamSuperpixels):
    """One frame's superpixels, with the header of the camera's image and what was asked for."""

    header: Header
    image: np.ndarray | None = None  # as the camera sent it, but decompressed
    encoding: str | None = None  # of `image`
    camera: CameraModel | None = None
    messages: Mapping[str, Any] = field(default_factory=dict)  # by the names of `topics`


class StampedTopic:
    """A topic whose last `queue_depth` messages wait for the frames of their stamps."""

    def __init__(
        self,
        node: Node,
        types: Sequence[Any],
        topic: str,
        queue_depth: int,
        arrived: Callable[[], None],
        latched: bool = False,
    ) -> None:
        self.waiting: deque[tuple[int, Any]] = deque(maxlen=queue_depth)  # stamps and messages
        self.stamps, self._arrived = StampHistory(), arrived
        self.subscription = MatchingSubscription(
            node, types, topic, self._store, self._wake, queue_depth, latched=latched
        )

    def of_stamp(self, stamp: int) -> list[Any]:
        """Return the messages of this stamp, the newest first."""
        return [message for other, message in reversed(self.waiting) if other == stamp]

    def _store(self, message: Any) -> None:
        stamp = read_stamp(message)
        self.stamps.add(stamp)
        self.waiting.append((stamp, message))

    def _wake(self) -> None:
        drain([self.subscription])
        self._arrived()


class Delivery:
    """Calls back with each frame, in order, once every other topic has a message of its stamp."""

    def __init__(
        self,
        node: Node,
        callback: Callable[[SuperpixelFrame], object],
        queue_depth: int,
        topics: Topics,
        image: str = "",
    ) -> None:
        if queue_depth < 1:
            raise ValueError(f"depth must be at least 1, got {queue_depth}")
        for name, each in topics.items():
            if not (isinstance(each, tuple | list) and len(each) == 2 and has_header(each[0])):
                raise ValueError(
                    f"topics[{name!r}] must be a message type that has a header, and a topic, "
                    f"such as (Image, 'scores'); got {each!r}"
                )
        self._node, self._callback, self._queue_depth = node, callback, queue_depth
        self._throttle = Throttle(node.get_logger())
        self._waiting: deque[SuperpixelFrame] = deque()
        self._stamped_topics: list[StampedTopic] = []
        self._timer: Any = None
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the callback's labels and regions
        self._image = (
            self.listen(image_types(node.resolve_topic_name(image)), image) if image else None
        )
        self._others = {name: self.listen([kind], topic) for name, (kind, topic) in topics.items()}

    def listen(self, types: Sequence[Any], topic: str, latched: bool = False) -> StampedTopic:
        """Subscribe to a topic, with the QoS that its publishers call for, until `close`."""
        if self._timer is None:
            self._timer = steady_timer(self._node, POLL_S, self._follow)
        stamped = StampedTopic(self._node, types, topic, self._queue_depth, self._release, latched)
        self._stamped_topics.append(stamped)
        return stamped

    def add(self, frame: SuperpixelFrame) -> None:
        if len(self._waiting) == self._queue_depth:
            self._give_up(self._waiting.popleft())
        self._waiting.append(frame)
        self._release()

    def close(self) -> None:
        self._waiting.clear()
        if self._stamped_topics:
            self._node.destroy_timer(self._timer)
        while self._stamped_topics:
            self._stamped_topics.pop().subscription.pause()

    def _follow(self) -> None:
        for each in self._stamped_topics:
            each.subscription.follow()

    def _release(self) -> None:
        for frame in list(self._waiting):
            if self._waiting and (whole := self._completed(frame)) is not None:
                while self._waiting.popleft() is not frame:  # Those before it have lost a partner.
                    pass
                self._callback(self._with_past(whole))

    def _with_past(self, frame: SuperpixelFrame) -> SuperpixelFrame:
        """Let a frame carry from the last that the callback got, whatever was lost in between."""
        last, past, self._last = self._last, None, None
        if frame.regions is not None and "du" in (frame.regions.dtype.names or ()):
            self._last = frame.labels, frame.regions
            if last and last[0].shape == frame.labels.shape:
                frames = frames_apart(last[1], frame.regions)
                past = Past(last[0], len(last[1]), frames) if frames > 0 else None
        return replace(frame, past=past)

    def _completed(self, frame: SuperpixelFrame) -> SuperpixelFrame | None:
        found = {name: each.of_stamp(read_stamp(frame)) for name, each in self._others.items()}
        if not all(found.values()):
            return None
        parts: dict[str, Any] = {"messages": {name: each[0] for name, each in found.items()}}
        if self._image:
            if (source := self._source_of(frame, self._image)) is None:
                return None
            parts["image"], parts["encoding"] = source
        return replace(frame, **parts)

    def _source_of(
        self, frame: SuperpixelFrame, images: StampedTopic
    ) -> tuple[np.ndarray, str] | None:
        for message in images.of_stamp(read_stamp(frame)):
            try:
                image, encoding = read_frame(message)
                if images.stamps.are_distinct or has_means_of(frame, image, encoding):
                    return image, encoding
            except ValueError as error:
                self._throttle.warn(images.subscription.topic, error, "message ignored")
        return None

    def _give_up(self, frame: SuperpixelFrame) -> None:
        others = [each for each in self._others.values() if not each.of_stamp(read_stamp(frame))]
        for each in others or filter(None, [self._image]):
            cause = f"nothing for a frame came within {self._queue_depth} frames"
            cure = "frame skipped (check the topic and its stamps, or raise depth)"
            self._throttle.warn(each.subscription.topic, cause, cure)


def has_header(message_type: Any) -> bool:
    return isinstance(message_type, type) and hasattr(message_type, "header")


def has_means_of(frame: Superpixels, image: np.ndarray, encoding: str) -> bool:
    """Tell whether a frame's regions were measured on this image, and not on a similar one."""
    assert frame.regions is not None
    names = mean_fields(frame.regions)
    listed = np.sort([frame.regions[name] for name in names], axis=0).T  # in any channel order
    for yuv_range in MATRICES:
        values = decode(image, encoding, yuv_range).values
        if values.shape[:2] != frame.labels.shape or np.atleast_3d(values).shape[2] != len(names):
            return False
        if np.allclose(np.sort(frame.pool(np.atleast_3d(values))), listed, rtol=1e-6, atol=1e-6):
            return True
    return False
