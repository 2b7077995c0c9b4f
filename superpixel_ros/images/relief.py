"""Relief: the plane through which steps in depth, but not slopes, shape the regions.

A pixel is compared with pairs of others that lie opposite each other around it. On a smooth surface
it is about midway between the two. Where a step parts it from one, that pair casts a vote: lighter
on the near side, darker on the far side. A pair with a hole in it casts none.
"""

import math
from functools import partial

import numpy as np
from numba import float32, int32

from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import load_inside, store
from superpixel_ros.kernels.lanes import WIDTH, Lanes, any_of, where
from superpixel_ros.kernels.threads import ThreadPool

SMOOTH = 128  # the relief where no pair votes
VOTE = 21  # grey levels
# Where one of each pair lies, down and across, in sides of a region. The widest see over a shadow.
PAIRS = np.array([(0.1, 0.1), (0.1, -0.1), (0, 0.25), (0.25, 0), (0.4, 0.4), (0.4, -0.4)])
LEAST_SIDE, MOST_SIDE = 16, 160  # pixels

OCTAVE_BITS = 9  # Log depth rises by 2 ** this when depth doubles.
LEAST_STEP = 15  # in log depth: 2%
OFFSET_MM = 100  # added to depth, so that rounding to millimetres is no step however near it is
FARTHEST_MM = 1e9
HOLE = 0  # in log depth


def fill_relief(
    depth: np.ndarray,
    valid: np.ndarray | None,
    level: Level,
    regions: int,
    buffers: BufferPool,
    threads: ThreadPool,
) -> None:
    """Fill the fourth plane of a level at full size. Masked pixels count as holes."""
    height, width = depth.shape
    side = min(max(math.sqrt(depth.size / regions), LEAST_SIDE), MOST_SIDE)
    pairs = np.rint(PAIRS * side).astype(np.int64)
    margin = int(pairs.max())
    padded = buffers.array("log depth", (height + 2 * margin, width + 2 * margin + WIDTH), "H")
    padded[:margin] = padded[-margin:] = HOLE
    readings = read_only(depth if valid is None else np.where(valid, depth, depth.dtype.type(0)))
    mm_per_unit = 1000.0 if depth.dtype.kind == "f" else 1.0
    job = partial(take_logarithms, readings, mm_per_unit, level.wraps, padded)
    threads.in_bands(job, height, cost_ns=0.2 * depth.size)
    job = partial(count_votes, padded, pairs @ (padded.shape[1], 1), level.colour[COLOUR_PLANES])
    threads.in_bands(job, height, cost_ns=0.7 * depth.size)


def shaded_luma(level: Level) -> np.ndarray:
    """Return luma with any relief added, for a step that looks for contours in brightness."""
    if len(level.colour) == COLOUR_PLANES:
        return level.colour[0]
    shaded = level.colour[0].astype(np.int16) + level.colour[COLOUR_PLANES] - SMOOTH
    return shaded.clip(0, 255).astype(np.uint8)


@kernel
def take_logarithms(
    depth: np.ndarray, mm_per_unit: float, wraps: bool, padded: np.ndarray, top: int, bottom: int
) -> None:
    """Fill rows of `padded`. Beside the frame lie holes, or the far end of a panorama."""
    width, margin = depth.shape[1], (len(padded) - len(depth)) // 2
    for y in range(top, bottom):
        readings, row = depth[y], padded[margin + y, margin:]
        for x in range(width):
            row[x] = log_depth(float32(readings[x]) * float32(mm_per_unit))
        for x in range(margin):
            padded[margin + y, x] = row[(x - margin) % width] if wraps else HOLE
            row[width + x] = row[x % width] if wraps else HOLE


@inline
def log_depth(mm: np.float32) -> int:
    """Read the logarithm off a float's bits, which is alike on every CPU."""
    whole = int32(mm + float32(OFFSET_MM + 0.5)) if 0 < mm < float32(FARTHEST_MM) else int32(1)
    rough = int32(np.float32(whole).view(np.int32) - (127 << 23)) >> (23 - OCTAVE_BITS)
    fraction = int32(rough & (2**OCTAVE_BITS - 1))
    return rough + (int32(fraction * (2**OCTAVE_BITS - fraction) * 11) >> (OCTAVE_BITS + 5))


@kernel
def count_votes(
    padded: np.ndarray, offsets: np.ndarray, relief: np.ndarray, top: int, bottom: int
) -> None:
    logs, margin = padded.reshape(padded.size), (len(padded) - len(relief)) // 2
    for y in range(top, bottom):
        for x in range(0, relief.shape[1], WIDTH):
            here = (margin + y) * padded.shape[1] + margin + x
            own = load_inside(logs, (here,))
            votes = most = own * 0
            for pair in range(len(PAIRS)):  # Most of a frame is smooth, and needs no closer look.
                one, other = pair_around(logs, here, offsets[pair])
                bend = abs(one + other - own * 2)
                most = where(bend > most, bend, most)
            if any_of((most > LEAST_STEP) & (own != HOLE)):
                for pair in range(len(PAIRS)):
                    votes = votes + vote(own, *pair_around(logs, here, offsets[pair]))
            store(relief, (y, x), where(own == HOLE, 0, votes) * VOTE + SMOOTH)


@inline
def pair_around(logs: np.ndarray, here: int, offset: int) -> tuple[Lanes, Lanes]:
    return load_inside(logs, (here - offset,)), load_inside(logs, (here + offset,))


@inline
def vote(own: Lanes, one: Lanes, other: Lanes) -> Lanes:
    """Perspective and creases bend a surface by less than 1.5 times its lesser slope."""
    a, b = one - own, other - own
    slope = where(abs(a) < abs(b), abs(a), abs(b))
    is_step = abs(a + b) > slope + (slope >> 1) + LEAST_STEP
    return where(is_step & (where(one < other, one, other) > HOLE), where(a + b < 0, -1, 1), 0)
