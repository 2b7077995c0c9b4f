"""Split the regions in which something new has appeared, and merge dull ones to pay for that."""

from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.algorithms.plant.sums import TERMS
from superpixel_ros.algorithms.plant.tree import COUNT, DEADLINE, PRIORITY, SplitLimits
from superpixel_ros.kernels.clock import expired
from superpixel_ros.kernels.heap import INDEX, pop, push
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.temporal.edits import best_partner, merge, split
from superpixel_ros.temporal.motion import Motion
from superpixel_ros.temporal.region_table import (
    Box,
    RegionTable,
    as_tuple,
    box,
    column_in,
    priority,
)

MARGIN = 4.0  # A split needs this many times the priority of the merge that pays for it.
AT_REST = 0.1  # of its priority counts, where the picture has not changed
LEAST_GROWTH = 2.8  # Two like regions together have this many times the priority of each.
STEPS_PER_LOOK = 64  # at the clock; even a frame that is late gets so many


class Goal(NamedTuple):
    regions: int
    seen: Box  # the cells that were in view a frame ago


class Queues(NamedTuple):
    splits: np.ndarray  # a queue of regions, by priority
    merges: np.ndarray  # the same, lowest first
    changed: np.ndarray  # per region: its part of the picture has changed, or it has
    lines: np.ndarray  # scratch for `split`


def split_and_merge(
    regions: RegionTable, used: int, motion: Motion, wanted: int, limits: SplitLimits
) -> tuple[np.ndarray, int, int]:
    """Return whether each region has changed, the steps taken, and what stopped them.

    New regions take the labels from `used` on. Any region may be left in pieces.
    """
    rows, (height, width) = len(regions.table), regions.labels.shape
    down, right = (round(pixels / regions.level.factor) for pixels in (motion.down, motion.right))
    left, end = (-width, 2 * width) if regions.level.wraps else (-right, width - right)
    goal = Goal(wanted, (-down, left, height - down, end))
    heaps = np.empty((2, rows + 1), np.int64)
    lines = np.zeros((3, max(height, width) + 1, TERMS))
    queues = Queues(heaps[0], heaps[1], np.zeros(rows, np.bool_), lines)
    used, steps, stop = rebalance(regions, used, motion, goal, limits, queues)
    return queues.changed[:used], steps, stop


@kernel
def rebalance(
    regions: RegionTable, used: int, motion: Motion, goal: Goal, limits: SplitLimits, queues: Queues
) -> tuple[int, int, int]:
    """Split while regions are missing; then make room for each split that is worth a merge."""
    table, splits, merges = regions.table, queues.splits, queues.merges
    count, steps = queue_regions(regions, used, motion, queues), 0
    while used < len(table):
        late = steps % STEPS_PER_LOOK == STEPS_PER_LOOK - 1 and expired(limits.deadline_ns)
        if late or steps == limits.splits:
            return used, steps, DEADLINE
        steps += 1
        urgency, label = (key(splits), splits[1] & INDEX) if splits[0] else (0.0, 0)
        worth = max(urgency, limits.min_priority) / MARGIN
        if count < goal.regions and urgency > limits.min_priority:
            pop(splits)
            share = 1.0 if queues.changed[label] else AT_REST
            if table[label].priority and split(regions, label, used, goal.seen, queues.lines):
                for half in (label, used):
                    queues.changed[half] = True
                    push(splits, share * table[half].priority, half)
                count, used = count + 1, used + 1
        elif not merges[0] or LEAST_GROWTH / key(merges) > worth:
            break
        elif urgency > limits.min_priority and not (
            table[label].priority and queues.changed[label]
        ):
            pop(splits)
        else:
            count -= merge_with_neighbour(
                regions, pop(merges), worth, urgency <= limits.min_priority, queues
            )
    return used, steps, PRIORITY if count < goal.regions and limits.min_priority else COUNT


@inline
def queue_regions(regions: RegionTable, used: int, motion: Motion, queues: Queues) -> int:
    """Queue the regions by priority, and count them."""
    queues.splits[0] = queues.merges[0] = 0
    for label in range(used):
        region = regions.table[label]
        if region.sums[0]:
            region.priority = priority(regions, as_tuple(region.sums), box(regions, region))
            queues.changed[label] = touches_change(regions, region, motion)
            push(
                queues.splits, region.priority * (1.0 if queues.changed[label] else AT_REST), label
            )
            push(queues.merges, 1 / region.priority, label)
    return int(queues.splits[0])


@inline
def touches_change(regions: RegionTable, region: Any, motion: Motion) -> bool:
    top, left, bottom, right = box(regions, region)
    per_cell = regions.level.factor / motion.block_size  # blocks
    for row in range(int(top * per_cell), int((bottom - 1) * per_cell) + 1):
        for column in range(left, right):
            if motion.blocks[row, int(column_in(regions, column) * per_cell)].changed:
                return True
    return False


@inline
def merge_with_neighbour(
    regions: RegionTable, dull: int, worth: float, unasked: bool, queues: Queues
) -> bool:
    """Merge a region with a neighbour, if their priority is below `worth`.

    The larger keeps its label. Return whether one region less counts, as it also does when this
    one is an island of a mask.
    """
    if not regions.table[dull].priority or (unasked and not queues.changed[dull]):
        return False
    partner, cost = best_partner(regions, dull)
    if cost < worth:
        if regions.table[dull].sums[0] > regions.table[partner].sums[0]:
            dull, partner = partner, dull
        merge(regions, partner, dull)
        queues.changed[partner] = True
    return cost < worth or (partner < 0 and regions.level.valid.size > 0)


@inline
def key(queue: np.ndarray) -> float:
    """Return the priority at the head of a queue."""
    return float(np.int64(queue[1] & ~INDEX).view(np.float64))
