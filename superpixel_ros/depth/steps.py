"""The step in depth along each edge: the gap between two regions' planes at their border."""

import numpy as np
from numba import int64

from superpixel_ros.camera.ray_grid import pitch_at, ray_at
from superpixel_ros.depth.planes import inverse_depth
from superpixel_ros.depth.readings import Box
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import list_flagged, load
from superpixel_ros.kernels.lanes import WIDTH, first, where

# Planes whose gap varies by less than these shares of the depth and of itself, wherever their
# border may lie, need no search for that border.
PARALLEL, STEP_PRECISION = 0.004, 0.1


@kernel
def measure_depth_steps(
    labels: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
    rays: np.ndarray,
    surfaces: np.ndarray,
    columns: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Compare each edge's two planes on their border, where neither slopes nor strays count."""
    pitch = abs(pitch_at(rays, labels.shape[1] // 2, len(labels) // 2)[0])
    for edge in range(len(steps)):
        one, other = edges[edge].source, edges[edge].target
        a, b, box = surfaces[one], surfaces[other], common_box(regions[one], regions[other])
        left, top, right, bottom = box
        x, y = ray_at(rays, (left + right) >> 1, (top + bottom) >> 1)
        inverse_a, inverse_b = inverse_depth(a, x, y), inverse_depth(b, x, y)
        drift = abs(a.plane[0] - b.plane[0]) * (right - left)
        drift += abs(a.plane[1] - b.plane[1]) * (bottom - top)
        gap = abs(inverse_a - inverse_b)
        if left > right or np.isnan(inverse_a + inverse_b):  # over a seam, or unknown
            steps[edge] = abs(a.depth - b.depth)
        elif drift * pitch < PARALLEL * min(inverse_a, inverse_b) + STEP_PRECISION * gap:
            steps[edge] = gap / (inverse_a * inverse_b)
        else:
            u, v = border_pixel(labels, box, one, other, columns)
            x, y = ray_at(rays, u, v) if u >= 0 else (np.nan, np.nan)
            steps[edge] = abs(depth_at(a, x, y) - depth_at(b, x, y))


@inline
def common_box(one: np.record, other: np.record) -> Box:
    """Return the box of all pixels that may have the two regions' border right of or below them."""
    left = max(int64(max(one.u_min, other.u_min)) - 1, 0)
    top = max(int64(max(one.v_min, other.v_min)) - 1, 0)
    right, bottom = min(one.u_max, other.u_max), min(one.v_max, other.v_max)
    return left, top, int64(right), int64(bottom)


@inline
def depth_at(surface: np.record, x: float, y: float) -> float:
    """Follow a plane, but not far beyond its readings. Without a ray, return the median."""
    if x != x:
        return surface.depth
    reach = (surface.most - surface.least) / 2
    least = max(surface.least - reach, surface.least / 2)
    return 1 / min(max(inverse_depth(surface, x, y), least), surface.most + reach)


@inline
def border_pixel(
    labels: np.ndarray, box: Box, one: int, other: int, columns: np.ndarray
) -> tuple[int, int]:
    """Return u and v near the middle of a border, or -1 if there is only a panorama's seam.

    The search goes outwards from the middle row of what the two boxes have in common.
    """
    (height, width), (left, top, right, bottom) = labels.shape, box
    for row in range(bottom + 1 - top):
        v, count = outwards(top, bottom, row), 0
        for u in range(left, right + 1, WIDTH):
            here, below = load(labels, (v, u)), load(labels, (min(v + 1, height - 1), u))
            beside = where(first(width - 1 - u), load(labels, (v, u + 1)), here)
            partner = where(here == one, other, one)
            meets = ((here == one) | (here == other)) & ((beside == partner) | (below == partner))
            count += list_flagged(columns, (count,), meets & first(width - u), u)
        if count:
            return int64(columns[count // 2]), v
    return -1, -1


@inline
def outwards(start: int, end: int, turn: int) -> int:
    """Count through a range from its middle, to either side in turn."""
    return ((start + end) >> 1) + ((turn + 1) >> 1) * (2 * (turn & 1) - 1)
