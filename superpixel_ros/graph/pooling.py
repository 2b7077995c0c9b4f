"""From a value per pixel to a value per region, and back."""

from collections.abc import Iterator

import cv2
import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only

MEAN, SUM, MIN, MAX = range(4)
REDUCTIONS = {"mean": MEAN, "sum": SUM, "min": MIN, "max": MAX}
BLOCK_BYTES, FEWEST_PIXELS = 2**18, 64
VALUE_TYPES = tuple(map(np.dtype, ("uint8", "uint16", "float32", "float64")))  # that are compiled


def pool(labels: np.ndarray, count: int, values: np.ndarray, reduction: str) -> np.ndarray:
    """Reduce height × width × ... values to count × ... float64, leaving out NaN."""
    values = np.asarray(values)
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, got {reduction!r}")
    if values.shape[:2] != labels.shape or values.dtype.kind not in "buif":
        raise ValueError(
            f"values must be real numbers whose shape begins with the labels' {labels.shape}, got "
            f"{values.dtype} of shape {values.shape}; resize them, and put their channels last"
        )
    how, flat_labels = REDUCTIONS[reduction], read_only(labels).ravel()
    shape = count, values.size // labels.size
    totals = np.full(shape, {MIN: np.inf, MAX: -np.inf}.get(how, 0.0))
    tallies = np.zeros(shape, np.int32)
    for start, block in blocks_of(values):
        accumulate(flat_labels[start : start + len(block)], block, how, totals, tallies)
    if how == MEAN:
        totals /= np.maximum(tallies, 1)
    if how != SUM:
        totals[tallies == 0] = np.nan
    return totals.reshape(count, *values.shape[2:])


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
