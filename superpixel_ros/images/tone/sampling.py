"""Read a few thousand places of a frame, from which its tone curve is chosen."""

from functools import lru_cache

import numpy as np

from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.kernels.lane_memory import prefetch_at

RUN = 8  # pixels along a row from which one sample's noise is judged
REACH = 3  # pixels from a triangle's first corner to the others
AHEAD = 16  # places; each is in a cache line of its own
NO_MASK = read_only(np.empty(0, np.uint8))


def sample_runs(pixels: np.ndarray, valid: np.ndarray | None, count: int) -> np.ndarray:
    """Return two rows: the value and the roughness at each place. NaN where it is masked."""
    mask, places = mask_and_places(pixels, valid, count)
    samples = np.empty((2, count))
    rows = read_only(pixels).reshape(pixels.shape[0] * pixels.shape[1], -1)
    read_runs(rows, mask, places, samples)
    return samples


def sample_triangles(pixels: np.ndarray, valid: np.ndarray | None, count: int) -> np.ndarray:
    """Return two rows: the median and the range of three nearby grey pixels. NaN where masked.

    The three share no row or column, so one dead pixel, row or column is never the median.
    """
    mask, places = mask_and_places(pixels, valid, count)
    samples = np.empty((2, count), np.float32)
    read_triangles(read_only(pixels).ravel(), pixels.shape[1], mask, places, samples)
    return samples


def mask_and_places(
    pixels: np.ndarray, valid: np.ndarray | None, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat mask and indices into it, which move to what little a mask leaves."""
    places = spread_places(*pixels.shape[:2], count)
    mask = NO_MASK if valid is None else read_only(valid).ravel()
    if mask.size and np.count_nonzero(mask[places]) < count // 16:
        unmasked = np.flatnonzero(mask)
        if unmasked.size:
            places = unmasked[np.arange(count) * unmasked.size // count]
    return mask, places


@lru_cache(maxsize=8)
def spread_places(height: int, width: int, count: int) -> np.ndarray:
    """Return the flat indices of a Fibonacci lattice, which no stripe or dead column aliases."""
    index = np.arange(count, dtype=np.int64)
    return index * height // count * width + (index * 40503 % 65536) * width // 65536


@kernel
def read_runs(
    pixels: np.ndarray, valid: np.ndarray, places: np.ndarray, samples: np.ndarray
) -> None:
    """Read one channel at each place, and the mean step between the pixels that follow it."""
    for index, place in enumerate(places):
        prefetch_at(pixels, (places[min(index + AHEAD, len(places) - 1)], 0))
        channel = index % 3 if pixels.shape[1] == 3 else 0
        total, length, first, last = 0.0, 0, np.nan, 0.0
        for at in range(place, min(place + RUN, len(pixels))):
            value = np.float64(pixels[at, channel])
            if not np.isfinite(value) or (valid.size and not valid[at]):
                break
            if length:
                total += abs(value - last)
            else:
                first = value
            last = value
            length += 1
        samples[0, index] = first
        samples[1, index] = total / max(length - 1, 1) if length else np.nan


@kernel
def read_triangles(
    pixels: np.ndarray, width: int, valid: np.ndarray, places: np.ndarray, samples: np.ndarray
) -> None:
    """The first corner stands in for one that is masked."""
    last = pixels.size - 1
    for index, place in enumerate(places):
        for row in 0, 1, REACH:
            prefetch_at(pixels, (places[min(index + AHEAD, len(places) - 1)] + row * width,))
        right = np.uint64(min(place + width + REACH, last))
        below = np.uint64(min(place + REACH * width + 1, last))
        a, b, c = np.float32(pixels[place]), np.float32(pixels[right]), np.float32(pixels[below])
        if valid.size:
            a = a if valid[place] else np.float32(np.nan)
            b, c = b if valid[right] else a, c if valid[below] else a
        lower, upper = a if a < b else b, b if a < b else a
        least, middle = lower if lower < c else c, c if lower < c else lower
        samples[0, index] = upper if upper < middle else middle
        samples[1, index] = (middle if upper < middle else upper) - least
        if not np.isfinite(np.float64(a) + b + c):
            samples[0, index] = samples[1, index] = np.nan
