"""The pairs of regions that meet on a seam's lattice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from superpixel_ros.camera.ray_grid import interpolate, locate
from superpixel_ros.graph.tables import BOX
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.rigs.seams import Seam, Warp

NONE = -1
LINK = np.dtype(
    [("source", np.int32), ("target", np.int32), ("next", np.int32), ("overlap", np.float32)]
)
PAIRS_PER_POINT = 6  # its own, two with each of its next neighbours, and one across a mask
EXTENT = (*BOX, "area", "solid_angle")
PROBES = 12  # pixels of a small region, at least, that are looked up in the other view
AHEAD = 48  # points; most are in a cache line of their own
SLOT_BITS = 14  # A rig has a few thousand pairs.
FIBONACCI = 2654435769  # 2³² over the golden ratio, for hashing


class Side(NamedTuple):
    """One view's labels, and the rows of their regions in the rig's table."""

    labels: np.ndarray  # read-only
    first_row: int
    row_count: int


class Links(NamedTuple):
    """A hash table, whose slots each begin a linked list of entries."""

    slots: np.ndarray
    entries: np.ndarray


def find_links(seams: Sequence[tuple[Seam, Side, Side]], regions: np.ndarray) -> np.ndarray:
    """Return a LINK for each pair of regions that meet across a seam, in no order."""
    extents = np.array([regions[name] for name in EXTENT], np.float32)
    points, count = sum(seam.pixels.shape[1] for seam, _, _ in seams), 0
    links = Links(np.full(2**SLOT_BITS, NONE, np.int32), np.empty(PAIRS_PER_POINT * points, LINK))
    scratch = np.empty((2, points + 1), np.int32)
    for seam, first, second in seams:
        count = link_seam(seam, first, second, scratch, links, count)
    for seam, first, second in seams:  # last, as they only fill the room that is left
        count = link_small(seam.warps[0], seam.small, extents, first, second, links, count)
        count = link_small(seam.warps[1], seam.small, extents, second, first, links, count)
    return links.entries[:count]


@kernel
def link_seam(
    seam: Seam, first: Side, second: Side, scratch: np.ndarray, links: Links, count: int
) -> int:
    """Link the regions at each point, at neighbouring points and across a mask. Count all links."""
    a, b, points = scratch[0], scratch[1], seam.pixels.shape[1]
    along, below, beyond = seam.neighbours[0], seam.neighbours[1], seam.neighbours[2]
    rows_at(seam.pixels[0], first, a)
    rows_at(seam.pixels[1], second, b)
    a[points], start = NONE - 1, np.uint32(0)  # which ends the last run
    for index in range(points):
        point, end = np.uint32(index), np.uint32(index + 1)
        if (a[point] == NONE) | (b[point] == NONE):
            own, others = (a[point], b) if b[point] == NONE else (b[point], a)
            count = link(links, count, own, others[beyond[point]], np.float32(0))
        if (a[point] != a[end]) | (b[point] != b[end]):
            overlap = np.float32(seam.totals[end] - seam.totals[start])
            count, start = link(links, count, a[point], b[point], overlap), end
            count = link_crosswise(a, b, point, along[point], links, count)
        count = link_crosswise(a, b, point, below[point], links, count)
    return count


@kernel
def link_small(
    warp: Warp, small: float, extents: np.ndarray, own: Side, other: Side, links: Links, count: int
) -> int:
    """Link each region that may lie between a lattice's points, by following its own pixels."""
    (left, top, right, bottom), scale = warp.box, 1 / warp.stride
    height, width = other.labels.shape
    for label in range(own.row_count):
        row = own.first_row + label
        if not extents[5, row] < small:
            continue
        first_u, last_u = max(int(extents[0, row]), left), min(int(extents[2, row]), right)
        first_v, last_v = max(int(extents[1, row]), top), min(int(extents[3, row]), bottom)
        step = max(int(math.sqrt(extents[4, row] / PROBES)), 1)
        for v in range(first_v, last_v + 1 if first_u <= last_u else 0, step):
            for u in range(first_u, last_u + 1, step):
                if own.labels[v, u] != label:
                    continue
                place = locate(warp.nodes, u * scale, v * scale)
                x, y = interpolate(warp.nodes, place, 0), interpolate(warp.nodes, place, 1)
                if -0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5:
                    met = other.labels[int(y + 0.5), int(x + 0.5)]
                    if met < other.row_count and count < len(links.entries):
                        count = link(links, count, row, other.first_row + met, np.float32(0))
    return count


@inline
def link_crosswise(
    a: np.ndarray, b: np.ndarray, point: np.uint32, other: np.uint32, links: Links, count: int
) -> int:
    """Link the regions of two points. Unless both sides change, that gives no new pair."""
    if (a[point] != a[other]) & (b[point] != b[other]):
        count = link(links, count, a[point], b[other], np.float32(0))
        count = link(links, count, a[other], b[point], np.float32(0))
    return count


@inline
def rows_at(pixels: np.ndarray, side: Side, rows: np.ndarray) -> None:
    """Write the row of the region at each pixel, or NONE where it is masked."""
    for point, pixel in enumerate(pixels):
        prefetch_at(side.labels, (pixels[min(point + AHEAD, len(pixels) - 1)],))
        label = side.labels.flat[pixel]
        rows[point] = side.first_row + label if label < side.row_count else NONE


@inline
def link(links: Links, count: int, one: int, other: int, overlap: np.float32) -> int:
    source, target = min(one, other), max(one, other)
    if source == NONE:
        return count
    slot = np.uint32(((source << 12) + target) * FIBONACCI) >> (32 - SLOT_BITS)
    at = links.slots[slot]
    while at != NONE:
        entry = links.entries[np.uint32(at)]
        if (entry.source == source) & (entry.target == target):
            entry.overlap += overlap
            return count
        at = entry.next
    entry = links.entries[count]
    entry.source, entry.target, entry.overlap = source, target, overlap
    entry.next, links.slots[slot] = links.slots[slot], count
    return count + 1
