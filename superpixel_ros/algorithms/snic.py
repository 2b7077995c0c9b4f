"""SNIC: regions grow from a grid of seeds, optionally with texture and adaptive compactness."""

import numpy as np

from superpixel_ros.algorithms.growth.grid import distinct, fibonacci_seeds, grid_seeds
from superpixel_ros.algorithms.growth.grower import Metric, grow
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.images.level import Level, with_margin
from superpixel_ros.kernels.buffers import BufferPool

COMPACTNESS_SCALE = 2.2  # luma per unit of `compactness`; 10 is as compact as the original's m = 10
GAMMA = 10
LOOSEST = 1 / 16
# (m / 255)² for each mean deviation, with m = 255 × (1 − deviation / 255) ^ GAMMA. The powers are
# of integers, since those of floats differ between CPUs.
TIGHTNESS = np.array(
    [max(steady ** (2 * GAMMA) / 255 ** (2 * GAMMA), LOOSEST) for steady in range(255, -1, -1)],
    np.float32,
)
NOISE = 4  # luma; a smaller difference sets no bit


def partition(task: Task) -> Partition:
    """Grow `n_segments` regions, or one per valid cell if there are fewer cells."""
    options = task.options
    metric = Metric(COMPACTNESS_SCALE * options.compactness)
    if options.adaptive_compactness:
        metric = metric._replace(tightness=TIGHTNESS)
    if options.texture_weight:
        scale = np.rint(np.arange(9) * options.texture_weight).clip(0, 255).astype(np.uint8)
        metric = metric._replace(texture=scale[brighter_neighbours(task.level)])
    if task.attention is None:
        level, wanted, buffers = task.level, options.n_segments, task.buffers or BufferPool()
        layout = wanted, level.colour.shape, level.row_scale.tobytes(), level.valid.tobytes()
        seeds = buffers.kept("grid seeds", (layout, level.wraps), grid_seeds, level, wanted)
        return grow(task, seeds, metric)[0]
    seeds = fibonacci_seeds(task.level, options.n_segments, task.attention)  # A grid cannot bend.
    return grow(task, distinct(seeds), metric)[0]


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
