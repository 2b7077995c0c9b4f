"""Relief: the plane through which steps in depth, but not slopes, shape the regions.

A pixel is compared with pairs of others that lie opposite each other around it. On a smooth surface
it is about midway between the two; how far it is off is the pair's *bend*. Where a step parts it
from one of them, that pair casts a vote: lighter on the near side, darker on the far side. A pair
with a hole in it casts none, so the gaps between sparse readings are filled first.
"""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numba import float32, int32, int64

from superpixel_ros.images.encodings import SATURATED
from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import store
from superpixel_ros.kernels.lanes import Lanes, greater, lesser, where
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.kernels.wide_lanes import WIDTH, load_inside

SMOOTH = 128  # the relief where no pair votes
# Where one of each pair lies, down and across, in sides of a region. They see over a shadow.
PAIRS = (0, 0.42), (0.42, 0), (0.23, 0.23), (0.23, -0.23)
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
ONE_SURFACE = 21  # in log depth: the most by which readings round a hole differ, 3%
AROUND = np.ones((3, 3), np.uint8)


class Poll(NamedTuple):
    pairs: tuple[tuple[int, int], ...]  # pixels down and across
    noisy: int  # the log depth beyond which this frame's noise would pass for the least step
    vote: int  # grey levels


def fill_relief(
    depth: np.ndarray, level: Level, regions: int, buffers: BufferPool, threads: ThreadPool
) -> None:
    """Fill the fourth plane of a level at full size, from whose colours it takes its strength.

    Masked pixels count as holes.
    """
    depth, mm_per_unit = read_only(depth), np.float32(1000 if depth.dtype.kind == "f" else 1)
    (height, width), density = depth.shape, reading_density(depth, level.valid)
    spacing = round(1 / math.sqrt(density)) if density < DENSE else 0  # of sparse readings
    side = min(
        max(math.sqrt(depth.size / regions), LEAST_SIDE, LEAST_SPACINGS * spacing), MOST_SIDE
    )
    pairs = tuple((round(down * side), round(across * side)) for down, across in PAIRS)
    margin, reach = pairs[0][1], round(SAMPLED_REACH * side)  # The first reaches farthest.
    # Beside the frame lie holes, or the far end of a panorama.
    logs = buffers.array("log depth", (height + 2 * margin, width + 2 * margin + WIDTH), np.uint16)
    job = partial(take_logarithms, depth, mm_per_unit, level.valid, logs)
    threads.in_bands(job, len(logs), cost_ns=0.3 * depth.size)
    inside = logs[margin:-margin, margin : margin + width]
    if spacing:
        inside[:] = filled(inside, spacing) * (level.valid != 0 if level.valid.size else True)
    if level.wraps:
        beside = np.r_[-margin:0, width : width + margin]
        logs[margin:-margin, beside + margin] = inside[:, beside % width]
    estimates = np.empty(SAMPLES**2, np.int32)
    count = sample_noise(logs, margin, reach, estimates)
    noisy = int(np.partition(estimates[:count], count // 2)[count // 2]) if count else NOISELESS
    vote = round(VOTE_PER_CONTRAST * (contrast(level, reach // 2) - NO_CONTRAST))
    poll = Poll(pairs, noisy, min(max(vote, LEAST_VOTE), MOST_VOTE))
    job = partial(count_votes, poll, logs, level.colour[COLOUR_PLANES])
    threads.in_bands(job, height, cost_ns=0.3 * depth.size)


@kernel
def reading_density(depth: np.ndarray, valid: np.ndarray) -> float:
    """Return the share of pixels that have a reading, or 1 unless most windows are sparse.

    Windows without any lie in a true hole, and are left out.
    """
    height, width = depth.shape
    dense = sparse = readings = pixels = 0
    for v, u in np.ndindex(WINDOWS, WINDOWS):
        top, left, known, seen = v * height // WINDOWS, u * width // WINDOWS, 0, 0
        for y in range(top, min(top + WINDOW_SIDE, height)):
            for x in range(left, min(left + WINDOW_SIDE, width)):
                if not valid.size or valid[y, x]:
                    known, seen = known + (0 < depth[y, x] < SATURATED), seen + 1
        if 0 < known < DENSE * seen:
            sparse, readings, pixels = sparse + 1, readings + known, pixels + seen
        elif known:
            dense += 1
    return readings / pixels if sparse > dense else 1.0


def filled(logs: np.ndarray, reach: int) -> np.ndarray:
    """Give each hole within so many pixels of a reading that of a nearest one.

    A hole midway between the two sides of a step stays, so that the border favours neither.
    """
    far, near = logs.copy(), logs - np.uint16(1)  # which makes a hole the highest
    for _ in range(reach):
        is_hole = (far == HOLE).view(np.uint8)
        cv2.copyTo(cv2.dilate(far, AROUND), is_hole, far)
        cv2.copyTo(cv2.erode(near, AROUND), is_hole, near)
    return far * (far - near <= ONE_SURFACE)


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
def sample_noise(logs: np.ndarray, margin: int, reach: int, estimates: np.ndarray) -> int:
    """List what the bends at a grid of pixels each say of `Poll.noisy`, and count them.

    In a camera that triangulates, noise as a share of the distance doubles with each octave.
    """
    height, width, count = len(logs) - 2 * margin, logs.shape[1] - 2 * margin - WIDTH, 0
    for v, u in np.ndindex(SAMPLES, SAMPLES):
        row, x = logs[margin + v * height // SAMPLES], margin + u * width // SAMPLES
        left, own, right = int64(row[x - reach]), int64(row[x]), int64(row[x + reach])
        if min(left, own, right) > HOLE:
            bend = abs(left + right - 2 * own) - 1  # Rounding alone gives 1.
            excess = logarithm(int32(max(bend, 1) * NOISE_MARGIN)) - logarithm(int32(LEAST_STEP))
            estimates[count] = own - excess if bend > 0 else NOISELESS
            count += 1
    return count


@inline
def logarithm(whole: int) -> int:
    """Read it off a float's bits, which is alike on every CPU."""
    rough = int32(np.float32(whole).view(np.int32) - (127 << 23)) >> (23 - OCTAVE_BITS)
    fraction = int32(rough & (2**OCTAVE_BITS - 1))
    return rough + (int32(fraction * (2**OCTAVE_BITS - fraction) * 11) >> (OCTAVE_BITS + 5))


@kernel
def take_logarithms(
    depth: np.ndarray, unit: np.float32, valid: np.ndarray, logs: np.ndarray, top: int, bottom: int
) -> None:
    """Fill some rows of log depth, which has a margin of holes. `unit` is in millimetres."""
    (height, width), margin = depth.shape, (len(logs) - len(depth)) // 2
    for y in range(top - margin, bottom - margin):
        logs[y + margin] = HOLE
        if 0 <= y < height:
            readings, row = depth[y], logs[y + margin, margin:]
            for x in range(width):
                reading = float32(readings[x])
                mm = int32(reading * unit + float32(OFFSET_MM + 0.5))
                row[x] = logarithm(mm if 0 < reading < float32(SATURATED) else int32(1))
            for x in range(width if valid.size else 0):
                row[x] *= valid[y, x] != 0


@kernel
def count_votes(poll: Poll, logs: np.ndarray, relief: np.ndarray, top: int, bottom: int) -> None:
    flat, stride, margin = logs.reshape(logs.size), logs.shape[1], (len(logs) - len(relief)) // 2
    for y in range(top, bottom):
        for x in range(0, relief.shape[1], WIDTH):
            here = (y + margin) * stride + margin + x
            own = load_inside(flat, (here,))
            # Sixteenths of an octave. The square is near enough to a doubling per octave.
            beyond = lesser(greater(own - poll.noisy, 0) >> (OCTAVE_BITS - 4), 128)
            least, votes = (beyond * (beyond + 16) >> 5) + LEAST_STEP, own * 0
            for down, across in poll.pairs:
                away = down * stride + across
                one, other = load_inside(flat, (here - away,)), load_inside(flat, (here + away,))
                votes = votes + pair_vote(least, own, one, other)
            votes = where(own == HOLE, 0, greater(lesser(votes, MOST_VOTES), -MOST_VOTES))
            store(relief, (y, x), votes * poll.vote + SMOOTH)


@inline
def pair_vote(least: Lanes, own: Lanes, one: Lanes, other: Lanes) -> Lanes:
    """Perspective and creases bend a surface by less than 1.5 times its lesser slope."""
    a, b = one - own, other - own
    slope = lesser(abs(a), abs(b))
    is_step = abs(a + b) > slope + (slope >> 1) + least
    return where(is_step & (lesser(one, other) > HOLE), where(a + b < 0, -1, 1), 0)
