"""Segment a bag's frames as the node would, and keep count of how it goes."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from time import monotonic_ns
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.bags.frames import Frame, paired_frames
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import Record
from superpixel_ros.bags.replay import RecordedRun
from superpixel_ros.bags.topics import CameraTopics
from superpixel_ros.images.encodings import frame_size
from superpixel_ros.images.stream import StreamMask, read_frame
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.result import Result
from superpixel_ros.segmenter import Segmenter

MOST_WARNINGS = 10
NO_MASK = "the bag lacks the mask that the node used; see --mask-topic"


class Answer(NamedTuple):
    """A frame with its result."""

    frame: Frame
    image: np.ndarray
    encoding: str
    result: Result
    inputs: dict[str, str]  # what `~/stats` says of the frame's origin
    has_inputs: bool  # false while a recording has yet to join the camera info that was used


@dataclass
class Tally:
    """What became of the frames so far."""

    times_ms: array = field(default_factory=lambda: array("f"))  # of each answered frame
    skipped: int = 0
    dropped: int = 0  # by the run that is replayed
    unrecorded: int = 0  # before that run's topics have all begun, or after one has ended
    unreplayed: int = 0  # those of the skipped that the run answered
    cut: int = 0  # by a deadline
    with_camera: int = 0
    misfits: int = 0  # frames that their camera info does not fit
    unusable_infos: int = 0
    with_mask: int = 0


class Job:
    """One pass over one camera of a bag. `run` is an earlier run of the node, to be replayed."""

    def __init__(
        self,
        bag: Bag,
        topics: CameraTopics,
        options: dict[str, Any],
        mask_file: str,
        calibration: str,
        run: RecordedRun | None,
        warn: Callable[[str], None],
    ) -> None:
        self.bag, self.topics, self.run, self.tally = bag, topics, run, Tally()
        self.segmenter = Segmenter(**options)
        self._mask_file, self._calibration, self._warn = mask_file, calibration, warn
        self._warned: set[str] = set()
        self._masks = lru_cache(maxsize=1)(StreamMask)
        self._has_camera_info_begun = not topics.camera_info
        # Frames since the last answer, which are unrecorded unless another answer follows.
        self._without_stats = 0
        self._without_mask: list[Record] = []
        try:
            self._masks(mask_file or (run.first.get("mask_file", "") if run else ""))
        except ValueError as error:
            cure = "" if mask_file else "; the node used it, so give a copy with --mask-file"
            raise ValueError(f"mask_file: {error}{cure}") from error

    def frames(self) -> Iterator[Frame]:
        """Return the camera's frames, each of which is to be given to `answer` in turn."""
        if self.segmenter.options.budget_ms and not self.run:
            self.segmenter.warmup()  # or loading kernels would pass for the cost of a frame
        recorded = self.run.values_for if self.run else lambda _stamp: {}
        return paired_frames(self.bag, self.topics, self._complain, recorded, self._calibration)

    def answer(self, frame: Frame) -> Answer | None:
        """Return the answer to the next frame, or None if it has none."""
        if frame.recorded is None:
            self._without_stats += 1
            self.tally.unrecorded += 1
            return None
        if self.topics.mask and lacks_mask(frame):
            self._without_mask.append(frame.record._replace(data=b""))
            self.tally.unrecorded += 1
            return None
        self._close_gap()
        try:
            return self._segmented(frame)
        except ValueError as error:
            self.tally.unreplayed += bool(frame.recorded)
            self._complain(frame.record, str(error))
            return None

    def _close_gap(self) -> None:
        """Count frames that lack a record between two that have one: all topics were running."""
        if self.tally.times_ms:
            self.tally.unrecorded -= self._without_stats + len(self._without_mask)
            self.tally.dropped += self._without_stats
            self.tally.unreplayed += len(self._without_mask)
            for record in self._without_mask:
                self._complain(record, NO_MASK)
        self._without_stats, self._without_mask = 0, []

    def _segmented(self, frame: Frame) -> Answer:
        started, recorded = monotonic_ns(), frame.recorded or {}
        if lacks_mask(frame):
            raise ValueError(NO_MASK)
        inputs = {
            "image_topic": self.topics.image,
            "mask_file": self._mask_file or recorded.get("mask_file", ""),
            "calibration": self._calibration,
            "mask_stamp": stamp_text(frame.mask),
            "camera_info_stamp": stamp_text(frame.camera_info),
        }
        image, encoding = read_frame(frame.image)
        height, width = frame_size(image, encoding)
        mask = self._masks(inputs["mask_file"]).fitted(frame.mask_pixels, height, width)
        result = self.segmenter(
            image,
            encoding,
            mask,
            camera=frame.camera,
            stamp=read_stamp(frame.image),
            started_ns=started,
            replay=recorded.get("work"),
        )
        self.tally.times_ms.append(result.stats.elapsed_ms)
        self.tally.cut += result.stats.stopped_by == "deadline"
        self.tally.with_mask += mask is not None
        if frame.camera and (misfit := frame.camera.misfit(width, height)):
            self.tally.misfits += 1
            self._warn_once(self.topics.camera_info, frame.time, misfit, "bearings are NaN")
        elif frame.camera:
            self.tally.with_camera += 1
        used, found = recorded.get("camera_info_stamp"), inputs["camera_info_stamp"]
        self._has_camera_info_begun |= bool(used and found and int(found) <= int(used))
        has_inputs = self._has_camera_info_begun or not used
        return Answer(frame, image, encoding, result, inputs, has_inputs)

    def _complain(self, record: Record, cause: str) -> None:
        outcome = "message ignored"
        if record.topic == self.topics.image:
            self.tally.skipped += 1
            outcome = "frame skipped"
        elif record.topic == self.topics.camera_info:
            self.tally.unusable_infos += 1
            outcome = "bearings are NaN until a usable one comes"
        self._warn_once(record.topic, record.time, cause, outcome)

    def _warn_once(self, topic: str, time: int, cause: str, outcome: str) -> None:
        if cause not in self._warned and len(self._warned) < MOST_WARNINGS:
            self._warned.add(cause)
            seconds = "{}.{:09d}".format(*divmod(time, 10**9))
            self._warn(f"{topic} at {seconds} s: {cause}; {outcome}")


def lacks_mask(frame: Frame) -> bool:
    """Tell whether the run that is replayed gave this frame another mask than the bag can."""
    found = stamp_text(frame.mask)
    return (frame.recorded or {}).get("mask_stamp", found) != found


def stamp_text(message: Any) -> str:
    return "" if message is None else str(read_stamp(message))
