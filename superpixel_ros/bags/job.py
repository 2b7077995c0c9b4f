"""Segment one camera of a bag as the node would, and keep count of how it goes."""

import warnings
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.replay import Recorded, RecordedRun
from superpixel_ros.bags.topics import first_message, static_transforms
from superpixel_ros.images.encodings import frame_size
from superpixel_ros.images.stream import aspect_misfit, misalignment, read_frame
from superpixel_ros.io.messages import checksum
from superpixel_ros.pipeline.work import Work
from superpixel_ros.settings.parameters import DEPTH_TOLERANCE_MS
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS
from superpixel_ros.stream.camera import Stream
from superpixel_ros.stream.processor import (
    IN_COLOUR,
    NO_KEY_FRAME,
    RECORDED_SETTINGS,
    Answer,
    Fault,
    FrameProcessor,
    PairedFrame,
)

MOST_WARNINGS = 10
NO_INPUT = "the bag lacks the {0} that the node used; see --{0}-topic"
# Reading runs ahead of a frame by half of this at most, for side inputs that were recorded later.
QUEUE = {"pair_by_stamp": True, "queue_depth": 500, "queue_mb": 512}
FOLLOWED = (*RECORDED_SETTINGS, "classifier")  # what a replay needs beside each frame's `Work`


def configure_as_before(processor: FrameProcessor, settings: Mapping[str, Any]) -> None:
    """Take up an earlier run's settings, or raise a ValueError that says how to give its files."""
    try:
        processor.configure(settings)
    except ValueError as error:
        files = (name for name in (*SIDE_FILES, "classifier") if settings.get(name))
        flags = " or ".join(f"--{name.replace('_', '-')}" for name in files)
        cure = f"the earlier run used it, so give a copy with {flags or '--rig'}"
        raise ValueError(f"{error}; {cure}") from error


