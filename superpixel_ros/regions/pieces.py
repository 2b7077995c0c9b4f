"""The connected pieces of a padded plane of keys: their runs, their means, and which of them touch.

A plane may have a piece for every few cells, too many to compare run with run. So the places
where something new begins are found in lanes, and only those are visited.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from superpixel_ros.images.level import COLOUR_PLANES
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import list_flagged, load_inside
from superpixel_ros.kernels.lanes import WIDTH
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import cut, grey_sum, inner_shape, paint_run
from superpixel_ros.regions.union_find import number_sets, unite

RUN = np.dtype([(name, np.uint16) for name in ("start", "stop", "y")])
PAIR = np.dtype([("one", np.uint32), ("other", np.uint32)])
FEATURES = "area", "grey", "x", "y", "blue", "red", "relief", "key"
MEANS = np.dtype([(name, np.float32) for name in FEATURES])
SUMS = np.dtype([(name, np.int64) for name in FEATURES])
NO_COLOUR, NO_MEANS = np.empty((0, 0, 0), np.uint8), np.empty(0, MEANS)
BOX = np.dtype([(name, np.uint16) for name in ("left", "top", "right", "bottom")])

# The lists of a row's columns: where a run stops, or a cell joins the one above or meets a piece.
STOPS, JOINS, MEETS_ABOVE, MEETS_LEFT = range(4)


class Pieces(NamedTuple):
    """All but `means` lie in buffers that the next search for pieces overwrites."""

    runs: np.ndarray  # RUN, in reading order, masked ones included; some of those are empty
    owners: np.ndarray  # each run's piece; -1 if masked
    pairs: np.ndarray  # PAIR of runs: at least one for any two pieces that touch
    means: np.ndarray  # MEANS of each piece


def find_pieces(
    keys: np.ndarray,
    integral: np.ndarray,
    buffers: BufferPool,
    colour: np.ndarray = NO_COLOUR,
    wraps: bool = False,
) -> Pieces:
    """`integral` is the integral image of grey. A level's `colour` gives the other means."""
    width = keys.shape[1]
    runs = buffers.array("ssce runs", (keys.size,), RUN)
    owners = buffers.array("ssce owners", (keys.size,), np.int32)
    pairs = buffers.array("ssce pairs", (2 * keys.size,), PAIR)
    places, lists = np.empty((2, width), np.uint16), np.empty((4, width + WIDTH), np.uint16)
    count, paired = link_runs(keys, wraps, places, lists, Pieces(runs, owners, pairs, NO_MEANS))
    means = np.empty(number_sets(owners[:count]), MEANS)
    pieces = Pieces(runs[:count], owners[:count], pairs[:paired], means)
    sums = np.zeros((len(means) + 1) * len(FEATURES), np.int64).view(SUMS)
    measure(pieces, keys, integral, colour, sums)
    return pieces


@kernel
def link_runs(
    keys: np.ndarray, wraps: bool, places: np.ndarray, lists: np.ndarray, room: Pieces
) -> tuple[int, int]:
    """List and count the runs and the pairs, and unite the runs of each piece.

    `places` has the run of each cell, counted from the row's first, for two rows in turn.
    """
    (height, width), (runs, parents, pairs, _) = inner_shape(keys), room
    count = first_above = paired = 0
    for y in range(1, height + 1):
        cuts, joins, meets_above, meets_left = survey_row(keys, y, places, lists)
        first, start = count, 0
        lists[STOPS, cuts] = width
        for stop in lists[STOPS, : cuts + 1]:
            run = runs[uint64(count)]
            run.start, run.stop, run.y = start, stop, y - 1
            is_masked = (keys[y, uint64(start + 1)] == MASKED) | (start == stop)
            parents[uint64(count)] = count | -int64(is_masked)
            count, start = count + 1, int64(stop)
        here, above = places[y & 1], places[~y & 1]
        for x in lists[JOINS, :joins]:
            upper, lower = uint64(first_above + above[x]), uint64(first + here[x])
            if parents[lower] == int64(lower):
                parents[lower] = parents[upper]
            else:
                unite(parents, int64(upper), int64(lower))
        if wraps and keys[y, 1] == keys[y, width] != MASKED:
            unite(parents, first + here[1], first + here[width])
        for x in lists[MEETS_ABOVE, :meets_above]:
            pair = pairs[uint64(paired)]
            pair.one, pair.other, paired = first_above + above[x], first + here[x], paired + 1
        for x in lists[MEETS_LEFT, :meets_left]:
            pair = pairs[uint64(paired)]
            pair.one, pair.other, paired = first + here[x] - 1, first + here[x], paired + 1
        first_above = first
    return count, paired


