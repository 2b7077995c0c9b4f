"""One region's depth readings, gathered from its box, and their median.

A reading's *key* is 16 bits that sort as the reading does: its millimetres, or the upper half of
its float32. The median is found by bisecting on keys and counting, which needs no sorting and takes
no branch per pixel. Floats that share the median's key are then told apart by their lower halves.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint16, uint64

from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only, wrapped
from superpixel_ros.kernels.lane_memory import (
    load,
    load_inside,
    load_pairs,
    prefetch_at,
    store_inside,
)
from superpixel_ros.kernels.lanes import WIDTH, any_of, first, lesser, lowest, total, where

NO_READING = 2**15 - 1  # the highest key; also what is added to a word to make it one
OUT_OF_RANGE = 0x477F  # the upper half of 65535 as a float32; infinity and NaN lie above it
SIGN = 2**15  # Lanes compare with a sign, so it is taken off a word that has none.
FLOAT_RESOLUTION = 512  # of a lower half; at most 0.06 mm in a metre
GOLDEN = 40503  # 2^16 over the golden ratio, whose multiples spread most evenly
MOST_COUNTED = (2**16 - 1) * WIDTH  # keys; more would overflow a lane

Box = tuple[int, int, int, int]  # left, top, right and bottom, inclusive


class Readings(NamedTuple):
    """A depth image as 16-bit words, and room for a region of it in *spans* of WIDTH pixels."""

    words: np.ndarray
    is_float: bool
    keys: np.ndarray  # int16; NO_READING also where a pixel is another region's
    lower_halves: np.ndarray
    ties: np.ndarray  # keys for those
    places: np.ndarray  # of each span: v × 2¹⁶ + u


def new_readings(depth: np.ndarray, buffers: BufferPool) -> Readings:
    """`depth` is uint16 millimetres or float32 metres."""
    spans = len(depth) * -(-depth.shape[1] // WIDTH) + 1
    keys, halves, ties = buffers.array("readings", (3, spans * WIDTH), np.int16)
    places = buffers.array("spans", (spans,), np.uint32)
    words = read_only(depth).view(np.uint16)
    return Readings(words, depth.itemsize == 4, keys, halves, ties, places)


@inline
def gather_readings(readings: Readings, labels: np.ndarray, label: int, box: Box) -> int:
    """Set the keys of the spans that hold a reading of the region, and count those keys."""
    if readings.is_float:  # As a literal, it leaves no choice in the loop.
        return gather_spans(readings, True, labels, label, box)
    return gather_spans(readings, False, labels, label, box)


@inline
def gather_spans(
    readings: Readings, is_float: bool, labels: np.ndarray, label: int, box: Box
) -> int:
    (left, top, right, bottom), spans = box, 0
    for u in range(left, right + 1, WIDTH):
        for v in range(top, bottom + 1):
            prefetch_at(labels, (v, u + 2 * WIDTH))
            prefetch_at(readings.words, (v, (u + 2 * WIDTH) << is_float))
            is_own = load(labels, (v, u)) == label
            if is_float:
                lower, words = load_pairs(readings.words, (v, 2 * u))
                is_known = is_own & (words > 0) & (words < OUT_OF_RANGE)
                store_inside(readings.lower_halves, (spans * WIDTH,), lower - SIGN)
            else:
                words = load(readings.words, (v, u))
                is_known = is_own & (words != 0) & (words != -1)  # which is 65535
            store_inside(readings.keys, (spans * WIDTH,), where(is_known, words, 0) + NO_READING)
            readings.places[uint64(spans)] = v << 16 | u
            spans += any_of(is_known)
    return spans * WIDTH


@inline
def pick_readings(keys: np.ndarray, share: float, picks: np.ndarray) -> int:
    """List about a share of the readings, on a Fibonacci lattice, or all if that is few more."""
    step, size = int(2**16 / share) if share < 2 / 3 else 2**16, 0  # keys, × 2¹⁶
    for turn in range(((len(keys) << 16) + step // 2) // step):
        lane = turn * GOLDEN * WIDTH >> 16 if step > 2**16 else turn
        index = min(turn * step + step // 2 >> 16, len(keys) - 1) & -WIDTH | lane & WIDTH - 1
        picks[uint64(size)] = index
        size = min(size + (keys[uint64(index)] != NO_READING), len(picks) - 1)
    return size


@inline
def median_reading(readings: Readings, keys: np.ndarray, known: int) -> float:
    """Return the median in metres, of so many readings."""
    if not known:
        return np.nan
    lower, reached = reading_of_rank(readings, keys, (known + 1) // 2, known)
    if 2 * reached > known:
        return lower
    return (lower + reading_of_rank(readings, keys, reached + 1, known)[0]) / 2


@kernel
def reading_of_rank(
    readings: Readings, keys: np.ndarray, rank: int, known: int
) -> tuple[float, int]:
    """Return the reading that comes at a rank, from 1, and how many are no greater."""
    low, high = key_range(keys, -SIGN)
    key, reached = bisect_keys(keys, rank, low, high, known, 0)
    if not readings.is_float:
        return metres(readings, key, 0), reached
    ties = readings.ties[: len(keys)]
    for at in range(0, len(keys), WIDTH):
        own, lower = load_inside(keys, (at,)), load_inside(readings.lower_halves, (at,))
        store_inside(ties, (at,), where(own == key, lower, where(own < key, -SIGN, NO_READING)))
    low, reached = bisect_keys(ties, rank, -SIGN, NO_READING, reached, FLOAT_RESOLUTION)
    return metres(readings, key, key_range(ties, low)[0]), reached


@inline
def bisect_keys(
    keys: np.ndarray, rank: int, low: int, high: int, reached: int, resolution: int
) -> tuple[int, int]:
    """Narrow the range that holds a rank. Return its start, and the keys `reached` by its end."""
    while high - low > resolution:
        middle = (low + high) >> 1
        count = count_below(keys, middle + 1)
        is_above = (count - rank) >> 63  # all ones or all zeros, since a branch here is a coin toss
        low += (middle + 1 - low) & is_above
        high, reached = middle + (high - middle & is_above), count + (reached - count & is_above)
    return low, reached


@inline
def count_below(keys: np.ndarray, limit: int) -> int:
    count = 0
    for start in range(0, len(keys), MOST_COUNTED):
        counts = where(first(0), 0, 0)
        for at in range(start, min(start + MOST_COUNTED, len(keys)), WIDTH):
            counts = counts - where(load_inside(keys, (at,)) < limit, -1, 0)
        count += total(counts)
    return count


@inline
def key_range(keys: np.ndarray, least: int) -> tuple[int, int]:
    """Return the lowest key from `least` on, and the highest of a reading."""
    low = negated_high = where(first(0), 0, NO_READING)
    for at in range(0, len(keys), WIDTH):
        own = load_inside(keys, (at,))
        low = lesser(low, where(own < least, NO_READING, own))
        negated_high = lesser(negated_high, ~(own + 1))  # NO_READING wraps.
    return lowest(low), ~lowest(negated_high) - 1


@inline
def place_of(readings: Readings, index: int) -> tuple[int, int]:
    """Return u and v of a key."""
    place = int64(readings.places[index // uint64(WIDTH)])
    return (place & 0xFFFF) + (index & WIDTH - 1), place >> 16


@inline
def reading_at(readings: Readings, index: int) -> float:
    return metres(readings, readings.keys[index], readings.lower_halves[index])


@inline
def reading_in_frame(readings: Readings, u: int, v: int) -> float:
    """Return a pixel's metres, or NaN. Columns wrap, as they do on a panorama."""
    words = readings.words
    if not 0 <= v < len(words):
        return np.nan
    at = wrapped(u << readings.is_float, words.shape[1])
    word = int64(words[v, at + readings.is_float])
    is_known = 0 < word < (OUT_OF_RANGE if readings.is_float else 2**16 - 1)
    return metres(readings, word + NO_READING, int64(words[v, at]) - SIGN) if is_known else np.nan


@inline
def metres(readings: Readings, key: int, lower_half: int) -> float:
    word = uint16(key - NO_READING)
    if not readings.is_float:
        return word * 0.001
    return np.float64(np.int32(word << 16 | lower_half + SIGN).view(np.float32))
