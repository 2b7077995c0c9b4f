"""Planes with a cell more on each side, and room on the right for a last, partly used set of lanes.

Kernels read them without tests for the frame's edge. Cell (y, x) is at (y + 1, x + 1). A `Row`
cuts one of their rows into stretches, and sums the grey of each.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import list_flagged, load_inside, store, store_inside
from superpixel_ros.kernels.lane_reductions import running_total
from superpixel_ros.kernels.lanes import WIDTH, Flags, where
from superpixel_ros.regions.labels import column_list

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


class Row(NamedTuple):
    """The row at hand. Its sum up to a cell is in two parts, as lanes have only 16 bits."""

    cuts: np.ndarray  # the level's columns at which a stretch starts
    within: np.ndarray  # per cell, the grey of those before it in its set of lanes
    before: np.ndarray  # per set of lanes, the grey of all earlier ones


def new_row(width: int) -> Row:
    return Row(column_list(width), column_list(width), np.empty(width // WIDTH + 1, np.int64))


@inline
def cut(row: Row, count: int, starts: Flags, counts: np.ndarray, y: int, x: int) -> int:
    """List the cuts from padded column `x` on, and return how many there are now.

    Row `y` of `counts` gets the number of cuts up to each cell.
    """
    store_inside(counts, (y, x), running_total(where(starts, 1, 0)) + count)
    return count + list_flagged(row.cuts, (count,), starts, x - 1)


@inline
def add_along(luminance: np.ndarray, y: int, row: Row) -> None:
    """Prepare `grey_sum` for a row."""
    total = 0
    for block in range(inner_shape(luminance)[1] // WIDTH + 1):
        x = block * WIDTH
        grey = load_inside(luminance, (y, x + 1))
        store_inside(row.within, (x,), running_total(grey) - grey)
        row.before[block] = total
        total += row.within[uint64(x + WIDTH - 1)] + luminance[y, uint64(x + WIDTH)]


@inline
def grey_sum(row: Row, start: int, stop: int) -> int:
    return grey_before(row, stop) - grey_before(row, start)


@inline
def grey_before(row: Row, column: int) -> int:
    return row.before[uint64(column) // uint64(WIDTH)] + int64(row.within[uint64(column)])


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
