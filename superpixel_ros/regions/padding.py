"""Planes with a cell more on each side, and room on the right for a last, partly used set of lanes.

Kernels read them without tests for the frame's edge. Cell (y, x) is at (y + 1, x + 1).
"""

import numpy as np
from numba import int64, uint32, uint64

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import list_flagged, store, store_inside
from superpixel_ros.kernels.lanes import WIDTH, Flags, running_total, where

SPARE = 2 + WIDTH  # columns


def padded_shape(height: int, width: int) -> tuple[int, int]:
    return height + 2, width + SPARE


def inner(plane: np.ndarray) -> np.ndarray:
    """Return a view of the level's own cells."""
    return plane[1:-1, 1 : 1 - SPARE]


@inline
def inner_shape(plane: np.ndarray) -> tuple[int, int]:
    return plane.shape[0] - 2, plane.shape[1] - SPARE


@inline
def fill_padding(plane: np.ndarray, value: int) -> None:
    height, width = inner_shape(plane)
    for x in range(0, width + SPARE, WIDTH):
        store(plane, (0, x), value)
        store(plane, (height + 1, x), value)
    for y in range(1, height + 1):
        plane[y, 0] = plane[y, width + 1] = value
        store_inside(plane, (y, width + 2), value)


@inline
def cut(cuts: np.ndarray, count: int, starts: Flags, counts: np.ndarray, y: int, x: int) -> int:
    """List the level's columns at which stretches start, from padded column `x` on, and count all.

    Row `y` of `counts` gets the number of cuts up to each cell.
    """
    store_inside(counts, (y, x), running_total(where(starts, 1, 0)) + count)
    return count + list_flagged(cuts, (count,), starts, x - 1)


@inline
def grey_sum(integral: np.ndarray, y: int, start: int, stop: int) -> int:
    """Sum a stretch of a level's row, from an integral image whose int32 may have wrapped."""
    above, below = integral[uint64(y)], integral[uint64(y + 1)]
    left, right = uint64(start), uint64(stop)
    return uint32(below[right] - below[left] - above[right] + above[left])


@inline
def paint_run(plane: np.ndarray, y: int, start: int, stop: int, value: int) -> None:
    """Paint a stretch and somewhat beyond. Most need one turn, so the loop is foreseeable."""
    x = int64(start)
    while True:
        store(plane, (y, x), value)
        store(plane, (y, x + WIDTH), value)
        x += 2 * WIDTH
        if x >= stop:
            return
