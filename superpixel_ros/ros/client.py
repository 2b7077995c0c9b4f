"""Read the node's outputs: one callback with the labels, regions and edges of one frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.graph.carrying import Past, frames_apart
from superpixel_ros.images.stream import Calibration, read_frame
from superpixel_ros.io.messages import read_labels, read_stamp, read_table
from superpixel_ros.result import Stats, StreamSuperpixels
from superpixel_ros.ros.endpoints import POLL_S, Throttle, retire, steady_timer
from superpixel_ros.ros.pairing import GraphPairer, Waiting, image_fits
from superpixel_ros.ros.subscription import MatchingSubscription, image_types
from superpixel_ros.settings.parameter_files import NODE_NAME
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import beside, is_rectified
from superpixel_ros.stream.processor import NO_BEARINGS

Topics = Mapping[str, tuple[Any, str]]  # a message type and a topic, by a name of the user's


@dataclass(frozen=True, eq=False, repr=False)
class SuperpixelFrame(StreamSuperpixels):
    """One frame's superpixels, with the header of the camera's image and what was asked for."""

    header: Header
    image: np.ndarray | None = None  # as the camera sent it, but decompressed
    encoding: str | None = None  # of `image`
    camera: CameraModel | None = None
    messages: Mapping[str, Any] = field(default_factory=dict)  # by the names of `topics`
    depth: np.ndarray | None = None  # the aligned depth image that it was segmented with
    stats: Stats | None = None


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


class WaitingTopic(Waiting):
    """A topic whose messages wait for their frames. With `newest`, one of a repeated stamp does."""

    def __init__(
        self,
        node: Node,
        types: Sequence[Any],
        topic: str,
        queue_depth: int,
        arrived: Callable[[], None],
        newest: bool = False,
        latched: bool = False,
    ) -> None:
        super().__init__(queue_depth)
        self._arrived, self._newest = arrived, newest
        self.subscription = MatchingSubscription(
            node, types, topic, self._store, queue_depth, latched=latched
        )

    def _store(self, message: Any) -> None:
        stamp = read_stamp(message)
        if self._newest and self.items and self.items[-1][0] == stamp:
            self.items.pop()
        self.add(stamp, message)
        self._arrived()


class Delivery:
    """Calls back with each frame, in order, once every other topic has a message for it."""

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
        self._frames = Waiting(queue_depth)
        self._topics: list[WaitingTopic] = []
        self._awaited = ""  # the topic that a frame last had to wait for
        self._timer: Any = None
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the callback's labels and regions
        self._image = (
            self.listen(image_types(node.resolve_topic_name(image)), image) if image else None
        )
        # Their content is unknown to us, so nothing tells two messages of one stamp apart.
        self._others = {
            name: self.listen([kind], topic, newest=True) for name, (kind, topic) in topics.items()
        }

    def listen(self, types: Sequence[Any], topic: str, **how: bool) -> WaitingTopic:
        """Subscribe to a topic, with the QoS that its publishers call for, until `close`."""
        if self._timer is None:
            self._timer = steady_timer(self._node, POLL_S, self._follow)
        waiting = WaitingTopic(self._node, types, topic, self._queue_depth, self._release, **how)
        self._topics.append(waiting)
        return waiting

    def add(self, frame: SuperpixelFrame) -> None:
        self._frames.add(read_stamp(frame), frame)
        self._release()

    def close(self) -> None:
        self._frames.items.clear()
        if self._topics:
            retire(self._timer, self._node.destroy_timer)
        while self._topics:
            self._topics.pop().subscription.close()

    def _follow(self) -> None:
        for each in self._topics:
            each.subscription.follow()

    def _release(self) -> None:
        awaited = self._awaited
        for stamp, frame in list(self._frames.items):
            if self._frames.items and (whole := self._completed(stamp, frame)) is not None:
                self._frames.take(frame)
                self._callback(self._with_past(whole))
        if self._frames.take_lost():
            cause = f"nothing for a frame came within {self._queue_depth} frames"
            cure = "frame skipped (check the topic and its stamps, or raise depth)"
            self._throttle.warn(awaited, cause, cure)

    def _completed(self, stamp: int, frame: SuperpixelFrame) -> SuperpixelFrame | None:
        """Return the frame with its partners, which then wait no longer, if they have all come."""
        messages, parts = {}, {}
        for name, topic in self._others.items():
            if not (found := topic.of_stamp(stamp)):
                self._awaited = topic.subscription.topic
                return None
            messages[name] = found[0]
        if self._image and not (parts := self._take_image(stamp, frame, self._image)):
            self._awaited = self._image.subscription.topic
            return None
        for name, message in messages.items():
            self._others[name].skip_to(
                message
            )  # It stays, since the next frame may repeat the stamp.
        return replace(frame, messages=messages, **parts)

    def _take_image(
        self, stamp: int, frame: SuperpixelFrame, images: WaitingTopic
    ) -> dict[str, Any]:
        for message in images.of_stamp(stamp):
            try:
                image, encoding = read_frame(message)
                if images.stamps_rise or image_fits(frame, image, encoding):
                    images.take(message)
                    return {"image": image, "encoding": encoding}
            except ValueError as error:
                self._throttle.warn(images.subscription.topic, error, "message ignored")
        return {}

    def _with_past(self, frame: SuperpixelFrame) -> SuperpixelFrame:
        """Let a frame carry from the last that the callback got, whatever was lost in between."""
        last, past, self._last = self._last, None, None
        if frame.regions is not None and "du" in (frame.regions.dtype.names or ()):
            self._last = frame.labels, frame.regions
            if last and last[0].shape == frame.labels.shape:
                frames = frames_apart(last[1], frame.regions)
                past = Past(last[0], len(last[1]), frames) if frames > 0 else None
        return replace(frame, past=past)


def has_header(message_type: Any) -> bool:
    return isinstance(message_type, type) and hasattr(message_type, "header")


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
        self._node, self._source = node, source
        self._throttle = Throttle(node.get_logger())
        self._calibration = Calibration()
        picture = image and node.resolve_topic_name(image)
        self._is_rectified = is_rectified(picture, NODE_OPTIONS["calibration"].checked(calibration))
        self._delivery = Delivery(node, callback, depth, topics or {}, image)
        self._graph = GraphPairer(depth)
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
            retire(self._subscriptions.pop(), self._node.destroy_subscription)

    def _receive(self, part: str, topic: str, read: Callable[[Any], Any], message: Any) -> None:
        stamp = read_stamp(message)
        try:
            whole = self._graph.add(part, stamp, read(message))
        except ValueError as error:
            self._throttle.warn(topic, error, "message ignored")
            return
        if sum(each.take_lost() for each in self._graph.parts.values()):
            cause = "a frame's labels, regions and edges did not all come"
            self._throttle.warn(self._source, cause, "frame skipped (raise depth; is graph true?)")
        if whole is not None:
            camera = self._camera(stamp, *whole[0].shape)
            self._delivery.add(SuperpixelFrame(*whole, header=message.header, camera=camera))

    def _camera(self, stamp: int, height: int, width: int) -> CameraModel | None:
        """Use the camera info of this stamp or else the latest, as some drivers send only one."""
        if not (self._infos and self._infos.items):
            return None
        message = (self._infos.of_stamp(stamp) or [self._infos.items[-1][1]])[-1]
        camera = self._calibration.fitted(message, self._is_rectified, height, width)
        if self._calibration.fault:
            self._throttle.warn(
                self._infos.subscription.topic, self._calibration.fault, NO_BEARINGS
            )
        return camera
