"""A calibrated camera, which turns pixels into directions and back."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from superpixel_ros.camera import lenses

COEFFICIENT_COUNTS = {
    "plumb_bob": 5,
    "rational_polynomial": 14,
    "equidistant": 4,
    "omni": 4,
    "double_sphere": 0,
}
# What drivers and calibration tools write, in lower case and without punctuation.
PINHOLE_NAMES = ("", "plumbbob", "rationalpolynomial", "radtan", "radialtangential", "brownconrady")
FISHEYE_NAMES = ("equidistant", "equi", "fisheye", "kannalabrandt", "kannalabrandt4", "kb4")
OMNI_NAMES = ("omni", "omniradtan", "omnidir", "omnidirectional", "mei", "ucm", "unified")
DOUBLE_SPHERE_NAMES = ("doublesphere", "ds", "dsnone")
SPHERE_MODELS = ("omni", "double_sphere")
LARGEST_TANGENTIAL = 0.2  # No lens has such a p2, so a larger number in its place is xi.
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
    xi: float = 0.0  # of omni and double_sphere
    alpha: float = 0.0  # of double_sphere

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        numbers = self.fx, self.fy, self.cx, self.cy, self.skew, self.xi, *self.distortion
        if not np.isfinite(numbers).all() or self.fx == 0 or self.fy == 0:
            raise ValueError("camera_info needs finite K and D, and focal lengths other than 0")
        model = model_named(self.distortion_model, self.distortion)
        object.__setattr__(self, "distortion_model", model)
        if any(self.distortion[COEFFICIENT_COUNTS[model] :]):
            raise ValueError(f"camera_info has {len(self.distortion)} coefficients, too many")
        self._check_spheres()
        if len(self.rectification) and not is_rotation(np.reshape(self.rectification, (3, 3))):
            raise ValueError("camera_info's R is not a rotation")

    def _check_spheres(self) -> None:
        model, xi, alpha = self.distortion_model, self.xi, self.alpha
        if (xi and model not in SPHERE_MODELS) or (alpha and model != "double_sphere"):
            raise ValueError(f"{model} takes no such xi or alpha; use omni or double_sphere")
        if model == "omni" and xi <= 0:
            raise ValueError(f"omni needs xi above 0, got {xi:g}")
        if model == "double_sphere" and not (-1 < xi <= 1 and 0 < alpha <= 1):
            raise ValueError(
                f"double_sphere needs xi from -1 to 1 and alpha above 0 up to 1, "
                f"got {xi:g} and {alpha:g}"
            )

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
            if k[6] or k[7]:  # as MATLAB and Eigen store it
                raise ValueError("camera_info's K is transposed; give it by rows: fx, 0, cx, ...")
            lens = lens_keywords(model, distortion)
            return cls(k[0], k[4], k[2], k[5], skew=k[1], **lens, **sensor)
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
        rays = self.rays(u, v, width, height)
        if np.isnan(rays).any():
            cause = "some bearings are NaN: the distortion model does not reach the frame's rim"
            warnings.warn(cause, CalibrationWarning, stacklevel=2)
        return rays.astype(np.float32)

    def rays(self, u: np.ndarray, v: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return `bearings` as float64, with no check of the frame's size and no warning."""
        left, top, window_width, window_height = self.window
        y = (on_sensor(v, height, window_height, self.binning[1]) + top - self.cy) / self.fy
        x = on_sensor(u, width, window_width, self.binning[0]) + left - self.cx
        x = (x - self.skew * y) / self.fx
        if self.distortion_model == "equidistant":
            rays = lenses.fisheye_rays(x, y, self._coefficients[:4])
        elif self.distortion_model == "double_sphere":
            rays = lenses.unified_rays(x, y, self.alpha)
        else:
            rays = lenses.pinhole_rays(x, y, self._coefficients)
        if self.xi:
            rays = lenses.onto_sphere(rays, self.xi)
        if len(self.rectification):
            rays = rays @ np.reshape(self.rectification, (3, 3))
        return lenses.normalised(rays)

    def pixels(self, rays: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return N × 2 of u and v, for N × 3 directions in the optical frame.

        They may lie outside the frame. A direction that the model does not reach gets NaN.
        """
        rays = np.asarray(rays, np.float64)
        if len(self.rectification):
            rays = rays @ np.linalg.inv(np.reshape(self.rectification, (3, 3)))
        rays = lenses.normalised(rays)
        if self.xi:
            rays = lenses.off_sphere(rays, self.xi)
        if self.distortion_model == "equidistant":
            x, y = lenses.fisheye_points(rays, self._coefficients[:4])
        elif self.distortion_model == "double_sphere":
            x, y = lenses.unified_points(rays, self.alpha)
        else:
            x, y = lenses.pinhole_points(rays, self._coefficients)
        left, top, window_width, window_height = self.window
        u, v = self.fx * x + self.skew * y + self.cx - left, self.fy * y + self.cy - top
        across = pixel_size(width, window_width, self.binning[0])
        down = pixel_size(height, window_height, self.binning[1])
        return (np.column_stack((u, v)) + 0.5) / (across, down) - 0.5

    @property
    def _coefficients(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 14)[:14]


def lens_keywords(name: str, d: tuple[float, ...]) -> dict[str, Any]:
    """Split a camera_info's D, which for the sphere models also holds xi and alpha."""
    model = model_named(name, d)
    if model == "double_sphere":
        if len(d) < 2:
            raise ValueError(f"double_sphere needs D = [xi, alpha], got {len(d)} numbers")
        return {"distortion_model": model, "xi": d[0], "alpha": d[1], "distortion": d[2:]}
    if model == "omni":
        if len(d) not in (1, 5):
            raise ValueError(f"omni needs D = [xi, k1, k2, p1, p2], got {len(d)} numbers")
        xi, rest = (d[-1], d[:-1]) if d[-1] > LARGEST_TANGENTIAL else (d[0], d[1:])
        return {"distortion_model": model, "xi": xi, "distortion": rest}
    return {"distortion_model": model, "distortion": d}


def model_named(name: str, distortion: tuple[float, ...]) -> str:
    """Return the ROS name of a distortion model, or raise a ValueError."""
    plain = re.sub(r"[^a-z0-9]", "", name.lower())
    if plain in FISHEYE_NAMES:
        return "equidistant"
    if plain in OMNI_NAMES:
        return "omni"
    if plain in DOUBLE_SPHERE_NAMES:
        return "double_sphere"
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
    scale = pixel_size(frame_size, window_size, binning)
    return (np.asarray(position, np.float64) + 0.5) * scale - 0.5


def pixel_size(frame_size: int, window_size: int, binning: int) -> float:
    """Return the side of a frame's pixel, in the sensor's."""
    return binning if window_size // binning in (0, frame_size) else window_size / frame_size
