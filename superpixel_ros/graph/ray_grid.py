"""A camera's rays on a coarse grid, since undoing a lens at every sample would cost too much."""

import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numba import uint64

from superpixel_ros.images.camera import CalibrationWarning, CameraModel
from superpixel_ros.kernels.jit import inline, read_only

SPACING = 8  # pixels


def ray_grid(camera: CameraModel | None, height: int, width: int) -> np.ndarray:
    """Return rows × columns × 2: x and y at a depth of 1, and NaN where no ray points forwards.

    Without a camera any pinhole serves, as a plane is a plane for all of them. Depth is measured
    along the image's own axis, so the rays are not turned by the camera's rectification.
    """
    if camera and not all(
        isinstance(x, tuple) for x in (camera.window, camera.binning, camera.rectification)
    ):
        fixed: dict[str, Any] = {"window": tuple(camera.window), "binning": tuple(camera.binning)}
        camera = replace(camera, rectification=(), **fixed)  # Lists cannot be a cache's key.
    return cached_grid(camera, height, width)


@lru_cache(maxsize=16)
def cached_grid(camera: CameraModel | None, height: int, width: int) -> np.ndarray:
    camera = replace(camera or CameraModel(width, width, width / 2, height / 2), rectification=())
    v, u = np.indices(((height - 1) // SPACING + 2, (width - 1) // SPACING + 2)) * SPACING
    with warnings.catch_warnings():  # The regions' bearings warn; the grid reaches past the frame.
        warnings.simplefilter("ignore", CalibrationWarning)
        rays = camera.bearings(u.ravel(), v.ravel(), width, height).astype(float)
    forwards = np.where(rays[:, 2:] > 0, rays[:, 2:], np.nan)
    return read_only((rays[:, :2] / forwards).reshape(*u.shape, 2))


@inline
def ray_at(rays: np.ndarray, u: int, v: int) -> tuple[float, float]:
    """Return a pixel's x and y at a depth of 1."""
    return interpolated(rays, uint64(u), uint64(v), 0), interpolated(rays, uint64(u), uint64(v), 1)


@inline
def interpolated(rays: np.ndarray, u: int, v: int, axis: int) -> float:
    row, column = v // uint64(SPACING), u // uint64(SPACING)
    down, right = np.int32(v % uint64(SPACING)) / SPACING, np.int32(u % uint64(SPACING)) / SPACING
    below, beside = row + uint64(1), column + uint64(1)
    top = rays[row, column, axis] + right * (rays[row, beside, axis] - rays[row, column, axis])
    low = rays[below, column, axis] + right * (
        rays[below, beside, axis] - rays[below, column, axis]
    )
    return top + down * (low - top)
