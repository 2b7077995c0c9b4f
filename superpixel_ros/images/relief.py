"""Relief: the plane through which steps in depth, but not slopes, shape the regions.

A pixel is compared with pairs of others that lie opposite each other around it. On a smooth surface
it is about midway between the two; how far it is off is the pair's *bend*. Where a step parts it
from one of them, that pair casts a vote: lighter on the near side, darker on the far side. A pair
with a hole in it casts none.
"""

import math
from functools import lru_cache, partial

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
NOISE_MARGIN = 5  # A step must be this many times the median bend at its distance.
NOISE_SAMPLES = 32  # rows, and as many columns
NOISELESS = 2**14  # a log depth beyond any reading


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
    margin, reach, offsets = pair_layout(height, width, regions)
    padded = buffers.array("log depth", (height + 2 * margin, width + 2 * margin + WIDTH), "H")
    padded[:margin] = padded[-margin:] = HOLE
    readings = read_only(depth if valid is None else np.where(valid, depth, depth.dtype.type(0)))
    mm_per_unit = 1000.0 if depth.dtype.kind == "f" else 1.0
    job = partial(take_logarithms, readings, mm_per_unit, level.wraps, padded)
    threads.in_bands(job, height, cost_ns=0.2 * depth.size)
    noisy = noisy_from(padded, margin, reach)
    job = partial(count_votes, padded, offsets, noisy, level.colour[COLOUR_PLANES])
    threads.in_bands(job, height, cost_ns=0.7 * depth.size)


@lru_cache(maxsize=16)
def pair_layout(height: int, width: int, regions: int) -> tuple[int, int, np.ndarray]:
    """Return the widest pair's reach, the level pair's, and all offsets in the padded frame."""
    side = min(max(math.sqrt(height * width / regions), LEAST_SIDE), MOST_SIDE)
    pairs = np.rint(PAIRS * side).astype(np.int64)
    margin = int(pairs.max())
    return margin, int(pairs[2, 1]), pairs @ (width + 2 * margin + WIDTH, 1)


def noisy_from(padded: np.ndarray, margin: int, reach: int) -> int:
    """Return the log depth beyond which this frame's noise would pass for the least step.

    In a camera that triangulates, noise as a share of the distance doubles with each octave.
    """
    estimates = np.empty(NOISE_SAMPLES**2, np.int32)
    count = sample_noise(padded, margin, reach, estimates)
    return int(np.partition(estimates[:count], count // 2)[count // 2]) if count else NOISELESS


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


@kernel
def sample_noise(padded: np.ndarray, margin: int, reach: int, estimates: np.ndarray) -> int:
    """List what the bends at a grid of pixels each say of `noisy_from`, and count them."""
    height, width, count = len(padded) - 2 * margin, padded.shape[1] - 2 * margin - WIDTH, 0
    for v, u in np.ndindex(NOISE_SAMPLES, NOISE_SAMPLES):
        row, x = padded[margin + v * height // NOISE_SAMPLES], margin + u * width // NOISE_SAMPLES
        left, own, right = int32(row[x - reach]), int32(row[x]), int32(row[x + reach])
        if min(left, own, right) > HOLE:
            bend = abs(left + right - 2 * own) - 1  # Rounding alone gives 1.
            excess = logarithm(int32(max(bend, 1) * NOISE_MARGIN)) - logarithm(int32(LEAST_STEP))
            estimates[count] = own - excess if bend > 0 else NOISELESS
            count += 1
    return count


@inline
def log_depth(mm: np.float32) -> int:
    is_reading = 0 < mm < float32(FARTHEST_MM)
    return logarithm(int32(mm + float32(OFFSET_MM + 0.5)) if is_reading else int32(1))


@inline
def logarithm(whole: int) -> int:
    """Read it off a float's bits, which is alike on every CPU."""
    rough = int32(np.float32(whole).view(np.int32) - (127 << 23)) >> (23 - OCTAVE_BITS)
    fraction = int32(rough & (2**OCTAVE_BITS - 1))
    return rough + (int32(fraction * (2**OCTAVE_BITS - fraction) * 11) >> (OCTAVE_BITS + 5))


@kernel
def count_votes(
    padded: np.ndarray, offsets: np.ndarray, noisy: int, relief: np.ndarray, top: int, bottom: int
) -> None:
    logs, margin = padded.reshape(padded.size), (len(padded) - len(relief)) // 2
    for y in range(top, bottom):
        for x in range(0, relief.shape[1], WIDTH):
            here = (margin + y) * padded.shape[1] + margin + x
            own = load_inside(logs, (here,))
            # Sixteenths of an octave. The square is near enough to a doubling per octave.
            beyond = where(own > noisy, (own - noisy) >> (OCTAVE_BITS - 4), 0)
            beyond = where(beyond < 128, beyond, 128)
            least = (beyond * (beyond + 16) >> 5) + LEAST_STEP
            votes = most = own * 0
            for pair in range(len(PAIRS)):  # Most of a frame is smooth, and needs no closer look.
                one, other = pair_around(logs, here, offsets[pair])
                bend = abs(one + other - own * 2)
                most = where(bend > most, bend, most)
            if any_of((most > least) & (own != HOLE)):
                for pair in range(len(PAIRS)):
                    votes = votes + vote(least, own, *pair_around(logs, here, offsets[pair]))
            store(relief, (y, x), where(own == HOLE, 0, votes) * VOTE + SMOOTH)


@inline
def pair_around(logs: np.ndarray, here: int, offset: int) -> tuple[Lanes, Lanes]:
    return load_inside(logs, (here - offset,)), load_inside(logs, (here + offset,))


@inline
def vote(least: Lanes, own: Lanes, one: Lanes, other: Lanes) -> Lanes:
    """Perspective and creases bend a surface by less than 1.5 times its lesser slope."""
    a, b = one - own, other - own
    slope = where(abs(a) < abs(b), abs(a), abs(b))
    is_step = abs(a + b) > slope + (slope >> 1) + least
    return where(is_step & (where(one < other, one, other) > HOLE), where(a + b < 0, -1, 1), 0)
