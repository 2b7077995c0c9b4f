"""Where cells lie, and seeds start: on a grid, or a Fibonacci lattice on a sphere or mask."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.images.attention import STEPS
from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.images.projection import latitudes, longitudes
from superpixel_ros.settings.options import Options

TURN = 1 << 32
GOLDEN_STEP = 2654435769  # TURN / φ


def grid_seeds(level: Level, wanted: int) -> np.ndarray:
    """Return `wanted` distinct valid cells, or all if there are fewer, as int64 rows of (u, v)."""
    (height, width), cells = level.colour.shape[1:], cells_per_row(level)
    wanted = min(wanted, int(cells.sum()))
    bands = min(max(round(height / seed_spacing(level, wanted)), 1), height)
    tops = (np.arange(bands + 1) * height + bands // 2) // bands  # Each holds one line of seeds.

    # No band may take more seeds than it has cells, nor leave more than the later bands have.
    room = np.add.reduceat(cells, tops[:-1])
    area, reached = np.add.reduceat(cells * level.row_scale, tops[:-1]).cumsum(), room.cumsum()
    due = np.maximum(np.rint(area / area[-1] * wanted).astype(int), wanted - reached[-1] + reached)
    placed = reached + np.minimum.accumulate(np.minimum(due - reached, 0))
    shares = placed - np.append(0, placed[:-1])
    # Round a sphere, each band starts at its own longitude, or all would part at the seam.
    credits = room * (golden_turns(bands) if level.wraps else TURN // 2) // TURN
    band, index = np.repeat(np.arange(bands), shares), np.arange(wanted)
    nth = ((index + 1 - (placed - shares)[band]) * room[band] - credits[band] - 1) // shares[band]
    # A slot is a column of a band. Its seeds lie evenly among its valid cells.
    valid = (level.valid != 0 if level.valid.size else np.ones((height, width), bool)).view("u1")
    sums, earlier = cv2.integral(valid)[tops], reached - room
    ends = sums[1:, 1:] - sums[:-1, 1:] + earlier[:, None]
    slot = ends.ravel().searchsorted(earlier[band] + nth, "right")
    u = slot - band * width
    above, below = (sums[at, u + 1] - sums[at, u] for at in (band, band + 1))
    counts = np.bincount(slot)
    turn = index - (counts.cumsum() - counts)[slot]
    v = above + (2 * turn + 1) * (below - above) // (2 * counts[slot])
    if level.valid.size:
        v = np.flatnonzero(cv2.transpose(valid).view(bool))[sums[-1, u] + v] - u * height
    return np.column_stack((u, v))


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
    return np.column_stack((u, v))


def golden_turns(count: int) -> np.ndarray:
    """Return frac(i / φ + ½) for each i below `count`, in parts of TURN."""
    return np.arange(count) * GOLDEN_STEP + TURN // 2 & TURN - 1


def distinct(seeds: np.ndarray) -> np.ndarray:
    """Return each seed once, in reading order."""
    keys = np.sort(seeds[:, 1] << 16 | seeds[:, 0])
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    return np.column_stack((keys & 0xFFFF, keys >> 16))


class Space(NamedTuple):
    """Cell (u, v) is the point (radius[v] × x[u], y[v], radius[v] × z[u]). All are float32."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    radius: np.ndarray


def space_of(level: Level, options: Options, cell_height: float) -> Space:
    """Lay out a level's cells so that rows are `cell_height` apart."""
    height, width = level.colour.shape[1:]
    u, v = np.arange(width), np.arange(height)
    if level.wraps:
        field = math.radians(options.vertical_fov_deg or 180)
        longitude, latitude = longitudes(u, width), latitudes(v, height, field)
        x, z, y, radius = (
            np.rint(wave(angle) * 2**20) / 2**20  # The last bits differ between CPUs.
            for angle in (longitude, latitude)
            for wave in (np.sin, np.cos)
        )
        unit = cell_height * height / field
    else:
        x, z, y, radius, unit = u, np.zeros(width), v, np.ones(height), cell_height
    return Space(*(axis.astype(np.float32) for axis in (x, y * unit, z, radius * unit)))


def cells_per_row(level: Level) -> np.ndarray:
    """Count the valid cells of each row."""
    height, width = level.colour.shape[1:]
    return np.count_nonzero(level.valid, axis=1) if level.valid.size else np.full(height, width)


def seed_spacing(level: Level, count: int) -> float:
    """Return the side of a square that is one of `count` equal shares of the level, in rows."""
    return math.sqrt(int(cells_per_row(level) @ level.row_scale) / EQUATOR / count)
