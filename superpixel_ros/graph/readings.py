"""One region's depth readings, gathered end to end, and their median.

A reading's *key* is an integer that sorts as the reading does: its millimetres, or the bits of its
float32. The median is found by bisecting on keys and counting, which needs no sorting, takes no
branch per pixel, and so vectorises.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint64

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import load, store_inside
from superpixel_ros.kernels.lanes import WIDTH

PADDING = 32  # Keys are counted in whole blocks of this many, so that loops have no scalar tail.
NO_READING = 0x7F800000  # the bits of infinity, above every other key
FLOAT_RESOLUTION = 512  # keys; at most 0.06 mm in a metre


class Readings(NamedTuple):
    """A depth image as 16-bit words, whatever its type, and room for a region of it."""

    words: np.ndarray
    width: int
    words_per_pixel: int  # 1 for millimetres and 2 for float32
    gathered: np.ndarray
    keys: np.ndarray  # int32


@inline
def gather_readings(readings: Readings, runs: np.ndarray) -> int:
    """Copy the runs' readings in whole vectors, and return how many pixels they have."""
    size, scale = 0, readings.words_per_pixel
    for run in runs:
        start = (int64(run.v) * readings.width + int64(run.start)) * scale
        length = (int64(run.end) - int64(run.start)) * scale
        for offset in range(0, length, 2 * WIDTH):
            for part in offset, offset + WIDTH:
                store_inside(
                    readings.gathered, (size + part,), load(readings.words, (start + part,))
                )
        size += length
    return size // scale


@inline
def median_reading(readings: Readings, area: int) -> tuple[float, int]:
    """Set the keys of what was gathered. Return its median in metres, and how many there are."""
    keys = readings.keys[: (area + PADDING - 1) // PADDING * PADDING]
    low, high, known = set_keys(readings, keys, area)
    if not known:
        return np.nan, 0
    rank, reached = (known + 1) // 2, known  # `reached` keys are at most `high`
    while high - low > FLOAT_RESOLUTION * (readings.words_per_pixel - 1):
        middle = (low + high) >> 1
        count = count_up_to(keys, int32(middle))
        is_above = count < rank
        low, high = middle + 1 if is_above else low, high if is_above else middle
        reached = reached if is_above else count
    lower = low if low == high else least_from(keys, int32(low))
    upper = least_from(keys, int32(high + 1)) if 2 * reached == known else lower
    return (metres(readings, lower) + metres(readings, upper)) / 2, known


@inline
def set_keys(readings: Readings, keys: np.ndarray, area: int) -> tuple[int, int, int]:
    """Return the lowest and the highest key of a reading, and the number of readings."""
    words = readings.gathered
    for offset in range(0, 2 * PADDING, WIDTH):
        store_inside(words, (area * readings.words_per_pixel + offset,), 0)
    if readings.words_per_pixel == 1:
        return keys_from(words, keys)
    return keys_from(words.view(np.int32), keys)


@inline
def keys_from(values: np.ndarray, keys: np.ndarray) -> tuple[int, int, int]:
    low, high, known = int32(NO_READING), int32(0), int32(0)
    for index in range(uint64(len(keys))):
        key = int32(values[index])
        is_known = (key > int32(0)) & (key < int32(NO_READING))
        keys[index] = marked = key if is_known else int32(NO_READING)
        low, high = min(low, marked), max(high, key if is_known else int32(0))
        known = int32(known + is_known)
    return int64(low), int64(high), int64(known)


@inline
def count_up_to(keys: np.ndarray, limit: int) -> int:
    count = int32(0)
    for index in range(uint64(len(keys))):
        count = int32(count + (keys[index] <= limit))
    return int64(count)


@inline
def least_from(keys: np.ndarray, limit: int) -> int:
    least = int32(NO_READING)
    for index in range(uint64(len(keys))):
        least = min(least, keys[index] if keys[index] >= limit else int32(NO_READING))
    return int64(least)


@inline
def metres(readings: Readings, key: int) -> float:
    if readings.words_per_pixel == 1:
        return key * 0.001
    return np.float64(np.int32(key).view(np.float32))
