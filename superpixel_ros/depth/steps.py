"""The step in depth along each edge: the gap between two regions' surfaces at their border."""

import numpy as np
from numba import int64

from superpixel_ros.camera.ray_grid import pitch_at, ray_at
from superpixel_ros.depth.planes import inverse_depth
from superpixel_ros.depth.readings import Box, Readings, reading_in_frame
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import list_flagged, load
from superpixel_ros.kernels.lanes import WIDTH, first, where

# Planes whose gap varies by less than so many metres and this share of itself, wherever their
# border may lie, need no search for that border.
PARALLEL, STEP_PRECISION = 0.005, 0.1
LEAST_REACH = 0.02  # of the depth: how far any plane is followed beyond its readings


@kernel
def measure_depth_steps(
    readings: Readings,
    labels: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
    rays: np.ndarray,
    surfaces: np.ndarray,
    columns: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Compare each edge's two planes on their border, where neither slopes nor strays count.

    Where a plane is lacking, the readings across the border are compared. Failing those, it is NaN.
    """
    pitch = abs(pitch_at(rays, labels.shape[1] // 2, len(labels) // 2)[0])
    for edge in range(len(steps)):
        one, other = edges[edge].source, edges[edge].target
        a, b = surfaces[one], surfaces[other]
        if np.isnan(a.depth + b.depth):
            steps[edge] = np.nan
            continue
        left, top, right, bottom = box = common_box(regions[one], regions[other])
        x, y = ray_at(rays, (left + right) >> 1, (top + bottom) >> 1)
        one_depth, other_depth = depth_at(a, x, y), depth_at(b, x, y)
        drift = abs(a.plane[0] - b.plane[0]) * (right - left)
        drift += abs(a.plane[1] - b.plane[1]) * (bottom - top)
        step, spread = abs(one_depth - other_depth), drift * pitch * one_depth * other_depth
        is_parallel = spread < PARALLEL + STEP_PRECISION * step
        if left > right or not is_parallel:
            u, v = border_pixel(labels, box, one, other, columns)
            x, y = ray_at(rays, max(u, 0), v)
            step = abs(depth_at(a, x, y) - depth_at(b, x, y))
            if u < 0 or np.isnan(step):
                below = labels[min(v + 1, len(labels) - 1), u]
                down = int64(below == (other if labels[v, u] == one else one))
                step = gap_in_readings(readings, u, v, 1 - down, down)
        steps[edge] = step


@inline
def common_box(one: np.record, other: np.record) -> Box:
    """Return the box of all pixels that may have the two regions' border right of or below them."""
    left = max(int64(max(one.u_min, other.u_min)) - 1, 0)
    top = max(int64(max(one.v_min, other.v_min)) - 1, 0)
    right, bottom = min(one.u_max, other.u_max), min(one.v_max, other.v_max)
    return left, top, int64(right), int64(bottom)


@inline
def depth_at(surface: np.record, x: float, y: float) -> float:
    """Follow a plane. Return NaN without one, without a ray, or far beyond its readings."""
    reach = (surface.most - surface.least) / 2 + LEAST_REACH * surface.least
    inverse = inverse_depth(surface, x, y)
    is_near = max(surface.least - reach, surface.least / 2) <= inverse <= surface.most + reach
    return 1 / inverse if is_near and surface.error >= 0 else np.nan


@inline
def gap_in_readings(readings: Readings, u: int, v: int, du: int, dv: int) -> float:
    """Follow the slope on either side across the border after a pixel. Return the lesser miss."""
    before, own = reading_in_frame(readings, u - du, v - dv), reading_in_frame(readings, u, v)
    other = reading_in_frame(readings, u + du, v + dv)
    after = reading_in_frame(readings, u + 2 * du, v + 2 * dv)
    # Inverse depth is linear on a plane.
    forwards, backwards = 1 / (2 / own - 1 / before), 1 / (2 / other - 1 / after)
    return np.fmin(abs(forwards - other), abs(backwards - own))


@inline
def border_pixel(
    labels: np.ndarray, box: Box, one: int, other: int, columns: np.ndarray
) -> tuple[int, int]:
    """Return u and v near the middle of a border, with a u of -1 on a panorama's seam.

    The search goes outwards from the middle row of what the two boxes have in common.
    """
    (height, width), (left, top, right, bottom) = labels.shape, box
    for row in range(bottom + 1 - top):
        v, count = ((top + bottom) >> 1) + ((row + 1) >> 1) * (2 * (row & 1) - 1), 0
        for u in range(left, right + 1, WIDTH):
            here, below = load(labels, (v, u)), load(labels, (min(v + 1, height - 1), u))
            beside = where(first(width - 1 - u), load(labels, (v, u + 1)), here)
            partner = where(here == one, other, one)
            meets = ((here == one) | (here == other)) & ((beside == partner) | (below == partner))
            count += list_flagged(columns, (count,), meets & first(width - u), u)
        if count:
            return int64(columns[count // 2]), v
    for v in range(height):
        if min(labels[v, -1], labels[v, 0]) == one and max(labels[v, -1], labels[v, 0]) == other:
            break
    return -1, v
