"""How a level's rows enter a sweep's window, and leave it."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.halving import cell_pairs, has_gaps, present
from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import prefetch_at, store_pairs
from superpixel_ros.kernels.lane_neon import is_target
from superpixel_ros.kernels.lanes import Flags, where
from superpixel_ros.kernels.wide_lanes import WIDTH, first, load, load_inside, load_pairs
from superpixel_ros.refine.choice import NO_LUMA, Owner, packed
from superpixel_ros.refine.window import (
    MARGIN,
    RingLayout,
    Window,
    copy_owner,
    line,
    load_owner,
    place_row,
    store_colour,
    store_owner,
)
from superpixel_ros.regions.labels import MASKED, changes

IS_NEON = is_target()
SCRAMBLE = 40503  # 2¹⁶ / φ: the top bit of its multiples is as good as a coin


class Source(NamedTuple):
    """The regions that a sweep starts from."""

    labels: np.ndarray  # at the sweep's level or, if `doubles`, at the next coarser one
    doubles: bool
    means: np.ndarray  # uint32 per label: the second and third field of an `Owner`


@inline
def clear_row(window: Window, layout: RingLayout, y: int) -> None:
    """Make a row one that lies outside the frame."""
    zero = where(first(0), 0, 0)
    for x in range(-MARGIN, 2 * layout.pitch - MARGIN, WIDTH):
        store_owner(window.ring, line(layout, y, 0) + x, (zero + MASKED, zero + NO_LUMA, zero))
    place_row(window, layout, y, line(layout, y, 0), line(layout, y, 1))


@inline
def look_up_means(source: Source, window: Window, y: int, is_first: bool) -> None:
    """Fetch the means under row `y`. Most columns keep those that they had in the row before."""
    row, count = y >> source.doubles, source.labels.shape[1]
    if is_first:
        for x in range(count):
            window.changed[x] = x
    else:
        count = changes(source.labels, row - 1, 1, 0, window.changed)
    labels, luma, chroma = source.labels[row], window.means[0], window.means[1]
    for x in window.changed[:count]:
        means = source.means[labels[x]]
        luma[x], chroma[x] = means, means >> 16


@inline
def are_whole_blocks(level: Level, y: int) -> bool:
    """Tell whether rows `y` and `y + 1` are made of 2 × 2 blocks, with no mask or seam in them."""
    _, height, width = level.colour.shape
    if level.wraps or width & 1 or y + 1 >= height:
        return False
    return not (has_gaps(level, y) or has_gaps(level, y + 1))


@inline
def enter_blocks(source: Source, window: Window, layout: RingLayout, y: int) -> None:
    """Double two rows. Their four lines are alike, so they share the last to move until then."""
    labels, shared = source.labels[y >> 1], line(layout, y + 1, 1)
    for x in range(0, len(labels), WIDTH):
        owner = coarse_owner(labels, window.means, x)
        if x + WIDTH > len(labels):
            owner = masked_unless(first(len(labels) - x), owner)
        store_owner(window.ring, shared + x, owner)
    for row in (y, y + 1):
        place_row(window, layout, row, shared, shared)


@inline
def enter_owners(level: Level, source: Source, window: Window, layout: RingLayout, y: int) -> None:
    ring, means, width = window.ring, window.means, level.colour.shape[2]
    labels, evens, odds = source.labels[y >> source.doubles], line(layout, y, 0), line(layout, y, 1)
    for x in range(0, (width + 1) // 2, WIDTH):
        if source.doubles:
            even = odd = coarse_owner(labels, means, x)
        else:
            label = load_pairs(labels, (2 * x,))
            luma, chroma = load_pairs(means, (0, 2 * x)), load_pairs(means, (1, 2 * x))
            even, odd = (label[0], luma[0], chroma[0]), (label[1], luma[1], chroma[1])
        if level.valid.size or 2 * (x + WIDTH) > width:
            has_even, has_odd = present(level.valid, y, x, width)
            even, odd = masked_unless(has_even, even), masked_unless(has_odd, odd)
        store_owner(ring, evens + x, even)
        store_owner(ring, odds + x, odd)
    place_row(window, layout, y, evens, odds)
    if level.wraps:
        copy_across_seam(ring, evens, odds, width, False)
        if source.doubles and level.factor > 1:
            stagger(ring, evens, odds, width, level.factor)
            copy_across_seam(ring, evens, odds, width, False)


@inline
def coarse_owner(labels: np.ndarray, means: np.ndarray, x: int) -> Owner:
    return load(labels, (x,)), load_inside(means, (0, x)), load_inside(means, (1, x))


@inline
def masked_unless(counts: Flags, owner: Owner) -> Owner:
    label = where(counts, owner[0], MASKED)
    return label, where(label == MASKED, NO_LUMA, owner[1]), owner[2]


@inline
def enter_colours(colour: np.ndarray, ring: np.ndarray, layout: RingLayout, y: int) -> None:
    for x in range(0, (colour.shape[2] + 1) // 2, WIDTH):
        even, odd = cell_pairs(colour, len(colour), y, x)
        store_colour(ring, line(layout, y, 0) + x, packed(even))
        store_colour(ring, line(layout, y, 1) + x, packed(odd))


@inline
def prefetch_rows(
    colour: np.ndarray, source: Source, target: np.ndarray, y: int, x: int, parity: int
) -> None:
    """Send for what a later row needs, half with each parity, while there is work to do."""
    if IS_NEON:  # The addresses would push the loop's own out of its registers.
        return
    prefetch_at(target, (y - 2, x + parity * WIDTH))
    prefetch_at(colour, (parity, y, x))
    if parity:
        prefetch_at(colour, (2, y, x))
    else:
        prefetch_at(source.labels, (y >> 1, x >> 1))


@inline
def stagger(ring: np.ndarray, evens: int, odds: int, width: int, factor: int) -> None:
    """Move about half of the upright borders, just doubled, one cell to the left.

    Where a panorama is smooth its borders never move, and would all lie on a few meridians.
    """
    for x in range(0, width // 2, WIDTH):
        own, other = load_owner(ring, odds + x), load_owner(ring, evens + x + 1)
        heads = (own[0] + other[0]) * (SCRAMBLE * (factor + 1)) < 0
        # Beside a masked cell, the odd one may be all that its region has.
        can_spare = (own[0] != MASKED) & (load_inside(ring, (evens + x,)) != MASKED)
        moves = heads & first(width // 2 - x) & can_spare & (other[0] != MASKED)
        store_owner(ring, odds + x, where(moves, other, own))


@inline
def leave_row(ring: np.ndarray, layout: RingLayout, target: np.ndarray, y: int) -> None:
    evens, odds = line(layout, y, 0), line(layout, y, 1)
    for x in range(0, (target.shape[1] + 1) // 2, WIDTH):
        even, odd = load_inside(ring, (evens + x,)), load_inside(ring, (odds + x,))
        store_pairs(target, (y, 2 * x), even, odd)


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
