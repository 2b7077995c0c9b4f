"""Where lines of sight meet level ground or a depth reading: for regions, and as a range scan."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from numbers import Integral
from typing import NamedTuple

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.images.encodings import MILLIMETRE, SATURATED, checked_depth
from superpixel_ros.images.projection import latitudes, longitudes
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.region_runs import RegionRuns

Lens = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from u and v to N × 3 bearings
MOST_BEAMS = 1_000_000
ONE_SURFACE = 0.1  # of their range; two readings that lie farther apart have a gap between them
NOT_SEEN = -1  # in place of a beam


class Sight(NamedTuple):
    """What one camera adds to a scan."""

    free: np.ndarray  # a bool per label
    labels: np.ndarray
    rays: np.ndarray  # from `pixel_rays`
    pose: np.ndarray
    metres: np.ndarray  # from `depth_in_metres`


def meet_ground(bearings: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return N × 3 points with z = 0, and NaN for bearings that do not point downwards."""
    check_height(pose)
    rays = bearings @ pose[:3, :3].T
    descent = np.where(rays[:, 2:] < 0, -rays[:, 2:], np.nan)
    return (pose[:3, 3] + rays * (pose[2, 3] / descent)) * (1, 1, 0)


def check_height(pose: np.ndarray) -> None:
    if pose[2, 3] <= 0:
        raise ValueError(
            f"pose puts the camera at a height of {pose[2, 3]:g}; it goes from the camera's "
            "optical frame to a frame whose plane z = 0 is the ground"
        )


def lowest_bearings(runs: RegionRuns, lens: Lens, pose: np.ndarray) -> np.ndarray:
    """Return each region's most downward bearing, of the ends and the middles of its runs."""
    start, last = runs.runs["start"].astype(float), runs.runs["end"] - 1.0
    u = np.column_stack([(start + last) / 2, start, last]).ravel()
    bearings = lens(u, runs.runs["v"].repeat(3))
    heights = np.nan_to_num(bearings @ pose[2, :3], nan=np.inf)
    firsts = 3 * runs.firsts[:-1].astype(np.intp)
    lowest = np.minimum.reduceat(heights, firsts)[runs.owners().repeat(3)]
    candidates = np.flatnonzero(heights == lowest)
    return bearings[candidates[np.searchsorted(candidates, firsts)]]


def panorama_bearings(
    u: np.ndarray, v: np.ndarray, width: int, height: int, field: float
) -> np.ndarray:
    """Return N × 3 unit vectors for points of a panorama with this vertical field, in radians."""
    down, right = latitudes(v, height, field), longitudes(u, width)
    return np.column_stack(
        (np.cos(down) * np.sin(right), np.sin(down), np.cos(down) * np.cos(right))
    )


@lru_cache(maxsize=12)
def pixel_rays(camera: CameraModel | float, height: int, width: int) -> np.ndarray:
    """Return height × width × 4: each pixel's bearing, and its depth at a distance of 1.

    In place of a camera, a panorama has its vertical field. Its depth is the distance itself.
    """
    if not isinstance(camera, CameraModel):
        lens = partial(panorama_bearings, width=width, height=height, field=camera)
        return ray_table(lens, height, width)
    if misfit := camera.misfit(width, height):
        raise ValueError(misfit)
    axis = np.array(camera.rectification[6:] or (0, 0, 1))  # the image's own
    return ray_table(partial(camera.rays, width=width, height=height), height, width, axis)


def ray_table(lens: Lens, height: int, width: int, axis: np.ndarray | None = None) -> np.ndarray:
    table, u = np.ones((height, width, 4), np.float32), np.arange(width, dtype=float)
    for v, row in enumerate(table):
        row[:, :3] = lens(u, np.full(width, float(v)))
    if axis is not None:
        table[..., 3] = table[..., :3] @ axis
    return read_only(table)


