"""Passes over one level, in which each border cell joins a neighbour if that suits it better.

Cells move in four groups, by the parity of row and column. No two cells of a group touch, so they
can move at once, and the outcome does not depend on how rows are shared out among threads.

Rows pass through a ring that fits the CPU's cache, where even and odd columns lie apart and each
cell carries its region's label and mean colour. So the inner loop looks nothing up.
"""

from threading import get_ident
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.halving import cell_pairs, present
from superpixel_ros.images.level import COLOUR_PLANES, EQUATOR, MOST_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import (
    load,
    load_inside,
    load_pairs,
    load_quads,
    store_inside,
    store_pairs,
)
from superpixel_ros.kernels.lanes import WIDTH, any_of, first, where
from superpixel_ros.refine.choice import MOST_SMOOTHNESS, NO_LUMA, Owner, choose
from superpixel_ros.regions.labels import MASKED

MOST_PASSES = 3  # in one sweep
RING_ROWS = 2 * MOST_PASSES + 2
FIELDS = 3  # of an `Owner`
SCRAMBLE = 40503  # 2¹⁶ / φ: the top bit of its multiples is as good as a coin
MARGIN = WIDTH  # cells before a row of the ring, of which the last is its left neighbour


class Sweep(NamedTuple):
    source: np.ndarray  # labels at this level or, if `doubles`, at the next coarser one
    doubles: bool
    means: np.ndarray  # uint32 per label: the second and third field of an `Owner`
    passes: int
    smoothness: int
    inertia: int  # the colour distance that a move must gain
    target: np.ndarray


class Window(NamedTuple):
    """The rows that a band is working on."""

    ring: np.ndarray  # uint16: row modulo RING_ROWS, column parity, field, MARGIN + column // 2
    means: np.ndarray  # uint32: those of the newest row of the source
    spans: np.ndarray  # uint32: where a row's lanes with a border start


def new_window(width: int, buffers: BufferPool) -> Window:
    """Borrow the calling thread's ring."""
    spans = width // (2 * WIDTH) + 1
    shape = RING_ROWS, 2, FIELDS, 2 * MARGIN + spans * WIDTH
    ring = buffers.array(("ring", get_ident()), shape, np.uint16)
    return Window(ring, np.empty(width, np.uint32), np.empty(spans, np.uint32))


@kernel
def sweep_band(level: Level, sweep: Sweep, window: Window, top: int, bottom: int) -> None:
    """Write rows `top` to `bottom` of the target. Each pass trails the one before by two rows."""
    lag = 2 * sweep.passes
    start, end = max(top - lag, 0), min(bottom + lag, len(sweep.target))
    for row in range(RING_ROWS):
        clear_row(window.ring, row)
    for newest in range(start + 1, bottom + lag + 1, 2):
        for y in range(newest - 1, newest + 1):
            if y < end:
                enter_row(level, sweep, window, y)
            else:
                clear_row(window.ring, y % RING_ROWS)
        for y in range(min(newest - 1, end - 1), max(newest - 1 - lag, start - 1), -1):
            turn = (newest - 1 - y) // 2
            if len(level.colour) == COLOUR_PLANES:
                move_cells(level, COLOUR_PLANES, sweep, window, y, turn)
            else:
                move_cells(level, MOST_PLANES, sweep, window, y, turn)
        for y in range(max(newest - lag - 1, top), min(newest - lag + 1, bottom)):
            leave_row(window.ring, sweep.target, y)


@inline
def clear_row(ring: np.ndarray, row: int) -> None:
    for x in range(0, ring.shape[3], WIDTH):
        for parity in range(2):
            store_inside(ring, (row, parity, 0, x), MASKED)
            store_inside(ring, (row, parity, 1, x), NO_LUMA)


