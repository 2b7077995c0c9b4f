"""Relief: the plane through which steps in depth, but not slopes, shape the regions.

A pixel is compared with pairs of others that lie opposite each other around it. On a smooth surface
it is about midway between the two; how far it is off is the pair's *bend*. Where a step parts it
from one of them, that pair casts a vote: lighter on the near side, darker on the far side. A pair
with a hole in it casts none, so the gaps between sparse readings are filled first.
"""

import math
from functools import lru_cache
from threading import get_ident
from typing import NamedTuple

import cv2
import numpy as np
from numba import float32, int32, int64

from superpixel_ros.images.encodings import SATURATED
from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only, wrapped
from superpixel_ros.kernels.lane_memory import load_inside, store
from superpixel_ros.kernels.lane_reductions import greater, lesser
from superpixel_ros.kernels.lanes import WIDTH, Lanes, where
from superpixel_ros.kernels.threads import ThreadPool

SMOOTH = 128  # the relief where no pair votes
# Where one of each pair lies, down and across, in sides of a region. They see over a shadow.
PAIRS = np.array([(0, 0.42), (0.42, 0), (0.23, 0.23), (0.23, -0.23)])
LEAST_SIDE, MOST_SIDE = 16, 160  # pixels
LEAST_SPACINGS = 8  # of sparse readings to a side, or a filled slope would pass for stairs
# Relief that outweighed the frame's colours, or rose in many terraces, would line each step with
# thin regions. So a vote is worth grey levels by the frame's contrast, and few votes count.
VOTE_PER_CONTRAST, LEAST_VOTE, MOST_VOTE = 5.5, 8, 30
NO_CONTRAST = 1.0  # grey levels, which rounding and faint noise give
MOST_VOTES = 2

OCTAVE_BITS = 9  # Log depth rises by 2 ** this when depth doubles.
LEAST_STEP = 15  # in log depth: 2%
OFFSET_MM = 100  # added to depth, so that rounding to millimetres is no step however near it is
HOLE = 0  # in log depth
NOISE_MARGIN = 5  # A step must be this many times the median bend at its distance.
NOISELESS = 2**14  # a log depth beyond any reading
SAMPLES = 32  # rows, and as many columns, at which noise and contrast are measured
SAMPLED_REACH = 0.25  # sides of a region, over which a bend is taken there; contrast over half
WINDOWS, WINDOW_SIDE = 8, 8  # across and down, and pixels: where the density of readings is taken
DENSE = 0.8  # the share of a window's pixels that have a reading, unless depth is sparse
ONE_SURFACE = np.float32(1.03)  # the most by which readings round a hole differ, as a ratio
AROUND = np.ones((3, 3), np.uint8)


class Depth(NamedTuple):
    readings: np.ndarray
    mm_per_unit: np.float32
    valid: np.ndarray  # as in a `Level`
    wraps: bool


class Poll(NamedTuple):
    pairs: np.ndarray  # pixels down and across
    noisy: int  # the log depth beyond which this frame's noise would pass for the least step
    vote: int  # grey levels


