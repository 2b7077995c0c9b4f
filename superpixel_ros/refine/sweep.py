"""Passes over one level, in which each border cell joins a neighbour if that suits it better.

Cells move in four groups, by the parity of row and column. No two cells of a group touch, so they
can move at once, and the outcome does not depend on how rows are shared out among threads.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.halving import cell_pairs, present
from superpixel_ros.images.level import COLOUR_PLANES, EQUATOR, MOST_PLANES, Level
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, load_inside, load_pairs, store_pairs
from superpixel_ros.kernels.lanes import WIDTH, any_of, first, where
from superpixel_ros.kernels.prefetch import prefetch_at
from superpixel_ros.refine.choice import MOST_SMOOTHNESS, NO_LUMA, choose, packed
from superpixel_ros.refine.window import (
    MARGIN,
    MOST_ROWS,
    Layout,
    Window,
    copy_owner,
    layout_for,
    line,
    load_colour,
    load_owner,
    store_colour,
    store_owner,
)
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.runs import changes

MOST_PASSES = MOST_ROWS // 2 - 1  # in one sweep
SCRAMBLE = 40503  # 2¹⁶ / φ: the top bit of its multiples is as good as a coin


class Sweep(NamedTuple):
    source: np.ndarray  # labels at this level or, if `doubles`, at the next coarser one
    doubles: bool
    means: np.ndarray  # uint32 per label: the second and third field of an `Owner`
    passes: int
    smoothness: int
    inertia: int  # the colour distance that a move must gain
    sparse: bool  # Borders are so far apart that it pays to look for them first.
    target: np.ndarray


@kernel
def sweep_band(level: Level, sweep: Sweep, window: Window, top: int, bottom: int) -> None:
    """Write rows `top` to `bottom` of the target. Each pass trails the one before by two rows."""
    (height, width), lag = sweep.target.shape, 2 * sweep.passes
    start, end = max(top - lag, 0), min(bottom + lag, height)
    layout = layout_for(width, lag + 2)
    for y in range(layout.rows):
        clear_row(window.ring, layout, y)
    for span in range(layout.pitch // WIDTH):
        window.spans[span] = span * WIDTH
    for newest in range(start + 1, bottom + lag + 1, 2):
        for y in range(newest - 1, newest + 1):
            if y >= end:
                clear_row(window.ring, layout, y)
                continue
            if not (sweep.doubles and y & 1):
                look_up_means(sweep, window, y >> sweep.doubles, y == start)
            enter_owners(level, sweep, window, layout, y)
            enter_colours(level.colour, sweep.target, window.ring, layout, y)
        for y in range(min(newest - 1, end - 1), max(newest - 1 - lag, start - 1), -1):
            turn = (newest - 1 - y) // 2
            if len(level.colour) == COLOUR_PLANES:
                move_cells(level, COLOUR_PLANES, sweep, window, layout, y, turn)
            else:
                move_cells(level, MOST_PLANES, sweep, window, layout, y, turn)
        for y in range(max(newest - lag - 1, top), min(newest - lag + 1, bottom)):
            leave_row(window.ring, layout, sweep.target, y)


@inline
def clear_row(ring: np.ndarray, layout: Layout, y: int) -> None:
    for x in range(-MARGIN, 2 * layout.pitch - MARGIN, WIDTH):
        store_owner(ring, line(layout, y, 0) + x, (MASKED, NO_LUMA, 0))


@inline
def look_up_means(sweep: Sweep, window: Window, row: int, is_first: bool) -> None:
    """Most columns keep the means that they had in the row before."""
    labels, count = sweep.source[row], sweep.source.shape[1]
    if is_first:
        for x in range(count):
            window.changed[x] = x
    else:
        count = changes(sweep.source, row - 1, 1, 0, window.changed)
    luma, chroma = window.means[0], window.means[1]
    for x in window.changed[:count]:
        means = sweep.means[labels[x]]
        luma[x], chroma[x] = means, means >> 16


@inline
def enter_owners(level: Level, sweep: Sweep, window: Window, layout: Layout, y: int) -> None:
    ring, means, width = window.ring, window.means, sweep.target.shape[1]
    labels, evens, odds = sweep.source[y >> sweep.doubles], line(layout, y, 0), line(layout, y, 1)
    for x in range(0, (width + 1) // 2, WIDTH):
        if sweep.doubles:
            even = odd = load(labels, (x,))
            even_luma = odd_luma = load_inside(means, (0, x))
            even_chroma = odd_chroma = load_inside(means, (1, x))
        else:
            even, odd = load_pairs(labels, (2 * x,))
            even_luma, odd_luma = load_pairs(means, (0, 2 * x))
            even_chroma, odd_chroma = load_pairs(means, (1, 2 * x))
        if level.valid.size or 2 * (x + WIDTH) > width:
            has_even, has_odd = present(level.valid, y, x, width)
            even, odd = where(has_even, even, MASKED), where(has_odd, odd, MASKED)
            even_luma = where(even == MASKED, NO_LUMA, even_luma)
            odd_luma = where(odd == MASKED, NO_LUMA, odd_luma)
        store_owner(ring, evens + x, (even, even_luma, even_chroma))
        store_owner(ring, odds + x, (odd, odd_luma, odd_chroma))
    if level.wraps:
        copy_across_seam(ring, evens, odds, width, False)
        if sweep.doubles and level.factor > 1:
            stagger(ring, evens, odds, width, level.factor)
            copy_across_seam(ring, evens, odds, width, False)


@inline
def enter_colours(
    colour: np.ndarray, target: np.ndarray, ring: np.ndarray, layout: Layout, y: int
) -> None:
    for x in range(0, (colour.shape[2] + 1) // 2, WIDTH):
        even, odd = cell_pairs(colour, len(colour), y, x)
        store_colour(ring, line(layout, y, 0) + x, packed(even))
        store_colour(ring, line(layout, y, 1) + x, packed(odd))
        for plane in range(COLOUR_PLANES):
            prefetch_at(colour, (plane, y + 2, 2 * x))
        prefetch_at(target, (y, 2 * x))


@inline
def stagger(ring: np.ndarray, evens: int, odds: int, width: int, factor: int) -> None:
    """Move about half of the upright borders, just doubled, one cell to the left.

    Where a panorama is smooth its borders never move, and would all lie on a few meridians.
    """
    for x in range(0, width // 2, WIDTH):
        own, other = load_owner(ring, odds + x), load_owner(ring, evens + x + 1)
        heads = (own[0] + other[0]) * (SCRAMBLE * (factor + 1)) < 0
        moves = heads & first(width // 2 - x) & (own[0] != MASKED) & (other[0] != MASKED)
        store_owner(ring, odds + x, where(moves, other, own))


@inline
def leave_row(ring: np.ndarray, layout: Layout, target: np.ndarray, y: int) -> None:
    evens, odds = line(layout, y, 0), line(layout, y, 1)
    for x in range(0, (target.shape[1] + 1) // 2, WIDTH):
        even, odd = load_inside(ring, (evens + x,)), load_inside(ring, (odds + x,))
        store_pairs(target, (y, 2 * x), even, odd)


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
    spans = layout.pitch // WIDTH - 2
    if sweep.sparse:
        spans = find_borders(window, layout, y, spans)
    for parity in range(2):
        here, ahead, behind = (
            line(layout, y, parity),
            line(layout, y - step, parity),
            line(layout, y + step, parity),
        )
        across = (1 - 2 * parity) * layout.pitch + parity  # to the neighbour on the right
        near, far = across - (step > 0), across - (step < 0)
        for x in window.spans[:spans]:
            neighbours = (
                load_owner(ring, ahead + x),
                load_owner(ring, here + near + x),
                load_owner(ring, behind + x),
                load_owner(ring, here + far + x),
            )
            corners = (
                load_inside(ring, (ahead + near + x,)),
                load_inside(ring, (behind + near + x,)),
                load_inside(ring, (behind + far + x,)),
                load_inside(ring, (ahead + far + x,)),
            )
            own, colour = load_owner(ring, here + x), load_colour(ring, here + x)
            chosen = choose(colour, planes, own, neighbours, corners, smoothness, sweep.inertia)
            store_owner(ring, here + x, chosen)
        if level.wraps:
            copy_across_seam(ring, line(layout, y, 0), line(layout, y, 1), width, True)


@inline
def find_borders(window: Window, layout: Layout, y: int, spans: int) -> int:
    """List the spans of a row that are not wholly inside one region, and count them."""
    ring, count = window.ring, 0
    evens, odds = line(layout, y, 0), line(layout, y, 1)
    for x in range(0, spans * WIDTH, WIDTH):
        even = load_inside(ring, (evens + x,))
        differs = even != load_inside(ring, (evens + x + 1,))
        differs = differs | (even != load_inside(ring, (odds + x - 1,)))
        for other in (y - 1, y, y + 1):
            for parity in range(2):
                differs = differs | (even != load_inside(ring, (line(layout, other, parity) + x,)))
        window.spans[np.uint64(count)] = x
        count += any_of(differs)
    return count


@inline
def copy_across_seam(ring: np.ndarray, evens: int, odds: int, width: int, moved: bool) -> None:
    """Put a copy of each end of the row beyond its other end."""
    last, beyond = (width - 1) // 2, width // 2
    if width & 1:
        if moved:  # Two even columns touch across this seam, so one may not move.
            copy_owner(ring, odds - 1, evens + last)
        copy_owner(ring, evens + last, odds - 1)
        copy_owner(ring, evens, odds + beyond)
    else:
        copy_owner(ring, odds + last, odds - 1)
        copy_owner(ring, evens, evens + beyond)
