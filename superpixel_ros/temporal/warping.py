"""Move the last frame's regions to where their content has gone."""

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, where
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.temporal.motion import Motion


@kernel
def warp_labels(
    before: np.ndarray, motion: Motion, level: Level, fresh: int, labels: np.ndarray
) -> None:
    """Fill the level's `labels` from those of the frame before, at the same level.

    Regions at the frame's edge stretch over what comes into view. What a mask uncovers is `fresh`.
    """
    height, width = labels.shape
    factor, cells = level.factor, max(motion.block_size // level.factor, 1)
    for top in range(0, height, cells):
        for left in range(0, width, cells):
            block = motion.blocks[
                top * factor // motion.block_size, left * factor // motion.block_size
            ]
            down = round((motion.down + block.down) / factor)
            right, end = round((motion.right + block.right) / factor), min(left + cells, width)
            for y in range(top, min(top + cells, height)):
                row = min(max(y + down, 0), height - 1)
                if left + right >= 0 and end + right <= width:
                    for x in range(left, end, WIDTH):  # The next block overwrites what is too much.
                        store(labels, (y, x), load(before, (row, x + right)))
                    continue
                for x in range(left + right, end + right):
                    column = x % width if level.wraps else min(max(x, 0), width - 1)
                    labels[y, x - right] = before[row, column]
    for y in range(height):
        for x in range(0, width, WIDTH):
            label = load(labels, (y, x))
            label = where(label == MASKED, fresh, label)
            if level.valid.size:
                label = where(load(level.valid, (y, x)) != 0, label, MASKED)
            store(labels, (y, x), label)


def resampled(labels: np.ndarray, factor: int, level: Level) -> np.ndarray:
    """Return labels whose cells are `factor` pixels wide on the cells of another level."""
    rows, columns = (np.arange(size) * level.factor // factor for size in level.colour.shape[1:])
    return labels.take(rows, axis=0).take(columns, axis=1)
