"""Keep thin bright and dark structures, such as lines and cables, in sight at every level.

A thin line holds few pixels, so it gains a region only if its contrast is high. And halving drops
a line that is one cell wide, or leaves it in dashes.
"""

from functools import partial

import cv2
import numpy as np
from numba import uint8

from superpixel_ros.images.halving import present
from superpixel_ros.images.level import Level, with_margin
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import store, store_pairs
from superpixel_ros.kernels.lanes import Lanes, any_of, clipped, greater, lesser, where
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.kernels.wide_lanes import WIDTH, load, load_pairs

# Each of the RAMP grey levels of contrast above FAINTEST adds GAIN levels to a line. Dark lines
# start later, since seams and shadows between other things would take the regions.
RAMP = 10
BRIGHT_FAINTEST, BRIGHT_GAIN = 2, 10
DARK_FAINTEST, DARK_GAIN = 12, 8
DIM = 64  # On brighter ground than this, FAINTEST rises.
BRIGHTEST = 200  # No line is raised further, so that a white ball on it still stands out.
KEPT_CONTRAST = 60  # grey levels, once strengthened; a cell that stands out so speaks for its block


def strengthen_ridges(level: Level, widest: int, buffers: BufferPool, threads: ThreadPool) -> None:
    """Add the white top-hat to a level's luma and take the black one away, both with a cap."""
    grounds = opened_and_closed(level, widest, buffers)
    job = partial(add_top_hats, padded_luma(level, buffers), grounds, level)
    threads.in_bands(job, level.colour.shape[1], cost_ns=0.3 * level.colour[0].size)


def keep_ridges(fine: Level, coarse: Level, buffers: BufferPool, threads: ThreadPool) -> None:
    """Give each coarse cell the colour of a ridge one cell wide, if its block holds one."""
    luma = padded_luma(fine, buffers)
    valid = with_margin(fine.valid, 1, fine.wraps) if fine.valid.size else fine.valid

    def band(top: int, bottom: int) -> None:
        contrasts = np.empty((2, fine.colour.shape[2]), np.uint8)
        take_ridges(luma, valid, contrasts, fine.colour, coarse.colour, top, bottom)

    threads.in_bands(band, coarse.colour.shape[1], cost_ns=0.3 * luma.size)


def padded_luma(level: Level, buffers: BufferPool) -> np.ndarray:
    height, width = level.colour.shape[1:]
    out = buffers.array("padded luma", (height + 2, width + 2), np.uint8)
    return with_margin(level.colour[0], 1, level.wraps, out)


