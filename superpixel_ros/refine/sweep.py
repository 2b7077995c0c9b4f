"""Passes over one level, in which each border cell joins a neighbour if that suits it better.

Cells move in four groups, by the parity of row and column. No two cells of a group touch, so they
can move at once, and the outcome does not depend on how rows are shared out among threads.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import COLOUR_PLANES, EQUATOR, MOST_PLANES, Level
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside
from superpixel_ros.kernels.lanes import WIDTH, any_of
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
)
from superpixel_ros.refine.window import (
    MOST_ROWS,
    Layout,
    Window,
    layout_for,
    line,
    load_colour,
    load_owner,
    place_of,
    store_owner,
)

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
        enter_two_rows(level, source, sweep, window, layout, newest, (start, end))
        for y in range(min(newest, end - 1), max(newest - lag, start - 1), -1):
            turn = (newest - y) // 2
            if len(level.colour) == COLOUR_PLANES:
                move_cells(level, COLOUR_PLANES, sweep, window, layout, y, turn)
            else:
                move_cells(level, MOST_PLANES, sweep, window, layout, y, turn)
        for y in range(max(newest - lag, top), min(newest - lag + 2, bottom)):
            leave_row(window.ring, layout, sweep.target, y)


@inline
def enter_two_rows(
    level: Level,
    source: Source,
    sweep: Sweep,
    window: Window,
    layout: Layout,
    upper: int,
    band: tuple[int, int],
) -> None:
    start, end = band
    as_blocks = source.doubles and not sweep.sparse and are_whole_blocks(level, upper)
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
        enter_colours(level.colour, sweep.target, window.ring, layout, y)


@inline
def move_cells(
    level: Level, planes: int, sweep: Sweep, window: Window, layout: Layout, y: int, turn: int
) -> None:
    """Let a row's even cells choose their regions, and then its odd cells."""
    ring, width, weight = window.ring, sweep.target.shape[1], sweep.smoothness
    # Towards a pole, cells narrow: the sides that they share in a row count for more.
    smoothness = (
        weight,
        min(weight * EQUATOR // max(level.row_scale[y], EQUATOR // 8), MOST_SMOOTHNESS),
    )
    # The order of the neighbours turns with each pass, which gives each its chance.
    step = 1 if turn & 1 else -1
    spans = find_borders(window, layout, y) if sweep.sparse else layout.spans
    for parity in range(2):
        moved = line(layout, y, parity)
        here, aside = place_of(window, layout, y, parity), place_of(window, layout, y, 1 - parity)
        ahead, ahead_aside = (
            place_of(window, layout, y - step, parity),
            place_of(window, layout, y - step, 1 - parity),
        )
        behind, behind_aside = (
            place_of(window, layout, y + step, parity),
            place_of(window, layout, y + step, 1 - parity),
        )
        near, far = parity - (step > 0), parity - (step < 0)
        for x in window.spans[:spans]:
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
            chosen = choose(colour, planes, own, neighbours, corners, smoothness, sweep.inertia)
            store_owner(ring, moved + x, chosen)
        window.places[y & layout.rows - 1, parity] = moved
        if level.wraps:
            copy_across_seam(ring, line(layout, y, 0), line(layout, y, 1), width, True)


@inline
def find_borders(window: Window, layout: Layout, y: int) -> int:
    """List the spans of a row that are not wholly inside one region, and count them."""
    ring, count = window.ring, 0
    evens, odds = line(layout, y, 0), line(layout, y, 1)
    for x in range(0, layout.spans * WIDTH, WIDTH):
        even = load_inside(ring, (evens + x,))
        differs = even != load_inside(ring, (evens + x + 1,))
        differs = differs | (even != load_inside(ring, (odds + x - 1,)))
        for other in (y - 1, y, y + 1):
            for parity in range(2):
                differs = differs | (even != load_inside(ring, (line(layout, other, parity) + x,)))
        window.spans[np.uint64(count)] = x
        count += any_of(differs)
    return count