def fill_relief(
    depth: np.ndarray,
    valid: np.ndarray | None,
    level: Level,
    regions: int,
    buffers: BufferPool,
    threads: ThreadPool,
) -> None:
    """Fill the fourth plane of a level at full size, from whose colours it takes its strength.

    Masked pixels count as holes.
    """
    mm_per_unit = np.float32(1000 if depth.dtype.kind == "f" else 1)
    source = Depth(read_only(depth), mm_per_unit, level.valid, level.wraps)
    spacing = 0  # pixels between sparse readings
    if (density := reading_density(source)) < DENSE:
        spacing = round(1 / math.sqrt(density))
        source = source._replace(readings=read_only(filled(source, spacing)))
    pairs, margin, reach = pair_layout(depth.size, regions, spacing)
    estimates = np.empty(SAMPLES**2, np.int32)
    count = sample_noise(source, reach, estimates)
    noisy = int(np.partition(estimates[:count], count // 2)[count // 2]) if count else NOISELESS
    vote = round(VOTE_PER_CONTRAST * (contrast(level, reach // 2) - NO_CONTRAST))
    poll = Poll(pairs, noisy, min(max(vote, LEAST_VOTE), MOST_VOTE))
    shape = 2 * margin + 1, depth.shape[1] + 2 * margin + WIDTH

    def band(top: int, bottom: int) -> None:
        ring = buffers.array(("log depth", get_ident()), shape, np.uint16)
        fill_band(source, poll, ring, level.colour[COLOUR_PLANES], top, bottom)

    threads.in_bands(band, len(depth), cost_ns=0.7 * depth.size)


@kernel
def reading_density(depth: Depth) -> float:
    """Return the share of pixels that have a reading, or 1 unless most windows are sparse.

    Windows without any lie in a true hole, and are left out.
    """
    height, width = depth.readings.shape
    dense = sparse = readings = pixels = 0
    for v, u in np.ndindex(WINDOWS, WINDOWS):
        top, left, known, seen = v * height // WINDOWS, u * width // WINDOWS, 0, 0
        for y in range(top, min(top + WINDOW_SIDE, height)):
            for x in range(left, min(left + WINDOW_SIDE, width)):
                if not depth.valid.size or depth.valid[y, x]:
                    known, seen = known + (0 < depth.readings[y, x] < SATURATED), seen + 1
        if 0 < known < DENSE * seen:
            sparse, readings, pixels = sparse + 1, readings + known, pixels + seen
        elif known:
            dense += 1
    return readings / pixels if sparse > dense else 1.0


def filled(depth: Depth, reach: int) -> np.ndarray:
    """Give each hole within so many pixels of a reading that of a nearest one.

    A hole midway between the two sides of a step stays, so that the border favours neither.
    """
    is_known = (depth.readings > 0) & (depth.readings < SATURATED)
    if depth.valid.size:
        is_known &= depth.valid != 0
    far, near = np.where(is_known, depth.readings, 0), np.where(is_known, depth.readings, SATURATED)
    for _ in range(reach):
        is_hole = (far == 0).view(np.uint8)
        cv2.copyTo(cv2.dilate(far, AROUND), is_hole, far)
        cv2.copyTo(cv2.erode(near, AROUND), is_hole, near)
    return far * (far <= near * ONE_SURFACE)


@lru_cache(maxsize=16)
def pair_layout(pixels: int, regions: int, spacing: int) -> tuple[np.ndarray, int, int]:
    """Return `PAIRS`, the widest one's reach and `SAMPLED_REACH`, in pixels."""
    side = min(max(math.sqrt(pixels / regions), LEAST_SIDE, LEAST_SPACINGS * spacing), MOST_SIDE)
    pairs = np.rint(PAIRS * side).astype(np.int64)
    return pairs, int(pairs.max()), round(SAMPLED_REACH * side)


def shaded_luma(level: Level) -> np.ndarray:
    """Return luma with any fourth plane added, for a step that looks for contours in brightness."""
    if len(level.colour) == COLOUR_PLANES:
        return level.colour[0]
    shaded = level.colour[0].astype(np.int16) + level.colour[COLOUR_PLANES] - SMOOTH
    return shaded.clip(0, 255).astype(np.uint8)


@kernel
def contrast(level: Level, reach: int) -> float:
    """Return the mean difference of luma and chroma between pixels so far apart in a row."""
    (_, height, width), total, count = level.colour.shape, 0, 0
    for row in range(SAMPLES):
        y = row * height // SAMPLES
        for x in range(0, width - reach, max(width // (4 * SAMPLES), 1)):
            if not level.valid.size or (level.valid[y, x] and level.valid[y, x + reach]):
                count += 1
                for plane in level.colour[:COLOUR_PLANES]:
                    total += abs(int64(plane[y, x]) - int64(plane[y, x + reach]))
    return total / max(count, 1)


@kernel
def sample_noise(depth: Depth, reach: int, estimates: np.ndarray) -> int:
    """List what the bends at a grid of pixels each say of `Poll.noisy`, and count them.

    In a camera that triangulates, noise as a share of the distance doubles with each octave.
    """
    (height, width), count = depth.readings.shape, 0
    for v, u in np.ndindex(SAMPLES, SAMPLES):
        y, x = v * height // SAMPLES, u * width // SAMPLES
        left, right = log_depth_at(depth, y, x - reach), log_depth_at(depth, y, x + reach)
        own = log_depth_at(depth, y, x)
        if min(left, own, right) > HOLE:
            bend = abs(left + right - 2 * own) - 1  # Rounding alone gives 1.
            excess = logarithm(int32(max(bend, 1) * NOISE_MARGIN)) - logarithm(int32(LEAST_STEP))
            estimates[count] = own - excess if bend > 0 else NOISELESS
            count += 1
    return count


@inline
def log_depth_at(depth: Depth, y: int, x: int) -> int:
    """Beside the frame lie holes, or the far end of a panorama."""
    width = depth.readings.shape[1]
    x = wrapped(x, width) if depth.wraps else x
    if not 0 <= x < width or (depth.valid.size and not depth.valid[y, x]):
        return HOLE
    return log_depth(float32(depth.readings[y, x]), depth.mm_per_unit)


@inline
def log_depth(reading: np.float32, mm_per_unit: np.float32) -> int:
    is_reading, mm = 0 < reading < float32(SATURATED), reading * mm_per_unit
    return logarithm(int32(mm + float32(OFFSET_MM + 0.5)) if is_reading else int32(1))


@inline
def logarithm(whole: int) -> int:
    """Read it off a float's bits, which is alike on every CPU."""
    rough = int32(np.float32(whole).view(np.int32) - (127 << 23)) >> (23 - OCTAVE_BITS)
    fraction = int32(rough & (2**OCTAVE_BITS - 1))
    return rough + (int32(fraction * (2**OCTAVE_BITS - fraction) * 11) >> (OCTAVE_BITS + 5))


@kernel
def fill_band(
    depth: Depth, poll: Poll, ring: np.ndarray, relief: np.ndarray, top: int, bottom: int
) -> None:
    """Log depth passes through a `ring` of rows with margins, which stays in the cache."""
    (height, width), margin = relief.shape, len(ring) // 2
    for y in range(top - margin, bottom + margin):
        row = ring[y % len(ring)]
        if 0 <= y < height:
            readings, logs = depth.readings[y], row[margin:]
            for x in range(width):
                logs[x] = log_depth(float32(readings[x]), depth.mm_per_unit)
            for x in range(width if depth.valid.size else 0):
                logs[x] *= depth.valid[y, x] != 0
            for x in range(margin):
                row[x] = logs[(x - margin) % width] if depth.wraps else HOLE
                logs[width + x] = logs[x % width] if depth.wraps else HOLE
        else:
            row[:] = HOLE
        if y - margin >= top:
            count_votes(poll, ring, y - margin, relief)


@kernel
def count_votes(poll: Poll, ring: np.ndarray, y: int, relief: np.ndarray) -> None:
    logs, here = ring.reshape(ring.size), ring_index(ring, y, 0)
    ends = (
        pair_ends(ring, y, poll.pairs[0]),
        pair_ends(ring, y, poll.pairs[1]),
        pair_ends(ring, y, poll.pairs[2]),
        pair_ends(ring, y, poll.pairs[3]),
    )
    for x in range(0, relief.shape[1], WIDTH):
        own = load_inside(logs, (here + x,))
        # Sixteenths of an octave. The square is near enough to a doubling per octave.
        beyond = lesser(greater(own - poll.noisy, 0) >> (OCTAVE_BITS - 4), 128)
        least, votes = (beyond * (beyond + 16) >> 5) + LEAST_STEP, own * 0
        for pair in range(len(PAIRS)):
            one = load_inside(logs, (ends[pair][0] + x,))
            other = load_inside(logs, (ends[pair][1] + x,))
            votes = votes + pair_vote(least, own, one, other)
        votes = where(own == HOLE, 0, greater(lesser(votes, MOST_VOTES), -MOST_VOTES))
        store(relief, (y, x), votes * poll.vote + SMOOTH)


@inline
def ring_index(ring: np.ndarray, y: int, x: int) -> int:
    return int(y % len(ring) * ring.shape[1] + len(ring) // 2 + x)


@inline
def pair_ends(ring: np.ndarray, y: int, pair: np.ndarray) -> tuple[int, int]:
    return ring_index(ring, y - pair[0], -pair[1]), ring_index(ring, y + pair[0], pair[1])


@inline
def pair_vote(least: Lanes, own: Lanes, one: Lanes, other: Lanes) -> Lanes:
    """Perspective and creases bend a surface by less than 1.5 times its lesser slope."""
    a, b = one - own, other - own
    slope = lesser(abs(a), abs(b))
    is_step = abs(a + b) > slope + (slope >> 1) + least
    return where(is_step & (lesser(one, other) > HOLE), where(a + b < 0, -1, 1), 0)
