"""From a message or a file, with its side inputs, to a result: for the node, `bag` and `image`."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.images.attention import checked_attention
from superpixel_ros.images.encodings import decode, frame_size
from superpixel_ros.images.files import naming, read_image
from superpixel_ros.images.stream import StreamMask, read_frame
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.pipeline.work import Work
from superpixel_ros.result import Result
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.parameters import library_options
from superpixel_ros.settings.topics import is_rectified
from superpixel_ros.settings.user_text import cause_line, user_path
from superpixel_ros.stream.calibration import Calibration, Warn
from superpixel_ros.stream.depth import DepthInput, fit_depth
from superpixel_ros.stream.synchronizer import PairedFrame, Stamped

Value = TypeVar("Value")


class ProcessedFrame(NamedTuple):
    """A frame with its result."""

    image: np.ndarray
    encoding: str
    result: Result
    header: Any = None  # of its message
    inputs: Mapping[str, str] = {}  # what went in besides the pixels, so that a bag can replay it
    camera: CameraModel | None = None

    def overlay(self, graph: bool) -> np.ndarray:
        return draw_overlay(decode(self.image, self.encoding), self.result, graph)


class FrameProcessor:
    """One camera's segmenter and side inputs, set by any of the node's parameters.

    Whatever is wrong with a frame is raised as a ValueError, and the next frame can follow. A
    faulty calibration costs only the bearings and faulty depth only the depth; both go to
    `warn`.
    """

    def __init__(self, parameters: Mapping[str, Any], warn: Warn = lambda *_: None) -> None:
        self.segmenter = Segmenter(**library_options(parameters))
        self.calibration = Calibration(warn)
        self.settings = {"calibration": "auto", "mask_file": "", "attention_file": ""}
        self.depth = DepthInput(warn)
        self._attention: np.ndarray | None = None  # the file's
        self._mask = StreamMask()
        self.configure(parameters)

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Take up all of these parameters or, with a ValueError, none."""
        mask = opened(StreamMask, "mask_file", changes, self._mask)
        attention = opened(read_attention_file, "attention_file", changes, self._attention)
        self.segmenter.configure(**library_options(changes))
        self._mask, self._attention = mask, attention
        self.settings = {name: changes.get(name, value) for name, value in self.settings.items()}

    def process(self, frame: PairedFrame, topic: str) -> ProcessedFrame:
        """Segment a frame that came on this topic, or do again what its `recorded` says."""
        started_ns, sides = time.monotonic_ns(), dict(frame.sides)
        with as_value_error():
            image, encoding = read_frame(frame.message)
            height, width = frame_size(image, encoding)
            mask = self._mask.fitted(sides.pop("mask").value, height, width)
            recorded = (frame.recorded or {}).get("work")
            work = None if recorded is None else Work.from_json(recorded)
            info = sides.pop("camera_info")
            if (work or self.segmenter).options.projection != "planar":
                info = Stamped()  # A panorama's bearings follow from its projection.
            rectified = is_rectified(topic, self.settings["calibration"])
            depth = sides.pop("depth", Stamped())
            keywords = {name: side.value for name, side in sides.items()}
            keywords["depth"] = self.depth.fitted(depth, frame.message.header, height, width)
            if keywords.get("attention") is None:
                keywords["attention"] = self._attention
            keywords |= {"stamp": read_stamp(frame.message), "started_ns": started_ns}
            with self.calibration.fitted(info, rectified, width, height) as camera:
                result = self.segmenter(
                    image, encoding, mask, camera=camera, replay=work, **keywords
                )
        stamps = {f"{name}_stamp": side.stamp for name, side in frame.sides.items()}
        inputs = {"image_topic": topic, **self.settings, **stamps}
        inputs["depth_topic"] = depth.topic
        inputs["depth_stamp"] = depth.stamp if result.stats.work.depth else ""
        return ProcessedFrame(image, encoding, result, frame.message.header, inputs, camera)

    def process_file(
        self, path: Path, encoding: str | None = None, depth_path: Path | None = None
    ) -> ProcessedFrame:
        """Segment an image file, which holds this encoding if one is given."""
        with as_value_error():
            image, usual = read_image(path)
            encoding, depth = encoding or usual, None
            size = frame_size(image, encoding)
            if depth_path:
                stored = read_image(depth_path)
                with naming(depth_path):
                    depth = fit_depth(*stored, *size)
            mask = self._mask.fitted(None, *size)
            result = self.segmenter(image, encoding, mask, depth=depth, attention=self._attention)
            return ProcessedFrame(image, encoding, result)


def opened(
    read: Callable[[str], Value], name: str, changes: Mapping[str, Any], old: Value
) -> Value:
    """Return what a parameter's file holds, if it is among these changes."""
    try:
        return read(changes[name]) if name in changes else old
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def read_attention_file(path: str) -> np.ndarray | None:
    if not path:
        return None
    weights, _ = read_image(user_path(path))
    with naming(path):
        checked_attention(weights)
    return weights


@contextmanager
def as_value_error() -> Iterator[None]:
    try:
        yield
    except ValueError:
        raise
    except Exception as error:  # Decoders fail in whichever way the bytes lead them.
        raise ValueError(cause_line(error)) from error