def opened_and_closed(level: Level, widest: int, buffers: BufferPool) -> np.ndarray:
    """Return luma without its bright lines, and without its dark ones: at half size, in margins.

    Each is spread by one cell more, or a step that lies inside a cell would count as a line.
    """
    margin = 2 * ((widest + 3) // 4) + 1
    halves = [averaged(level.colour[0])] * 2
    if level.valid.size:  # A cell that is not whole counts neither as dark ground nor as bright.
        is_whole = averaged((level.valid != 0) * np.uint8(255)) == 255
        halves = [halves[0] | ~is_whole * np.uint8(255), halves[0] * is_whole]
    shape = (size + 2 * margin for size in halves[0].shape)
    grounds = buffers.array("ridge grounds", (2, *shape), np.uint8)
    narrow, wide = (np.ones((side, side), np.uint8) for side in (margin, margin + 2))
    operations = (cv2.erode, cv2.dilate), (cv2.dilate, cv2.erode)
    for half, ground, (remove, restore) in zip(halves, grounds, operations, strict=True):
        with_margin(half, margin, level.wraps, ground)
        restore(remove(ground, narrow, dst=ground), wide, dst=ground)
    return grounds


def averaged(plane: np.ndarray) -> np.ndarray:
    """Return the rounded means of a uint8 plane's 2 × 2 blocks, which are alike on every CPU."""
    height, width = plane.shape
    if height % 2 or width % 2:
        plane = cv2.copyMakeBorder(plane, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR_EXACT)


@kernel
def add_top_hats(
    padded: np.ndarray, grounds: np.ndarray, level: Level, top: int, bottom: int
) -> None:
    colour, valid = level.colour, level.valid
    _, height, width = colour.shape
    margin = (grounds.shape[1] - (height + 1) // 2) // 2
    for y in range(top, bottom):
        for x in range(0, (width + 1) // 2, WIDTH):
            opened = load(grounds, (0, margin + y // 2, margin + x))
            closed = load(grounds, (1, margin + y // 2, margin + x))
            a, b = column_sums(padded, y, 2 * x)
            c, d = column_sums(padded, y, 2 * x + 2)
            even, odd = load_pairs(colour, (0, y, 2 * x))
            even = strengthened(even, (a + b * 2 + c + 8) >> 4, opened, closed)
            odd = strengthened(odd, (b + c * 2 + d + 8) >> 4, opened, closed)
            if valid.size:
                has_even, has_odd = present(valid, y, x, width)
                even, odd = where(has_even, even, 0), where(has_odd, odd, 0)
            store_pairs(colour, (0, y, 2 * x), even, odd)


@inline
def column_sums(padded: np.ndarray, y: int, x: int) -> tuple[Lanes, Lanes]:
    """Weigh three rows by 1, 2 and 1, for the even and the odd columns from `x` on."""
    above, own = load_pairs(padded, (y, x)), load_pairs(padded, (y + 1, x))
    below = load_pairs(padded, (y + 2, x))
    return above[0] + own[0] * 2 + below[0], above[1] + own[1] * 2 + below[1]


@inline
def strengthened(luma: Lanes, blurred: Lanes, opened: Lanes, closed: Lanes) -> Lanes:
    """A cell must stand out both as it is, which keeps lines thin, and blurred, unlike noise."""
    # Bright ground has more grain, and on rough ground such as turf the closing lies higher.
    grain = (greater(opened - DIM, 0) >> 3) + (greater(closed - opened, 0) >> 2)
    bright = clipped(lesser(luma, blurred) - opened - grain - BRIGHT_FAINTEST, 0, RAMP)
    dark = clipped(closed - greater(luma, blurred) - grain - DARK_FAINTEST, 0, RAMP)
    return clipped(luma + bright * BRIGHT_GAIN - dark * DARK_GAIN, 0, greater(luma, BRIGHTEST))


@inline
def measure_ridges(luma: np.ndarray, valid: np.ndarray, y: int, contrasts: np.ndarray) -> None:
    """Write how far a row's cells lie above, or below, both neighbours in a row or in a column.

    Beside a masked cell that is 0. These loops are plain, since bytes fill twice as many lanes.
    """
    up, down = luma[y, 1:], luma[y + 2, 1:]
    left, own, right = luma[y + 1], luma[y + 1, 1:], luma[y + 1, 2:]
    for x in range(len(contrasts)):
        high = min(max(left[x], right[x]), max(up[x], down[x]))
        low = max(min(left[x], right[x]), min(up[x], down[x]))
        contrasts[x] = max(uint8(max(own[x], high) - high), uint8(low - min(own[x], low)))
    for x in range(len(contrasts) if valid.size else 0):
        across = valid[y + 1, x] & valid[y + 1, x + 1] & valid[y + 1, x + 2]
        contrasts[x] *= across & valid[y, x + 1] & valid[y + 2, x + 1]


@kernel
def take_ridges(
    luma: np.ndarray,
    valid: np.ndarray,
    contrasts: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    for y in range(top, bottom):
        upper, lower = 2 * y, min(2 * y + 1, fine.shape[1] - 1)
        measure_ridges(luma, valid, upper, contrasts[0])
        measure_ridges(luma, valid, lower, contrasts[1])
        for x in range(0, coarse.shape[2], WIDTH):
            a, b = load_pairs(contrasts, (0, 2 * x))
            c, d = load_pairs(contrasts, (1, 2 * x))
            most = greater(greater(a, b), greater(c, d))
            is_ridge = ~(most < KEPT_CONTRAST)
            for plane in range(len(coarse) if any_of(is_ridge) else 0):
                at_a, at_b = load_pairs(fine, (plane, upper, 2 * x))
                at_c, at_d = load_pairs(fine, (plane, lower, 2 * x))
                value = where(a == most, at_a, where(b == most, at_b, where(c == most, at_c, at_d)))
                store(coarse, (plane, y, x), where(is_ridge, value, load(coarse, (plane, y, x))))
