"""The camera model for each frame, or the reason why there is none."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from superpixel_ros.images.camera import CalibrationWarning, CameraModel
from superpixel_ros.ros.throttle import Throttle, describe

BEYOND_THE_LENS = "the distortion model does not reach the regions at the rim; calibrate again"


class Calibration:
    """An unusable camera info gives no model, and never an earlier one."""

    def __init__(self, logger: Any, throttle: Throttle) -> None:
        self.state = "none"  # of the last frame: none, uncalibrated, unusable, raw or rectified
        self.fault = ""  # why its bearings were NaN
        self._logger, self._throttle = logger, throttle
        self._has_said_uncalibrated = False
        self._info: Any = None
        self._use: tuple[bool, int, int] | None = None
        self._model: CameraModel | None = None
        self._refusal = self._logged = ""

    @contextmanager
    def fitted(
        self, topic: str, info: Any, rectified: bool, width: int, height: int
    ) -> Iterator[CameraModel | None]:
        """Give the model for a frame of this size, and report what goes wrong in its use.

        `info` came on `topic`, or is None.
        """
        if info is not self._info or (rectified, width, height) != self._use:
            self._read(info, rectified, width, height)
        reason = self._refusal
        if self._model is None:
            yield None
        else:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", CalibrationWarning)
                yield self._model
            if any(each.category is CalibrationWarning for each in caught):
                reason = BEYOND_THE_LENS
        self.fault = reason and f"bearings are NaN: {topic}: {reason}"
        if reason and reason != self._logged:
            self._throttle.warn(topic, reason, "bearings are NaN")
        self._logged = reason
        if self.state == "uncalibrated" and not self._has_said_uncalibrated:
            self._has_said_uncalibrated = True  # Many cameras are so on purpose.
            self._logger.info(f"{topic}: the camera is not calibrated, so bearings are NaN")

    def _read(self, info: Any, rectified: bool, width: int, height: int) -> None:
        self._info, self._use = info, (rectified, width, height)
        try:
            model = info and CameraModel.from_camera_info(info, rectified=rectified)
            self._refusal = model.misfit(width, height) if model else ""
        except Exception as error:  # The frame is still worth its labels.
            model, self._refusal = None, describe(error)
        self._model = None if self._refusal else model
        if self._refusal:
            self.state = "unusable"
        elif model:
            self.state = "rectified" if rectified else "raw"
        else:
            self.state = "uncalibrated" if info else "none"
