"""The edges across seams: pairs of regions that meet on a seam's lattice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from superpixel_ros.camera.ray_grid import interpolate, locate
from superpixel_ros.graph.tables import BOX
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.rigs.seams import Seam, Warp

NONE = -1
LINK = np.dtype(
    [("source", np.int32), ("target", np.int32), ("next", np.int32), ("overlap", np.float32)]
)
PAIRS_PER_POINT = 6  # its own, two with each of its next neighbours, and one across a mask
EXTENT = (*BOX, "area", "solid_angle")
PROBES = 12  # pixels of a small region, at least, that are looked up in the other view
SLOT_BITS = 13  # A seam has a few thousand pairs.
FIBONACCI = 2654435769  # 2³² over the golden ratio, for hashing
SOURCE, TARGET, LENGTH, CONTRAST, OVERLAP = 0, 1, 2, 3, -1  # an edge's 32-bit words


class Side(NamedTuple):
    """One view's labels, and the rows of their regions in the rig's table."""

    labels: np.ndarray  # read-only
    flat_labels: np.ndarray
    first_row: int
    row_count: int


class Looks(NamedTuple):
    """What an edge needs of each region."""

    means: np.ndarray  # float32 N × 3; a grey region's mean is followed by zeros
    units: np.ndarray  # int32; means compare only where this is equal
    pixel_angles: np.ndarray  # float32 steradians of one of its pixels


class Links(NamedTuple):
    """For each region, a linked list of the later ones that it meets, in rising order."""

    heads: np.ndarray
    entries: np.ndarray  # The first is no link, and fills the empty slots.
    slots: np.ndarray  # by a pair's hash, the entry last used; this saves most walks of a list


def with_links(
    edges: np.ndarray, seams: Sequence[tuple[Seam, Side, Side]], regions: np.ndarray, looks: Looks
) -> np.ndarray:
    """Return `edges` with those across the seams merged in, by source and then target.

    An edge is 32-bit fields: source, target, length and contrast, then any others, then overlap.
    """
    extents = np.empty((len(EXTENT), len(regions)), np.float32)
    for row, name in zip(extents, EXTENT, strict=True):
        row[:] = regions[name]
    points = [seam.pixels.shape[1] for seam, _, _ in seams]
    heads = np.full(len(looks.units), NONE, np.int32)
    entries, count = np.empty(1 + PAIRS_PER_POINT * sum(points), LINK), 1
    entries[0] = NONE, NONE, NONE, 0
    links = Links(heads, entries, np.zeros(2**SLOT_BITS, np.uint32))
    scratch = np.empty((3, max(points, default=0) + 1), np.int32)
    for seam, first, second in seams:
        count = link_seam(seam, first, second, scratch, links, count)
    for seam, first, second in seams:  # last, as they only fill the room that is left
        count = link_small_regions(seam, extents, first, second, links, count)
    joined = np.empty(len(edges) + count - 1, edges.dtype)
    words = joined.view(np.uint32).reshape(len(joined), edges.itemsize // 4)
    own = edges.view(np.uint32).reshape(len(edges), words.shape[1])
    write_edges(own, links, looks, words, words.view(np.float32))
    return joined


@kernel
def link_seam(
    seam: Seam, first: Side, second: Side, scratch: np.ndarray, links: Links, count: int
) -> int:
    """Link the regions at each point, at neighbouring points, and across a mask. Count all links.

    Points are listed first and without a branch, since labels change often and at random.
    """
    a, b, listed = scratch[0], scratch[1], scratch[2]
    points = seam.pixels.shape[1]
    is_masked = rows_at(seam.pixels[0], first, a) | rows_at(seam.pixels[1], second, b)
    a[points], runs = NONE - 1, np.uint32(0)
    for point in range(points):
        listed[runs] = point + 1
        runs = np.uint32(runs + ((a[point] != a[point + 1]) | (b[point] != b[point + 1])))
    start, crossings = np.uint32(0), np.uint32(0)
    along, below, beyond = seam.neighbours[0], seam.neighbours[1], seam.neighbours[2]
    for run in range(runs):
        end = np.uint32(listed[run])
        overlap = np.float32(seam.totals[end] - seam.totals[start])
        count, start = link(links, count, a[start], b[start], overlap), end
        crossings = list_crossing(a, b, np.uint32(end - 1), along, listed, crossings)
    count, crossings = link_crossings(a, b, listed[:crossings], along, links, count), np.uint32(0)
    for point in range(points):
        crossings = list_crossing(a, b, np.uint32(point), below, listed, crossings)
    count = link_crossings(a, b, listed[:crossings], below, links, count)
    for point in range(points if is_masked else 0):
        if (a[point] == NONE) != (b[point] == NONE):
            own, others = (a[point], b) if b[point] == NONE else (b[point], a)
            count = link(links, count, own, others[beyond[point]], np.float32(0))
    return count


@kernel
def link_small_regions(
    seam: Seam, extents: np.ndarray, first: Side, second: Side, links: Links, count: int
) -> int:
    for warp, own, other in (seam.warps[0], first, second), (seam.warps[1], second, first):
        count = link_small(warp, seam.small, extents, own, other, links, count)
    return count


@inline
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
def list_crossing(
    a: np.ndarray,
    b: np.ndarray,
    point: np.uint32,
    nexts: np.ndarray,
    listed: np.ndarray,
    size: np.uint32,
) -> np.uint32:
    """List a point if both sides change towards the next. Otherwise the two give no new pair."""
    listed[size], other = point, nexts[point]
    return np.uint32(size + ((a[point] != a[other]) & (b[point] != b[other])))


@inline
def link_crossings(
    a: np.ndarray, b: np.ndarray, points: np.ndarray, nexts: np.ndarray, links: Links, count: int
) -> int:
    for point in points:
        count = link(links, count, a[point], b[nexts[point]], np.float32(0))
        count = link(links, count, a[nexts[point]], b[point], np.float32(0))
    return count


@inline
def rows_at(pixels: np.ndarray, side: Side, rows: np.ndarray) -> bool:
    """Write the row of the region at each pixel, and tell whether any is masked."""
    is_masked = False
    for point, pixel in enumerate(pixels):
        label = side.flat_labels[pixel]
        rows[point] = side.first_row + label if label < side.row_count else NONE
        is_masked |= label >= side.row_count
    return is_masked


@inline
def link(links: Links, count: int, one: int, other: int, overlap: np.float32) -> int:
    source, target = min(one, other), max(one, other)
    if source == NONE:
        return count
    entries = links.entries
    slot = np.uint32(((source << 12) + target) * FIBONACCI) >> (32 - SLOT_BITS)
    entry = entries[links.slots[slot]]
    if (entry.source == source) & (entry.target == target):
        entry.overlap += overlap
        return count
    before, at = NONE, links.heads[source]
    while at != NONE and entries[np.uint32(at)].target < target:
        before, at = at, entries[np.uint32(at)].next
    if at != NONE and entries[at].target == target:
        entries[at].overlap += overlap
        links.slots[slot] = at
        return count
    entry, links.slots[slot] = entries[count], count
    entry.source, entry.target, entry.next, entry.overlap = source, target, at, overlap
    if before == NONE:
        links.heads[source] = count
    else:
        entries[before].next = count
    return count + 1


@kernel
def write_edges(
    own: np.ndarray, links: Links, looks: Looks, words: np.ndarray, floats: np.ndarray
) -> None:
    """Fill the table, which `words` and `floats` both view."""
    taken = written = 0
    for source, at in enumerate(links.heads):
        while at != NONE:
            entry = links.entries[at]
            target = entry.target
            while taken < len(own) and (
                own[taken, SOURCE] < source
                or (own[taken, SOURCE] == source and own[taken, TARGET] < target)
            ):
                copy_row(own, taken, words, written)
                taken, written = taken + 1, written + 1
            for field in range(CONTRAST, words.shape[1]):
                floats[written, field] = np.nan
            if looks.units[source] == looks.units[target]:
                squared = 0.0
                for channel in range(3):
                    squared += (looks.means[source, channel] - looks.means[target, channel]) ** 2
                floats[written, CONTRAST] = math.sqrt(squared)
            pixel = (looks.pixel_angles[source] + looks.pixel_angles[target]) / 2
            side = math.sqrt(entry.overlap / pixel) if pixel > 0 else 0.0
            words[written, SOURCE], words[written, TARGET] = source, target
            words[written, LENGTH] = max(int(side + 0.5), 1)
            floats[written, OVERLAP] = entry.overlap
            at, written = entry.next, written + 1
    for rest in range(len(own) - taken):
        copy_row(own, taken + rest, words, written + rest)


@inline
def copy_row(source: np.ndarray, row: int, target: np.ndarray, place: int) -> None:
    for field in range(source.shape[1]):
        target[np.uint64(place), field] = source[np.uint64(row), field]
