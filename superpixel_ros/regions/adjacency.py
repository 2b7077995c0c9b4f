"""Which regions touch, and along how many pixel sides.

A *crack* is a stretch of pixel sides that has one label above it and one other below. A region's
area, centroid, box and borders all follow from its cracks, so its inside is never visited.

A straight piece of border is as long as its end less its start. An upright piece ends and starts
at cracks, so each crack adds its row to the pieces that end there, and takes it from the others.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint16, uint64

from superpixel_ros.images.level import MAX_SIDE
from superpixel_ros.kernels.buffers import CACHE_LINE, BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.regions.labels import MASKED, changes, column_list

CRACK = np.dtype([(name, np.uint16) for name in ("start", "end", "above", "below")])
COUNTING, BEYOND = np.arange(MAX_SIDE, dtype=np.uint16), np.full(MAX_SIDE, MASKED, np.uint16)
SLOTS_PER_REGION = 12  # Connected regions have under 3 edges each, and a sparse table is quick.
SLOT = np.dtype([("length", np.uint32), ("pair", np.uint32)])


class RowBorders(NamedTuple):
    """Room for what lies below one row."""

    columns: np.ndarray  # those whose label changes
    cracks: np.ndarray
    every_column: np.ndarray
    beyond: np.ndarray  # a masked row, which lies below the last


def row_borders(width: int) -> RowBorders:
    return RowBorders(
        column_list(width), np.empty(width + 1, CRACK), COUNTING[:width], BEYOND[:width]
    )


@inline
def borders_below(
    labels: np.ndarray, y: int, room: RowBorders
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row below row `y`, the columns where it differs, and the cracks between them."""
    if y + 1 < len(labels):
        below, columns = labels[y + 1], room.columns[: changes(labels, y, 1, 0, room.columns)]
    else:
        below, columns = room.beyond, room.every_column
    return below, columns, room.cracks[1 : 1 + list_cracks(labels[y], below, columns, room.cracks)]


@inline
def list_cracks(
    above: np.ndarray, below: np.ndarray, columns: np.ndarray, cracks: np.ndarray
) -> int:
    """Join neighbouring columns into cracks, from the second entry on, and count those.

    It takes no branch: a crack is written anew, as one word, each time that it grows.
    """
    words, count, start, longer = cracks.view(np.uint64), 0, 0, -1
    for x in columns:
        word = int64(x + 1) << 16 | int64(above[x]) << 32 | int64(below[x]) << 48
        is_new = word != longer
        start, count = int64(x) if is_new else start, count + is_new
        words[uint64(count)], longer = word | start, word + (1 << 16)
    return count


class SideTable(NamedTuple):
    """A hash table of the pairs that touch, and room to sort it."""

    slots: np.ndarray
    room: np.ndarray  # one number: the pairs that it can still take, or -1 if some may be missing
    places: np.ndarray
    entries: np.ndarray


