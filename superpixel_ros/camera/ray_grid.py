"""A camera's rays on a coarse grid, since undoing a lens at every sample would cost too much."""

import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numba import uint64

from superpixel_ros.camera.model import CalibrationWarning, CameraModel
from superpixel_ros.kernels.jit import inline, read_only
from superpixel_ros.kernels.quads import load_quad

SPACING = 8  # pixels, a power of two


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
    row, column = uint64(v) // uint64(SPACING), uint64(u) // uint64(SPACING)
    down, right = np.int32(v & SPACING - 1) / SPACING, np.int32(u & SPACING - 1) / SPACING
    above = load_quad(rays, (row, column, 0))  # two rays
    below = load_quad(rays, (row + uint64(1), column, 0))
    ends = above + (below - above) * down
    return ends[0] + right * (ends[2] - ends[0]), ends[1] + right * (ends[3] - ends[1])


@inline
def pitch_at(rays: np.ndarray, u: int, v: int) -> tuple[float, float]:
    """Return how much x changes with a pixel to the right, and y with one down."""
    row, column = v // SPACING, u // SPACING
    across = rays[row, column + 1, 0] - rays[row, column, 0]
    return across / SPACING, (rays[row + 1, column, 1] - rays[row, column, 1]) / SPACING
