"""A bag's frames, each with the camera info and mask that the node would give it in replay."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import Record
from superpixel_ros.bags.topics import CameraTopics
from superpixel_ros.images.camera import CameraModel
from superpixel_ros.images.stream import read_mask_message
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.pairing import ByStamp
from superpixel_ros.io.topic_names import is_rectified

# How far reading runs ahead of a frame, for a camera info or mask that was recorded after it.
PATIENCE_NS = 1_000_000_000
MOST_WAITING_BYTES = 256 * 2**20
MOST_WAITING_FRAMES = 500

Complain = Callable[[Record, str], None]
Recorded = Mapping[str, str]  # the values of one `~/stats` message


class Frame(NamedTuple):
    """One frame of a bag, with what belongs to it."""

    record: Record
    image: Any  # an `Image` or `CompressedImage`
    recorded: Recorded | None  # empty unless a run is replayed; None if that run dropped the frame
    camera_info: Any = None
    camera: CameraModel | None = None
    mask: Any = None
    mask_pixels: np.ndarray | None = None

    @property
    def time(self) -> int:
        """When the frame was recorded, in nanoseconds."""
        return self.record.time


class Companion:
    """A topic whose messages go with frames."""

    def __init__(
        self,
        bag: Bag,
        topic: str,
        key: str,
        interpret: Callable[[Any], Any],
        is_calibration: bool = False,
    ) -> None:
        self._key = key  # under which `~/stats` gives the stamp of the message that was used
        self._interpret, self._is_calibration = interpret, is_calibration
        self._unread = bag.topics[topic].messages if topic else 0
        self._values: ByStamp[tuple[Any, Any]] = ByStamp(is_calibration=is_calibration)
        self._counts: deque[int] = deque()  # of messages before each frame that waits

    def add(self, record: Record) -> None:
        self._unread -= 1
        message = record.message()
        try:
            self._values.add(read_stamp(message), (message, self._interpret(message)))
        except ValueError:
            if self._is_calibration:  # The camera has changed, so the last one no longer holds.
                self._values.add(read_stamp(message), (message, None))
            raise

    def expect_frame(self) -> None:
        self._counts.append(self._values.count)

    def is_settled(self, frame: Frame) -> bool:
        if self._unread <= 0 or (stamp := self._stamp_for(frame)) is None:
            return True
        return self._values.is_settled(stamp, self._counts[0])

    def take(self, frame: Frame) -> tuple[Any, Any]:
        """Return the message of the frame that has waited longest, and its meaning."""
        stamp, count = self._stamp_for(frame), self._counts.popleft()
        return (None if stamp is None else self._values.take(stamp, count)) or (None, None)

    def _stamp_for(self, frame: Frame) -> int | None:
        if frame.recorded is None:
            return None
        stamp = frame.recorded.get(self._key, read_stamp(frame.image))
        return None if stamp == "" else int(stamp)


def paired_frames(
    bag: Bag,
    topics: CameraTopics,
    complain: Complain = lambda _record, _cause: None,
    recorded: Callable[[int], Recorded | None] = lambda _stamp: {},
    calibration: str = "auto",
) -> Iterator[Frame]:
    """Yield the frames in the order of recording. Messages that cannot be used go to `complain`.

    `recorded` gives the `~/stats` of each frame in turn, from its stamp, to replay a run.
    `calibration` is the node's parameter of that name.
    """
    rectified = is_rectified(topics.image, calibration)
    read_camera = partial(CameraModel.from_camera_info, rectified=rectified)
    infos = Companion(
        bag, topics.camera_info, "camera_info_stamp", read_camera, is_calibration=True
    )
    masks = Companion(bag, topics.mask, "mask_stamp", read_mask_message)
    waiting: deque[Frame] = deque()

    def oldest_is_due(now: int) -> bool:
        oldest = waiting[0]
        return (
            (infos.is_settled(oldest) and masks.is_settled(oldest))
            or now - oldest.time > PATIENCE_NS
            or len(waiting) > min(MOST_WAITING_FRAMES, MOST_WAITING_BYTES / len(oldest.record.data))
        )

    def take_oldest() -> Frame:
        frame = waiting.popleft()
        return Frame(*frame[:3], *infos.take(frame), *masks.take(frame))

    for record in bag.records([topic for topic in topics if topic]):
        try:
            if record.topic == topics.image:
                image = record.message()
                waiting.append(Frame(record, image, recorded(read_stamp(image))))
                infos.expect_frame()
                masks.expect_frame()
            else:
                (masks if record.topic == topics.mask else infos).add(record)
        except ValueError as error:
            complain(record, str(error))
            if record.is_zeroed:
                bag.note(f"{bag.path} has a damaged message on {record.topic}")
        while waiting and oldest_is_due(record.time):
            yield take_oldest()
    while waiting:
        yield take_oldest()
