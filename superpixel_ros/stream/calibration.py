"""The camera model for each frame, or the reason why there is none."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from superpixel_ros.camera.model import CalibrationWarning, CameraModel
from superpixel_ros.settings.user_text import cause_line
from superpixel_ros.stream.synchronizer import Stamped

BEYOND_THE_LENS = "the distortion model does not reach the regions at the rim; calibrate again"

Warn = Callable[[str, str, str], None]  # takes a topic, a cause and its consequence


class Calibration:
    """An unusable camera info gives no model, and never an earlier one.

    The attributes describe the last frame.
    """

    def __init__(self, warn: Warn) -> None:
        self.state = "none"  # or uncalibrated, unusable, raw or rectified
        self.is_misfit = False  # unusable only because of the frame's size
        self.fault = ""  # why its bearings were NaN
        self.topic = ""
        self._warn = warn
        self._info: Any = None
        self._use: tuple[bool, int, int] | None = None
        self._model: CameraModel | None = None
        self._refusal = self._logged = ""

    @contextmanager
    def fitted(
        self, info: Stamped, rectified: bool, width: int, height: int
    ) -> Iterator[CameraModel | None]:
        """Give the model for a frame of this size, and report what goes wrong in its use."""
        if info.value is not self._info or (rectified, width, height) != self._use:
            self._read(info.value, rectified, width, height)
        reason = self._refusal
        if self._model is None:
            yield None
        else:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", CalibrationWarning)
                yield self._model
            if any(each.category is CalibrationWarning for each in caught):
                reason = BEYOND_THE_LENS
        self.topic, self.fault = info.topic, reason and f"bearings are NaN: {info.topic}: {reason}"
        if reason and reason != self._logged:
            self._warn(info.topic, reason, "bearings are NaN")
        self._logged = reason

    def _read(self, info: Any, rectified: bool, width: int, height: int) -> None:
        self._info, self._use = info, (rectified, width, height)
        try:
            model = info and CameraModel.from_camera_info(info, rectified=rectified)
            self._refusal = model.misfit(width, height) if model else ""
        except Exception as error:  # The frame is still worth its labels.
            model, self._refusal = None, cause_line(error)
        self._model = None if self._refusal else model
        self.is_misfit = bool(model and self._refusal)
        if self._refusal:
            self.state = "unusable"
        elif model:
            self.state = "rectified" if rectified else "raw"
        else:
            self.state = "uncalibrated" if info else "none"
