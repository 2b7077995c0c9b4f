"""Where regions should go: the caller's weights, as a density of regions on a level's cells."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import float32, int32, uint64

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import inline, kernel, read_only

GRID_CELLS = 16_000  # at least; weights are kept on the coarsest level that has this many
PEAK = 1 << 24  # Weights are whole numbers up to this, so that their sums are alike on every CPU.
LEAST_DENSITY = 1 / 32  # of the mean. Pixels of weight 0 still need regions of their own.
FEWEST_CELLS = 4  # per region; denser weights than that are spread over the rest of the frame
STEPS = 256  # A density is a whole number of 1 / STEPS, so that sums of it are exact in float64.
NO_ATTENTION = read_only(np.empty((0, 0), np.float32))  # for kernels, which cannot take None

Ratio = tuple[int, int]


class Attention(NamedTuple):
    """Weights that have been checked and scaled to a frame."""

    means: np.ndarray  # of the caller's in each cell, which tell when those have changed
    frame_shape: tuple[int, ...]
    factor: int  # of the level that `grid` lies on
    grid: np.ndarray  # float32, whole numbers up to PEAK
    checksum: int | None  # of the grid; None if that is even, and so asks for nothing
    densities: dict[tuple, np.ndarray]  # those made lately for levels without a mask

    def density(self, level: Level, regions: int) -> np.ndarray:
        """Return float32 regions per area for each cell, over their mean; 0 where it is masked."""
        key = level.factor, regions, level.row_scale.tobytes()
        if level.valid.size:
            return self._density(level, regions)
        if key not in self.densities:
            if len(self.densities) > 3:
                self.densities.clear()
            self.densities[key] = self._density(level, regions)
        return read_only(self.densities[key])  # A copy of the stream has made it writable.

    def _density(self, level: Level, regions: int) -> np.ndarray:
        weights, ratio = self.grid, (level.factor, self.factor)
        if level.factor != self.factor:
            weights = resampled(weights, level.colour.shape[1:], ratio, ratio)
        whole, cells = np.rint(weights).astype(np.int32), weights.size
        area = weights.shape[1] * int(level.row_scale.sum())
        if level.valid.size:
            counts = np.count_nonzero(level.valid, axis=1)
            area, cells = int(counts @ level.row_scale), int(counts.sum())

        def limited_mean(low: int, high: int) -> float:
            """Limit the weights in place."""
            sums = np.empty(len(whole), np.int64)
            limit_weights(whole, level.valid, low, high, sums)
            return float(math.fsum((sums * level.row_scale).tolist()) / max(area, 1))

        mean = limited_mean(max(round(LEAST_DENSITY * limited_mean(0, PEAK)), 1), PEAK)
        densest = max(cells / (FEWEST_CELLS * regions), 1)
        if whole.max() > densest * mean:
            mean = limited_mean(0, ceiling(whole[whole > 0], densest))
        density = np.empty(whole.shape, np.float32)
        quantise(whole.ravel(), np.float32(STEPS / max(mean, 1)), density.ravel())
        return read_only(density)


@kernel
def limit_weights(
    weights: np.ndarray, valid: np.ndarray, low: int, high: int, sums: np.ndarray
) -> None:
    """Clip them, make the masked ones 0, and sum each row."""
    for y in range(len(weights)):
        row, total = weights[y], 0
        for x in range(len(row)):
            is_valid = not valid.size or valid[y, x] != 0
            row[x] = min(max(row[x], int32(low)), int32(high)) * is_valid
            total += row[x]
        sums[y] = total


@kernel
def quantise(weights: np.ndarray, steps_per_weight: np.float32, density: np.ndarray) -> None:
    for index in range(len(weights)):
        steps = np.ceil(float32(weights[index]) * steps_per_weight - float32(0.5))
        density[index] = max(steps, float32(weights[index] > 0)) / float32(STEPS)


def ceiling(weights: np.ndarray, ratio: float) -> int:
    """Return the highest limit on the weights that is at most `ratio` times their limited mean."""
    rising = np.sort(weights).astype(np.int64)
    limited = np.arange(int(np.ceil(len(weights) / ratio)))
    rest = rising.cumsum()[::-1][limited]
    return int((ratio * rest / np.maximum(len(weights) - ratio * limited, 1e-9)).min() + 0.5)


@kernel
def concentration(density: np.ndarray) -> float:
    """Return how many times smaller than on an even frame the average region is."""
    cells, total, squares = density.reshape(density.size), 0, 0
    for index in range(len(cells)):
        steps = int32(cells[index] * float32(STEPS))
        total, squares = total + steps, squares + steps * steps
    return squares / max(total * STEPS, 1)


def scaled_attention(
    weights: np.ndarray, frame_shape: tuple[int, ...], last: Attention | None = None
) -> Attention:
    """Check and scale weights, or return `last` if they come to the same."""
    (height, width), factor = frame_shape, 1
    while height * width >= GRID_CELLS * (2 * factor) ** 2:
        factor *= 2
    plane = np.asarray(weights)
    if not (plane.dtype == np.float32 and plane.ndim == 2 and plane.size):
        plane = checked_attention(plane)
    shape = -(-height // factor), -(-width // factor)
    steps = (factor * plane.shape[0], height), (factor * plane.shape[1], width)
    grid = means = resampled(plane, shape, *steps)
    if last and last.frame_shape == frame_shape and np.array_equal(last.means, means):
        return last
    if not math.isfinite(peak := float(means.max())):
        checked_attention(plane)  # Only now are floats searched for the fault.
    if peak:
        grid = np.rint(means.astype(np.float64) / peak * PEAK).astype("<f4")
    checksum = zlib.crc32(grid.data) if grid.min() < grid.max() else None
    return Attention(means, frame_shape, factor, grid, checksum, {})


def checked_attention(weights: np.ndarray) -> np.ndarray:
    """Return weights as one plane of uint8 or float32, or raise a ValueError that says why not."""
    is_image = weights.ndim == 2 or weights.shape[2:] in ((1,), (3,), (4,))
    if weights.dtype.kind not in "buif" or not is_image or not weights.size:
        raise ValueError(
            f"attention must be height × width numbers, got {weights.dtype} {weights.shape}"
        )
    is_bytes = weights.dtype in (bool, np.uint8)
    low, high = (0, 0) if is_bytes else (weights.min(), weights.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("attention holds NaN or infinity; give 0 where nothing is of interest")
    if low < 0:
        raise ValueError(f"attention must not be negative, got {low:g}; clip it at 0")
    if weights.ndim == 3:
        weights = np.maximum.reduce(np.moveaxis(weights[..., :3], 2, 0).copy())
    if high and not 1e-20 < float(high) < 1e20:  # beyond what float32 can hold or add up
        weights = weights / high
    return weights.astype(np.uint8 if is_bytes else np.float32, copy=False)


def resampled(plane: np.ndarray, shape: tuple[int, ...], down: Ratio, across: Ratio) -> np.ndarray:
    """Return a plane in cells whose height and width, in its own pixels, are these fractions.

    A cell that holds a negative pixel is NaN.
    """
    rows, columns = spans(shape[0], *down, len(plane)), spans(shape[1], *across, plane.shape[1])
    means = np.empty(shape, np.float32)
    average_boxes(read_only(plane), rows, columns, np.empty(plane.shape[1]), means)
    return means


@lru_cache(maxsize=16)
def spans(cells: int, numerator: int, denominator: int, pixels: int) -> np.ndarray:
    """Return each cell's first pixel and its last plus 1: those centred in it, or the nearest."""
    halves = np.arange(2 * cells + 1) * numerator
    edges = np.minimum((halves[::2] + denominator) // (2 * denominator), pixels)
    nearest = np.minimum(halves[1::2] // (2 * denominator), pixels - 1)
    starts = np.where(edges[:-1] < edges[1:], edges[:-1], nearest)
    return np.stack([starts, np.maximum(edges[1:], starts + 1)], axis=1)


@inline
def attention_near(attention: np.ndarray, u: float, v: float) -> np.float32:
    """Return the density at a region's centroid; 1 without attention, or if that is masked."""
    density = attention[int(v + 0.5), int(u + 0.5)] if attention.size else np.float32(0)
    return density if density else np.float32(1)


@kernel
def average_boxes(
    plane: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray, means: np.ndarray
) -> None:
    """OpenCV's area interpolation would do, but rounds differently from one CPU to the next."""
    for v in range(len(rows)):
        sums[:] = 0.0
        for y in range(rows[v, 0], rows[v, 1]):
            row = plane[y]
            for x in range(len(sums)):
                sums[x] += float32(row[x]) if row[x] >= 0 else float32(np.nan)
        for u in range(len(columns)):
            total = 0.0
            for x in range(columns[u, 0], columns[u, 1]):
                total += sums[uint64(x)]
            means[v, u] = total / ((rows[v, 1] - rows[v, 0]) * (columns[u, 1] - columns[u, 0]))
