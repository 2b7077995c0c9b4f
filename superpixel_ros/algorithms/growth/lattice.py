"""Fibonacci seeds, which cover a sphere, a plane or what a mask leaves of them evenly."""

import numpy as np

from superpixel_ros.algorithms.growth.space import cells_per_row
from superpixel_ros.images.attention import STEPS
from superpixel_ros.images.level import Level

TURN = 1 << 32
GOLDEN_STEP = 2654435769  # TURN / φ


def fibonacci_seeds(level: Level, wanted: int, attention: np.ndarray | None = None) -> np.ndarray:
    """Return `wanted` valid cells as seeds, from the top down. Crowded ones may coincide.

    Seed i has (i + ½) / wanted of the valid area above it, and frac(i / φ + ½) of its row's valid
    cells to its left. With `attention`, each cell counts as much as it has.
    """
    weights = None if attention is None else (attention * STEPS).astype(np.int64)
    cells = cells_per_row(level) if weights is None else weights.sum(axis=1)
    index = np.arange(wanted)
    area = (cells * level.row_scale).cumsum()
    v = np.searchsorted(area, (2 * index + 1) * area[-1] // (2 * wanted), side="right")
    u = golden_turns(wanted) * cells[v] // TURN
    if weights is not None:
        u = np.searchsorted(weights.cumsum(), (cells.cumsum() - cells)[v] + u, side="right")
        u %= weights.shape[1]
    elif level.valid.size:
        u = np.flatnonzero(level.valid)[(cells.cumsum() - cells)[v] + u] % level.valid.shape[1]
    return as_seeds(u, v)


def golden_turns(count: int) -> np.ndarray:
    """Return frac(i / φ + ½) for each i below `count`, in parts of TURN."""
    return np.arange(count) * GOLDEN_STEP + TURN // 2 & TURN - 1


def distinct(seeds: np.ndarray) -> np.ndarray:
    """Return each seed once, in reading order."""
    keys = np.sort(seeds[:, 1].astype(np.int64) << 16 | seeds[:, 0])
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    return as_seeds(keys & 0xFFFF, keys >> 16)


def as_seeds(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return int32 rows of (u, v)."""
    seeds = np.empty((len(u), 2), np.int32)
    seeds[:, 0], seeds[:, 1] = u, v
    return seeds
