"""Move the last frame's labels to where their content has gone, and between pyramid levels."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel, wrapped
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.temporal.motion import BLOCK_ROWS, Motion

Shift = tuple[float, float]  # pixels down and right


class Layer(NamedTuple):
    """Regions on the cells of a pyramid level."""

    labels: np.ndarray
    regions: int
    factor: int


def warp(last: Layer, lag: Shift, motion: Motion, level: Level) -> tuple[Layer, Shift]:
    """Move labels by whole cells of a level. The *lag* is the motion that is still to be made."""
    before, factor = last.labels, level.factor
    if last.factor != factor:
        rows, columns = (np.arange(size) * factor // last.factor for size in level.colour.shape[1:])
        before = before.take(columns, axis=1).take(rows, axis=0)
    lower, further = motion.down + lag[0], motion.right + lag[1]
    down, right = round(lower / factor), round(further / factor)
    labels = np.empty_like(before)
    shift_blocks(before, motion, down, right, level, labels)
    if level.valid.size:
        labels[level.valid == 0] = MASKED
    return Layer(labels, last.regions, factor), (lower - down * factor, further - right * factor)


@kernel
def shift_blocks(
    before: np.ndarray, motion: Motion, down: int, right: int, level: Level, labels: np.ndarray
) -> None:
    """Regions at the frame's edge stretch over what comes into view."""
    (height, width), factor = labels.shape, level.factor
    rows = max(BLOCK_ROWS * motion.factor // factor, 1)
    cells = max(WIDTH * motion.factor // factor, 1)
    for top in range(0, height, rows):
        blocks = motion.blocks[top * factor // (BLOCK_ROWS * motion.factor)]
        for left in range(0, width, cells):
            block, end = blocks[left * factor // (WIDTH * motion.factor)], min(left + cells, width)
            lower = down + round(block[0] * block[2] / factor)
            across = right + round(block[1] * block[2] / factor)
            for y in range(top, min(top + rows, height)):
                row = min(max(y + lower, 0), height - 1)
                if left + across >= 0 and end + across <= width:
                    for x in range(left, end, WIDTH):  # The next block overwrites what is too much.
                        store(labels, (y, x), load(before, (row, x + across)))
                    continue
                for x in range(left + across, end + across):
                    column = wrapped(x, width) if level.wraps else min(max(x, 0), width - 1)
                    labels[uint64(y), uint64(x - across)] = before[uint64(row), uint64(column)]


def doubled(labels: np.ndarray, lag: Shift, finer: Level) -> np.ndarray:
    """Return labels on the next finer level, where half a cell of their lag can be made up.

    The outer rows and columns stay. With none lost, regions stay whole.
    """
    (height, width), (down, right) = finer.colour.shape[1:], (round(x / finer.factor) for x in lag)
    wide = (labels * np.uint32(0x10001)).view(np.uint16)[:, :width]  # each label twice
    rows = np.arange(height)
    unmoved = wide[rows // 2] if finer.valid.size else None
    wide[:, 1:-1] = wide[:, 1 + right : width - 1 + right]
    rows[1:-1] += down
    moved = wide[rows // 2]
    if unmoved is None:
        return moved
    return np.where(finer.valid, np.where(moved == MASKED, unmoved, moved), MASKED)
