"""The median and the mode of each region's values, each of which counts for some pixels."""

import numpy as np
from numba import int64, uint64

from superpixel_ros.kernels.jit import inline, kernel

SLOTS_PER_SAMPLE = 4
HASH = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 / φ


def ranked(found: tuple, count: int, values: np.ndarray, is_mode: bool) -> np.ndarray:
    """Reduce cells × channels to regions × channels, given their `pooling.Overlaps`."""
    labels, cells, pixels = found
    firsts = np.searchsorted(labels, np.arange(count + 1, dtype=labels.dtype))
    most = np.diff(firsts).max(initial=0)
    samples, table = np.empty((most, 2)), np.empty((SLOTS_PER_SAMPLE * most, 2))
    pooled = np.empty((count, values.shape[1]))
    rank_regions((firsts, cells, pixels), values, is_mode, samples, table, pooled)
    return pooled


@kernel
def rank_regions(
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
    values: np.ndarray,
    is_mode: bool,
    samples: np.ndarray,
    table: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """`samples` is room for one region's values, each with its weight."""
    firsts, cells, pixels = found
    for label in range(len(pooled)):
        for channel in range(values.shape[1]):
            size, total = 0, 0.0
            for entry in range(firsts[label], firsts[label + 1]):
                value, weight = values[cells[entry], channel], pixels[entry]
                if size and value == samples[size - 1, 0]:  # as in most of a map of classes
                    samples[size - 1, 1] += weight
                elif value == value:
                    samples[size, 0], samples[size, 1] = value, weight
                    size += 1
                total += weight * (value == value)
            some = samples[:size]
            middle = mode(some, table) if is_mode else weighted_median(some, total)
            pooled[label, channel] = middle


@kernel
def weighted_median(samples: np.ndarray, total: float) -> float:
    """Quickselect. Of an even number of pixels, return the mean of the middle two."""
    low, high, before = 0, len(samples), 0.0
    while low < high:
        pivot = samples[low + (high * 2654435761 + low) % 2147483647 % (high - low), 0]  # any one
        start, less = move_to_front(samples, low, high, pivot, False)
        end, equal = move_to_front(samples, start, high, pivot, True)
        if before + less >= total / 2:
            high = start
        elif before + less + equal < total / 2:
            low, before = end, before + less + equal
        elif before + less + equal > total / 2:
            return pivot
        else:
            return (pivot + min(samples[end:, 0])) / 2
    return np.nan


@inline
def move_to_front(
    samples: np.ndarray, low: int, high: int, pivot: float, equal: bool
) -> tuple[int, float]:
    """Gather what is less than the pivot, or equal to it. Always swapping saves a branch."""
    front, moved = np.uint64(low), 0.0
    for index in range(np.uint64(low), np.uint64(high)):
        value, weight = samples[index, 0], samples[index, 1]
        samples[index, 0], samples[index, 1] = samples[front, 0], samples[front, 1]
        samples[front, 0], samples[front, 1] = value, weight
        is_moved = value == pivot if equal else value < pivot
        front += np.uint64(is_moved)
        moved += weight * is_moved
    return int64(front), moved


@kernel
def mode(samples: np.ndarray, table: np.ndarray) -> float:
    """Add up each value's weight in a hash table. Of equally common values, return the lowest."""
    size, best, most = uint64(SLOTS_PER_SAMPLE * len(samples)), np.nan, 0.0
    table[:size] = 0
    for value, weight in samples:
        bits = np.float64(value + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
        slot = ((bits ^ bits >> uint64(32)) * HASH >> uint64(32)) * size >> uint64(32)
        while table[slot, 1] and table[slot, 0] != value:
            slot = (slot + uint64(1)) % size
        count = table[slot, 1] + weight
        table[slot, 0], table[slot, 1] = value, count
        if count > most or (count == most and value < best):
            best, most = value, count
    return best
