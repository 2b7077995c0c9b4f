"""The best claim on each cell, packed into a uint32 so that the lower number wins.

From the top: 11 bits of cost (0 once the cell has joined), 5 of barrier, 16 of label.
"""

import numpy as np
from numba import uint32, uint64

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.labels import MASKED

COST_SHIFT = 21
COSTS = 1 << 11
BARRIER_SHIFT = 16
MAX_BARRIER = 31
LABEL_BITS = 0xFFFF
JOINED = (1 << COST_SHIFT) - 1  # the highest claim with no cost
UNCLAIMED = 0xFFFFFFFF

STEP = 1 << 16  # one cell of distance, above the label, while the gaps are filled


def open_claims(valid: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the claims before growth. Masked cells have joined, so nothing grows into them."""
    if valid.size:
        return np.where(valid, np.uint32(UNCLAIMED), np.uint32(MASKED))
    return np.full((height, width), UNCLAIMED, np.uint32)


def settled_labels(claims: np.ndarray, level: Level, complete: bool) -> np.ndarray:
    """Turn claims into labels. Unless all cells have joined, the rest take the nearest claim."""
    if complete:
        return claims.astype(np.uint16)
    fill_gaps(claims, bool(level.wraps))
    labels = claims.astype(np.uint16)
    if level.valid.size:
        labels[level.valid == 0] = MASKED
    return labels


@kernel
def fill_gaps(claims: np.ndarray, wraps: bool) -> None:
    """Spread labels by city-block distance, which keeps each region in one piece."""
    height, width = claims.shape
    for v in range(height):
        row = claims[v]
        for u in range(width):
            label = row[u] & LABEL_BITS
            row[u] = UNCLAIMED if label == MASKED else label
        carry_along(row, wraps)
        carry_along(row[::-1], wraps)
    for turn in range(1, 2 * height - 1):  # down the rows, then up again
        row = claims[min(turn, 2 * height - 2 - turn)]
        before = claims[min(turn - 1, 2 * height - 1 - turn)]
        for u in range(width):
            farther = uint32(min(before[u], uint32(UNCLAIMED - STEP - 1)) + STEP)
            row[u] = min(row[u], farther)


@inline
def carry_along(row: np.ndarray, wraps: bool) -> None:
    """Carry the nearest label along a row, and on over the seam for as long as it is nearest."""
    reach = uint64(UNCLAIMED)
    for u in range(len(row)):
        reach = min(reach + uint64(STEP), uint64(row[u]))
        row[u] = reach
    for u in range(len(row) if wraps else 0):
        reach += uint64(STEP)
        if reach >= row[u]:
            break
        row[u] = reach
