"""Try several settings on the same frames: their time, their quality and a sheet of overlays."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from superpixel_ros.evaluation.scores import Scores, score
from superpixel_ros.images.encodings import decode, frame_size
from superpixel_ros.images.level import EQUATOR
from superpixel_ros.images.projection import row_scales
from superpixel_ros.images.stream import Calibration, StreamMask, read_attention_file
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.parameters import library_options
from superpixel_ros.settings.user_text import concerning
from superpixel_ros.stream.processor import IN_COLOUR

PUBLISHING_MS, PUBLISHING_MS_PER_PIXEL = 1.0, 1e-6  # the node's own share of a budget
HEADROOM = 2.0  # A plan keeps a third of its time back, and more after a slow frame.
TILE_WIDTHS, CAPTION_HEIGHT = (480, 1280), 28  # pixels


class Trial:
    """One setting's stream of frames. `varied` has the options that tell it from the others."""

    def __init__(self, parameters: Mapping[str, Any], varied: Mapping[str, Any]) -> None:
        self.varied, self.segmenter = varied, Segmenter(**library_options({**parameters, **varied}))
        self.name = " ".join(f"{name}={value}" for name, value in varied.items())
        self.scores: dict[str, Scores] = {}  # by frame
        self.times_ms: dict[str, float] = {}
        self._node_ms: list[float] = []  # with what the node would add

    def add(self, name: str, frame: Any, inputs: Mapping[str, Any]) -> None:
        """Segment and score a source's frame, with these keywords of the segmenter."""
        segmenter, options = self.segmenter, self.segmenter.options
        if not self.scores:  # Loading kernels is not a frame's time. Tracking's come in the second.
            rehearsal = Segmenter(**vars(options))
            if options.budget_ms:
                rehearsal.warmup()
            for _ in range(2):
                rehearsal(frame.image, frame.encoding, **inputs)
        if frame.truths and not options.temporal:
            segmenter.reset()  # One image's intensity range must not shape the next one's labels.
        self._result = result = segmenter(frame.image, frame.encoding, **inputs)
        self._picture, labels = decode(frame.image, frame.encoding), result.labels
        self.times_ms[name] = result.stats.elapsed_ms
        publishing_ms = PUBLISHING_MS + PUBLISHING_MS_PER_PIXEL * labels.size
        self._node_ms.append(frame.decoding_ms + result.stats.elapsed_ms + publishing_ms)
        weights = row_scales(labels.shape[0], labels.shape[1], 1, options) / EQUATOR
        wraps, pixels = options.projection == "equirectangular", self._picture.pixels
        self.scores[name] = score(labels, frame.truths, pixels, row_weights=weights, wraps=wraps)

    def timing(self) -> dict[str, float]:
        """Return a frame's usual and long time, and a budget that leaves all its work in.

        Frames that a deadline has cut do not show what that would take, so the budget is then NaN.
        """
        p50, p90 = np.percentile(list(self.times_ms.values()), (50, 90)).tolist()
        budget = math.ceil(HEADROOM * np.percentile(self._node_ms, 90))
        is_limited = self.segmenter.options.budget_ms
        return {"p50_ms": p50, "p90_ms": p90, "budget_ms": math.nan if is_limited else budget}

    def tile(self) -> np.ndarray:
        """Return the last frame's overlay below a caption."""
        picture = draw_overlay(self._picture, self._result)
        width = int(np.clip(picture.shape[1], *TILE_WIDTHS))
        size = width, -(-len(picture) * width // picture.shape[1])
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        tile = np.pad(picture, ((CAPTION_HEIGHT, 0), (2, 2), (0, 0)))
        caption = f"{self.name}  {self.timing()['p50_ms']:.1f} ms".strip()
        scale = min(0.6, width / 20 / len(caption))  # A letter is up to 20 pixels wide at scale 1.
        cv2.putText(
            tile, caption, (6, 20), cv2.FONT_HERSHEY_SIMPLEX, scale, (255,) * 3, 1, cv2.LINE_AA
        )
        return tile


def run_trials(trials: Sequence[Trial], frames: Iterable[Any], given: Mapping[str, Any]) -> None:
    """Give each of a source's frames to every trial, under the node's `given` parameters.

    Taking turns shares any load fairly. The scoring in between cools the caches, as a camera's
    pauses do.
    """
    mask, calibration = StreamMask(given.get("mask_file", "")), Calibration()
    attention = read_attention_file(given.get("attention_file", ""))
    for number, frame in enumerate(frames):
        name = frame.name or f"frame {number}"
        if given.get("use_depth") and frame.planes.get("depth") is None:
            warnings.warn(f"some frames have no depth, so they are {IN_COLOUR}", stacklevel=1)
        with concerning(name):
            size = frame_size(frame.image, frame.encoding)
            inputs = {"attention": attention, **frame.planes}
            inputs["mask"] = mask.fitted(inputs.get("mask"), *size)
            inputs["camera"] = calibration.fitted(frame.camera_info, frame.is_rectified, *size)
            for trial in trials:
                trial.add(name, frame, inputs)


def draw_sheet(trials: Sequence[Trial], columns: int) -> np.ndarray:
    tiles = [trial.tile() for trial in trials]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])
