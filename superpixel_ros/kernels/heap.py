"""A binary heap in int64. Element 0 is its size; the others hold a priority above an index."""

import numpy as np
from numba import int64, uint64

from superpixel_ros.kernels.jit import inline

INDEX = 0xFFFF


@inline
def push(queue: np.ndarray, priority: float, index: int) -> None:
    bits = int64(np.float64(priority).view(np.int64))  # Positive floats sort as their bits do.
    queue[0] += 1
    rise(queue, queue[0], bits & ~INDEX | index)


@inline
def pop(queue: np.ndarray) -> int:
    """Sink the gap to the bottom and let the last entry rise from there, which branches least."""
    size = queue[0]
    top, last, gap = queue[1], queue[size], 1
    while 2 * gap < size:
        child = 2 * gap + (queue[uint64(2 * gap + 1)] > queue[uint64(2 * gap)])
        queue[uint64(gap)] = queue[uint64(child)]
        gap = child
    queue[0] = size - 1
    rise(queue, gap, last)
    return top & INDEX


@inline
def rise(queue: np.ndarray, gap: int, entry: int) -> None:
    while gap > 1 and queue[uint64(gap >> 1)] < entry:
        queue[uint64(gap)] = queue[uint64(gap >> 1)]
        gap >>= 1
    queue[uint64(gap)] = entry
