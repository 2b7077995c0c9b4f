"""The few rows that a sweep is working on, laid out so that its inner loop looks nothing up.

They pass through a ring that fits the CPU's cache. Even and odd columns lie apart, and each cell
carries its own colour, and its region's label and mean colour.
"""

import threading
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.level import MAX_SIDE
from superpixel_ros.kernels.buffers import allocate
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import store_inside
from superpixel_ros.kernels.wide_lanes import WIDTH, load_inside
from superpixel_ros.refine.choice import Colour, Owner
from superpixel_ros.regions.labels import column_list

MOST_ROWS = 8
MARGIN = WIDTH  # cells before a line, of which the last is its left neighbour
LONGEST_LINE = MAX_SIDE // 2 + 1 + 2 * MARGIN
# A cell's fields lie a constant apart, which frees the registers that would point to each. The
# odd amount spreads them over the cache's sets. Of the space between, little is ever touched.
FIELD = 2 * MOST_ROWS * LONGEST_LINE + 25 * WIDTH
OWNER_FIELDS, COLOUR_FIELDS = 3, 2

of_thread = threading.local()


class Window(NamedTuple):
    """A *line* of the ring is a row's even or odd cells."""

    ring: np.ndarray  # uint16
    places: np.ndarray  # per row and parity: where its owners are, until they move to its line
    means: np.ndarray  # 2 × width: those of the regions in the newest row of the source
    changed: np.ndarray  # the columns where that row's labels are not those of the row before
    spans: np.ndarray  # where a row's lanes with a border start
    quiet: np.ndarray  # and where the others do


def thread_window() -> Window:
    """Return the calling thread's window. It holds nothing from one sweep to the next."""
    if not hasattr(of_thread, "window"):
        ring = allocate(2 * FIELD * (OWNER_FIELDS + COLOUR_FIELDS)).view(np.uint16)
        means = np.empty((2, 2 * LONGEST_LINE), np.uint16)
        places = np.empty((MOST_ROWS, 2), np.int64)
        of_thread.window = Window(ring, places, means, *(column_list(MAX_SIDE) for _ in range(3)))
    return of_thread.window


class RingLayout(NamedTuple):
    rows: int  # a power of two
    spans: int  # sets of lanes in a line
    pitch: int  # cells from one line to the next


@inline
def layout_for(width: int, rows: int) -> RingLayout:
    spans = (width + 2 * WIDTH - 1) // (2 * WIDTH)
    return RingLayout(
        MOST_ROWS if 2 * rows > MOST_ROWS else MOST_ROWS // 2, spans, (spans + 2) * WIDTH
    )


@inline
def line(layout: RingLayout, y: int, parity: int) -> int:
    """Return the place in the ring of a row's first even or odd cell."""
    return (2 * (y & layout.rows - 1) + parity) * layout.pitch + MARGIN


@inline
def places_of(window: Window, layout: RingLayout, y: int, parity: int) -> tuple[int, int]:
    """Return where a row's owners of this parity are, and those of the other."""
    row = window.places[uint64(y & layout.rows - 1)]
    return int64(row[uint64(parity)]), int64(row[uint64(1 - parity)])


@inline
def place_row(window: Window, layout: RingLayout, y: int, evens: int, odds: int) -> None:
    row = window.places[y & layout.rows - 1]
    row[0], row[1] = evens, odds


@inline
def load_owner(ring: np.ndarray, at: int) -> Owner:
    label, luma = load_inside(ring, (at,)), load_inside(ring, (at + FIELD,))
    return label, luma, load_inside(ring, (at + 2 * FIELD,))


@inline
def store_owner(ring: np.ndarray, at: int, owner: Owner) -> None:
    store_inside(ring, (at,), owner[0])
    store_inside(ring, (at + FIELD,), owner[1])
    store_inside(ring, (at + 2 * FIELD,), owner[2])


@inline
def copy_owner(ring: np.ndarray, source: int, target: int) -> None:
    """Do for one cell what `load_owner` and `store_owner` do for sixteen."""
    for field in range(0, OWNER_FIELDS * FIELD, FIELD):
        ring[target + field] = ring[source + field]


@inline
def load_colour(ring: np.ndarray, at: int) -> Colour:
    return load_inside(ring, (at + 3 * FIELD,)), load_inside(ring, (at + 4 * FIELD,))


@inline
def store_colour(ring: np.ndarray, at: int, colour: Colour) -> None:
    store_inside(ring, (at + 3 * FIELD,), colour[0])
    store_inside(ring, (at + 4 * FIELD,), colour[1])
