"""Choose between the last frame's regions and the fresh ones that the algorithm has just formed.

Old regions stay while they explain the picture about as well. Fresh ones are pasted over them where
they explain it better, and the most alike neighbours merge to make room.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint16, uint32

from superpixel_ros.images.attention import STEPS
from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, MOST_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.adjacency import shared_sides
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED, column_list, list_piece_ends
from superpixel_ros.regions.moments import region_moments
from superpixel_ros.regions.union_find import number_sets, relabel, unite
from superpixel_ros.temporal.motion import Motion, largest_change
from superpixel_ros.temporal.warping import Layer

# A fresh region is taken if the old ones have this many times its error there:
NOVEL = 2.5  # where the picture has just changed,
STRIKING = 12.0  # or anywhere, if it also gains much.
STRIKING_GAIN = 2.5  # times a fresh region's usual error
CHANGED_SHARE = 0.4  # of a novel region's contrast, by which the picture has changed there
LEAST_CHANGE, PIXEL_NOISE = 3.0, 9.0  # grey levels; averaging lowers the second
CROWDED = 7  # fresh regions' centres in one old region
CROWDED_UNDER_ATTENTION = 3  # There the count matters, and not only the fit.
SHORTFALL = 0.02  # of the count; regions that leave the view are replaced from there on
TRIED_MERGES = 3  # per surplus region; only the cheapest, since each changes the costs around it
BITS = 21  # hold the sum of a piece's bytes
LOW = 2**BITS - 1

# Sums over a fresh region, where the old ones have cells. Each cell counts by its row's weight.
FIT = np.dtype(
    [(name, np.int64) for name in ("area", "u", "v", "squares", "old_error")]
    + [("sums", np.int64, MOST_PLANES)]
)

Colour = tuple[float, float, float, float]  # or integers, which stay exact


class Summary(NamedTuple):
    areas: np.ndarray
    means: np.ndarray  # int64, regions × MOST_PLANES
    rows: np.ndarray  # of the centroids


class Comparison(NamedTuple):
    """Old regions against fresh ones. The arrays have an entry for each fresh region."""

    novel: np.ndarray  # where the picture has just changed
    striking: np.ndarray
    crowded: np.ndarray  # It shares an old region with many others.
    queue: np.ndarray  # the gain in error, negated, above the label
    centres: np.ndarray  # indices into the flattened cells
    errors: np.ndarray  # the totals, of the old regions and of the fresh ones
    missing: int  # regions


def compare(
    old: Layer, fresh: Layer, level: Level, motion: Motion | None, attends: bool = False
) -> Comparison:
    """Measure how well the old regions explain the cells of each fresh one."""
    olds, width, count = summarise_regions(old, level), old.labels.shape[1], fresh.regions
    fits, running = np.zeros(count, FIT), np.zeros((2, width + 1), np.int64)
    measure_fits(level, old.labels, fresh.labels, olds.means, column_list(width), running, fits)
    missing = round(count * (1 - SHORTFALL)) - int(np.count_nonzero(olds.areas))
    novel, striking, crowded = np.zeros((3, count), bool)
    (queue, centres), contrasts = np.empty((2, count), int), np.empty(count)
    found = Comparison(novel, striking, crowded, queue, centres, np.zeros(2), missing)
    weigh_fits(fits, width, found, contrasts)
    hosts, crowd = old.labels.take(found.centres), CROWDED_UNDER_ATTENTION if attends else CROWDED
    found.crowded[:] = np.bincount(hosts)[hosts] >= crowd
    if motion:
        flag_changes(motion, level, contrasts, found)
    return found


def reconcile(
    old: Layer,
    fresh: Layer,
    level: Level,
    found: Comparison,
    tolerance: float,
    wanted: int,
    buffers: BufferPool,
    attention: np.ndarray | None = None,
) -> tuple[Layer, int]:
    """Return at most `wanted` connected regions, and how many fresh ones were taken."""
    taken, centres = found.novel | found.striking | found.crowded, found.centres
    old_error, own_error = found.errors
    take_best(np.sort(found.queue), old_error - tolerance * own_error, found.missing, taken)

    labels = np.empty_like(old.labels)
    paste(old.labels.reshape(-1), fresh.labels.reshape(-1), taken, old.regions, labels.reshape(-1))
    count, _ = enforce_connectivity(labels, old.regions + fresh.regions, level.wraps)
    layer = Layer(labels, count, level.factor)
    while layer.regions > wanted:
        count = layer.regions
        layer = merge_most_alike(layer, level, wanted, centres, buffers, attention)
        if layer.regions == count:  # The rest are islands of a mask.
            break
    return layer, int(np.count_nonzero(taken))


def summarise_regions(layer: Layer, level: Level) -> Summary:
    count = layer.regions
    summary = Summary(
        *(np.zeros(shape, np.int64) for shape in (count, (count, MOST_PLANES), count))
    )
    fill_summary(region_moments(level.colour, layer.labels, count), summary)
    return summary


@kernel
def fill_summary(moments: np.ndarray, summary: Summary) -> None:
    for label, region in enumerate(moments):
        share = 1 / max(region.area, 1)
        summary.areas[label] = region.area
        summary.rows[label] = int(region.v * share / 2)
        for plane in range(MOST_PLANES):
            summary.means[label, plane] = int(region.values[plane] * share + 0.5)


@inline
def colour_of(values: np.ndarray) -> Colour:
    return values[0], values[1], values[2], values[3]


@inline
def dot(a: Colour, b: Colour) -> Any:
    return a[0] * b[0] + CHROMA_WEIGHT**2 * (a[1] * b[1] + a[2] * b[2]) + a[3] * b[3]


@kernel
def measure_fits(
    level: Level,
    old: np.ndarray,
    fresh: np.ndarray,
    old_means: np.ndarray,
    columns: np.ndarray,
    running: np.ndarray,
    fits: np.ndarray,
) -> None:
    for y in range(len(old)):
        sum_along_row(level.colour, y, running)
        weight, start = 1 + level.row_scale[y] // 64, uint32(0)
        for column in columns[: list_piece_ends(old, fresh, y, columns)]:
            end = uint32(column)
            if old[y, start] != MASKED:
                fit, mean = fits[fresh[y, start]], colour_of(old_means[old[y, start]])
                one, two = running[0, end] - running[0, start], running[1, end] - running[1, start]
                sums = one & LOW, one >> BITS & LOW, one >> 2 * BITS, two & LOW
                cells = int64(end - start)
                fit.area, fit.v = fit.area + weight * cells, fit.v + weight * cells * y
                fit.u += weight * cells * int64(start + end) // 2
                fit.squares += weight * (two >> BITS)
                fit.old_error += weight * (cells * dot(mean, mean) - 2 * dot(mean, sums))
                for plane in range(MOST_PLANES):
                    fit.sums[plane] += weight * sums[plane]
            start = end


@inline
def sum_along_row(colour: np.ndarray, y: int, running: np.ndarray) -> None:
    """Sum a row up to each column: Y, Cb and Cr in one word, relief and squares in another."""
    luma, cb, cr, relief = colour[0, y], colour[1, y], colour[2, y], colour[len(colour) - 1, y]
    ones, twos, has_relief = running[0, 1:], running[1, 1:], len(colour) > COLOUR_PLANES
    for x in range(len(luma)):  # Apart from the additions, this can be done on vectors.
        a, b, c, d = int64(luma[x]), int64(cb[x]), int64(cr[x]), int64(relief[x]) * has_relief
        ones[x] = a | b << BITS | c << 2 * BITS
        twos[x] = d | dot((a, b, c, d), (a, b, c, d)) << BITS
    one = two = 0
    for x in range(len(luma)):
        one, two = one + ones[x], two + twos[x]
        ones[x], twos[x] = one, two


@kernel
def weigh_fits(fits: np.ndarray, width: int, found: Comparison, contrasts: np.ndarray) -> None:
    """Fill in all but `novel`, and the contrast in grey levels of each region that may be so."""
    for is_judging in (False, True):
        usual, found.errors[0], found.errors[1] = found.errors[1] / len(fits), 0, 0
        for label, fit in enumerate(fits):
            area, s = max(fit.area, 1), fit.sums
            sums = float(s[0]), float(s[1]), float(s[2]), float(s[3])
            old, own = fit.squares + fit.old_error, fit.squares - dot(sums, sums) / area + fit.area
            found.errors[0] += old
            found.errors[1] += own
            if is_judging:
                found.centres[label] = fit.v // area * width + min(fit.u // area, width - 1)
                found.queue[label] = min(int(own - old), 0) << 16 | label
                found.striking[label] = old > STRIKING * own and old - own > STRIKING_GAIN * usual
                contrasts[label] = np.sqrt((old - own) / area) if old > NOVEL * own else 0


@kernel
def flag_changes(motion: Motion, level: Level, contrasts: np.ndarray, found: Comparison) -> None:
    noise = LEAST_CHANGE + PIXEL_NOISE / motion.fine.factor
    for label, contrast in enumerate(contrasts):
        if contrast:
            (y, x), factor = divmod(found.centres[label], level.colour.shape[2]), level.factor
            change = largest_change(motion, y * factor + factor // 2, x * factor + factor // 2)
            found.novel[label] = change > max(noise, CHANGED_SHARE * contrast)


@kernel
def take_best(queue: np.ndarray, excess: float, missing: int, taken: np.ndarray) -> None:
    """Take regions until they have made up for an excess of error, and for those missing."""
    for entry in queue:
        if excess <= 0 and missing <= 0:
            break
        taken[entry & 0xFFFF], excess, missing = True, excess + (entry >> 16), missing - 1


@kernel
def paste(
    old: np.ndarray, fresh: np.ndarray, taken: np.ndarray, first_new: int, labels: np.ndarray
) -> None:
    """What a mask has uncovered is always taken."""
    last = uint32(len(taken) - 1)
    for cell in range(len(fresh)):  # The look-up is kept apart, so that the rest is on vectors.
        labels[cell] = taken[min(uint32(fresh[cell]), last)]
    for cell in range(len(fresh)):
        is_taken = (fresh[cell] != MASKED) & ((labels[cell] != 0) | (old[cell] == MASKED))
        labels[cell] = uint16(first_new + fresh[cell]) if is_taken else old[cell]


def merge_most_alike(
    layer: Layer,
    level: Level,
    wanted: int,
    centres: np.ndarray,
    buffers: BufferPool,
    attention: np.ndarray | None,
) -> Layer:
    """Merge pairs of neighbours in place, each region at most once."""
    labels, count, _ = layer
    sides = shared_sides(labels, count, level.wraps, buffers).view(np.int64)
    loads = np.bincount(labels.take(centres), minlength=count)
    queue, parents = np.empty_like(sides), np.arange(count, dtype=np.int32)
    regions = summarise_regions(layer, level)
    if attention is not None:  # The cost goes as area to the 1.5, and so heeds the weights.
        regions.areas[:] = np.bincount(labels.ravel(), attention.ravel())[:count] * STEPS
    rank_merges(sides, regions, loads, level, queue)
    tried = min(TRIED_MERGES * (count - wanted), len(queue))
    cheapest = np.sort(np.partition(queue, tried - 1)[:tried] if tried else queue)
    pair_off(sides, cheapest, count - wanted, np.zeros(count, np.bool_), parents)
    count = number_sets(parents)
    relabel(labels.reshape(-1), parents)
    return Layer(labels, count, level.factor)


@inline
def ends(side: int) -> tuple[int, int]:
    return side >> 48 & 0xFFFF, side >> 32 & 0xFFFF


@kernel
def rank_merges(
    sides: np.ndarray, regions: Summary, loads: np.ndarray, level: Level, queue: np.ndarray
) -> None:
    """Put each merge's cost above its index. `loads` counts the fresh centres in each region.

    It is the rise in squared error, and more along a short border or between two fresh regions.
    """
    for index, side in enumerate(sides):
        (one, other), length = ends(side), side & 0xFFFFFFFF
        a, b = regions.areas[one], regions.areas[other]
        mean, other_mean = colour_of(regions.means[one]), colour_of(regions.means[other])
        distance = dot(mean, mean) - 2 * dot(mean, other_mean) + dot(other_mean, other_mean)
        scale = 1 + level.row_scale[regions.rows[one]]
        cost = scale * (distance + 1) * a * b / np.sqrt(a + b) / length
        cost *= 1 + loads[one] * loads[other]
        queue[index] = int64(np.float32(cost).view(np.int32)) << 32 | index


@kernel
def pair_off(
    sides: np.ndarray, queue: np.ndarray, surplus: int, merged: np.ndarray, parents: np.ndarray
) -> None:
    for entry in queue:
        one, other = ends(sides[entry & 0xFFFFFFFF])
        if surplus and not (merged[one] or merged[other]):
            unite(parents, one, other)
            merged[one] = merged[other] = True
            surplus -= 1
