"""Seeds that follow the content: two for one where contours are dense, one for two where sparse."""

import cv2
import numpy as np

from superpixel_ros.algorithms.growth.grower import CHROMA_WEIGHT
from superpixel_ros.algorithms.growth.space import seed_spacing
from superpixel_ros.images.level import EQUATOR, Level

SPARSE, DENSE = 0.75, 1.2  # contour density, over the frame's mean
BACKGROUND = 2  # added to every density, so that a frame with hardly a contour keeps its lattice
WINDOW = 0.5  # seed spacings, from a seed to the sides of the square whose density it has
PARTING = 0.22  # seed spacings, from a seed to each of the two that replace it
DIRECTIONS = np.array([(1, 0), (0, 1), (0.7, 0.7), (0.7, -0.7)])
PLANE_WEIGHTS = np.array([1, CHROMA_WEIGHT**2, CHROMA_WEIGHT**2, 1], np.int32)
MOST_SEEDS = 60_000
EMPHASIS = (np.arange(256) ** 2 // 255).astype(np.uint8)  # one strong contour outweighs much grain


def redistributed(
    seeds: np.ndarray, level: Level, contours: np.ndarray, attention: np.ndarray | None = None
) -> np.ndarray:
    """Return between half and twice as many seeds, given Fibonacci seeds in their own order."""
    spacing = seed_spacing(level, len(seeds))
    spacings = np.stack([EQUATOR / level.row_scale[seeds[:, 1]], np.ones(len(seeds))], 1) * spacing
    if attention is not None:
        spacings /= np.sqrt(attention[seeds[:, 1], seeds[:, 0], None])
    density = BACKGROUND + mean_strength(
        seeds, (WINDOW * spacings).astype(int), level, cv2.LUT(contours, EMPHASIS)
    )
    mean = density.sum() / len(seeds)
    dense = np.flatnonzero(density > DENSE * mean)[: MOST_SEEDS - len(seeds)]
    kept = density >= SPARSE * mean
    kept[::2] = True  # Every other Fibonacci seed is again an even lattice.
    kept[dense] = False
    return np.concatenate([seeds[kept], parted(seeds[dense], PARTING * spacings[dense], level)])


def mean_strength(
    seeds: np.ndarray, reach: np.ndarray, level: Level, contours: np.ndarray
) -> np.ndarray:
    """Average the contours over the valid cells within `reach` of each seed, rounding down."""
    height, width = contours.shape
    (left, top), (right, bottom) = (seeds - reach).T, (seeds + reach + 1).T
    rows, columns = np.stack([top, bottom]).clip(0, height), np.stack([left, right])
    if level.wraps:
        laps, columns = np.divmod(columns, width)
    else:
        laps, columns = np.zeros_like(columns), columns.clip(0, width)

    def total(plane: np.ndarray) -> np.ndarray:
        sums = cv2.integral(plane, sdepth=cv2.CV_64F)
        corners = sums[rows[:, None], columns] + laps * sums[rows[:, None], width]
        return corners[1, 1] - corners[1, 0] - corners[0, 1] + corners[0, 0]

    if level.valid.size:
        valid = (level.valid != 0).view(np.uint8)
        return total(contours * valid) // total(valid)
    return total(contours) // (np.diff(rows, axis=0) * np.diff(columns + laps * width, axis=0))[0]


def parted(seeds: np.ndarray, reach: np.ndarray, level: Level) -> np.ndarray:
    """Replace each seed by two, on the opposite sides of it that differ most in colour."""
    height, width = level.colour.shape[1:]
    offsets = np.rint(reach[:, None] * DIRECTIONS).astype(int)
    ends = seeds[:, None] + np.stack([offsets, -offsets])  # side, seed, direction, (u, v)
    if level.wraps:
        ends[..., 0] %= width
    ends = ends.clip(0, (width - 1, height - 1))
    if level.valid.size:
        ends = np.where(level.valid[ends[..., 1], ends[..., 0], None], ends, seeds[:, None])
    colours = level.colour[:, ends[..., 1], ends[..., 0]].astype(np.int32)
    contrast = np.square(colours[:, 0] - colours[:, 1]).T @ PLANE_WEIGHTS[: len(colours)]
    return ends[:, np.arange(len(seeds)), contrast.argmax(axis=0)].reshape(-1, 2)
