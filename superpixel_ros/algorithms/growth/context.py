"""Regions that follow the content: two for one where contours are dense, one for two where sparse.

A seed among contours gets two more beside it. Growth shows which of them were worth having.
"""

import cv2
import numpy as np
from numba import int64, uint64

from superpixel_ros.algorithms.growth.grid import seed_spacing
from superpixel_ros.algorithms.growth.grower import GROWTH_CHROMA
from superpixel_ros.images.attention import NO_ATTENTION
from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.kernels.jit import inline, kernel, read_only

SPARSE, DENSE = 0.75, 1.2  # contour density, over the frame's mean
BACKGROUND = 2  # added to every density, so that a frame with hardly a contour keeps its lattice
WINDOW = 0.5  # seed spacings, from a seed to the sides of the square whose density it has
PARTING = 0.35  # seed spacings, from a seed to each of the two beside it
DIRECTIONS = (1.0, 0.0), (0.0, 1.0), (0.7, 0.7), (0.7, -0.7)
PLANE_WEIGHTS = np.array([1, GROWTH_CHROMA**2, GROWTH_CHROMA**2, 1], np.int32)
MOST_SEEDS = 60_000
EMPHASIS = (np.arange(256) ** 2 // 255).astype(np.uint8)  # one strong contour outweighs much grain


def redistributed(
    seeds: np.ndarray, level: Level, contours: np.ndarray, attention: np.ndarray | None = None
) -> tuple[np.ndarray, int]:
    """Return new seeds for Fibonacci seeds in their own order, and how many regions should remain.

    That is between half and twice as many as there were seeds.
    """
    spacing = seed_spacing(level, len(seeds))
    colour, valid, row_scale = map(read_only, (level.colour, level.valid, level.row_scale))
    level = Level(colour, valid, row_scale, bool(level.wraps), level.factor)
    attention = NO_ATTENTION if attention is None else read_only(attention)
    densities, moved = np.empty(len(seeds), np.int64), np.empty((3 * len(seeds), 2), np.int64)
    emphasised = read_only(cv2.LUT(contours, EMPHASIS))
    count, wanted = split_and_drop(seeds, level, emphasised, attention, spacing, densities, moved)
    return moved[:count], wanted


@kernel
def split_and_drop(
    seeds: np.ndarray,
    level: Level,
    contours: np.ndarray,
    attention: np.ndarray,
    spacing: float,
    densities: np.ndarray,
    moved: np.ndarray,
) -> tuple[int, int]:
    """List the seeds that take the place of these. Count them, and the regions that are wanted."""
    total = 0
    for index in range(len(seeds)):
        u, v = seeds[index, 0], seeds[index, 1]
        across, down = local_spacing(level, attention, spacing, u, v)
        strength = mean_strength(level, contours, u, v, int(WINDOW * across), int(WINDOW * down))
        densities[index] = BACKGROUND + strength
        total += densities[index]
    mean, splits = total / len(seeds), (MOST_SEEDS - len(seeds)) // 2
    count = wanted = 0
    for index, density in enumerate(densities):
        if density < SPARSE * mean and index % 2:  # Every other seed is again an even lattice.
            continue
        u, v = moved[count, 0], moved[count, 1] = seeds[index, 0], seeds[index, 1]
        count, wanted = count + 1, wanted + 1
        if density >= SPARSE * mean and density > BACKGROUND and splits > 0:
            across, down = local_spacing(level, attention, spacing, u, v)
            for end_u, end_v in parted(level, u, v, PARTING * across, PARTING * down):
                moved[count, 0], moved[count, 1] = end_u, end_v
                count += 1
            wanted, splits = wanted + (density > DENSE * mean), splits - 1
    return count, wanted


@inline
def local_spacing(
    level: Level, attention: np.ndarray, spacing: float, u: int, v: int
) -> tuple[float, float]:
    """Return the columns and the rows between seeds around a cell."""
    crowding = np.sqrt(attention[v, u]) if attention.size else 1.0
    return EQUATOR / level.row_scale[v] * spacing / crowding, spacing / crowding


@inline
def mean_strength(
    level: Level, contours: np.ndarray, u: int, v: int, across: int, down: int
) -> int:
    """Average the contours over the valid cells within reach of a cell, rounding down."""
    height, width = contours.shape
    left, right = max(u - across, 0), min(u + across + 1, width)
    if level.wraps:
        left, right = u - min(across, width // 2), u + min(across, width // 2) + 1
    total = cells = 0
    for y in range(max(v - down, 0), min(v + down + 1, height)):
        for x in range(left, right):
            place = uint64(y), uint64(x + width * ((x < 0) - int64(x >= width)))
            counts = not level.valid.size or level.valid[place] != 0
            total, cells = total + contours[place] * counts, cells + counts
    return total // cells


@inline
def parted(level: Level, u: int, v: int, across: float, down: float) -> tuple:
    """Return the two cells on opposite sides of a seed that differ most in colour."""
    best, most = ((u, v), (u, v)), -1
    for right, below in DIRECTIONS:
        du, dv = int(np.rint(across * right)), int(np.rint(down * below))
        one, other = cell_beside(level, u, v, du, dv), cell_beside(level, u, v, -du, -dv)
        contrast = 0
        for plane, values in enumerate(level.colour):
            gap = int64(values[one[1], one[0]]) - int64(values[other[1], other[0]])
            contrast += gap * gap * PLANE_WEIGHTS[plane]
        if contrast > most:
            best, most = (one, other), contrast
    return best


@inline
def cell_beside(level: Level, u: int, v: int, du: int, dv: int) -> tuple[int, int]:
    """Return the cell at an offset, within the level. If that is masked, return (u, v)."""
    _, height, width = level.colour.shape
    x = (u + du) % width if level.wraps else min(max(u + du, 0), width - 1)
    y = min(max(v + dv, 0), height - 1)
    return (u, v) if level.valid.size and not level.valid[y, x] else (x, y)
