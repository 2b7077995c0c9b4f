"""Segment a bag's frames as the node would, and keep count of how it goes."""

import warnings
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from superpixel_ros.bags.frames import paired_frames
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.replay import RecordedRun
from superpixel_ros.bags.topics import CameraTopics
from superpixel_ros.settings.topics import SIDE_FILES
from superpixel_ros.stream.processor import FrameProcessor, ProcessedFrame
from superpixel_ros.stream.side_inputs import SIDE_INPUTS
from superpixel_ros.stream.synchronizer import PairedFrame, Recorded
from superpixel_ros.temporal.tracker import MissingPredecessorError

MOST_WARNINGS = 10
NO_INPUT = "the bag lacks the {0} that the node used; see --{0}-topic"


@dataclass
class Tally:
    """What became of the frames so far."""

    times_ms: array = field(default_factory=lambda: array("f"))  # of each answered frame
    skipped: int = 0
    dropped: int = 0  # by the run that is replayed
    unrecorded: int = 0  # before that run's topics have all begun, or after one has ended
    unreplayed: int = 0  # those of the skipped that the run answered
    before_key: int = 0  # tracked frames between a gap in the recording and the next key frame
    cut: int = 0  # by a deadline
    with_camera: int = 0
    misfits: int = 0  # frames that their camera info does not fit
    unusable_infos: int = 0
    with_mask: int = 0
    with_depth: int = 0
    without_depth: int = 0  # though a topic is read


