"""Contour encoding (Eq 1 and 2): rays cut at contours, and merged into homogeneous regions."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import float32, int64, uint64

from superpixel_ros.algorithms.ssce.contours import HIDDEN, OPEN, Surface
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside
from superpixel_ros.kernels.lanes import WIDTH
from superpixel_ros.regions.labels import column_list
from superpixel_ros.regions.padding import (
    cut,
    grey_sum,
    inner,
    inner_shape,
    padded_shape,
    paint_run,
)
from superpixel_ros.regions.piece_merging import cheaper, choice_of, ranked

REGION = np.dtype([("area", np.float32), ("grey", np.float32)])
UNTOUCHED = 1 << 16  # grey levels; beyond any limit of similarity


class Scan(NamedTuple):
    """What the rays along one axis found, per cell. Both are padded, and uint16."""

    # The contour edges that its ray has passed: odd in an *interval*, an open stretch of the ray.
    codes: np.ndarray
    regions: np.ndarray  # only for open cells; they wrap round


def scan_rows(surface: Surface, buffers: BufferPool, purpose: str = "ssce across") -> Scan:
    """Send a ray each way along every row."""
    shape = surface.kinds.shape
    codes, painted = buffers.array(purpose, (2, *shape), np.uint16)
    regions = buffers.array("ssce scanned regions", (codes.size // 2 + 1,), REGION)
    owners = np.zeros((2, shape[1]), np.uint32)
    integral, cuts = cv2.integral(inner(surface.luminance)), column_list(shape[1])
    send_rays(integral, surface.kinds, surface.similar, cuts, regions, owners, codes, painted)
    return Scan(codes, painted)


def scan_columns(surface: Surface, buffers: BufferPool) -> Scan:
    """Send a ray each way along every column."""
    shape = inner(surface.kinds).shape
    luminance, kinds = buffers.array("ssce turned", (2, *padded_shape(*shape[::-1])), np.uint8)
    kinds.fill(HIDDEN)
    cv2.transpose(inner(surface.luminance), inner(luminance))
    cv2.transpose(inner(surface.kinds), inner(kinds))
    turned = scan_rows(Surface(luminance, kinds, surface.clutter), buffers, "ssce turned scan")
    upright = Scan(*buffers.array("ssce down", (2, *surface.kinds.shape), np.uint16))
    for source, target in zip(turned, upright, strict=True):
        cv2.transpose(inner(source), inner(target))
    return upright


@kernel
def send_rays(
    integral: np.ndarray,
    kinds: np.ndarray,
    similar: float,
    cuts: np.ndarray,
    regions: np.ndarray,
    owners: np.ndarray,
    codes: np.ndarray,
    painted: np.ndarray,
) -> None:
    """Give each interval the region of one that it touches on the ray before, or a new one.

    `owners` has the region of each interval, for two rays in turn.
    """
    height, _ = inner_shape(kinds)
    codes[0] = 0
    count = intervals_before = 0
    for y in range(1, height + 1):
        intervals = cut_ray(kinds, y, cuts, codes) // 2
        before = codes[y - 1]
        for index in range(intervals):
            start, stop = cuts[uint64(2 * index)], cuts[uint64(2 * index + 1)]
            area = float32(stop - start)
            grey = float32(grey_sum(integral, y - 1, start, stop)) / area
            # Half a code counts intervals. `before` is padded, so `stop` is the last cell there.
            touched = int64(before[uint64(start + 1)] >> 1), int64(before[stop] + 1 >> 1)
            twin = index if intervals == intervals_before else -1
            regions[uint64(count)].area = regions[uint64(count)].grey = 0
            best = most_similar(regions, owners[~y & 1], touched, twin, grey, similar, count)
            count += best == count
            region = regions[uint64(best)]
            region.area += area
            region.grey += (grey - region.grey) * (area / region.area)
            owners[y & 1, uint64(index)] = best
            paint_run(painted, y, start + 1, stop + 1, best)
        intervals_before = intervals


@inline
def cut_ray(kinds: np.ndarray, y: int, cuts: np.ndarray, codes: np.ndarray) -> int:
    """List where intervals start and stop, count those places, and write the ray's codes."""
    count = 0
    for x in range(1, inner_shape(kinds)[1] + 2, WIDTH):
        left, own = load_inside(kinds, (y, x - 1)) == OPEN, load_inside(kinds, (y, x)) == OPEN
        count = cut(cuts, count, (left & ~own) | (own & ~left), codes, y, x)
    return count


@inline
def most_similar(
    regions: np.ndarray,
    owners: np.ndarray,
    touched: tuple[int, int],
    twin: int,
    grey: np.float32,
    similar: float,
    fresh: int,
) -> int:
    """Choose among the regions of a range of intervals, or return `fresh` if none is similar.

    The `twin`, which has the same codes from both ends, wins whatever its grey.
    """
    index, end = touched
    best = ranked(float32(similar + 1), fresh)
    while True:  # An empty range takes one turn too, which makes the loop foreseeable.
        region = owners[uint64(index)]
        difference = abs(grey - regions[region].grey) * float32(index != twin)
        best = cheaper(ranked(difference + float32(1 + UNTOUCHED * (index >= end)), region), best)
        index += 1
        if index >= end:
            return int64(choice_of(best))
