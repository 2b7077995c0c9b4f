"""Choose between the last frame's regions and the fresh ones that the algorithm has just formed.

Old regions stay while they explain the picture about as well. Fresh ones are pasted over them where
they explain it better, and the most alike neighbours merge to make room.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numba import int64, uint64

from superpixel_ros.images.attention import NO_ATTENTION
from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, EQUATOR, MOST_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import fill_padding, inner, padded_shape
from superpixel_ros.regions.piece_merging import MergeCosts, merge_pieces
from superpixel_ros.regions.pieces import find_pieces, labels_of
from superpixel_ros.temporal.ids import Descent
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
SAMPLED = 64  # cells per region, from which every other row and column is compared
# The `MergeCosts`. They are so high that only strays merge while there are few enough regions.
SHAPE, KNEE = 500.0, 180_000.0  # The first is per squared error of a cell.
SPECK = 3  # cells
PASTED = 1.5  # times its cells count for a fresh region, lest it merge again at once
STRAY = 0.1  # of its cells count for a piece that is not its region's largest

# Sums over a fresh region, and then what they show. `host` is the old region at its centre.
FIT = np.dtype(
    [(name, np.int64) for name in ("area", "u", "v", "old_error", "own_error", "host")]
    + [("sums", np.int64, MOST_PLANES)]
)

Colour = tuple[Any, Any, Any, Any]  # a number per plane


class Comparison(NamedTuple):
    """Old regions against fresh ones. Errors are squared, and count by their row's scale."""

    fits: np.ndarray
    areas: np.ndarray  # of the old regions, in the cells that were compared
    old_error: int
    own_error: int  # of the fresh regions
    usual_error: float  # of one of those


def with_uncovered(old: Layer, fresh: Layer) -> Layer:
    """Number the fresh regions after the old, and give them in place what a mask has uncovered."""
    if old.labels.max() == MASKED:
        is_bare = (old.labels == MASKED) & (fresh.labels != MASKED)
        np.add(fresh.labels, np.uint16(old.regions), out=old.labels, where=is_bare)
    return Layer(old.labels, old.regions + fresh.regions, old.factor)


def compare(old: Layer, fresh: Layer, level: Level, regions: int) -> Comparison:
    """Measure how well the old regions explain each fresh one, in a frame of about so many."""
    step = 2 if old.labels.size >= SAMPLED * regions else 1
    fits, means = np.zeros(fresh.regions, FIT), np.zeros((old.regions, MOST_PLANES + 1), np.int64)
    measure_means(level.colour, old.labels, step, means)
    measure_fits(level.colour, old.labels, fresh.labels, step, means, fits)
    old_error, own_error = total_errors(old.labels, level.row_scale, fits)
    return Comparison(fits, means[:, MOST_PLANES], old_error, own_error, own_error / len(fits))


@inline
def colour_at(colour: np.ndarray, y: int, x: int) -> Colour:
    y, x, has_relief = uint64(y), uint64(x), len(colour) > COLOUR_PLANES
    relief = int64(colour[COLOUR_PLANES, y, x]) if has_relief else 0
    return int64(colour[0, y, x]), int64(colour[1, y, x]), int64(colour[2, y, x]), relief


@inline
def squared(colour: Colour) -> Any:
    luma, blue, red, relief = colour
    return luma * luma + CHROMA_WEIGHT**2 * (blue * blue + red * red) + relief * relief


@inline
def add_colour(sums: np.ndarray, cell: Colour) -> None:
    sums[0], sums[1] = sums[0] + cell[0], sums[1] + cell[1]
    sums[2], sums[3] = sums[2] + cell[2], sums[3] + cell[3]


@kernel
def measure_means(colour: np.ndarray, labels: np.ndarray, step: int, means: np.ndarray) -> None:
    """Sample each region's mean and, in the last column, its cells."""
    for y in range(0, len(labels), step):
        for x in range(0, labels.shape[1], step):
            label = labels[uint64(y), uint64(x)]
            if label != MASKED:
                add_colour(means[label], colour_at(colour, y, x))
                means[label, MOST_PLANES] += 1
    for label in range(len(means)):
        share = 1 / max(means[label, MOST_PLANES], 1)
        for plane in range(MOST_PLANES):
            means[label, plane] = int(means[label, plane] * share + 0.5)


@kernel
def measure_fits(
    colour: np.ndarray,
    old: np.ndarray,
    fresh: np.ndarray,
    step: int,
    means: np.ndarray,
    fits: np.ndarray,
) -> None:
    for y in range(0, len(old), step):
        for x in range(0, old.shape[1], step):
            owner = old[uint64(y), uint64(x)]
            if owner != MASKED:
                fit, cell = fits[fresh[uint64(y), uint64(x)]], colour_at(colour, y, x)
                mean = means[owner]
                miss = cell[0] - mean[0], cell[1] - mean[1], cell[2] - mean[2], cell[3] - mean[3]
                fit.area, fit.u, fit.v = fit.area + 1, fit.u + x, fit.v + y
                fit.old_error += squared(miss)
                fit.own_error += squared(cell)
                add_colour(fit.sums, cell)