class Job:
    """One pass over one camera of a bag. `run` is an earlier run of the node, to be replayed."""

    def __init__(
        self,
        bag: Bag,
        topics: CameraTopics,
        parameters: dict[str, Any],
        run: RecordedRun | None,
        warn: Callable[[str], None],
    ) -> None:
        self.bag, self.topics, self.run, self.tally = bag, topics, run, Tally()
        self.processor = FrameProcessor(parameters, self._warn_once)
        # False while a recording has yet to join the camera info that the node used.
        self.has_inputs = True
        self._files, self._warn = {name: parameters[name] for name in SIDE_FILES}, warn
        self._tolerance_ms = parameters["depth_tolerance_ms"]
        self._warned: set[str] = set()
        self._rehearsed: set[tuple[bool, ...]] = set()
        self._time = 0  # of the message in hand
        self._last_info: Any = None
        self._has_camera_info_begun = not topics.sides["camera_info"]
        # Frames since the last answer, which are unrecorded unless another answer follows.
        self._without_stats = 0
        self._without_input: list[tuple[int, str]] = []  # each one's time, and what it lacks
        began_with = run.first.get("calibration") if run else None
        self._follows_calibration = parameters["calibration"] == began_with  # or it was overruled
        self._follow_files(run.first if run else {})

    def frames(self) -> Iterator[PairedFrame]:
        """Return the camera's frames, each of which is to be given to `answer` in turn."""
        if self.processor.segmenter.options.budget_ms and not self.run:
            self.processor.segmenter.warmup()  # or loading kernels would pass for a frame's cost
        recorded = self.run.values_for if self.run else lambda _stamp: {}
        return paired_frames(self.bag, self.topics, self._complain, recorded, self._tolerance_ms)

    def answer(self, frame: PairedFrame) -> ProcessedFrame | None:
        """Return the answer to the next frame, or None if it has none."""
        if frame.recorded is None:
            self._without_stats += 1
            self.tally.unrecorded += 1
            return None
        if (lacking := lacking_input(frame)) and self.topics.sides[lacking]:
            self._without_input.append((frame.time, lacking))
            self.tally.unrecorded += 1
            return None
        self._close_gap()
        self._time = frame.time
        try:
            if lacking:
                raise ValueError(NO_INPUT.format(lacking))
            self._follow_files(frame.recorded)
            self._follow_calibration(frame.recorded)
            self._rehearse(frame)
            processed = self.processor.process(frame, self.topics.image)
        except MissingPredecessorError:
            self.tally.before_key += 1
            return None
        except ValueError as error:
            self.tally.unreplayed += bool(frame.recorded)
            self._complain(self.topics.image, frame.time, str(error))
            return None
        self._count(frame, processed)
        used, found = frame.recorded.get("camera_info_stamp"), frame.sides["camera_info"].stamp
        self._has_camera_info_begun |= bool(used and found and int(found) <= int(used))
        self.has_inputs = self._has_camera_info_begun or not used
        return processed

    def _rehearse(self, frame: PairedFrame) -> None:
        """Load the kernels that these inputs need, or that would pass for the frame's time.

        A whole warm-up would also compile the many that this bag never uses.
        """
        inputs = tuple(side.value is None for side in frame.sides.values())
        if inputs in self._rehearsed:
            return
        self._rehearsed.add(inputs)
        spare = FrameProcessor(self.processor.settings)
        spare.segmenter.options = self.processor.segmenter.options
        with warnings.catch_warnings(), suppress(ValueError):  # The frame itself reports these.
            warnings.simplefilter("ignore")
            for _ in range(1 + spare.segmenter.options.temporal):
                spare.process(frame, self.topics.image)

    def _follow_files(self, recorded: Recorded) -> None:
        for name, given in self._files.items():
            path = given or recorded.get(name, "")
            try:
                if path != self.processor.settings[name]:
                    self.processor.configure({name: path})
            except ValueError as error:
                cure = f"the node used it, so give a copy with --{name.replace('_', '-')}"
                raise ValueError(f"{error}; {cure}") from error

    def _follow_calibration(self, recorded: Recorded) -> None:
        present = self.processor.settings["calibration"]
        if self._follows_calibration and recorded.get("calibration", present) != present:
            self.processor.configure({"calibration": recorded["calibration"]})

    def _close_gap(self) -> None:
        """Count frames that lack a record between two that have one: all topics were running."""
        if self.tally.times_ms:
            self.tally.unrecorded -= self._without_stats + len(self._without_input)
            self.tally.dropped += self._without_stats
            self.tally.unreplayed += len(self._without_input)
            for time, name in self._without_input:
                self._complain(self.topics.image, time, NO_INPUT.format(name))
        self._without_stats, self._without_input = 0, []

    def _count(self, frame: PairedFrame, processed: ProcessedFrame) -> None:
        tally, stats, calibration = self.tally, processed.result.stats, self.processor.calibration
        tally.times_ms.append(stats.elapsed_ms)
        tally.cut += stats.stopped_by == "deadline"
        tally.with_mask += bool(processed.inputs["mask_file"] or processed.inputs["mask_stamp"])
        tally.with_depth += stats.work.depth
        tally.without_depth += bool(self.processor.depth.fault)
        tally.with_camera += calibration.state in ("raw", "rectified")
        tally.misfits += calibration.is_misfit
        if (info := frame.sides["camera_info"]) is not self._last_info:
            tally.unusable_infos += calibration.state == "unusable" and not calibration.is_misfit
            self._last_info = info

    def _complain(self, topic: str, time: int, cause: str) -> None:
        is_frame, self._time = topic == self.topics.image, time
        self.tally.skipped += is_frame
        self.tally.unusable_infos += topic == self.topics.sides["camera_info"]
        self._warn_once(topic, cause, "frame skipped" if is_frame else "message ignored")

    def _warn_once(self, topic: str, cause: str, outcome: str) -> None:
        if cause not in self._warned and len(self._warned) < MOST_WARNINGS:
            self._warned.add(cause)
            seconds = "{}.{:09d}".format(*divmod(self._time, 10**9))
            self._warn(f"{topic} at {seconds} s: {cause}; {outcome}")


def lacking_input(frame: PairedFrame) -> str:
    """Name a side input that shaped the replayed run's labels and that the bag cannot give."""
    for name, side in frame.sides.items():
        used = (frame.recorded or {}).get(f"{name}_stamp", side.stamp)
        if used != side.stamp and not SIDE_INPUTS[name].is_calibration:
            return name
    return ""
