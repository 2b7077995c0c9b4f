"""Which regions touch, and along how many pixel sides.

A straight piece of border is as long as its end less its start. So only the places where borders
turn or meet are visited, and each adds its coordinate to what ends there, or takes it away.
"""

import numpy as np
from numba import int64, uint64

from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import list_flagged, load, load_inside
from superpixel_ros.kernels.lanes import WIDTH, Flags, Lanes, first
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.runs import column_list, list_run_ends

SLOTS_PER_REGION = 12  # Connected regions have under 3 edges each, and a sparse table is quick.
SLOT = np.dtype([("length", np.uint32), ("pair", np.uint32)])


def shared_sides(labels: np.ndarray, count: int, wraps: bool, buffers: BufferPool) -> np.ndarray:
    """Return sorted uint64 entries: 16 bits of source, 16 of target and 32 of length."""
    slots = 1 << (SLOTS_PER_REGION * count).bit_length()
    while True:
        entries = buffers.array("edges", (slots,), np.uint64)
        entries.fill(0)
        if count_sides(labels, wraps, entries.view(SLOT), column_list(labels.shape[1])):
            return np.sort(entries[: gather(entries)])
        slots *= 4  # Only regions in several pieces can have so many neighbours.


@kernel
def count_sides(labels: np.ndarray, wraps: bool, table: np.ndarray, columns: np.ndarray) -> bool:
    """Fill a zeroed hash table, and tell whether it was large enough."""
    height, width = labels.shape
    room = len(table) // 2
    for y in range(1, height):
        above, below = labels[y - 1], labels[y]
        for index in range(list_corners(labels, y, columns)):
            left = uint64(columns[index])
            right = left + uint64(1)
            a, b, c, d, x = above[left], above[right], below[left], below[right], int64(right)
            if ((a != b) != (c != d)) & ((a != c) != (b != d)):  # One border turns here.
                one, other = (a, b) if a != b else (c, d)
                length = (y if a != b else -y) + (x if a != c else -x)
                room = add_length(table, one, other, length, room)
            else:
                for one, other, length in ((a, b, y), (c, d, -y), (a, c, x), (b, d, -x)):
                    room = add_length(table, one, other, length, room)
        room = add_length(table, above[width - 1], below[width - 1], width, room)
    for x in columns[: list_run_ends(labels, height - 1, columns) - 1]:
        room = add_length(table, labels[height - 1, x - 1], labels[height - 1, x], height, room)
    for y in range(height if wraps else 0):
        room = add_length(table, labels[y, 0], labels[y, width - 1], 1, room)
    return room >= 0


@inline
def list_corners(labels: np.ndarray, y: int, columns: np.ndarray) -> int:
    """List the columns at whose top right, in row `y`, borders turn or meet. Count them."""
    count, width = 0, labels.shape[1] - 1
    whole = width - width % WIDTH
    for x in range(0, whole, WIDTH):
        a, b = load_inside(labels, (y - 1, x)), load_inside(labels, (y - 1, x + 1))
        c, d = load_inside(labels, (y, x)), load_inside(labels, (y, x + 1))
        count += list_flagged(columns, (count,), is_corner(a, b, c, d), x)
    a, b = load(labels, (y - 1, whole)), load(labels, (y - 1, whole + 1))
    c, d = load(labels, (y, whole)), load(labels, (y, whole + 1))
    corners = is_corner(a, b, c, d) & first(width - whole)
    return count + list_flagged(columns, (count,), corners, whole)


@inline
def is_corner(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Flags:
    return ~(((a == b) & (c == d)) | ((a == c) & (b == d)))


@inline
def add_length(table: np.ndarray, one: int, other: int, length: int, room: int) -> int:
    """Add to a pair's entry, found by linear probing. Return the room that is left."""
    source, target = uint64(min(one, other)), uint64(max(one, other))
    if target == MASKED or source == target:
        return room
    pair, last = source << uint64(16) | target, uint64(len(table) - 1)
    slot = pair * uint64(0x9E3779B97F4A7C15) >> uint64(32) & last
    while table[slot].pair != pair:
        if not table[slot].pair:
            if room < 0:
                return room
            table[slot].pair, room = pair, room - 1
            break
        slot = slot + uint64(1) & last
    table[slot].length += length
    return room


@kernel
def gather(entries: np.ndarray) -> int:
    """Move the entries in use to the front, and count them."""
    found = 0
    for index in range(len(entries)):
        entry = entries[uint64(found)] = entries[index]
        found += entry != 0
    return found