def borrow_table(count: int, buffers: BufferPool, thread: int = 0) -> SideTable:
    size = 1 << (SLOTS_PER_REGION * count + 1).bit_length()
    places, entries = np.empty(count + 1, np.uint32), np.empty(size // 2 + 1, np.uint64)
    slots = buffers.array(("sides", thread), (size,), SLOT)
    return SideTable(slots, np.empty(1, int), places, entries)


def shared_sides(labels: np.ndarray, count: int, wraps: bool, buffers: BufferPool) -> np.ndarray:
    """Return sorted uint64 entries: 16 bits of source, 16 of target and 32 of length."""
    table = borrow_table(count, buffers)
    count_sides(labels, wraps, table, row_borders(labels.shape[1]))
    if table.room[0] < 0:  # Only regions in several pieces can have so many neighbours.
        return shared_sides(labels, 4 * count, wraps, buffers)
    return table.entries[: sort_entries(table)]


@kernel
def count_sides(labels: np.ndarray, wraps: bool, table: SideTable, borders: RowBorders) -> None:
    clear(table)
    for y in range(len(labels)):
        below, _, cracks = borders_below(labels, y, borders)
        add_sides(labels[y], below, y + 1, cracks, wraps, table)


@inline
def clear(table: SideTable) -> None:
    for slot in table.slots:
        slot.length = slot.pair = 0
    table.room[0] = len(table.slots) // 2


@inline
def add_sides(
    upper: np.ndarray, lower: np.ndarray, y: int, cracks: np.ndarray, wraps: bool, table: SideTable
) -> None:
    """Count the cracks between two rows, the lower of which is row `y`."""
    if wraps:
        add_length(table, upper[0], upper[-1], 1)
    for index, crack in enumerate(cracks):
        for line in (2 * index, 2 * index + 1):  # of the next row; a label takes two bytes
            prefetch_at(lower, (len(lower) + line * (CACHE_LINE // 2),))
        above, below, length = crack.above, crack.below, int64(crack.end) - int64(crack.start)
        a, c = labels_at(upper, lower, uint64(crack.start) - uint64(1))
        b, d = labels_at(upper, lower, uint64(crack.end))
        if (a == c) & (b == d) & ((a == above) | (a == below)) & ((b == above) | (b == below)):
            length += 2 * y * (int64(a == below) - int64(b == above))  # One border turns twice.
        else:
            add_length(table, a, above, y)
            add_length(table, c, below, -y)
            if b == d:  # Otherwise the next crack starts here.
                add_length(table, b, above, y)
                add_length(table, d, below, -y)
        add_length(table, above, below, length)


@inline
def labels_at(upper: np.ndarray, lower: np.ndarray, x: int) -> tuple[int, int]:
    """Return two rows' labels in an unsigned column, which may lie outside."""
    return (upper[x], lower[x]) if x < uint64(len(upper)) else (uint16(MASKED), uint16(MASKED))


@inline
def add_length(table: SideTable, one: int, other: int, length: int) -> None:
    """Add to a pair's entry, found by linear probing."""
    source, target, slots = uint64(min(one, other)), uint64(max(one, other)), table.slots
    if target == MASKED or source == target:
        return
    pair, last = source << uint64(16) | target, uint64(len(slots) - 1)
    slot = pair * uint64(0x9E3779B97F4A7C15) >> uint64(32) & last
    while slots[slot].pair != pair:
        if not slots[slot].pair:
            if table.room[0] < 0:
                return
            slots[slot].pair, table.room[0] = pair, table.room[0] - 1
            break
        slot = slot + uint64(1) & last
    slots[slot].length += length


@kernel
def add_table(table: SideTable, other: SideTable) -> None:
    """Add another table's entries, which uses it up. If that had no room, this has none."""
    for slot in other.slots[: gather(other, other.slots.view(np.uint64))]:
        add_length(table, slot.pair >> 16, slot.pair & 0xFFFF, slot.length)


@inline
def gather(table: SideTable, entries: np.ndarray) -> int:
    """List and count the slots in use."""
    found = 0
    for slot in table.slots.view(np.uint64):
        entries[uint64(found)] = slot
        found += slot != 0
    return found


@kernel
def sort_entries(table: SideTable) -> int:
    """List and count the slots in use, which uses the table up. Two counting sorts order them."""
    slots, found = table.slots.view(np.uint64), gather(table, table.entries)
    sort_by_label(table.entries[:found], 32, table.places, slots)
    sort_by_label(slots[:found], 48, table.places, table.entries)
    return found


@inline
def sort_by_label(entries: np.ndarray, shift: int, places: np.ndarray, ordered: np.ndarray) -> None:
    places[:] = 0
    for entry in entries:
        places[uint16(entry >> uint64(shift)) + 1] += 1
    for label in range(1, len(places)):
        places[label] += places[label - 1]
    for entry in entries:
        label = uint16(entry >> uint64(shift))
        ordered[places[label]] = entry
        places[label] += 1
