"""A calibrated camera, which turns pixels into directions and back."""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from superpixel_ros.camera import lenses

# Each model's other names, as drivers and tools write them, in lower case and without punctuation.
MODEL_NAMES = {
    "plumb_bob": ("plumbbob", "radtan", "radialtangential", "brownconrady"),
    "rational_polynomial": ("rationalpolynomial",),
    "equidistant": ("equidistant", "equi", "fisheye", "kannalabrandt", "kannalabrandt4", "kb4"),
    "omni": ("omni", "omniradtan", "omnidir", "omnidirectional", "mei", "ucm", "unified"),
    "double_sphere": ("doublesphere", "ds", "dsnone"),
    "eucm": ("eucm", "eucmnone", "extendedunified"),
}
COEFFICIENT_COUNTS = {"plumb_bob": 5, "rational_polynomial": 14, "equidistant": 4, "omni": 4}
FISHEYE_MODELS = ("equidistant", "omni", "double_sphere", "eucm")
# What a model has besides `distortion`, in the order of Kalibr's intrinsics and of camera_info's D.
SHAPE_NAMES = {"omni": ("xi",), "double_sphere": ("xi", "alpha"), "eucm": ("alpha", "beta")}
LARGEST_TANGENTIAL = 0.2  # No lens has such a p2, so a larger number in its place is xi.
PINHOLE_IF_ZERO = ("none", "pinhole", "inversebrownconrady", "modifiedbrownconrady")
LEAST_FOCAL_LENGTH = 2.0  # pixels; less is a placeholder, such as an identity matrix
ASPECT_TOLERANCE = 0.003  # besides a pixel of rounding
LONGEST_SIDE = 65_535  # pixels
LARGEST_NUMBER = 1e15  # in a calibration; powers of a larger one overflow
RIM_STRIDE = 8  # pixels between the samples that find the rim of a fisheye


