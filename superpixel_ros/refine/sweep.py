"""Passes over one level, in which each border cell joins a neighbour if that suits it better.

Cells move in four groups, by the parity of row and column. No two cells of a group touch, so they
can move at once, and the outcome does not depend on how rows are shared out among threads.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.level import COLOUR_PLANES, EQUATOR, MOST_PLANES, Level
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import prefetch_at, store, store_pairs
from superpixel_ros.kernels.lanes import any_of, where
from superpixel_ros.kernels.wide_lanes import WIDTH, first, load, load_inside
from superpixel_ros.refine.choice import MOST_SMOOTHNESS, choose
from superpixel_ros.refine.rows import (
    Source,
    are_whole_blocks,
    clear_row,
    copy_across_seam,
    enter_blocks,
    enter_colours,
    enter_owners,
    leave_row,
    look_up_means,
    prefetch_rows,
)
from superpixel_ros.refine.window import (
    MOST_ROWS,
    RingLayout,
    Window,
    layout_for,
    line,
    load_colour,
    load_owner,
    places_of,
    store_owner,
)
from superpixel_ros.regions.labels import MASKED

MOST_PASSES = MOST_ROWS // 2 - 1  # in one sweep


class Sweep(NamedTuple):
    passes: int
    smoothness: int
    inertia: int  # the colour distance that a move must gain
    sparse: bool  # Borders are so far apart that it pays to look for them first.
    target: np.ndarray


@kernel
def sweep_band(
    level: Level, source: Source, sweep: Sweep, window: Window, top: int, bottom: int
) -> None:
    """Write rows `top` to `bottom` of the target. Each pass trails the one before by two rows."""
    (height, width), lag = sweep.target.shape, 2 * sweep.passes
    start, end = max(top - lag, 0), min(bottom + lag, height)
    layout = layout_for(width, lag + 2)
    for y in range(layout.rows):
        clear_row(window, layout, y)
    for span in range(layout.spans):
        window.spans[span] = span * WIDTH
    for newest in range(start, bottom + lag, 2):
        enter_two_rows(level, source, window, layout, newest, (start, end))
        for y in range(min(newest, end - 1), max(newest - lag, start - 1), -1):
            turn = (newest - y) // 2
            if len(level.colour) == COLOUR_PLANES:
                move_cells(level, COLOUR_PLANES, source, sweep, window, layout, y, turn)
            else:
                move_cells(level, MOST_PLANES, source, sweep, window, layout, y, turn)
        for y in range(max(newest - lag, top), min(newest - lag + 2, bottom)):
            leave_row(window.ring, layout, sweep.target, y)


@inline
def enter_two_rows(
    level: Level,
    source: Source,
    window: Window,
    layout: RingLayout,
    upper: int,
    band: tuple[int, int],
) -> None:
    start, end = band
    as_blocks = source.doubles and are_whole_blocks(level, upper)
    for y in range(upper, upper + 2):
        if y >= end:
            clear_row(window, layout, y)
            continue
        if y == upper or not source.doubles:
            look_up_means(source, window, y, y == start)
        if not as_blocks:
            enter_owners(level, source, window, layout, y)
        elif y == upper:
            enter_blocks(source, window, layout, y)
        enter_colours(level.colour, window.ring, layout, y)


@inline
def move_cells(
    level: Level,
    planes: int,
    source: Source,
    sweep: Sweep,
    window: Window,
    layout: RingLayout,
    y: int,
    turn: int,
) -> None:
    """Let a row's even cells choose their regions, and then its odd cells."""
    ring, width, weight = window.ring, sweep.target.shape[1], sweep.smoothness
    # Towards a pole, cells narrow: the sides that they share in a row count for more.
    scale, across = max(level.row_scale[y], EQUATOR // 8), weight
    if scale != EQUATOR:
        across = min(weight * EQUATOR // scale, MOST_SMOOTHNESS)
    # The order of the neighbours turns with each pass, which gives each its chance.
    step = 1 if turn & 1 else -1
    for parity in range(2):
        moved = line(layout, y, parity)
        here, aside = places_of(window, layout, y, parity)
        ahead, ahead_aside = places_of(window, layout, y - step, parity)
        behind, behind_aside = places_of(window, layout, y + step, parity)
        near, far = parity - (step > 0), parity - (step < 0)
        sides = ahead, aside + near, behind, aside + far
        spans = find_borders(window, layout, here, sides) if sweep.sparse else layout.spans
        for x in window.quiet[: layout.spans - spans]:
            prefetch_rows(level.colour, source, sweep.target, y + 4, 2 * int64(x), parity)
            if here != moved:
                store_owner(ring, moved + x, load_owner(ring, here + x))
        for x in window.spans[:spans]:
            prefetch_rows(level.colour, source, sweep.target, y + 4, 2 * int64(x), parity)
            neighbours = (
                load_owner(ring, ahead + x),
                load_owner(ring, aside + near + x),
                load_owner(ring, behind + x),
                load_owner(ring, aside + far + x),
            )
            corners = (
                load_inside(ring, (ahead_aside + near + x,)),
                load_inside(ring, (behind_aside + near + x,)),
                load_inside(ring, (behind_aside + far + x,)),
                load_inside(ring, (ahead_aside + far + x,)),
            )
            own, colour = load_owner(ring, here + x), load_colour(ring, moved + x)
            chosen = choose(
                colour, planes, own, neighbours, corners, (weight, across), sweep.inertia
            )
            store_owner(ring, moved + x, chosen)
        window.places[y & layout.rows - 1, parity] = moved
        if level.wraps:
            copy_across_seam(ring, line(layout, y, 0), line(layout, y, 1), width, True)


@inline
def find_borders(window: Window, layout: RingLayout, here: int, sides: tuple) -> int:
    """Sort a line's spans into those with a border, which are counted, and the quiet ones."""
    ring, count = window.ring, uint64(0)
    for span in range(uint64(layout.spans)):
        x = int64(span) * WIDTH
        own, differs = load_inside(ring, (here + x,)), first(0)
        for side in sides:
            differs = differs | (own != load_inside(ring, (side + x,)))
        window.spans[count] = window.quiet[span - count] = x
        count += uint64(any_of(differs))
    return int64(count)


@kernel
def enlarge(
    coarse: np.ndarray, factor: int, valid: np.ndarray, labels: np.ndarray, top: int, bottom: int
) -> None:
    """Give each valid pixel in rows `top` to `bottom` its cell's label."""
    width, zero = labels.shape[1], where(first(0), 0, 0)
    for y in range(top, bottom):
        if factor == 2:
            for x in range(0, coarse.shape[1], WIDTH):
                prefetch_at(labels, (y + 2, 2 * x))
                cells = load(coarse, (y >> 1, x))
                store_pairs(labels, (y, 2 * x), cells, cells)
        elif factor > 1 and (y == top or y % factor == 0):
            for cell, label in enumerate(coarse[y // factor]):
                for x in range(cell * factor, (cell + 1) * factor, WIDTH):
                    store(labels, (y, x), zero + label)  # The next cell overwrites the excess.
        else:
            source, row = (labels, y - 1) if factor > 1 else (coarse, y)
            for x in range(0, width, WIDTH):
                prefetch_at(labels, (y + 2, x))
                store(labels, (y, x), load(source, (row, x)))
    if valid.size:
        for y in range(top, bottom):
            for x in range(0, width, WIDTH):
                store(labels, (y, x), where(load(valid, (y, x)) != 0, load(labels, (y, x)), MASKED))