@inline
def enter_row(level: Level, sweep: Sweep, window: Window, y: int) -> None:
    ring, row, width = window.ring, y % RING_ROWS, sweep.target.shape[1]
    labels, means = sweep.source[y >> sweep.doubles], window.means.view(np.uint16)
    if not (sweep.doubles and y & 1):
        for x in range(len(labels)):
            window.means[x] = sweep.means[labels[x]]
    for x in range(0, (width + 1) // 2, WIDTH):
        if sweep.doubles:
            even = odd = load(labels, (x,))
            even_luma, even_chroma = odd_luma, odd_chroma = load_pairs(means, (2 * x,))
        else:
            even, odd = load_pairs(labels, (2 * x,))
            even_luma, even_chroma, odd_luma, odd_chroma = load_quads(means, (4 * x,))
        if level.valid.size or 2 * (x + WIDTH) > width:
            has_even, has_odd = present(level.valid, y, x, width)
            even, odd = where(has_even, even, MASKED), where(has_odd, odd, MASKED)
            even_luma = where(even == MASKED, NO_LUMA, even_luma)
            odd_luma = where(odd == MASKED, NO_LUMA, odd_luma)
        store_region(ring, row, 0, MARGIN + x, (even, even_luma, even_chroma))
        store_region(ring, row, 1, MARGIN + x, (odd, odd_luma, odd_chroma))
    if level.wraps:
        copy_across_seam(ring[row], width, False)
        if sweep.doubles and level.factor > 1:
            stagger(ring, row, width, level.factor)
            copy_across_seam(ring[row], width, False)


@inline
def stagger(ring: np.ndarray, row: int, width: int, factor: int) -> None:
    """Move about half of the upright borders, just doubled, one cell to the left.

    Where a panorama is smooth its borders never move, and would all lie on a few meridians.
    """
    for x in range(MARGIN, MARGIN + width // 2, WIDTH):
        own, other = load_region(ring, row, 1, x), load_region(ring, row, 0, x + 1)
        heads = (own[0] + other[0]) * (SCRAMBLE * (factor + 1)) < 0
        moves = heads & first(MARGIN + width // 2 - x) & (own[0] != MASKED) & (other[0] != MASKED)
        store_region(ring, row, 1, x, where(moves, other, own))


@inline
def leave_row(ring: np.ndarray, target: np.ndarray, y: int) -> None:
    for x in range(0, (target.shape[1] + 1) // 2, WIDTH):
        even = load_inside(ring, (y % RING_ROWS, 0, 0, MARGIN + x))
        odd = load_inside(ring, (y % RING_ROWS, 1, 0, MARGIN + x))
        store_pairs(target, (y, 2 * x), even, odd)


@inline
def move_cells(level: Level, planes: int, sweep: Sweep, window: Window, y: int, turn: int) -> None:
    """Let a row's even cells choose their regions, and then its odd cells."""
    ring, row, colour, weight = window.ring, y % RING_ROWS, level.colour, sweep.smoothness
    # Towards a pole, cells narrow: the sides that they share in a row count for more.
    smoothness = (
        weight,
        min(weight * EQUATOR // max(level.row_scale[y], EQUATOR // 8), MOST_SMOOTHNESS),
    )
    # The order of the neighbours turns with each pass, which gives each its chance.
    step = 1 if turn & 1 else -1
    ahead, behind = (y - step) % RING_ROWS, (y + step) % RING_ROWS
    spans = window.spans[: find_borders(window, y, colour.shape[2])]
    for parity in range(2):
        other, near, far = 1 - parity, parity - (step > 0), parity - (step < 0)
        for x in spans:
            here, (even, odd) = MARGIN + x, cell_pairs(colour, planes, y, x)
            cell = odd if parity else even
            neighbours = (
                load_region(ring, ahead, parity, here),
                load_region(ring, row, other, here + near),
                load_region(ring, behind, parity, here),
                load_region(ring, row, other, here + far),
            )
            corners = (
                load_inside(ring, (ahead, other, 0, here + near)),
                load_inside(ring, (behind, other, 0, here + near)),
                load_inside(ring, (behind, other, 0, here + far)),
                load_inside(ring, (ahead, other, 0, here + far)),
            )
            own = load_region(ring, row, parity, here)
            chosen = choose(cell, planes, own, neighbours, corners, smoothness, sweep.inertia)
            store_region(ring, row, parity, here, chosen)
        if level.wraps:
            copy_across_seam(ring[row], colour.shape[2], True)


@inline
def find_borders(window: Window, y: int, width: int) -> int:
    """List the spans of a row that are not wholly inside one region, and count them."""
    ring, row, count = window.ring, y % RING_ROWS, 0
    above, below = (y - 1) % RING_ROWS, (y + 1) % RING_ROWS
    for x in range(0, (width + 1) // 2, WIDTH):
        here = MARGIN + x
        even = load_inside(ring, (row, 0, 0, here))
        differs = even != load_inside(ring, (row, 0, 0, here + 1))
        differs = differs | (even != load_inside(ring, (row, 1, 0, here - 1)))
        for other in (above, row, below):
            for parity in range(2):
                differs = differs | (even != load_inside(ring, (other, parity, 0, here)))
        window.spans[np.uint64(count)] = x
        count += any_of(differs)
    return count


@inline
def copy_across_seam(row: np.ndarray, width: int, moved: bool) -> None:
    """Put a copy of each end of the row beyond its other end."""
    last = MARGIN + (width - 1) // 2
    for field in range(FIELDS):
        if moved and width & 1:  # Two even columns touch across this seam, so one may not move.
            row[0, field, last] = row[1, field, MARGIN - 1]
        row[1, field, MARGIN - 1] = row[(width - 1) & 1, field, last]
        row[width & 1, field, MARGIN + width // 2] = row[0, field, MARGIN]


@inline
def load_region(ring: np.ndarray, row: int, parity: int, x: int) -> Owner:
    return (
        load_inside(ring, (row, parity, 0, x)),
        load_inside(ring, (row, parity, 1, x)),
        load_inside(ring, (row, parity, 2, x)),
    )


@inline
def store_region(ring: np.ndarray, row: int, parity: int, x: int, region: Owner) -> None:
    store_inside(ring, (row, parity, 0, x), region[0])
    store_inside(ring, (row, parity, 1, x), region[1])
    store_inside(ring, (row, parity, 2, x), region[2])
