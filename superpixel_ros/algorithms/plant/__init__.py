"""PLANT: split the frame into rectangles, always where a cut explains the most."""

import math
import time

import numpy as np

from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.plant.rejoin import rejoin
from superpixel_ros.algorithms.plant.sums import integrate, integrate_attention
from superpixel_ros.algorithms.plant.tree import (
    COUNT,
    LEAF,
    PRIORITY,
    STOPS,
    Shape,
    SplitLimits,
    grow,
    paint_leaves,
)
from superpixel_ros.images.level import EQUATOR
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.regions.labels import MASKED

SPREAD_WEIGHT = 0.1  # squared grey levels per squared region side, per squared `compactness`
SURPLUS = 0.3  # share of `n_segments` that is split off and joined again, before refinement
FINISHING_SHARE = 0.35  # of the time from the first cut to the labels
RING_SIDES = 2.0  # a band around a panorama stays whole until it is this few regions high


def partition(task: Task) -> Partition:
    """Split until there are `n_segments` leaves, or `min_priority` or the deadline is reached."""
    level, options = task.level, task.options
    planes, height, width = level.colour.shape
    # A panorama is laid out twice, so that a rectangle across the seam is like any other.
    columns = 2 * width if level.wraps else width
    buffers = task.buffers or BufferPool()
    sums = buffers.array("sums", (height + 1, columns + 1, planes + 2), np.float64)
    integrate(level, sums)

    total = sums.item(height, width, 0)
    region_area = total / EQUATOR / options.n_segments  # in cells
    shape = Shape(
        SPREAD_WEIGHT * options.compactness * options.compactness / region_area,
        RING_SIDES * math.sqrt(region_area),
        width,
        level.wraps,
        total,
        integrate_attention(task.attention, level, buffers),
    )
    wanted = options.n_segments
    most = min(wanted + int(SURPLUS * wanted) * options.refine, height * width, MASKED)
    limits = SplitLimits(options.min_priority, last_cut_ns(task.deadline_ns), task.max_steps)
    leaves, queue = np.empty(most, LEAF), np.empty(most + 1, np.int64)
    count, stop = grow(sums, shape, limits, leaves, queue)
    labels = np.empty((height, width), np.uint16)
    paint_leaves(leaves := leaves[:count], labels)
    regions = rejoin(sums, shape, leaves, labels, queue, wanted) if count > wanted else count
    if level.valid.size:
        labels[level.valid == 0] = MASKED
    stopped_by = STOPS[COUNT if stop == PRIORITY and count >= wanted else stop]
    return Partition(labels, regions, count - 1, stopped_by)


def last_cut_ns(deadline_ns: int) -> int:
    """Return when cutting must stop, so that the leaves can still be painted and joined."""
    if deadline_ns == NEVER:
        return NEVER
    return deadline_ns - int(FINISHING_SHARE * max(deadline_ns - time.thread_time_ns(), 0))
