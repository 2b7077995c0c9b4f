"""Labels at full size, where there is no time or no wish to refine them."""

import numpy as np

from superpixel_ros.kernels.jit import kernel
from superpixel_ros.kernels.lane_memory import load, store, store_pairs
from superpixel_ros.kernels.lanes import WIDTH, where
from superpixel_ros.kernels.prefetch import prefetch_at
from superpixel_ros.regions.labels import MASKED


@kernel
def enlarge(
    coarse: np.ndarray, factor: int, valid: np.ndarray, labels: np.ndarray, top: int, bottom: int
) -> None:
    """Give each valid pixel in rows `top` to `bottom` its cell's label."""
    width = labels.shape[1]
    for y in range(top, bottom):
        if factor == 2:
            for x in range(0, coarse.shape[1], WIDTH):
                prefetch_at(labels, (y + 2, 2 * x))
                cells = load(coarse, (y >> 1, x))
                store_pairs(labels, (y, 2 * x), cells, cells)
        elif factor > 1 and (y == top or y % factor == 0):
            for cell, label in enumerate(coarse[y // factor]):
                for x in range(cell * factor, (cell + 1) * factor, WIDTH):
                    store(labels, (y, x), label)  # The next cell overwrites what is too much.
        else:
            source, row = (labels, y - 1) if factor > 1 else (coarse, y)
            for x in range(0, width, WIDTH):
                store(labels, (y, x), load(source, (row, x)))
    if valid.size:
        for y in range(top, bottom):
            for x in range(0, width, WIDTH):
                store(labels, (y, x), where(load(valid, (y, x)) != 0, load(labels, (y, x)), MASKED))
