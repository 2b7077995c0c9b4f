"""From a message or a file, with its side inputs, to an answer: for the node, `bag` and `image`."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.camera.model import CalibrationWarning, CameraModel
from superpixel_ros.camera.poses import TransformTree
from superpixel_ros.classes import ModelWarning
from superpixel_ros.images.encodings import decode, frame_size
from superpixel_ros.images.files import naming, read_image
from superpixel_ros.images.projection import FRAMES_PER_CHECK, ProjectionWarning
from superpixel_ros.images.stream import (
    Calibration,
    StreamMask,
    fit_depth,
    misalignment,
    read_attention_file,
    read_depth_message,
    read_frame,
)
from superpixel_ros.io.messages import checksum, message_checksum, read_stamp
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.pipeline.work import Work
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result
from superpixel_ros.rigs.calibration import read_lens
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.parameters import NODE_OPTIONS, library_options
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS, is_rectified
from superpixel_ros.settings.user_text import cause_line, concerning
from superpixel_ros.temporal.tracker import MissingPredecessorError

IN_COLOUR, NO_BEARINGS = "segmented in colour alone", "bearings are NaN"
NO_KEY_FRAME = "not replayed for want of a key frame"
BEYOND_THE_LENS = "the distortion model does not reach the regions at the rim; calibrate again"
NO_DEPTH = (
    "it gave none in time for their stamps; check that it runs, "
    "or raise depth_tolerance_ms and depth_wait_ms"
)
# The node's parameters that shape an answer, and so stand in `~/stats`.
RECORDED_SETTINGS = ("calibration", *SIDE_FILES, "calibration_file", "calibrated_as")


class Fault(NamedTuple):
    """What went wrong with a message, and what came of that."""

    topic: str
    cause: str
    consequence: str


@dataclass(eq=False)
class Side:
    """What a side input gave a frame. It may have given no message."""

    topic: str = ""
    message: Any = None
    value: Any = None  # a decoded mask or weights, or else the message

    @cached_property
    def nbytes(self) -> int:
        return len(getattr(self.message, "data", "")) + getattr(self.value, "nbytes", 0)

    @cached_property
    def identity(self) -> tuple[str, str]:
        """Its stamp and checksum, as `~/stats` gives them."""
        if self.message is None:
            return "", ""
        return str(read_stamp(self.message)), message_checksum(self.message)


NO_SIDE = Side()


class PairedFrame(NamedTuple):
    """A camera's message with what belongs to it."""

    message: Any  # an `Image` or `CompressedImage`
    time: int  # of its arrival
    sides: Mapping[str, Side] = {}  # by the names of `SIDE_INPUTS`

    def side(self, name: str) -> Side:
        return self.sides.get(name, NO_SIDE)


class Answer(NamedTuple):
    """A frame's result, and what it was made from."""

    image: np.ndarray
    encoding: str
    result: Result
    header: Any = None
    frame: PairedFrame = PairedFrame(None, 0)
    camera: CameraModel | None = None
    depth: np.ndarray | None = None  # at the image's size, in the sensor's units
    faults: tuple[Fault, ...] = ()  # that did not cost the frame its labels

    def overlay(self, graph: bool) -> np.ndarray:
        return draw_overlay(decode(self.image, self.encoding), self.result, graph)


