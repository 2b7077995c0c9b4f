"""Local binary patterns, reduced to a number that can be averaged."""

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.margins import with_margin

NOISE = 4  # luma; a smaller difference sets no bit


def brighter_neighbours(level: Level) -> np.ndarray:
    """Count the set bits of each cell's pattern: 0 to 8, as uint8.

    The patterns themselves cannot be subtracted, since 127 and 128 differ in every bit.
    """
    luma = level.colour[0]
    height, width = luma.shape
    lit = np.where(level.valid, luma, 0) if level.valid.size else luma
    around = with_margin(lit, 1, level.wraps)
    threshold = np.minimum(luma, 255 - NOISE) + NOISE
    count = np.zeros_like(luma)
    for v, u in np.ndindex(3, 3):
        count += around[v : v + height, u : u + width] > threshold
    return count
