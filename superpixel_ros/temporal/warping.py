"""Move the last frame's labels to where their content has gone, and between pyramid levels."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel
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
        before = before.take(rows, axis=0).take(columns, axis=1)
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
    cells = max(WIDTH * motion.factor // factor, 1)
    for y in range(height):
        blocks = motion.blocks[y * factor // (BLOCK_ROWS * motion.factor)]
        for left in range(0, width, cells):
            block, end = blocks[left * factor // (WIDTH * motion.factor)], min(left + cells, width)
            row = min(max(y + down + round(block[0] * block[2] / factor), 0), height - 1)
            across = right + round(block[1] * block[2] / factor)
            if left + across >= 0 and end + across <= width:
                for x in range(left, end, WIDTH):  # The next block overwrites what is too much.
                    store(labels, (y, x), load(before, (row, x + across)))
                continue
            for x in range(left + across, end + across):
                column = x % width if level.wraps else min(max(x, 0), width - 1)
                labels[y, x - across] = before[row, column]


def doubled(layer: Layer, lag: Shift, finer: Level) -> Layer:
    """Return labels on the next finer level, where half a cell of their lag can be made up."""
    labels = layer.labels
    for axis in 1, 0:
        places = np.arange(finer.colour.shape[1 + axis])
        sources = (places + round(lag[axis] / finer.factor)) // 2
        sources[-1] = places[-1] // 2  # With no row or column lost, regions stay whole.
        labels = labels.take(sources, axis, mode="clip")
    if finer.valid.size:
        unmoved = layer.labels.repeat(2, 0).repeat(2, 1)[: len(labels), : labels.shape[1]]
        labels = np.where(finer.valid, np.where(labels == MASKED, unmoved, labels), MASKED)
    return Layer(labels, layer.regions, finer.factor)
