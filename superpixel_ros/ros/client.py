"""Read the node's outputs: one callback with the labels, regions and edges of one frame."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.graph.carrying import Past, frames_apart
from superpixel_ros.images.encodings import checked_depth
from superpixel_ros.images.stream import Calibration, fit_depth, read_frame
from superpixel_ros.io.messages import checksum, message_checksum, read_stamp, read_table
from superpixel_ros.result import Stats, Superpixels
from superpixel_ros.ros.endpoints import POLL_S, Throttle, retire, steady_timer
from superpixel_ros.ros.pairing import GraphPairer, Record, Waiting, image_fits
from superpixel_ros.ros.subscription import MatchingSubscription, image_types
from superpixel_ros.settings.parameter_files import NODE_NAME
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import beside, is_rectified
from superpixel_ros.stream.processor import NO_BEARINGS

PATIENCE_S = 1.0  # how long a frame waits for its stats and its depth
MOST_MISSES = 2  # frames in a row that wait in vain on a topic, until it is heard again

Topics = Mapping[str, tuple[Any, str]]  # a message type and a topic, by a name of the user's


@dataclass(frozen=True, eq=False, repr=False)
class SuperpixelFrame(Superpixels):
    """One frame's superpixels, with the header of the camera's image and what was asked for."""

    header: Header
    image: np.ndarray | None = None  # as the camera sent it, but decompressed
    encoding: str | None = None  # of `image`
    camera: CameraModel | None = None
    messages: Mapping[str, Any] = field(default_factory=dict)  # by the names of `topics`
    depth: np.ndarray | None = None  # the aligned depth image that it was segmented with
    stats: Stats | None = None


def checked_labels(message: Image | CompressedImage) -> np.ndarray:
    labels, encoding = read_frame(message)
    if labels.dtype != np.uint16 or labels.ndim != 2:
        raise ValueError(f"labels must be 16UC1, got {encoding}")
    return labels


class Delivery:
    """Calls back with each frame, in order, once every other topic has a message for it."""

    def __init__(
        self, node: Node, callback: Callable[[Any], object], queue_depth: int, topics: Topics | None
    ) -> None:
        if queue_depth < 1:
            raise ValueError(f"depth must be at least 1, got {queue_depth}")
        for name, each in (topics := topics or {}).items():
            kind = each[0] if isinstance(each, tuple | list) and len(each) == 2 else None
            if not (isinstance(kind, type) and hasattr(kind, "header")):
                raise ValueError(
                    f"topics[{name!r}] must be a message type that has a header, and a topic, "
                    f"such as (Image, 'scores'); got {each!r}"
                )
        self._node, self._callback, self._queue_depth = node, callback, queue_depth
        self._throttle = Throttle(node.get_logger())
        self._frames = Waiting(queue_depth)
        self._closing, self._is_closed = ExitStack(), False
        self._inputs: list[MatchingSubscription] = []
        self._awaited = ""  # the topic that a frame last had to wait for
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the callback's labels and regions
        self._image: Waiting | None = None
        self._others = {name: self._listen(topic, [kind]) for name, (kind, topic) in topics.items()}

    def close(self) -> None:
        """Stop for good, and take off the node all that this has put on it."""
        self._is_closed = True  # The executor may have taken a message already.
        self._closing.close()

    def _listen(
        self, topic: str, types: Sequence[Any] = (), read: Any = None, latched: bool = False
    ) -> Waiting:
        """Subscribe, by default to images, with the QoS that the publishers call for."""
        waiting = Waiting(self._queue_depth, self._node.resolve_topic_name(topic))

        def store(message: Any) -> None:
            stamp = read_stamp(message)
            # Nothing tells a user's messages of one stamp apart, so the newest stands for them.
            if waiting in self._others.values() and waiting.items and waiting.items[-1][0] == stamp:
                waiting.items.pop()
            with self._throttle.catching(waiting.topic):
                waiting.add(stamp, read(message) if read else message)
            self._release()

        if not self._inputs:
            timer = steady_timer(self._node, POLL_S, self._poll)
            self._closing.callback(retire, timer, self._node.destroy_timer)
        types, depth = types or image_types(waiting.topic), self._queue_depth
        subscription = MatchingSubscription(self._node, types, topic, store, depth, latched=latched)
        self._inputs.append(subscription)
        self._closing.callback(subscription.close)
        return waiting

    def _poll(self) -> None:
        for each in self._inputs:
            each.follow()
        self._release()

    def _release(self) -> None:
        awaited = self._awaited
        for stamp, frame in list(self._frames.items):
            if not self._is_closed and (whole := self._completed(stamp, frame)) is not None:
                self._frames.take(frame)
                self._callback(whole)
        if self._frames.take_lost():
            cause = f"nothing for a frame came within {self._queue_depth} frames"
            cure = "frame skipped (check the topic and its stamps, or raise depth)"
            self._throttle.warn(awaited, cause, cure)

    def _completed(self, stamp: int, frame: SuperpixelFrame) -> SuperpixelFrame | None:
        """Return the frame with its partners, which then wait no longer, if they have all come."""
        messages, parts = {}, {}
        for name, waiting in self._others.items():
            if not (found := waiting.of_stamp(stamp)):
                self._awaited = waiting.topic
                return None
            messages[name] = found[0]
        if self._image and not (parts := self._take_image(stamp, frame, self._image)):
            self._awaited = self._image.topic
            return None
        for name, message in messages.items():  # Each stays, as the next frame may share its stamp.
            self._others[name].skip_to(message)
        return replace(frame, messages=messages, past=self._past(frame), **parts)

    def _take_image(self, stamp: int, frame: SuperpixelFrame, images: Waiting) -> dict[str, Any]:
        for message in images.of_stamp(stamp):
            with self._throttle.catching(images.topic):
                image, encoding = read_frame(message)
                if images.stamps_rise or image_fits(frame, image, encoding):
                    images.take(message)
                    return {"image": image, "encoding": encoding}
        return {}

    def _past(self, frame: SuperpixelFrame) -> Past | None:
        """Let a frame carry from the last that the callback got, whatever was lost in between."""
        last, self._last = self._last, None
        if frame.regions is not None and "du" in (frame.regions.dtype.names or ()):
            self._last = frame.labels, frame.regions
            if last and last[0].shape == frame.labels.shape:
                frames = frames_apart(last[1], frame.regions)
                return Past(last[0], len(last[1]), frames) if frames > 0 else None
        return None


class Held(NamedTuple):
    """A frame that waits for its stats and its depth."""

    frame: SuperpixelFrame
    checksum: str  # of its labels
    until: float  # on the monotonic clock


class SuperpixelClient(Delivery):
    """Subscribes `node` to the outputs of the superpixel node named `source`, with this `qos`.

    A frame also brings its picture from the topic `image`, its camera model from `camera_info`
    (by default beside `image`), and the message of its stamp from each of `topics`.
    At most `depth` messages of each topic wait for their partners, and a frame that has lost one
    is skipped. With `compressed` the labels travel as PNG.

    With `stats` it brings those, and its depth from the topic `depth_image`: by default the one
    that they name, if there is an `image`. A frame that has lost either of them comes without it.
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
        depth_image: str | None = None,
        topics: Topics | None = None,
        qos: QoSProfile | int | None = None,
        calibration: str = "auto",
        compressed: bool = False,
        stats: bool = True,
    ) -> None:
        if depth_image and not stats:
            raise ValueError("the stats tell which depth a frame had, so depth_image needs them")
        picture = image and node.resolve_topic_name(image)
        self._is_rectified = is_rectified(picture, NODE_OPTIONS["calibration"].checked(calibration))
        super().__init__(node, callback, depth, topics)
        self._source, self._calibration = source.rstrip("/"), Calibration()
        self._graph, self._held = GraphPairer(depth), deque[Held]()
        info = camera_info or (picture and beside(picture, "camera_info"))
        self._infos = self._listen(info, [CameraInfo], latched=True) if info else None
        self._image = self._listen(image) if image else None
        self._depths = self._listen(depth_image) if depth_image else None
        self._finds_depth = bool(image) and depth_image is None
        self._records = None
        if stats:  # before the graph, since the node sends only what it knows to be wanted
            self._records = self._listen(f"{self._source}/stats", [DiagnosticArray], Record.read)
        labels = ("labels/compressed", CompressedImage) if compressed else ("labels", Image)
        for name, kind in labels, ("regions", PointCloud2), ("edges", PointCloud2):
            receive = partial(self._receive, name)
            reader = node.create_subscription(kind, f"{self._source}/{name}", receive, qos or depth)
            self._closing.callback(retire, reader, node.destroy_subscription)

    def _receive(self, name: str, message: Any) -> None:
        stamp, whole = read_stamp(message), None
        with self._throttle.catching(f"{self._source}/{name}"):
            array = checked_labels(message) if "labels" in name else read_table(message)
            whole = self._graph.add(name.removesuffix("/compressed"), stamp, array)
        if sum(each.take_lost() for each in self._graph.parts.values()):
            cause = "a frame's labels, regions and edges did not all come"
            self._throttle.warn(self._source, cause, "frame skipped (raise depth; is graph true?)")
        if whole is None:
            return
        frame = SuperpixelFrame(*whole, message.header, camera=self._camera(stamp, *whole[0].shape))
        if self._records:
            self._held.append(Held(frame, checksum(frame.labels), time.monotonic() + PATIENCE_S))
        else:
            self._frames.add(stamp, frame)
        self._release()

    def _release(self) -> None:
        while self._held and not self._is_closed:
            record, depth, lacking = self._look_up(self._held[0])
            if lacking and self._node.count_publishers(lacking.topic):
                if self._may_wait_for(lacking):
                    break
                lacking.misses += 1
                cause = "a frame's message was lost or is too late"
                self._throttle.warn(lacking.topic, cause, "the frame comes without it")
            frame = self._with_record(self._held.popleft().frame, record, depth)
            self._frames.add(read_stamp(frame), frame)
            super()._release()
        super()._release()

    def _look_up(self, held: Held) -> tuple[Record | None, Any, Waiting | None]:
        """Return a frame's record and its depth's message, and the topic that owes one of them."""
        assert self._records
        candidates = self._records.of_stamp(read_stamp(held.frame))
        record = next((each for each in candidates if each.fits("labels", held.checksum)), None)
        if record is None:
            return None, None, self._records
        if record.depth_stamp is None or self._depths is None:
            return record, None, None
        for message in self._depths.of_stamp(record.depth_stamp):
            if self._depths.stamps_rise or record.fits("depth", message_checksum(message)):
                return record, message, None
        return record, None, self._depths

    def _may_wait_for(self, topic: Waiting) -> bool:
        first, *later = self._held
        # Topics keep their order, so what a later frame has overtaken is lost.
        is_passed = any(self._look_up(each)[2] is None for each in later)
        has_room = len(later) < self._queue_depth and time.monotonic() < first.until
        return has_room and not is_passed and topic.misses < MOST_MISSES

    def _with_record(
        self, frame: SuperpixelFrame, record: Record | None, message: Any
    ) -> SuperpixelFrame:
        if not (record and self._records):
            return frame
        self._records.take(record)
        if self._finds_depth and record.stats.work.depth and not self._depths:
            self._depths = self._listen(record.depth_topic)  # for the frames to come
        depth, size = None, frame.labels.shape
        if message and self._depths:
            self._depths.skip_to(message)  # It stays, as the next frame may have had it too.
            with self._throttle.catching(self._depths.topic):
                fitted = fit_depth(*read_frame(message), *size)
                depth = checked_depth(fitted, size, record.stats.work.options.depth_scale)
        return replace(frame, stats=record.stats, depth=depth)

    def _camera(self, stamp: int, height: int, width: int) -> CameraModel | None:
        """Use the camera info of this stamp or else the latest, as some drivers send only one."""
        if not (self._infos and self._infos.items):
            return None
        message = (self._infos.of_stamp(stamp) or [self._infos.items[-1][1]])[-1]
        camera = self._calibration.fitted(message, self._is_rectified, height, width)
        if self._calibration.fault:
            self._throttle.warn(self._infos.topic, self._calibration.fault, NO_BEARINGS)
        return camera