class FrameProcessor:
    """One camera's segmenter and files, set by any of the node's parameters.

    `counts` says how many frames had each outcome, and `causes` the last reason for the bad ones.
    """

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.segmenter = Segmenter()
        self.calibration, self.transforms = Calibration(), TransformTree()
        names = *RECORDED_SETTINGS, "depth_aligned"
        self.settings = {name: NODE_OPTIONS[name].default for name in names}
        self.counts: Counter[str] = Counter()
        self.causes: dict[str, str] = {}
        self._mask = StreamMask()
        self._attention: np.ndarray | None = None  # the file's
        self._doubted_frames = 0  # for which a doubt about the projection still holds
        self.configure(parameters)

    def configure(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Take up all of these parameters or, with a ValueError, none.

        Return the options that have changed, as a classifier brings its own.
        """
        settings = {name: changes.get(name, value) for name, value in self.settings.items()}

        def opened(name: str, read: Callable[[str], Any], old: Any) -> Any:
            with concerning(name):
                return read(settings[name]) if name in changes else old

        mask = opened("mask_file", StreamMask, self._mask)
        attention = opened("attention_file", read_attention_file, self._attention)
        lens = self.calibration.lens
        if changes.keys() & {"calibration_file", "calibrated_as"}:
            path, name = settings["calibration_file"], settings["calibrated_as"]
            lens = read_lens(path, name) if path else None
        before = vars(self.segmenter.options)
        self.segmenter.configure(**library_options(changes))
        self._mask, self._attention, self.settings = mask, attention, settings
        self.calibration.lens = lens
        return {x: v for x, v in vars(self.segmenter.options).items() if repr(v) != repr(before[x])}

    def process(self, frame: PairedFrame, topic: str, replay: Work | None = None) -> Answer | Fault:
        """Segment a frame that came on this topic, or do again what `replay` records."""
        self.segmenter.warns = False  # Its doubts become faults.
        try:
            answer = self._answer(frame, topic, replay)
        except MissingPredecessorError as error:
            return Fault(topic, str(error), NO_KEY_FRAME)
        except Exception as error:  # Decoders fail in whichever way the bytes lead them.
            self._count("bad_frames", cause_line(error))
            return Fault(topic, cause_line(error), "frame dropped")
        self._count_outcome(answer.result)
        return answer

    def process_file(
        self, path: Path, encoding: str | None = None, depth_path: Path | None = None
    ) -> Answer:
        """Segment an image file, of this encoding if one is given, or raise a ValueError."""
        try:
            image, encoding = read_image(path, encoding)
            size, depth = frame_size(image, encoding), None
            if depth_path:
                stored = read_image(depth_path)
                with naming(depth_path):
                    depth = fit_depth(*stored, *size)
            mask = self._mask.fitted(None, *size)
            result = self.segmenter(image, encoding, mask, depth=depth, attention=self._attention)
        except Exception as error:
            raise ValueError(cause_line(error)) from error
        return Answer(image, encoding, result, depth=depth)

    def inputs(self, answer: Answer, topic: str) -> dict[str, str]:
        """Say what the last answer was made from, so that a bag can replay it."""
        values = {"image_topic": topic, **{name: self.settings[name] for name in RECORDED_SETTINGS}}
        values["depth_topic"] = answer.frame.side("depth").topic
        for name in SIDE_INPUTS:
            is_unused = name == "depth" and not answer.result.stats.work.depth
            side = NO_SIDE if is_unused else answer.frame.side(name)
            values[f"{name}_stamp"], values[f"{name}_checksum"] = side.identity
        values["image_checksum"] = message_checksum(answer.frame.message)
        return values | {"labels_checksum": checksum(answer.result.labels)}

    def _answer(self, frame: PairedFrame, topic: str, replay: Work | None) -> Answer:
        started_ns, cpu_ns = time.monotonic_ns(), time.thread_time_ns()
        options = (replay or self.segmenter).options
        image, encoding = read_frame(frame.message)
        size = frame_size(image, encoding)
        info, weights = frame.side("camera_info"), frame.side("attention").value
        if options.projection != "planar":
            info = NO_SIDE  # A panorama's bearings follow from its projection.
        rectified = is_rectified(topic, self.settings["calibration"])
        camera = self.calibration.fitted(info.message, rectified, *size)
        depth, faults = self._depth(frame, size, options.depth_scale, is_aligned=bool(replay))
        result = self.segmenter(
            image,
            encoding,
            self._mask.fitted(frame.side("mask").value, *size),
            depth=depth,
            attention=self._attention if weights is None else weights,
            camera=camera,
            stamp=read_stamp(frame.message),
            started_ns=started_ns,
            spent_ns=time.thread_time_ns() - cpu_ns,
            replay=replay,
        )
        faults += self._calibration_faults(self.settings["calibration_file"] or info.topic)
        for doubt in self.segmenter.doubts:
            if isinstance(doubt, ModelWarning):
                faults += (Fault(topic, str(doubt), "replayed with this one"),)
        return Answer(image, encoding, result, frame.message.header, frame, camera, depth, faults)

    def _depth(
        self, frame: PairedFrame, size: tuple[int, int], scale: float, is_aligned: bool
    ) -> tuple[np.ndarray | None, tuple[Fault, ...]]:
        """Depth that is missing or unusable costs a frame only its depth."""
        side = frame.side("depth")
        if side.message is None:
            if side.topic:
                self._count("frames_without_depth", f"{side.topic}: {NO_DEPTH}")
            return None, ()
        is_aligned |= self.settings["depth_aligned"]
        try:
            cause = "" if is_aligned else misalignment(side.message, frame.message, self.transforms)
            if not cause:
                return read_depth_message(side.message, *size, scale), ()
        except Exception as error:  # The frame is still worth its labels.
            cause = cause_line(error)
        self._count("frames_without_depth", f"{side.topic}: {cause}")
        return None, (Fault(side.topic, cause, IN_COLOUR),)

    def _calibration_faults(self, source: str) -> tuple[Fault, ...]:
        """Return the reason why bearings are NaN, unless the last frame had the same."""
        is_short = any(isinstance(doubt, CalibrationWarning) for doubt in self.segmenter.doubts)
        cause = self.calibration.fault or (BEYOND_THE_LENS if is_short else "")
        last = self.causes.get("calibration", "")
        self.causes["calibration"] = cause and f"{NO_BEARINGS}: {source}: {cause}"
        is_new = cause and self.causes["calibration"] != last
        return (Fault(source, cause, NO_BEARINGS),) if is_new else ()

    def _count_outcome(self, result: Result) -> None:
        stats = result.stats
        self.counts["answered"] += 1
        if result.labels.flat[0] == MASKED and not result.count:  # The first test is the quicker.
            self.counts["masked"] += 1
        if cost := stats.degraded:
            self._count("degraded_frames", cost)
        for doubt in self.segmenter.doubts:
            if isinstance(doubt, ProjectionWarning):
                self._doubted_frames, self.causes["doubted"] = FRAMES_PER_CHECK, str(doubt)
        if self._doubted_frames and stats.work.options.projection == "equirectangular":
            self._doubted_frames -= 1
            self.counts["doubted"] += 1

    def _count(self, outcome: str, cause: str) -> None:
        self.counts[outcome] += 1
        self.causes[outcome] = cause
