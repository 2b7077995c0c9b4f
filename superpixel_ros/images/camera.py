"""A calibrated camera, which turns pixels into directions."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from superpixel_ros.images.lenses import fisheye_rays, pinhole_rays

COEFFICIENT_COUNTS = {"plumb_bob": 5, "rational_polynomial": 14, "equidistant": 4}
# What drivers and calibration tools write, in lower case and without punctuation.
PINHOLE_NAMES = ("", "plumbbob", "rationalpolynomial", "radtan", "radialtangential", "brownconrady")
FISHEYE_NAMES = ("equidistant", "equi", "fisheye", "kannalabrandt", "kannalabrandt4", "kb4")
PINHOLE_IF_ZERO = ("none", "pinhole", "inversebrownconrady", "modifiedbrownconrady")
LEAST_FOCAL_LENGTH = 2.0  # pixels; less is a placeholder, such as an identity matrix
ASPECT_TOLERANCE = 0.003  # besides a pixel of rounding


class CalibrationWarning(UserWarning):
    """Bearings are NaN although there is a calibration."""


@dataclass(frozen=True)
class CameraModel:
    """How a frame's pixels map to directions. Lengths are in unbinned sensor pixels."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    window: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height; no size: the frame's
    binning: tuple[int, int] = (1, 1)
    rectification: tuple[float, ...] = ()  # R by rows: from the optical frame to the image's
    skew: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        numbers = self.fx, self.fy, self.cx, self.cy, self.skew, *self.distortion
        if not np.isfinite(numbers).all() or self.fx == 0 or self.fy == 0:
            raise ValueError("camera_info needs finite K and D, and focal lengths other than 0")
        model = model_named(self.distortion_model, self.distortion)
        object.__setattr__(self, "distortion_model", model)
        if any(self.distortion[COEFFICIENT_COUNTS[model] :]):
            raise ValueError(f"camera_info has {len(self.distortion)} coefficients, too many")
        if len(self.rectification) and not is_rotation(np.reshape(self.rectification, (3, 3))):
            raise ValueError("camera_info's R is not a rotation")

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool = False) -> "CameraModel | None":
        """Read anything with a ROS 2 `CameraInfo`'s fields, for raw or for `rectified` frames.

        An uncalibrated camera gives None, and a calibration that cannot be used a ValueError.
        """
        k = [float(entry) for entry in info.k]
        p = [float(entry) for entry in getattr(info, "p", [0] * 12)]
        if k[0] == 0 and not (rectified and p[0]):
            return None
        roi, distortion = info.roi, tuple(info.d)
        sensor: dict[str, Any] = {
            "window": (
                roi.x_offset,
                roi.y_offset,
                roi.width or info.width,
                roi.height or info.height,
            ),
            "binning": (info.binning_x or 1, info.binning_y or 1),
        }
        has_k, has_p = not is_placeholder(k[0], k[4]), not is_placeholder(p[0], p[5])
        model = "" if rectified else info.distortion_model
        # Without distortion, a raw frame is as good as rectified, so either matrix serves.
        if has_k and not (rectified and (has_p or any(distortion))):
            return cls(k[0], k[4], k[2], k[5], model, distortion, skew=k[1], **sensor)
        if has_p and (rectified or not any(distortion)):
            r = tuple(map(float, getattr(info, "r", ()))) if rectified else ()
            rotation = r if any(r) else ()
            return cls(p[0], p[5], p[2], p[6], model, rectification=rotation, skew=p[1], **sensor)
        needed, kind = ("P", "rectified") if rectified else ("K", "raw")
        raise ValueError(f"camera_info's {needed} is a placeholder, and {kind} frames need it")

    def misfit(self, width: int, height: int) -> str:
        """Say why a frame of this size cannot be a scaled copy of the calibrated one, or ""."""
        _, _, calibrated_width, calibrated_height = self.window
        if not (calibrated_width and calibrated_height):
            return ""
        for across, down in self.binning, (1, 1):
            aspect = (calibrated_width / across) / (calibrated_height / down)
            if abs(width - aspect * height) <= max(aspect, 1) + ASPECT_TOLERANCE * width:
                return ""
        return (
            f"camera_info is for {calibrated_width}x{calibrated_height}, and a frame of "
            f"{width}x{height} is no scaled copy of that; calibrate this mode, or give its ROI"
        )

    def bearings(self, u: np.ndarray, v: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return N × 3 unit vectors in the optical frame, for points in a frame of this size.

        What the calibration does not cover is NaN, and comes with a `CalibrationWarning`.
        """
        if misfit := self.misfit(width, height):
            warnings.warn(f"bearings are NaN: {misfit}", CalibrationWarning, stacklevel=2)
            return np.full((len(u), 3), np.nan, np.float32)
        left, top, window_width, window_height = self.window
        y = (on_sensor(v, height, window_height, self.binning[1]) + top - self.cy) / self.fy
        x = on_sensor(u, width, window_width, self.binning[0]) + left - self.cx
        x = (x - self.skew * y) / self.fx
        coefficients = (*self.distortion, *[0.0] * 14)[:14]
        if self.distortion_model == "equidistant":
            rays = fisheye_rays(x, y, coefficients[:4])
        else:
            rays = pinhole_rays(x, y, coefficients)
        if len(self.rectification):
            rays = rays @ np.reshape(self.rectification, (3, 3))
        lengths = np.linalg.norm(rays, axis=1, keepdims=True)
        if np.isnan(lengths).any():
            cause = "some bearings are NaN: the distortion model does not reach the frame's rim"
            warnings.warn(cause, CalibrationWarning, stacklevel=2)
        return (rays / lengths).astype(np.float32)


def model_named(name: str, distortion: tuple[float, ...]) -> str:
    """Return the ROS name of a distortion model, or raise a ValueError."""
    plain = re.sub(r"[^a-z0-9]", "", name.lower())
    if plain in FISHEYE_NAMES:
        return "equidistant"
    if plain in PINHOLE_NAMES or (plain in PINHOLE_IF_ZERO and not any(distortion)):
        is_rational = plain == "rationalpolynomial" or len(distortion) > 5
        return "rational_polynomial" if is_rational else "plumb_bob"
    known = ", ".join(COEFFICIENT_COUNTS)
    raise ValueError(f"camera_info has the distortion model {name!r}; use one of {known}")


def is_placeholder(fx: float, fy: float) -> bool:
    return abs(fx) < LEAST_FOCAL_LENGTH or abs(fy) < LEAST_FOCAL_LENGTH


def is_rotation(matrix: np.ndarray) -> bool:
    """Allow for the three or four decimals that calibration files keep."""
    is_orthogonal = np.abs(matrix @ matrix.T - np.eye(3)).max() < 5e-3
    return bool(is_orthogonal and np.linalg.det(matrix) > 0)


def on_sensor(position: np.ndarray, frame_size: int, window_size: int, binning: int) -> np.ndarray:
    """Map a frame's coordinates to the window's. In both, pixel centres are whole numbers."""
    scale = binning if window_size // binning in (0, frame_size) else window_size / frame_size
    return (np.asarray(position, np.float64) + 0.5) * scale - 0.5
