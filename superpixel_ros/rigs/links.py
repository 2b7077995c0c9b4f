"""The edges across seams: pairs of regions that meet on a seam's lattice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.rigs.seams import Seam

NONE = -1
LINK = np.dtype([("target", np.int32), ("next", np.int32), ("overlap", np.float32)])
PAIRS_PER_POINT = 5  # itself, and both ways with each of two neighbours
SOURCE, TARGET, LENGTH, CONTRAST, OVERLAP = 0, 1, 2, 3, -1  # an edge's 32-bit words


class Side(NamedTuple):
    """One view's labels, and the rows of their regions in the rig's table."""

    labels: np.ndarray  # flat and read-only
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
    entries: np.ndarray


def with_links(
    edges: np.ndarray, seams: Sequence[tuple[Seam, Side, Side]], looks: Looks
) -> np.ndarray:
    """Return `edges` with those across the seams merged in, by source and then target.

    An edge is 32-bit fields: source, target, length and contrast, then any others, then overlap.
    """
    points = [len(seam.weights) for seam, _, _ in seams]
    heads = np.full(len(looks.units), NONE, np.int32)
    links, count = Links(heads, np.empty(PAIRS_PER_POINT * sum(points), LINK)), 0
    rows = np.empty((2, max(points, default=0)), np.int32)
    for seam, first, second in seams:
        count = link_seam(seam, first, second, rows, links, count)
    joined = np.empty(len(edges) + count, edges.dtype)
    words = joined.view(np.uint32).reshape(len(joined), edges.itemsize // 4)
    own = edges.view(np.uint32).reshape(len(edges), words.shape[1])
    write_edges(own, links, looks, words, words.view(np.float32))
    return joined


@kernel
def link_seam(
    seam: Seam, first: Side, second: Side, rows: np.ndarray, links: Links, count: int
) -> int:
    """Link the regions at each point, and those at neighbouring points. Return the new count."""
    a, b = rows[0], rows[1]
    look_up(seam.pixels[0], first, a)
    look_up(seam.pixels[1], second, b)
    overlap = np.float32(0)
    for point in range(len(seam.weights)):
        overlap += seam.weights[point]
        along, below = np.uint32(seam.neighbours[point, 0]), np.uint32(seam.neighbours[point, 1])
        if along != point + 1 or a[along] != a[point] or b[along] != b[point]:
            count, overlap = link(links, count, a[point], b[point], overlap), np.float32(0)
        for other in (along, below):
            # Where only one side changes, these two pairs are those of the points themselves.
            if (a[other] != a[point]) & (b[other] != b[point]):
                count = link(links, count, a[point], b[other], np.float32(0))
                count = link(links, count, a[other], b[point], np.float32(0))
    return count


@inline
def look_up(pixels: np.ndarray, side: Side, rows: np.ndarray) -> None:
    for point, pixel in enumerate(pixels):
        label = side.labels[np.uint32(max(pixel, 0))]
        rows[point] = side.first_row + label if (pixel >= 0) & (label < side.row_count) else NONE


@inline
def link(links: Links, count: int, one: int, other: int, overlap: np.float32) -> int:
    source, target = min(one, other), max(one, other)
    if source == NONE:
        return count
    entries, before, at = links.entries, NONE, links.heads[source]
    while at != NONE and entries[np.uint32(at)].target < target:
        before, at = at, entries[np.uint32(at)].next
    if at != NONE and entries[at].target == target:
        entries[at].overlap += overlap
        return count
    entry = entries[count]
    entry.target, entry.next, entry.overlap = target, at, overlap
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
            words[written, LENGTH], floats[written, OVERLAP] = (
                max(int(side + 0.5), 1),
                entry.overlap,
            )
            at, written = entry.next, written + 1
    for rest in range(len(own) - taken):
        copy_row(own, taken + rest, words, written + rest)


@inline
def copy_row(source: np.ndarray, row: int, target: np.ndarray, place: int) -> None:
    for field in range(source.shape[1]):
        target[np.uint64(place), field] = source[np.uint64(row), field]