@kernel
def total_errors(old: np.ndarray, row_scale: np.ndarray, fits: np.ndarray) -> tuple[int, int]:
    """Turn sums into centres and errors. Rounding is taken to add 1 to a cell's error."""
    old_error = own_error = 0
    for fit in fits:
        share, sums = 1 / max(fit.area, 1), fit.sums
        fit.u, fit.v = int(fit.u * share + 0.5), int(fit.v * share + 0.5)
        fit.host, weight = old[fit.v, fit.u] if fit.area else MASKED, row_scale[fit.v] / EQUATOR
        explained = squared((float(sums[0]), float(sums[1]), float(sums[2]), float(sums[3])))
        fit.own_error = int((fit.own_error - explained * share + fit.area) * weight + 1)
        fit.old_error = int(fit.old_error * weight)
        old_error, own_error = old_error + fit.old_error, own_error + fit.own_error
    return old_error, own_error


def judge(found: Comparison, motion: Motion, factor: int, attends: bool) -> np.ndarray:
    """Flag the fresh regions that are crowded or novel and, in a second row, the striking ones."""
    flags, guests = np.empty((2, len(found.fits)), bool), np.zeros(len(found.areas) + 1, np.int64)
    flag_fits(found, motion, factor, CROWDED_UNDER_ATTENTION if attends else CROWDED, guests, flags)
    return flags


@kernel
def flag_fits(
    found: Comparison,
    motion: Motion,
    factor: int,
    crowd: int,
    guests: np.ndarray,
    flags: np.ndarray,
) -> None:
    fits, usual = found.fits, found.usual_error
    noise, nobody = LEAST_CHANGE + PIXEL_NOISE / motion.fine.factor, len(guests) - 1
    for fit in fits:
        guests[min(fit.host, nobody)] += fit.host < nobody
    for label, fit in enumerate(fits):
        old, own, is_needed = fit.old_error, fit.own_error, guests[min(fit.host, nobody)] >= crowd
        if old > NOVEL * own:
            v, u = fit.v * factor + factor // 2, fit.u * factor + factor // 2
            contrast = np.sqrt((old - own) / fit.area)
            is_needed |= largest_change(motion, v, u) > max(noise, CHANGED_SHARE * contrast)
        flags[0, label] = is_needed
        flags[1, label] = old > STRIKING * own and old - own > STRIKING_GAIN * usual


def take_best(found: Comparison, tolerance: float, missing: int, taken: np.ndarray) -> None:
    """Take regions until they have made up for an excess of error, and for those missing."""
    excess = found.old_error - tolerance * found.own_error
    losses = np.minimum(found.fits["own_error"] - found.fits["old_error"], 0)
    queue = np.sort(losses << 16 | np.arange(len(losses)))  # So ties go by label.
    enough = (-(queue >> 16)).cumsum().searchsorted(excess) + 1 if excess > 0 else 0
    taken[queue[: max(enough, missing)] & 0xFFFF] = True


def reconcile(
    old: Layer,
    fresh: Layer,
    level: Level,
    fits: np.ndarray,
    taken: np.ndarray,
    wanted: int,
    buffers: BufferPool,
    attention: np.ndarray | None,
) -> tuple[Layer, Descent]:
    """Return at most `wanted` connected regions, besides the islands of a mask."""
    keys = buffers.array("pasted labels", padded_shape(*old.labels.shape), np.uint16)
    inner(keys)[:] = old.labels
    paste(fresh.labels, taken, old.regions - fresh.regions, keys)
    pieces = find_pieces(keys, cv2.integral(level.colour[0]), buffers, level.colour, level.wraps)
    before, cells = np.empty((2, len(pieces.means)), np.int64)
    error = trace_pieces(pieces.means, fits, np.zeros(old.regions, np.int64), before, cells)
    if level.wraps:  # Cells narrow towards the poles.
        scales = level.row_scale.astype(np.float32)[:, None] / np.float32(EQUATOR)
        attention = scales.repeat(old.labels.shape[1], 1) * (1 if attention is None else attention)
    area = (np.count_nonzero(level.valid) or old.labels.size) / wanted
    density = NO_ATTENTION if attention is None else read_only(attention)
    weights = np.array([area, SHAPE * error / area, KNEE, min(SPECK, area / 16)], np.float32)
    costs = MergeCosts._make((*weights, density))
    merged, now = merge_pieces(pieces, costs, wanted)
    layer = Layer(labels_of(merged, old.labels.shape), len(merged.means), old.factor)
    return layer, Descent(before, now.astype(np.int64), cells)


@kernel
def paste(fresh: np.ndarray, taken: np.ndarray, first_new: int, keys: np.ndarray) -> None:
    """Write the fresh regions that are taken over the padded old ones."""
    fill_padding(keys, MASKED)
    for y in range(len(fresh)):
        row = keys[y + 1, 1:]
        for x, label in enumerate(fresh[y]):
            if label != MASKED and taken[label]:
                row[x] = first_new + label


@kernel
def trace_pieces(
    means: np.ndarray, fits: np.ndarray, largest: np.ndarray, before: np.ndarray, cells: np.ndarray
) -> float:
    """Note where each piece stems from, weigh it, and return a fresh cell's error."""
    first_new, error, compared = len(largest) - len(fits), 0, 0
    for piece, mean in enumerate(means):
        label, area = int(mean.key), int(mean.area)
        largest[label], is_new = max(largest[label], area), label >= first_new
        before[piece] = fits[label - first_new].host if is_new else label
        cells[piece] = area >> is_new  # About half of a fresh region lies on its host.
    for mean in means:
        mean.area *= STRAY if mean.area < largest[int(mean.key)] else 1.0
        mean.area *= PASTED if mean.key >= first_new else 1.0
    for fit in fits:
        error, compared = error + fit.own_error, compared + fit.area
    return error / max(compared, 1)