@inline
def survey_row(
    keys: np.ndarray, y: int, places: np.ndarray, lists: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill the lists for a row, and return their lengths.

    What the other three cells of a 2×2 block already show is left out.
    """
    cuts = joins = meets_above = meets_left = 0
    for x in range(1, inner_shape(keys)[1] + 1, WIDTH):
        corner, above = load_inside(keys, (y - 1, x - 1)), load_inside(keys, (y - 1, x))
        left, own = load_inside(keys, (y, x - 1)), load_inside(keys, (y, x))
        as_left, as_above, shown = own == left, own == above, own != MASKED
        level, upright = corner == above, corner == left
        cuts = cut(lists[STOPS], cuts, ~as_left, places, y & 1, x)
        joins += list_flagged(lists, (JOINS, joins), shown & as_above & ~(as_left & level), x)
        is_new = shown & (above != MASKED) & ~as_above & ~(as_left & (level | upright))
        meets_above += list_flagged(lists, (MEETS_ABOVE, meets_above), is_new, x)
        is_known = (as_above & (level | upright)) | (level & upright)
        is_new = shown & (left != MASKED) & ~as_left & ~is_known
        meets_left += list_flagged(lists, (MEETS_LEFT, meets_left), is_new, x)
    return cuts, joins, meets_above, meets_left


@kernel
def measure(
    pieces: Pieces, keys: np.ndarray, integral: np.ndarray, colour: np.ndarray, sums: np.ndarray
) -> None:
    """The last of `sums` takes the masked runs. A run has the `colour` of its middle."""
    runs, owners, _, means = pieces
    for index, run in enumerate(runs):
        total = sums[min(uint32(owners[uint64(index)]), uint32(len(means)))]
        start, stop = int64(run.start), int64(run.stop)
        total.area += stop - start
        total.grey += grey_sum(integral, run.y, start, stop)
        total.x += (stop - start) * (start + stop - 1) >> 1
        total.y += (stop - start) * run.y
        if len(colour) and start < stop:
            y, x = uint64(run.y), uint64(start + stop >> 1)
            total.key = keys[y + uint64(1), x + uint64(1)]
            total.blue += (stop - start) * colour[1, y, x]
            total.red += (stop - start) * colour[2, y, x]
            if len(colour) > COLOUR_PLANES:
                total.relief += (stop - start) * colour[COLOUR_PLANES, y, x]
    for piece, mean in enumerate(means):
        total, share = sums[piece], 1 / sums[piece].area
        mean.area, mean.grey = total.area, total.grey * share
        mean.x, mean.y = total.x * share, total.y * share
        mean.blue, mean.red = total.blue * share, total.red * share
        mean.relief, mean.key = total.relief * share, total.key


def boxes_of(pieces: Pieces) -> np.ndarray:
    """Return each piece's BOX, whose right and bottom are its last column and row."""
    boxes = np.empty(len(pieces.means) + 1, BOX)
    enclose(pieces.runs, pieces.owners, boxes)
    return boxes[:-1]


@kernel
def enclose(runs: np.ndarray, owners: np.ndarray, boxes: np.ndarray) -> None:
    for box in boxes:
        box.left, box.top, box.right, box.bottom = MASKED, MASKED, 0, 0
    for index, run in enumerate(runs):
        box = boxes[min(uint32(owners[uint64(index)]), uint32(len(boxes) - 1))]
        box.left, box.right = min(box.left, run.start), max(box.right, np.uint16(run.stop - 1))
        box.top, box.bottom = min(box.top, run.y), run.y


def labels_of(pieces: Pieces, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pieces as labels, without padding."""
    labels = np.empty(shape, np.uint16)
    paint_pieces(pieces.runs, pieces.owners, labels)
    return labels


@kernel
def paint_pieces(runs: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> None:
    for index, run in enumerate(runs):  # As uint16, an owner of -1 is MASKED.
        paint_run(labels, run.y, run.start, run.stop, owners[uint64(index)])
