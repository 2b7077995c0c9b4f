"""From a value per pixel to a value per region, and back."""

from collections.abc import Iterator

import cv2
import numpy as np

from superpixel_ros.graph.overlaps import Overlaps, overlaps
from superpixel_ros.graph.ranking import ranked
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.region_runs import region_runs

MEAN, SUM, MIN, MAX, COUNT, STD, MEDIAN, MODE = range(8)
REDUCTIONS = ("mean", "sum", "min", "max", "count", "std", "median", "mode")
BLOCK_BYTES, FEWEST_PIXELS = 2**18, 64
SMALLEST_MAP = 8  # rows; fewer may have the frame's aspect by chance
MOST_SQUEEZE = 2.0  # of a map's aspect, as when a panorama is fed to a square network
VALUE_TYPES = tuple(map(np.dtype, ("uint8", "uint16", "float32", "float64")))  # that are compiled


def pool(labels: np.ndarray, count: int, values: np.ndarray, reduction: str) -> np.ndarray:
    """Reduce a map of any height × width × ... to count × ... float64, leaving out NaN."""
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, got {reduction!r}")
    values, how = checked_map(values, labels.shape), REDUCTIONS.index(reduction)
    by_pixels = values.shape[:2] == labels.shape and how <= COUNT
    pooled = (pool_pixels if by_pixels else pool_cells)(labels, count, values, how)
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


def pool_pixels(labels: np.ndarray, count: int, values: np.ndarray, how: int) -> np.ndarray:
    """Read a map of the frame's size once, in the order of its memory."""
    flat_labels, shape = read_only(labels).ravel(), (count, values.size // labels.size)
    totals = np.full(shape, {MIN: np.inf, MAX: -np.inf}.get(how, 0.0))
    tallies = np.zeros(shape, np.int32)
    for start, block in blocks_of(values):
        accumulate(flat_labels[start : start + len(block)], block, how, totals, tallies)
    if how == MEAN:
        totals /= np.maximum(tallies, 1)
    if how not in (SUM, COUNT):
        totals[tallies == 0] = np.nan
    return tallies.astype(float) if how == COUNT else totals


def pool_cells(labels: np.ndarray, count: int, values: np.ndarray, how: int) -> np.ndarray:
    """Take one region at a time, and weigh each cell of the map by the pixels that they share."""
    found = overlaps(region_runs(labels, count), labels.shape, values.shape[:2])
    exact = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    blocks = [block for _, block in blocks_of(values.astype(exact, copy=False))]
    cells = blocks[0] if len(blocks) == 1 else read_only(np.concatenate(blocks))
    if how in (MEDIAN, MODE):
        return ranked(found, cells, how == MODE)
    pooled = np.empty((count, cells.shape[1]))
    has_nan = bool(np.isnan(cells.min()))
    reduce_cells(found, cells, how, has_nan, np.empty((2, cells.shape[1])), pooled)
    return pooled


@kernel
def reduce_cells(
    found: Overlaps,
    values: np.ndarray,
    how: int,
    has_nan: bool,
    scratch: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Reduce cells × channels to regions × channels. `scratch` has two rows of channels."""
    tally, squares, channels = scratch[0], scratch[1], values.shape[1]
    for label in range(len(pooled)):
        total, area = pooled[label], 0.0
        first, end = found.firsts[label], found.firsts[label + 1]
        for channel in range(channels):
            total[channel] = np.inf if how == MIN else -np.inf if how == MAX else 0.0
            tally[channel] = squares[channel] = 0.0
        for entry in range(first, end):
            given, pixels = values[found.cells[entry]], np.float64(found.pixels[entry])
            weight = 1.0 if how in (MIN, MAX) else pixels
            area += pixels
            for channel in range(channels):
                total[channel] = folded(total[channel], weight * given[channel], how)
            for channel in range(channels * has_nan):
                tally[channel] -= pixels if given[channel] != given[channel] else 0.0
        for channel in range(channels):
            known = tally[channel] = tally[channel] + area
            if how in (MEAN, STD):
                total[channel] /= known
            elif how == COUNT:
                total[channel] = known
            elif how != SUM and not known:
                total[channel] = np.nan
        if how == STD:  # A second pass, since a difference of large sums would lose a small spread.
            for entry in range(first, end):
                given = values[found.cells[entry]]
                for channel in range(channels):
                    squared = found.pixels[entry] * (given[channel] - total[channel]) ** 2
                    squares[channel] += squared if given[channel] == given[channel] else 0.0
            for channel in range(channels):
                total[channel] = np.sqrt(squares[channel] / tally[channel])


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
        yield 0, read_only(values).reshape(pixels, values.size // pixels)
        return
    planes = channels_first.reshape(-1, pixels)
    step = max(BLOCK_BYTES // planes[:, 0].nbytes, FEWEST_PIXELS)
    for start in range(0, pixels, step):
        yield start, read_only(cv2.transpose(planes[:, start : start + step]))


@kernel
def accumulate(
    labels: np.ndarray, values: np.ndarray, how: int, totals: np.ndarray, tallies: np.ndarray
) -> None:
    """Fold pixels × channels values into regions × channels totals, and count those not NaN."""
    if values.shape[1] == 1:
        accumulate_runs(labels, values, how, totals, tallies)
        return
    for pixel, label in enumerate(labels):
        if label < len(totals):
            given, total, tally = values[pixel], totals[label], tallies[label]
            for channel in range(len(given)):
                total[channel] = folded(total[channel], given[channel], how)
                tally[channel] += given[channel] == given[channel]


@inline
def accumulate_runs(
    labels: np.ndarray, values: np.ndarray, how: int, totals: np.ndarray, tallies: np.ndarray
) -> None:
    """With one channel, keep a region's total in a register for as long as its label lasts."""
    pixel, end = np.uint32(0), np.uint32(len(labels))
    while pixel < end:
        label = labels[pixel]
        if label >= len(totals):
            pixel = np.uint32(pixel + 1)
            continue
        total, tally = totals[label, 0], 0
        while pixel < end and labels[pixel] == label:
            value = values[pixel, 0]
            total = folded(total, value, how)
            tally += value == value
            pixel = np.uint32(pixel + 1)
        totals[label, 0] = total
        tallies[label, 0] += tally


@inline
def folded(total: float, value: float, how: int) -> float:
    """Fold one value into a total. Every comparison with NaN is false, which leaves it out."""
    number = np.float64(value)
    if how == MIN:
        return number if number < total else total
    if how == MAX:
        return number if number > total else total
    return total + (number if number == number else 0.0)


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