def depth_in_metres(depth: np.ndarray | None, shape: tuple[int, ...], scale: float) -> np.ndarray:
    """Return float32, which is empty for no depth. `scale` is the option `depth_scale`."""
    if (depth := checked_depth(depth, shape, scale)) is None:
        depth = np.empty((0, 0), np.float32)
    elif depth.dtype == np.uint16:
        depth = np.where(depth == SATURATED, 0, depth).astype(np.float32) * np.float32(MILLIMETRE)
    return read_only(depth)


def scan(sights: Iterable[Sight], beams: int) -> np.ndarray:
    """Return the range of the nearest pixel that is not free, in each beam's sector."""
    if not (isinstance(beams, Integral) and 1 <= beams <= MOST_BEAMS):
        raise ValueError(f"beams must be a whole number from 1 to {MOST_BEAMS}, got {beams!r}")
    ranges, angles = np.full(beams, np.nan), np.linspace(-np.pi, np.pi, beams, endpoint=False)
    headings = np.column_stack((np.cos(angles), np.sin(angles)))
    for free, labels, rays, pose, metres in sights:
        if not metres.size:
            check_height(pose)
        sight = Sight(read_only(free), read_only(labels), rays, read_only(pose), metres)
        add_sight(sight, headings, np.full((labels.shape[1] + 1, 3), NOT_SEEN, float), ranges)
    return ranges.astype(np.float32)


@kernel
def add_sight(sight: Sight, headings: np.ndarray, last: np.ndarray, ranges: np.ndarray) -> None:
    """`last[u + 1]` has the beam, the range and the answer of the last pixel in column u."""
    pose, beams, beam, has_depth = sight.pose, len(ranges), 0, sight.metres.size > 0
    within_sector = math.cos(math.pi / beams)
    for v in range(sight.labels.shape[0]):
        for u in range(sight.labels.shape[1]):
            label, ray = sight.labels[v, u], sight.rays[v, u]
            reach = sight.metres[v, u] / ray[3] if has_depth else -pose[2, 3] / turned(pose, 2, ray)
            if label >= len(sight.free) or not 0 < reach < np.inf or (has_depth and ray[3] <= 0):
                last[u + 1, 0] = NOT_SEEN
                continue
            x = pose[0, 3] + reach * turned(pose, 0, ray)
            y = pose[1, 3] + reach * turned(pose, 1, ray)
            distance = math.sqrt(x * x + y * y)
            # Most pixels lie in the sector of the one before, which saves the arc tangent.
            if x * headings[beam, 0] + y * headings[beam, 1] < distance * within_sector:
                beam = int((math.atan2(y, x) / math.pi + 1) * beams / 2 + 0.5) % beams
            answer = np.inf if sight.free[label] else distance
            ranges[beam] = ranges[beam] if ranges[beam] <= answer else answer
            for side in u, u + 1:  # the pixels to the left and above
                other = int(last[side, 0])
                is_gap = other != NOT_SEEN and abs(other - beam) > 1
                if is_gap and not (has_depth and abs(last[side, 1] / distance - 1) > ONE_SURFACE):
                    fill_between(beam, other, max(answer, last[side, 2]), ranges)
            last[u + 1, 0], last[u + 1, 1], last[u + 1, 2] = beam, distance, answer


@inline
def turned(pose: np.ndarray, axis: int, ray: np.ndarray) -> float:
    return pose[axis, 0] * ray[0] + pose[axis, 1] * ray[1] + pose[axis, 2] * ray[2]


@inline
def fill_between(one: int, other: int, answer: float, ranges: np.ndarray) -> None:
    """Where beams are finer than pixels, some pass between two. Take the shorter way round."""
    beams = len(ranges)
    first, span = one, (other - one) % beams
    if 2 * span > beams:
        first, span = other, beams - span
    for step in range(first + 1, first + span):
        if not ranges[step % beams] <= answer:
            ranges[step % beams] = answer
