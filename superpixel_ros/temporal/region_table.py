"""Regions of any shape on a level's cells: their sums, and how much each needs a split."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint16

from superpixel_ros.algorithms.plant.sums import CHROMA_WEIGHT, TERMS, ColourSums, squared_error
from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.kernels.integers import wrapped
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.runs import column_list, list_run_ends

# `bottom` and `right` are exclusive. Across a panorama's seam, columns run on beyond the frame.
REGION = np.dtype(
    [("sums", np.float64, TERMS), ("priority", np.float64)]
    + [(name, np.int32) for name in ("top", "left", "bottom", "right")]
)
CHROMA_SQUARED = round(CHROMA_WEIGHT * CHROMA_WEIGHT)
BITS = 24  # hold the sum of a row's bytes
LOW = 2**BITS - 1

Box = tuple[int, int, int, int]  # top, left, bottom, right


class RegionTable(NamedTuple):
    level: Level
    labels: np.ndarray
    table: np.ndarray  # a REGION per label, with no weight or priority if the label is not in use
    spread_weight: float  # squared grey levels that a squared cell of distance is worth
    scale: float  # gives priorities the unit of `min_priority`


def measured(level: Level, labels: np.ndarray, rows: int, spread: float) -> RegionTable:
    """Return the regions, still without priorities, in a table of so many rows.

    `spread` is the squared grey levels that the valid area is worth, as a squared distance.
    """
    table, width = np.zeros(rows, REGION), labels.shape[1]
    weight = measure(level, labels, column_list(width), np.zeros((2, width + 1), np.int64), table)
    scale = 1 / (weight * math.sqrt(weight) * 255 * 255)
    return RegionTable(level, labels, table, spread * EQUATOR / weight, scale)


@kernel
def measure(
    level: Level, labels: np.ndarray, columns: np.ndarray, running: np.ndarray, table: np.ndarray
) -> float:
    """Add each run of equal labels to its region, and return the total weight."""
    width, weight = labels.shape[1], 0.0
    for y in range(len(labels)):
        accumulate(level.colour, y, running)
        row, scale, start = labels[y], np.float64(level.row_scale[y]), uint16(0)
        for end in columns[: list_run_ends(labels, y, columns)]:
            label = row[start]
            if label != MASKED:
                region, sums = table[label], between(running, start, end, scale)
                turn = turn_towards(region, start, width) if level.wraps else 0
                extend(region, y, start + turn, end + turn)
                put(region.sums, plus(as_tuple(region.sums), sums))
            start = end
    for region in table:
        weight += region.sums[0]
    return weight


@inline
def accumulate(colour: np.ndarray, y: int, running: np.ndarray) -> None:
    """Sum a row up to each column: Y and Cb in one word, Cr and the squared length in another."""
    luma, cb, cr, ones, twos = (
        colour[0, y],
        colour[1, y],
        colour[2, y],
        running[0, 1:],
        running[1, 1:],
    )
    for x in range(len(luma)):  # Apart from the additions, this can be done on vectors.
        a, b, c = int64(luma[x]), int64(cb[x]), int64(cr[x])
        ones[x], twos[x] = a | b << BITS, c | (a * a + CHROMA_SQUARED * (b * b + c * c)) << BITS
    one = two = 0
    for x in range(len(luma)):
        one, two = one + ones[x], two + twos[x]
        ones[x], twos[x] = one, two


@inline
def between(running: np.ndarray, start: int, end: int, scale: float) -> ColourSums:
    one, two = running[0, end] - running[0, start], running[1, end] - running[1, start]
    chroma = CHROMA_WEIGHT * scale
    cb, cr = chroma * (one >> BITS), chroma * (two & LOW)
    return scale * int64(end - start), scale * (one & LOW), cb, cr, scale * (two >> BITS)


@inline
def extend(region: Any, y: int, left: int, right: int) -> None:
    is_new = not region.bottom
    region.top, region.bottom = y if is_new else region.top, y + 1
    region.left = left if is_new else min(region.left, left)
    region.right = max(region.right, right)


@inline
def priority(regions: RegionTable, sums: ColourSums, within: Box) -> float:
    """Return how much a region needs a split: PLANT's priority, without the search for a cut."""
    span = max(np.float64(within[2] - within[0]), true_width(regions, within))
    error = max(squared_error(sums), 0.0) + regions.spread_weight * span * span * sums[0] / 16
    return float(error * np.sqrt(sums[0]) * regions.scale)


@inline
def true_width(regions: RegionTable, within: Box) -> float:
    """Return a region's width in cells that are as wide as they are high."""
    top, left, bottom, right = within
    return (right - left) * regions.level.row_scale[(top + bottom) // 2] / EQUATOR


@inline
def box(regions: RegionTable, region: Any) -> Box:
    right = min(region.right, region.left + regions.labels.shape[1])  # A ring may overlap itself.
    return int64(region.top), int64(region.left), int64(region.bottom), right


@inline
def turn_towards(region: Any, column: int, width: int) -> int:
    """Return the whole turn of a panorama, in columns, that brings a column nearest to a region."""
    apart = region.left + region.right - 2 * int64(column) if region.bottom else 0
    return width if apart > width else -width if apart < -width else 0


@inline
def column_in(regions: RegionTable, column: int) -> np.uint64:
    return np.uint64(wrapped(column, regions.labels.shape[1]))


@inline
def as_tuple(sums: np.ndarray) -> ColourSums:
    return sums[0], sums[1], sums[2], sums[3], sums[4]


@inline
def plus(a: ColourSums, b: ColourSums) -> ColourSums:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]


@inline
def put(sums: np.ndarray, values: ColourSums) -> None:
    sums[0], sums[1], sums[2], sums[3], sums[4] = values
