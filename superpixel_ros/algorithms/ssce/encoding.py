"""Contour encoding (Eq 1 and 2): rays cut at contours, and merged into homogeneous regions."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import uint64

from superpixel_ros.algorithms.ssce.contours import OPEN, Surface
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.kernels.lane_memory import store
from superpixel_ros.kernels.lanes import WIDTH
from superpixel_ros.regions.runs import add_along, column_list, list_run_ends
from superpixel_ros.regions.union_find import number_sets, root

NONE = -1

# A stretch of a ray between contours. `area` and `grey` are those of the set it is root of.
INTERVAL = np.dtype(
    [(name, np.int32) for name in ("start", "stop", "ahead", "behind")]
    + [("area", np.float32), ("grey", np.float32)]
)


class Scan(NamedTuple):
    """What the rays along one axis found, per cell. Both are uint16, and wrap round."""

    codes: np.ndarray  # two cells of one ray differ in it if a contour lies between them
    regions: np.ndarray


class Rays(NamedTuple):
    first: np.ndarray  # each ray's first interval, and then the number of intervals
    intervals: np.ndarray
    parents: np.ndarray  # disjoint sets of intervals; NONE for the stretches that are not OPEN


def scan_rows(surface: Surface, buffers: BufferPool, purpose: str = "ssce across") -> Scan:
    """Send a ray each way along every row."""
    height, width = surface.kinds.shape
    rays = Rays(
        np.zeros(height + 1, np.int64),
        buffers.array("ssce intervals", (height * width,), INTERVAL),
        buffers.array("ssce parents", (height * width,), np.int32),
    )
    cut_rays(surface, rays, column_list(width), np.zeros(width + 1, np.int32))
    join_intervals(rays, surface.similar)
    number_sets(rays.parents[: rays.first[-1]])
    scan = Scan(*buffers.array(purpose, (2, height, width), np.uint16))
    paint_intervals(rays, scan)
    return scan


def scan_columns(surface: Surface, buffers: BufferPool) -> Scan:
    """Send a ray each way along every column."""
    height, width = surface.kinds.shape
    turned = buffers.array("ssce turned", (2, width, height), np.uint8)
    luminance, kinds = map(cv2.transpose, (surface.luminance, surface.kinds), turned)
    scan = scan_rows(Surface(luminance, kinds, surface.clutter), buffers, "ssce turned scan")
    upright = buffers.array("ssce down", (2, height, width), np.uint16)
    return Scan(*map(cv2.transpose, scan, upright))


@kernel
def cut_rays(surface: Surface, rays: Rays, columns: np.ndarray, running: np.ndarray) -> None:
    """List the intervals, each with its code from the left (`ahead`) and from the right."""
    for y in range(len(surface.kinds)):
        add_along(surface.luminance[y], running)
        ends = columns[: list_run_ends(surface.kinds, y, columns)]
        count, start = len(ends), 0
        for code, stop in enumerate(ends):
            index = uint64(rays.first[y] + code)
            interval = rays.intervals[index]
            interval.start, interval.stop = start, stop
            interval.ahead, interval.behind = code, count - code
            interval.area = stop - start
            interval.grey = np.float32(running[stop] - running[uint64(start)]) / interval.area
            rays.parents[index] = np.int32(index) if surface.kinds[y, start] == OPEN else NONE
            start = stop
        rays.first[y + 1] = rays.first[y] + count


@kernel
def join_intervals(rays: Rays, similar: float) -> None:
    """Join each interval to one that it touches on the ray before.

    That is the one with the same codes from both ends, or else the most similar.
    """
    first, intervals, parents = rays
    for ray in range(1, len(first) - 1):
        leftmost = first[ray - 1]
        for index in range(first[ray], first[ray + 1]):
            if parents[uint64(index)] == NONE:
                continue
            own = intervals[uint64(index)]
            while intervals[uint64(leftmost)].stop <= own.start:
                leftmost += 1
            best, least = NONE, np.float32(similar)
            for candidate in range(leftmost, first[ray]):
                other = intervals[uint64(candidate)]
                if parents[uint64(candidate)] != NONE:
                    region = root(parents, candidate)
                    difference = abs(own.grey - intervals[uint64(region)].grey)
                    if (own.ahead == other.ahead) & (own.behind == other.behind):
                        difference = np.float32(-1)
                    if difference < least:
                        best, least = region, difference
                if other.stop >= own.stop:
                    break
            if best != NONE:
                parents[uint64(index)], kept = best, intervals[uint64(best)]
                kept.area += own.area
                kept.grey += (own.grey - kept.grey) * (own.area / kept.area)


@kernel
def paint_intervals(rays: Rays, scan: Scan) -> None:
    for y in range(len(rays.first) - 1):
        for index in range(rays.first[y], rays.first[y + 1]):
            interval, region = rays.intervals[uint64(index)], rays.parents[uint64(index)]
            for x in range(interval.start, interval.stop, WIDTH):  # The next overwrites the excess.
                store(scan.codes, (y, x), interval.ahead)
                store(scan.regions, (y, x), region)
