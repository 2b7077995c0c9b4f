"""From a value per pixel to a value per region, and back."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.graph.ranking import ranked
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import RegionRuns, region_runs

MEAN, SUM, MIN, MAX, COUNT, STD, MEDIAN, MODE = range(8)
REDUCTIONS = ("mean", "sum", "min", "max", "count", "std", "median", "mode")
BLOCK_BYTES, FEWEST_PIXELS = 2**18, 64
SMALLEST_MAP = 8  # rows; fewer may have the frame's aspect by chance
MOST_SQUEEZE = 2.0  # of a map's aspect, as when a panorama is fed to a square network
VALUE_TYPES = tuple(map(np.dtype, ("uint8", "uint16", "float32", "float64")))  # that are compiled


class Overlaps(NamedTuple):
    """An entry for each region and each cell of a map that share pixels, in the order of labels."""

    labels: np.ndarray
    cells: np.ndarray
    pixels: np.ndarray


def pool(labels: np.ndarray, count: int, values: np.ndarray, reduction: str) -> np.ndarray:
    """Reduce a map of any height × width × ... to count × ... float64, leaving out NaN."""
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, got {reduction!r}")
    values, how = checked_map(values, labels.shape), REDUCTIONS.index(reduction)
    if values.shape[:2] == labels.shape and how < MEDIAN:
        pooled = reduced(read_only(labels).ravel(), count, values, how)
    else:
        rows, columns = map(nearest, values.shape[:2], labels.shape)
        cells = np.arange(len(values), dtype=np.uint32)[:, None] * values.shape[1] + columns
        found = overlaps(region_runs(labels, count), cells, rows, np.zeros((2, count), np.int64))
        pooled = pool_cells(found, count, values, how)
    return pooled.reshape(count, *values.shape[2:])


def checked_map(values: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(values)
    got = f"got {values.dtype} of shape {values.shape}"
    if values.ndim < 2 or not values.size or values.dtype.kind not in "buif":
        raise ValueError(f"values must be height × width (× channels) of real numbers, {got}")
    if values.shape[:2] != frame and has_misplaced_axes(values.shape, frame):
        raise ValueError(
            f"values must be rows, then columns, with their channels last; {got} for labels of "
            f"{frame}. Transpose them, and drop any batch axis"
        )
    return values


def has_misplaced_axes(shape: tuple[int, ...], frame: tuple[int, ...]) -> bool:
    """Tell a transposed frame, or a map whose last two axes have the frame's aspect instead."""
    if shape[:2] == frame[::-1] or shape[-2:] == frame:
        return True
    aspect, (rows, columns) = frame[1] / frame[0], shape[-2:]
    ends_like_frame = rows >= SMALLEST_MAP and abs(columns - aspect * rows) <= max(aspect, 1)
    squeeze = shape[1] / shape[0] / aspect
    return len(shape) > 2 and ends_like_frame and not 1 / MOST_SQUEEZE <= squeeze <= MOST_SQUEEZE


def nearest(cells: int, pixels: int) -> np.ndarray:
    """Return each pixel's cell. OpenCV is asked, so that even its rounding is matched."""
    numbers = np.arange(cells, dtype=np.int32)[None]
    return cv2.resize(numbers, (pixels, 1), interpolation=cv2.INTER_NEAREST)[0].astype(np.uint32)


def overlaps(
    runs: RegionRuns, cells: np.ndarray, rows: np.ndarray, moves: np.ndarray, wraps: bool = False
) -> Overlaps:
    """Return the overlaps with a map in which pixel (u, v) lies in the cell `cells[rows[v], u]`.

    `moves` is 2 × regions: the whole pixels that each has moved down and right since that map.
    """
    found = np.empty((3, len(rows) * cells.shape[1] + 1), np.uint32)
    ends, shared = np.empty(cells.shape, np.uint16), np.zeros(int(cells.max()) + 1, np.uint32)
    size = list_overlaps(runs, (rows, cells, ends), moves, wraps, shared, Overlaps(*found))
    return Overlaps(*found[:, :size])


@kernel
def list_overlaps(
    runs: RegionRuns,
    grid: tuple,
    moves: np.ndarray,
    wraps: bool,
    shared: np.ndarray,
    found: Overlaps,
) -> int:
    """`shared` has a zero for each cell, and counts the pixels of one region at a time."""
    rows, cells, ends = grid
    size, width = np.uint32(0), cells.shape[1]
    for row in range(len(cells)):  # Note where each pixel's cell ends.
        ends[row, -1] = end = width
        for back in range(1, width):
            u, left = np.uint32(width - back), np.uint32(width - back - 1)
            ends[row, left] = end = end if cells[row, left] == cells[row, u] else int(u)
    for label in range(len(runs.firsts) - 1):
        first, down, right = size, moves[0, label], moves[1, label]
        for turn in range(-int(wraps), int(wraps) + 1):  # A part may come from across the seam.
            for run in runs.runs[runs.firsts[label] : runs.firsts[label + 1]]:
                v, shift = run.v - down, right + turn * width
                x, last = max(run.start - shift, 0), min(run.end - shift, width)
                while x < last and 0 <= v < len(rows):
                    cell, end = cells[rows[v], x], min(ends[rows[v], x], last)
                    found.cells[size] = cell
                    size = np.uint32(size + (shared[cell] == 0))
                    shared[cell] += end - x
                    x = end
        for entry in range(first, size):
            found.labels[entry], found.pixels[entry] = label, shared[found.cells[entry]]
            shared[found.cells[entry]] = 0
    return int(size)


