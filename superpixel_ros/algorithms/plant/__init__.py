"""PLANT: split the frame into rectangles, always where a cut explains the most."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.plant.rejoin import OFFER, Forest, join_leaves
from superpixel_ros.algorithms.plant.sums import NO_SUMS, integrate, integrate_attention
from superpixel_ros.algorithms.plant.tree import (
    COUNT,
    LEAF,
    PRIORITY,
    STOPS,
    Shape,
    SplitLimits,
    Tree,
    grow,
    paint_leaves,
)
from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.clock import NEVER, now_ns
from superpixel_ros.kernels.jit import bind, kernel
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.options import Options

SPREAD_WEIGHT = 0.1  # squared grey levels per squared region side, per squared `compactness`
SURPLUS = 0.3  # share of `n_segments` that is split off and joined again, before refinement
FINISHING_SHARE = 0.35  # of the time from the first cut to the labels
RING_SIDES = 2.0  # a band around a panorama stays whole until it is this few regions high


class Goal(NamedTuple):
    regions: int
    compactness: float
    min_priority: float


def partition(task: Task) -> Partition:
    """Split until there are `n_segments` leaves, or `min_priority` or the deadline is reached."""
    level, options, buffers = task.level, task.options, task.buffers or BufferPool()
    run, labels = buffers.kept("plant", (id(level), options), prepare, level, options, buffers)
    attention = integrate_attention(task.attention, level, buffers)
    regions, splits, stop = run(attention, task.deadline_ns, task.max_steps)
    if level.valid.size:
        labels[level.valid == 0] = MASKED
    return Partition(labels, regions, splits, STOPS[stop])


def prepare(level: Level, options: Options, buffers: BufferPool) -> tuple[Callable, np.ndarray]:
    """Return `plant` bound to a level, and the labels that it fills."""
    (planes, height, width), wanted = level.colour.shape, options.n_segments
    # A panorama is laid out twice, so that a rectangle across the seam is like any other.
    columns = 2 * width if level.wraps else width
    sums = buffers.array("sums", (height + 1, columns + 1, planes + 2), np.float64)
    most = min(wanted + int(SURPLUS * wanted) * options.refine, height * width, MASKED)
    leaves, labels = np.empty(most, LEAF), np.empty((height, width), np.uint16)
    forest = Forest(np.empty(most, np.int32), np.empty(most, OFFER), np.empty(most + 1, np.int64))
    goal = Goal(wanted, float(options.compactness), float(options.min_priority))
    return bind(plant, level, goal, sums, leaves, forest, labels, like=(NO_SUMS, 0, 0)), labels


@kernel
def plant(
    level: Level,
    goal: Goal,
    sums: np.ndarray,
    leaves: np.ndarray,
    forest: Forest,
    labels: np.ndarray,
    attention: np.ndarray,
    deadline_ns: int,
    max_splits: int,
) -> tuple[int, int, int]:
    """Return the counts of regions and of splits, and the limit that was reached."""
    integrate(level, sums)
    total, width = sums[-1, labels.shape[1], 0], labels.shape[1]
    region_area = total / EQUATOR / goal.regions  # in cells
    spread_weight = SPREAD_WEIGHT * goal.compactness * goal.compactness / region_area
    ring_height = RING_SIDES * np.sqrt(region_area)
    shape = Shape(spread_weight, ring_height, width, level.wraps, total, attention)
    if deadline_ns != NEVER:  # The leaves must still be painted and joined.
        deadline_ns -= int(FINISHING_SHARE * max(deadline_ns - now_ns(), 0))
    limits = SplitLimits(goal.min_priority, deadline_ns, max_splits)
    count, stop = grow(Tree(sums, shape, leaves, forest.queue), limits)
    paint_leaves(leaves[:count], labels)
    regions = count
    if count > goal.regions:
        grown = Tree(sums, shape, leaves[:count], forest.queue)
        regions = join_leaves(grown, labels, forest, goal.regions)
    return regions, count - 1, COUNT if stop == PRIORITY and count >= goal.regions else stop