class CalibrationWarning(UserWarning):
    """Bearings are NaN, or probably wrong, although there is a calibration."""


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
    alpha: float = 0.0  # of double_sphere and eucm
    beta: float = 0.0  # of eucm

    def __post_init__(self) -> None:
        """Check the fields, and store them so that a model can be a cache's key."""
        distortion = tuple(map(float, self.distortion))
        model = model_named(self.distortion_model, distortion)
        vars(self).update(
            {name: float(getattr(self, name)) for name in ("fx", "fy", "cx", "cy", "skew")},
            distortion_model=model,
            distortion=distortion,
            window=whole_pixels(self.window, "the calibrated x, y, width and height", 4),
            binning=whole_pixels(self.binning, "binning", 2, least=1),
            rectification=tuple(map(float, np.ravel(self.rectification))),
        )
        numbers = self.fx, self.fy, self.cx, self.cy, self.skew, self.xi, self.beta, *distortion
        if not (np.abs(numbers) < LARGEST_NUMBER).all() or self.fx == 0 or self.fy == 0:
            raise ValueError("a calibration needs finite K and D, and focal lengths other than 0")
        if any(distortion[COEFFICIENT_COUNTS.get(model, 0) :]):
            raise ValueError(f"D has {len(distortion)} coefficients, too many for {model}")
        self._check_shape()
        if self.rectification and not is_rotation(np.reshape(self.rectification, (3, 3))):
            raise ValueError("camera_info's R is not a rotation")

    def _check_shape(self) -> None:
        model, xi, alpha, beta = self.distortion_model, self.xi, self.alpha, self.beta
        for name in "xi", "alpha", "beta":
            if getattr(self, name) and name not in SHAPE_NAMES.get(model, ()):
                takers = " or ".join(each for each in SHAPE_NAMES if name in SHAPE_NAMES[each])
                raise ValueError(f"{model} takes no {name}; use {takers}")
        if model == "omni" and xi <= 0:
            raise ValueError(f"omni needs xi above 0, got {xi:g}")
        if model == "double_sphere" and not (-1 < xi <= 1 and 0 < alpha <= 1):
            raise ValueError(
                f"double_sphere needs xi from -1 to 1 and alpha above 0 up to 1, "
                f"got {xi:g} and {alpha:g}"
            )
        if model == "eucm" and not (0 <= alpha <= 1 and beta > 0):
            raise ValueError(
                f"eucm needs alpha from 0 to 1 and beta above 0, got {alpha:g} and {beta:g}"
            )

    @classmethod
    def from_matrix(cls, k: Any, **keywords: Any) -> "CameraModel":
        """Take the 9 numbers of K by rows, and any other fields."""
        if k[6] or k[7]:  # as MATLAB and Eigen store it
            raise ValueError("K is transposed; give it by rows: fx, 0, cx, ...")
        return cls(k[0], k[4], k[2], k[5], skew=k[1], **keywords)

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
        size = roi.width or info.width, roi.height or info.height
        sensor: dict[str, Any] = {
            "window": (roi.x_offset, roi.y_offset, *size),
            "binning": (info.binning_x or 1, info.binning_y or 1),
        }
        has_k, has_p = not is_placeholder(k[0], k[4]), not is_placeholder(p[0], p[5])
        model = "" if rectified else info.distortion_model
        # Without distortion, a raw frame is as good as rectified, so either matrix serves.
        if has_k and not (rectified and (has_p or any(distortion))):
            return cls.from_matrix(k, **lens_keywords(model, distortion), **sensor)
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
        bearings, doubt = self.bearings_and_doubt(u, v, width, height)
        if doubt:
            warnings.warn(doubt, stacklevel=2)
        return bearings

    def bearings_and_doubt(
        self, u: np.ndarray, v: np.ndarray, width: int, height: int
    ) -> tuple[np.ndarray, CalibrationWarning | None]:
        """Return `bearings` with its warning as a value."""
        if misfit := self.misfit(width, height):
            unknown = np.full((len(u), 3), np.nan, np.float32)
            return unknown, CalibrationWarning(f"bearings are NaN: {misfit}")
        rays = self.rays(u, v, width, height).astype(np.float32)
        cause = "some bearings are NaN: the distortion model does not reach the frame's rim"
        return rays, CalibrationWarning(cause) if np.isnan(rays).any() else None

    def lens_mask(self, height: int, width: int) -> np.ndarray | None:
        """Return read-only uint8, 0 where a fisheye's model gives no ray; None for no such pixel.

        A calibration that fits no pixel of the frame masks none, so the frame keeps its labels.
        """
        is_fisheye = self.distortion_model in FISHEYE_MODELS
        return reached_pixels(self, height, width) if is_fisheye else None

    def rays(self, u: np.ndarray, v: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return `bearings` as float64, with no check of the frame's size and no warning."""
        across, down = self._pixel_sides(width, height)
        # In the frame and on the sensor, pixel centres are whole numbers.
        y = ((np.asarray(v, np.float64) + 0.5) * down - 0.5 + self.window[1] - self.cy) / self.fy
        x = (np.asarray(u, np.float64) + 0.5) * across - 0.5 + self.window[0] - self.cx
        x = (x - self.skew * y) / self.fx
        if self.distortion_model == "equidistant":
            rays = lenses.fisheye_rays(x, y, self._coefficients[:4])
        elif self.distortion_model in ("double_sphere", "eucm"):
            rays = lenses.unified_rays(x, y, self.alpha, self.beta or 1)
        else:
            rays = lenses.pinhole_rays(x, y, self._coefficients)
        if self.xi:
            rays = lenses.onto_sphere(rays, self.xi)
        if self.rectification:
            rays = rays @ np.reshape(self.rectification, (3, 3))
        return lenses.normalised(rays)

    def pixels(self, rays: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return N × 2 of u and v, for N × 3 directions in the optical frame.

        They may lie outside the frame. A direction that the model does not reach gets NaN.
        """
        rays = np.asarray(rays, np.float64)
        if self.rectification:
            rays = rays @ np.linalg.inv(np.reshape(self.rectification, (3, 3)))
        rays = lenses.normalised(rays)
        if self.xi:
            rays = lenses.off_sphere(rays, self.xi)
        if self.distortion_model == "equidistant":
            x, y = lenses.fisheye_points(rays, self._coefficients[:4])
        elif self.distortion_model in ("double_sphere", "eucm"):
            x, y = lenses.unified_points(rays, self.alpha, self.beta or 1)
        else:
            x, y = lenses.pinhole_points(rays, self._coefficients)
        u, v = self.fx * x + self.skew * y + self.cx, self.fy * y + self.cy
        in_window = np.column_stack((u, v)) - self.window[:2]
        return (in_window + 0.5) / self._pixel_sides(width, height) - 0.5

    def _pixel_sides(self, *size: int) -> list[float]:
        """Return the width and height of a pixel in a frame of this size, in the sensor's."""
        axes = zip(size, self.window[2:], self.binning, strict=True)
        return [bins if side // bins in (0, own) else side / own for own, side, bins in axes]

    @property
    def _coefficients(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 14)[:14]


@lru_cache(maxsize=16)
def reached_pixels(camera: CameraModel, height: int, width: int) -> np.ndarray | None:
    """Undoing a lens at every pixel would take seconds, so that is done only near its rim."""

    def is_reached(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        rays = camera.rays(u.ravel(), v.ravel(), width, height)
        return np.isfinite(rays[:, 0]).reshape(u.shape).view(np.uint8)

    coarse = is_reached(*grid_points((height, width), RIM_STRIDE))
    if camera.misfit(width, height) or coarse.all() or not coarse.any():
        return None
    near_rim = cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    cells = np.ix_(np.arange(height) // RIM_STRIDE, np.arange(width) // RIM_STRIDE)
    mask, (v, u) = coarse[cells], near_rim[cells].nonzero()
    mask[v, u] = is_reached(u, v)
    mask.flags.writeable = False
    return None if mask.all() else mask


def grid_points(shape: tuple[int, int], stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Return u and v of every `stride`th column and row, up to one past the frame's last."""
    v, u = np.mgrid[: shape[0] + stride : stride, : shape[1] + stride : stride].astype(float)
    return u, v


def lens_keywords(name: str, d: tuple[float, ...]) -> dict[str, Any]:
    """Split a camera_info's D, which begins with the model's SHAPE_NAMES."""
    model = model_named(name, d)
    names = SHAPE_NAMES.get(model, ())
    if model == "omni":
        if len(d) not in (1, 5):
            raise ValueError(f"omni needs D = [xi, k1, k2, p1, p2], got {len(d)} numbers")
        d = (d[-1], *d[:-1]) if d[-1] > LARGEST_TANGENTIAL else d
    if len(d) < len(names):
        raise ValueError(f"{model} needs D = [{', '.join(names)}], got {len(d)} numbers")
    shape = dict(zip(names, d, strict=False))
    return {"distortion_model": model, "distortion": d[len(names) :], **shape}


def model_named(name: str, distortion: tuple[float, ...]) -> str:
    """Return the ROS name of a distortion model, or raise a ValueError."""
    plain = re.sub(r"[\W_]", "", name.lower())
    if not name.strip() or (plain in PINHOLE_IF_ZERO and not any(distortion)):
        plain = "plumbbob"
    for model in (model for model, names in MODEL_NAMES.items() if plain in names):
        return "rational_polynomial" if model == "plumb_bob" and len(distortion) > 5 else model
    raise ValueError(f"unknown distortion model {name!r}; use one of {', '.join(MODEL_NAMES)}")


def whole_pixels(given: Any, name: str, count: int, least: int = 0) -> tuple[int, ...]:
    values = np.ravel(given).tolist()
    if len(values) != count or not all(least <= x <= LONGEST_SIDE and x % 1 == 0 for x in values):
        raise ValueError(
            f"{name} must be whole numbers of pixels from {least} to {LONGEST_SIDE}, got {values}"
        )
    return tuple(map(int, values))


def is_placeholder(fx: float, fy: float) -> bool:
    return abs(fx) < LEAST_FOCAL_LENGTH or abs(fy) < LEAST_FOCAL_LENGTH


def is_rotation(matrix: np.ndarray) -> bool:
    """Allow for the three or four decimals that calibration files keep."""
    is_orthogonal = np.abs(matrix @ matrix.T - np.eye(3)).max() < 5e-3
    return bool(is_orthogonal and np.linalg.det(matrix) > 0)