def pool_cells(found: Overlaps, count: int, values: np.ndarray, how: int) -> np.ndarray:
    """Weigh each cell of a map by the pixels that it shares with a region."""
    exact = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    blocks = [block for _, block in blocks_of(values.astype(exact, copy=False))]
    cells = blocks[0] if len(blocks) == 1 else read_only(np.concatenate(blocks))
    if how in (MEDIAN, MODE):
        return ranked(found, count, cells, how == MODE)
    return reduced(found.labels, count, cells[None], how, (found.cells, found.pixels))


def reduced(
    labels: np.ndarray, count: int, values: np.ndarray, how: int, picks: tuple | None = None
) -> np.ndarray:
    """Reduce a map to count × channels. Each label has its own pixel, or a cell and its weight."""
    shape = count, math.prod(values.shape[2:])
    totals = np.full(shape, {MIN: np.inf, MAX: -np.inf}.get(how, 0.0))
    tallies = np.zeros(shape, picks[1].dtype if picks else np.int32)
    # A spread takes two passes, since a difference of large sums would lose a small one.
    means = reduced(labels, count, values, MEAN, picks) if how == STD else np.empty(shape)
    for start, block in blocks_of(values):
        own = labels if picks else labels[start : start + len(block)]
        accumulate(own, picks, block, how, means, totals, tallies)
    if how in (MEAN, STD):
        totals /= np.maximum(tallies, 1)
    if how not in (SUM, COUNT) and not tallies.all():
        totals[tallies == 0] = np.nan
    return tallies.astype(float) if how == COUNT else np.sqrt(totals) if how == STD else totals


def blocks_of(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield pixels × channels, each block with its first pixel's number.

    Planes, as a network gives them, are interleaved a piece at a time, within the cache.
    OpenCV does that several times faster than NumPy.
    """
    if values.dtype not in VALUE_TYPES:
        values = values.astype(
            next((t for t in VALUE_TYPES if np.can_cast(values.dtype, t)), float)
        )
    pixels = values.shape[0] * values.shape[1]
    channels_first = np.moveaxis(values, (0, 1), (-2, -1))
    if values.flags.c_contiguous or not channels_first.flags.c_contiguous:
        yield 0, read_only(values).reshape(pixels, math.prod(values.shape[2:]))
        return
    planes = channels_first.reshape(-1, pixels)
    step = max(BLOCK_BYTES // planes[:, 0].nbytes, FEWEST_PIXELS)
    for start in range(0, pixels, step):
        yield start, read_only(cv2.transpose(planes[:, start : start + step]))


@kernel
def accumulate(
    labels: np.ndarray,
    picks: tuple | None,
    values: np.ndarray,
    how: int,
    means: np.ndarray,
    totals: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Fold rows of values into regions × channels totals, and count those that are not NaN."""
    entry, end = np.uint32(0), np.uint32(len(labels))
    while entry < end:
        label, following = labels[entry], np.uint32(entry + 1)
        if label < len(totals) and picks is None and values.shape[1] == 1:
            # The total stays in a register for as long as the label lasts.
            kept, known, following = totals[label, 0], 0, entry
            while following < end and labels[following] == label:
                kept = folded(kept, values[following, 0], 1, how, means[label, 0])
                known += values[following, 0] == values[following, 0]
                following = np.uint32(following + 1)
            totals[label, 0], tallies[label, 0] = kept, tallies[label, 0] + known
        elif label < len(totals):
            given = values[entry if picks is None else picks[0][entry]]
            weight = np.int32(1) if picks is None else picks[1][entry]
            total, tally, mean = totals[label], tallies[label], means[label]
            for channel in range(len(given)):
                total[channel] = folded(total[channel], given[channel], weight, how, mean[channel])
                tally[channel] += weight * (given[channel] == given[channel])
        entry = following


@inline
def folded(total: float, value: float, weight: float | np.int32, how: int, mean: float) -> float:
    """Fold one value into a total. Every comparison with NaN is false, which leaves it out."""
    number = np.float64(value)
    if how == MIN:
        return number if number < total else total
    if how == MAX:
        return number if number > total else total
    term = (number - mean) ** 2 if how == STD else number
    return total + (weight * term if number == number else 0.0)


def paint(labels: np.ndarray, count: int, values: np.ndarray, fill: object) -> np.ndarray:
    """Spread count × ... values over height × width × ..., with `fill` on masked pixels."""
    values = np.asarray(values)
    if values.shape[:1] != (count,):
        raise ValueError(f"values need one row for each of {count} regions, got {values.shape}")
    table = np.zeros((count + 1, *values.shape[1:]), values.dtype)
    table[:count] = values
    if fill is not None:
        with np.errstate(invalid="ignore"):
            table[count] = np.asarray(fill).astype(values.dtype)
        if values.dtype.kind in "biu" and (table[count] != fill).any():
            raise ValueError(f"fill {fill!r} does not fit the values' type, {values.dtype}")
    elif values.dtype.kind == "f":
        table[count] = np.nan
    return table.take(labels, axis=0, mode="clip")  # MASKED clips to the last row.
