"""The step from one level of a pyramid to the next, which smooths noise and keeps edges sharp.

Plain averaging would line each edge with cells of a colour that neither side has. Regions would
form on those, and shrivel to threads at full size.
"""

import numpy as np

from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, MOST_PLANES, Level
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import prefetch_at, store
from superpixel_ros.kernels.lanes import Flags, Lanes, any_of, where
from superpixel_ros.kernels.wide_lanes import WIDTH, first, load_pairs

EDGE = 24  # grey levels; a block whose mean is further from each of its cells lies across an edge

Cell = tuple[Lanes, Lanes, Lanes, Lanes]  # a value per plane, and 0 for one that the level lacks


@kernel
def halve(fine: Level, coarse: Level, top: int, bottom: int) -> None:
    """Shrink each 2 × 2 block to a cell. One that is masked or missing counts as its neighbour."""
    if len(fine.colour) == COLOUR_PLANES:
        halve_rows(fine, coarse, COLOUR_PLANES, top, bottom)
    else:
        halve_rows(fine, coarse, MOST_PLANES, top, bottom)


@inline
def halve_rows(fine: Level, coarse: Level, planes: int, top: int, bottom: int) -> None:
    (source, valid), (target, target_valid) = fine[:2], coarse[:2]
    _, height, width = source.shape
    for y in range(top, bottom):
        upper, lower = 2 * y, min(2 * y + 1, height - 1)
        is_whole = not (has_gaps(fine, upper) or has_gaps(fine, lower))
        if valid.size:
            target_valid[y], coarse.whole_rows[y] = 1, is_whole
        for x in range(0, target.shape[2], WIDTH):
            a, b = cell_pairs(source, planes, upper, x)
            c, d = cell_pairs(source, planes, lower, x)
            if not is_whole or 2 * (x + WIDTH) > width:
                has_a, has_b = present(valid, upper, x, width)
                has_c, has_d = present(valid, lower, x, width)
                if not is_whole:
                    store(target_valid, (y, x), where(has_a | has_b | has_c | has_d, 1, 0))
                if any_of(~(has_a & has_b & has_c & has_d)):
                    a, b = where(has_a, a, b), where(has_b, b, a)
                    c, d = where(has_c, c, d), where(has_d, d, c)
                    a, c = where(has_a | has_b, a, c), where(has_c | has_d, c, a)
                    b, d = where(has_a | has_b, b, d), where(has_c | has_d, d, b)
            for plane in range(COLOUR_PLANES):
                prefetch_at(source, (plane, 2 * y + 4, 2 * x))
                prefetch_at(source, (plane, 2 * y + 5, 2 * x))
            cell = halved_block(a, b, c, d)
            store(target, (0, y, x), cell[0])
            store(target, (1, y, x), cell[1])
            store(target, (2, y, x), cell[2])
            if planes > COLOUR_PLANES:
                store(target, (3, y, x), cell[3])


@inline
def halved_block(a: Cell, b: Cell, c: Cell, d: Cell) -> Cell:
    """Return a block's mean or, on an edge, the cell that is nearest to it."""
    mean = (
        (a[0] + b[0] + c[0] + d[0] + 2) >> 2,
        (a[1] + b[1] + c[1] + d[1] + 2) >> 2,
        (a[2] + b[2] + c[2] + d[2] + 2) >> 2,
        (a[3] + b[3] + c[3] + d[3] + 2) >> 2,
    )
    nearest, least = a, cell_distance(a, mean)
    if not any_of(least > EDGE):
        return mean
    for cell in (b, c, d):
        gap = cell_distance(cell, mean)
        nearest, least = where(gap < least, cell, nearest), where(gap < least, gap, least)
    return where(least > EDGE, nearest, mean)


@inline
def cell_distance(one: Cell, other: Cell) -> Lanes:
    chroma = abs(one[1] - other[1]) + abs(one[2] - other[2])
    return abs(one[0] - other[0]) + chroma * CHROMA_WEIGHT + abs(one[3] - other[3])


@inline
def cell_pairs(colour: np.ndarray, planes: int, y: int, pair: int) -> tuple[Cell, Cell]:
    """Return the even and the odd cells, from a pair of columns on."""
    a = load_pairs(colour, (0, y, 2 * pair))
    b, c = load_pairs(colour, (1, y, 2 * pair)), load_pairs(colour, (2, y, 2 * pair))
    d = load_pairs(colour, (3, y, 2 * pair)) if planes > COLOUR_PLANES else (a[0] * 0, a[0] * 0)
    return (a[0], b[0], c[0], d[0]), (a[1], b[1], c[1], d[1])


@inline
def has_gaps(level: Level, y: int) -> bool:
    """Tell whether a row may have a masked cell."""
    return level.valid.size > 0 and not (level.whole_rows.size > 0 and level.whole_rows[y])


@inline
def present(valid: np.ndarray, y: int, pair: int, width: int) -> tuple[Flags, Flags]:
    """Flag the even and the odd cells that count, from a pair of columns on."""
    if valid.size:
        even, odd = load_pairs(valid, (y, 2 * pair))
        return even != 0, odd != 0
    return first((width + 1) // 2 - pair), first(width // 2 - pair)
