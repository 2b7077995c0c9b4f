"""A camera's rays on a coarse grid, since undoing a lens at every sample would cost too much."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numba import uint64

from superpixel_ros.camera.model import CameraModel, grid_points
from superpixel_ros.kernels.jit import inline, read_only
from superpixel_ros.kernels.quads import load_quad

SPACING = 8  # pixels between the nodes that depth uses; a power of two
SOLID_ANGLE = 3  # its place in a node, after the ray


class RayGrid(NamedTuple):
    """A node at each of the `grid_points`: its unit ray, and the steradians of a pixel there.

    A sliver at the rim of the model's reach has nodes beyond it. They copy their neighbours, and a
    negative solid angle says so. Those farther out are NaN.
    """

    nodes: np.ndarray  # float32 rows × columns × 4
    stride: int


def sample_rays(rays: Callable[..., np.ndarray], shape: tuple[int, int], stride: int) -> RayGrid:
    """`rays` takes N of u and of v, and returns N × 3."""
    columns, rows = grid_points(shape, stride)
    u, v = columns.ravel(), rows.ravel()
    across, down = rays(u + 0.5, v) - rays(u - 0.5, v), rays(u, v + 0.5) - rays(u, v - 0.5)
    nodes = np.column_stack((rays(u, v), np.linalg.norm(np.cross(across, down), axis=1)))
    nodes = nodes.reshape(*rows.shape, 4).astype(np.float32)
    for _ in range(2):
        known = np.isfinite(nodes[..., SOLID_ANGLE])
        copies = np.where(known[..., None], nodes, np.float32(0))
        copies[..., SOLID_ANGLE] = -abs(copies[..., SOLID_ANGLE])
        with np.errstate(invalid="ignore", divide="ignore"):
            share = cv2.blur(known.astype(np.float32), (3, 3))[..., None]
            means = cv2.blur(copies, (3, 3)) / np.where(share > 0.05, share, np.nan)
        nodes[~known] = means[~known]
    return RayGrid(nodes, stride)


@lru_cache(maxsize=16)
def ray_grid(camera: CameraModel | None, height: int, width: int) -> np.ndarray:
    """Return rows × columns × 2: x and y at a depth of 1, and NaN where no ray points forwards.

    Without a camera any pinhole serves, as a plane is a plane for all of them. Depth is measured
    along the image's own axis, so the rays are not turned by the camera's rectification.
    """
    camera = replace(camera or CameraModel(width, width, width / 2, height / 2), rectification=())
    rays = partial(camera.rays, width=width, height=height)
    nodes = sample_rays(rays, (height, width), SPACING).nodes.astype(float)
    is_known = (nodes[..., 2:] > 0).all(axis=2, keepdims=True) & (not camera.misfit(width, height))
    return read_only(nodes[..., :2] / np.where(is_known, nodes[..., 2:3], np.nan))


@inline
def locate(nodes: np.ndarray, u: float, v: float) -> tuple[int, int, float, float]:
    """Return the node above and left of a point in the grid, and the point's offset from it."""
    left = max(min(int(u), nodes.shape[1] - 2), 0)
    top = max(min(int(v), nodes.shape[0] - 2), 0)
    return left, top, u - left, v - top


@inline
def interpolate(nodes: np.ndarray, place: tuple[int, int, float, float], term: int) -> float:
    left, top, across, down = place
    a, b = nodes[top, left, term], nodes[top, left + 1, term]
    c, d = nodes[top + 1, left, term], nodes[top + 1, left + 1, term]
    if term == SOLID_ANGLE:
        a, b, c, d = abs(a), abs(b), abs(c), abs(d)
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)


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
