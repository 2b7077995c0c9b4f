"""Split one region, or merge two."""

from typing import Any

import numpy as np
from numba import int64

from superpixel_ros.algorithms.plant.sums import CHROMA_WEIGHT, ColourSums, minus, term
from superpixel_ros.algorithms.plant.tree import best_cut
from superpixel_ros.kernels.jit import inline
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.temporal.region_table import (
    Box,
    RegionTable,
    as_tuple,
    box,
    column_in,
    plus,
    priority,
    put,
    true_width,
    turn_towards,
)

NOTHING = 0.0, 0.0, 0.0, 0.0, 0.0


@inline
def split(regions: RegionTable, label: int, sibling: int, seen: Box, lines: np.ndarray) -> bool:
    """Cut a region straight, where that explains the most. Return False if it is a single cell.

    The label stays on the side with more of `seen`, the cells that were in view a frame ago.
    """
    region = regions.table[label]
    within, whole = box(regions, region), as_tuple(region.sums)
    top, left, bottom, right = within
    sum_lines(regions, label, within, lines)
    height, span = bottom - top, true_width(regions, within)
    zeros, weight = lines[2], regions.spread_weight
    gain, cut = best_cut(zeros, lines[0], 0, height, weight * height * height)
    across, column = best_cut(zeros, lines[1], 0, right - left, weight * span * span)
    if across > gain:
        gain, part = across, term(lines[1], column)
        kept, given = (top, left, bottom, left + column), (top, left + column, bottom, right)
    else:
        part = term(lines[0], cut)
        kept, given = (top, left, top + cut, right), (top + cut, left, bottom, right)
    if gain < 0:
        return False
    rest = minus(whole, part)
    if part[0] * share_inside(kept, seen) < rest[0] * share_inside(given, seen):
        kept, given, part, rest = given, kept, rest, part
    repaint(regions, given, label, sibling)
    assign(regions, region, kept, part)
    assign(regions, regions.table[sibling], given, rest)
    return True


@inline
def sum_lines(regions: RegionTable, label: int, within: Box, lines: np.ndarray) -> None:
    """Integrate a region down its rows into `lines[0]`, and along its columns into `lines[1]`."""
    (top, left, bottom, right), colour = within, regions.level.colour
    for column in range(right - left):
        put(lines[1, column + 1], NOTHING)
    for row in range(bottom - top):
        y, summed = np.uint64(top + row), NOTHING
        scale = int64(regions.level.row_scale[y])
        for column in range(right - left):
            x = column_in(regions, left + column)
            weight = np.float64(scale * (regions.labels[y, x] == label))
            a = np.float64(colour[0, y, x])
            b, c = CHROMA_WEIGHT * colour[1, y, x], CHROMA_WEIGHT * colour[2, y, x]
            cell = weight, weight * a, weight * b, weight * c, weight * (a * a + b * b + c * c)
            summed = plus(summed, cell)
            put(lines[1, column + 1], plus(term(lines[1], column + 1), summed))
        put(lines[0, row + 1], plus(term(lines[0], row), summed))


@inline
def share_inside(inner: Box, outer: Box) -> float:
    height = max(min(inner[2], outer[2]) - max(inner[0], outer[0]), 0)
    width = max(min(inner[3], outer[3]) - max(inner[1], outer[1]), 0)
    return height * width / ((inner[2] - inner[0]) * (inner[3] - inner[1]))


@inline
def best_partner(regions: RegionTable, label: int) -> tuple[int, float]:
    """Return the neighbour with which a region has the lowest priority, or -1, and that.

    Only the neighbours on the middle row and column of its box are tried.
    """
    region, (height, width) = regions.table[label], regions.labels.shape
    top, left, bottom, right = box(regions, region)
    partner, lowest = -1, np.inf
    for down, across in ((0, 1), (1, 0)):
        y, x = (top - 1, (left + right) // 2) if down else ((top + bottom) // 2, left - 1)
        last = int64(MASKED)
        while y <= bottom and x <= right:
            inside = 0 <= y < height and (regions.level.wraps or 0 <= x < width)
            here = int64(regions.labels[y, column_in(regions, x)]) if inside else MASKED
            other = last if here == label else here
            if (here == label) != (last == label) and other != MASKED:
                sums, within = union(regions, region, regions.table[other])
                cost = priority(regions, sums, within)
                if cost < lowest:
                    partner, lowest = other, cost
            y, x, last = y + down, x + across, here
    return partner, lowest


@inline
def merge(regions: RegionTable, kept: int, gone: int) -> None:
    one, other = regions.table[kept], regions.table[gone]
    repaint(regions, box(regions, other), gone, kept)
    sums, within = union(regions, one, other)
    assign(regions, one, within, sums)
    other.sums[0] = other.priority = 0.0


@inline
def union(regions: RegionTable, one: Any, other: Any) -> tuple[ColourSums, Box]:
    middle, width = (other.left + other.right) // 2, regions.labels.shape[1]
    turn = turn_towards(one, middle, width) if regions.level.wraps else 0
    top, bottom = int64(min(one.top, other.top)), int64(max(one.bottom, other.bottom))
    left, right = min(one.left, other.left + turn), max(one.right, other.right + turn)
    return plus(as_tuple(one.sums), as_tuple(other.sums)), (top, left, bottom, right)


@inline
def repaint(regions: RegionTable, within: Box, old: int, new: int) -> None:
    for y in range(within[0], within[2]):
        row = regions.labels[y]
        for column in range(within[1], within[3]):
            x = column_in(regions, column)
            row[x] += (row[x] == old) * (new - old)


@inline
def assign(regions: RegionTable, region: Any, within: Box, sums: ColourSums) -> None:
    region.top, region.left, region.bottom, region.right = within
    region.priority = priority(regions, sums, within)
    put(region.sums, sums)