class Job:
    """One pass over one camera. `run` is an earlier run of the node, to be replayed.

    `counts` has the frames of each outcome, beside the processor's own.
    """

    def __init__(
        self, bag: Bag, topics: dict[str, str], parameters: dict[str, Any], run: RecordedRun | None
    ) -> None:
        self.bag, self.topics, self.image, self.run = bag, topics, topics["image"], run
        settings = {"depth_tolerance_ms": DEPTH_TOLERANCE_MS, **parameters, **QUEUE}
        self._stream = Stream(settings, topics)
        self.processor = self._stream.processor
        self.counts: Counter[str] = Counter()
        self.times_ms = array("f")  # of each answered frame
        self.is_comparable = True  # The last frame had the camera info that the node used.
        self._warned: set[str] = set()
        if topics["depth"]:
            self.processor.transforms.add(static_transforms(bag))
            if not run:
                self._check_alignment()
        elif parameters.get("use_depth"):
            line = f"found no depth for {self.image}, so it is {IN_COLOUR}; see --depth-topic"
            warnings.warn(line, stacklevel=1)
        if run:  # What the user has not overruled follows each frame's record.
            began = {**run.first, "classifier": run.first_work.options.classifier}
            given = {name: parameters[name] for name in FOLLOWED}
            self._followed = {x: given[x] for x in given if given[x] in ("", began.get(x))}
            run.find_frames(bag, self.image)

    def _check_alignment(self) -> None:
        """Raise a ValueError if the first depth is not this camera's."""
        image, topic = self.image, self.topics["depth"]
        if topic == image:
            raise ValueError(f"{image} is both the image and its depth; leave out --depth-topic")
        frame, depth, cause = first_message(self.bag, image), first_message(self.bag, topic), ""
        with suppress(AttributeError, ValueError):  # A damaged message costs only its own frame.
            cause = aspect_misfit(read_frame(depth)[0].shape[:2], *frame_size(*read_frame(frame)))
        if frame and depth and not self.processor.settings["depth_aligned"]:
            cause = misalignment(depth, frame, self.processor.transforms) or cause
        if cause:
            raise ValueError(f"{topic}: {cause}")

    def frames(self) -> Iterator[PairedFrame]:
        """Yield the camera's frames in the order of recording, each with its side inputs."""
        stream, topics = self._stream, self.topics
        unread = {name: self.bag.topics[side.topic].messages for name, side in stream.sides.items()}
        for side in stream.sides.values():
            side.is_expected = True
        for record in self.bag.records(set(topics.values())):
            for name in (name for name in topics if topics[name] == record.topic):
                try:
                    fault = stream.add(name, record.message(), record.time)
                except ValueError as error:
                    fault = Fault(record.topic, str(error), "message ignored")
                    if record.is_zeroed:
                        self.bag.note(f"{self.bag.path} has a damaged message on {record.topic}")
                if fault:
                    self._complain(fault, record.time)
                if name in unread:
                    unread[name] -= 1
                    stream.sides[name].is_expected = unread[name] > 0
            yield from stream.paired(record.time)
        yield from stream.paired(None)

    def answer(self, number: int, frame: PairedFrame) -> Answer | None:
        """Return the answer to the frame of this number, or None if it has none."""
        run, work, self.is_comparable = self.run, None, True
        record = run.record_of(number) if run else None
        if run and record is None and not run.has_every_frame:
            self.counts["dropped" if number in run.answered else "unrecorded"] += 1
            return None
        try:
            if run and record is not None:
                work = Work.from_json(record.get("work", ""))
                self._follow({**record, "classifier": work.options.classifier})
                if not (whole := self._as_recorded(run, number, frame, record, work)):
                    self.counts["unrecorded"] += 1
                    return None
                frame = whole
            answer = self.processor.process(frame, self.image, work)
        except ValueError as error:
            answer = Fault(self.image, str(error), "frame dropped")
        if isinstance(answer, Answer):
            self._count(answer, number, record or {})
            return answer
        if answer.consequence == NO_KEY_FRAME:
            self.counts["before_key"] += 1
        else:
            self.counts["unreplayed"] += record is not None
            self._complain(answer, frame.time)
        return None

    def _as_recorded(
        self, run: RecordedRun, number: int, frame: PairedFrame, record: Recorded, work: Work
    ) -> PairedFrame | None:
        """Give a frame the side inputs that the node used, or return None if one was lost."""
        sides = dict(frame.sides)
        for name in SIDE_INPUTS:
            if side := run.side_of(name, number, frame, record):
                sides[name] = side
            elif name == "camera_info" and not work.lens_mask:  # It changes only the bearings.
                is_like = frame.side(name).message and "camera_info_checksum" not in record
                self.is_comparable = bool(is_like or not self.topics[name])
            elif self.topics[name]:
                return None
            else:
                raise ValueError(NO_INPUT.format(name.replace("_", "-")))
        return frame._replace(sides=sides)

    def _follow(self, record: Recorded) -> None:
        changes = {x: record[x] for x, was in self._followed.items() if record.get(x, was) != was}
        if changes:
            configure_as_before(self.processor, changes)
            self._followed |= changes

    def _count(self, answer: Answer, number: int, record: Recorded) -> None:
        counts, stats = self.counts, answer.result.stats
        self.times_ms.append(stats.elapsed_ms)
        counts["cut"] += stats.stopped_by == "deadline"
        has_mask = self.processor.settings["mask_file"] or answer.frame.side("mask").message
        counts["with_mask"] += bool(has_mask)
        counts["with_depth"] += stats.work.depth
        counts["with_camera"] += answer.camera is not None
        counts["without_bearings"] += bool(self.processor.calibration.fault)
        if "labels_checksum" in record:
            counts["inexact"] += record["labels_checksum"] != checksum(answer.result.labels)
        elif self.run:
            counts["guessed"] += number in self.run.guessed
        for fault in answer.faults:
            self._warn_once(fault, answer.frame.time)

    def _complain(self, fault: Fault, time: int) -> None:
        if fault.topic == self.image:
            self.counts["skipped"] += 1
            fault = fault._replace(consequence="frame skipped")
        self._warn_once(fault, time)

    def _warn_once(self, fault: Fault, time: int) -> None:
        if fault.cause not in self._warned and len(self._warned) < MOST_WARNINGS:
            self._warned.add(fault.cause)
            seconds = "{}.{:09d}".format(*divmod(time, 10**9))
            line = f"{fault.topic} at {seconds} s: {fault.cause}; {fault.consequence}"
            warnings.warn(line, stacklevel=1)
