"""The median and the mode of each region's values, each of which counts for some pixels."""

import numpy as np
from numba import int64

from superpixel_ros.kernels.jit import inline, kernel

PENDING = 64  # The smaller part is always taken first, so at most log2(size) ranges wait.


def ranked(found: tuple, count: int, values: np.ndarray, is_mode: bool) -> np.ndarray:
    """Reduce cells × channels to regions × channels, given their `pooling.Overlaps`."""
    labels, cells, pixels = found
    firsts = np.searchsorted(labels, np.arange(count + 1, dtype=labels.dtype))
    samples, pending = np.empty((np.diff(firsts).max(initial=0), 2)), np.empty((PENDING, 2), int)
    pooled = np.empty((count, values.shape[1]))
    rank_regions((firsts, cells, pixels), values, is_mode, samples, pending, pooled)
    return pooled


@kernel
def rank_regions(
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
    values: np.ndarray,
    is_mode: bool,
    samples: np.ndarray,
    pending: np.ndarray,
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
            middle = mode(some, pending) if is_mode else weighted_median(some, total)
            pooled[label, channel] = middle


@kernel
def weighted_median(samples: np.ndarray, total: float) -> float:
    """Quickselect. Of an even number of pixels, return the mean of the middle two."""
    low, high, before = 0, len(samples), 0.0
    while low < high:
        start, end, less, equal = split_at_pivot(samples, low, high)
        if before + less >= total / 2:
            high = start
        elif before + less + equal < total / 2:
            low, before = end, before + less + equal
        elif before + less + equal > total / 2:
            return samples[start, 0]
        else:
            following = np.inf
            for index in range(end, len(samples)):
                following = min(following, samples[index, 0])
            return (samples[start, 0] + following) / 2
    return np.nan


@kernel
def mode(samples: np.ndarray, pending: np.ndarray) -> float:
    """Quicksort, which meets each value once. Of equally common values, return the lowest."""
    best, most, waiting = np.nan, 0.0, 1
    pending[0, 0], pending[0, 1] = 0, len(samples)
    while waiting:
        waiting -= 1
        low, high = pending[waiting, 0], pending[waiting, 1]
        while low < high:
            start, end, _, equal = split_at_pivot(samples, low, high)
            if equal > most or (equal == most and samples[start, 0] < best):
                best, most = samples[start, 0], equal
            if start - low < high - end:
                pending[waiting, 0], pending[waiting, 1], high = end, high, start
            else:
                pending[waiting, 0], pending[waiting, 1], low = low, start, end
            waiting += 1
    return best


@kernel
def split_at_pivot(samples: np.ndarray, low: int, high: int) -> tuple[int, int, float, float]:
    """Order a range about one of its values.

    Return where that value starts and ends, the weight of all that is less, and its own.
    """
    pivot = samples[low + (high * 2654435761 + low) % 2147483647 % (high - low), 0]  # any one
    start, less = move_to_front(samples, low, high, pivot, False)
    end, equal = move_to_front(samples, start, high, pivot, True)
    return start, end, less, equal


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
