"""Merge the connected pieces of a label image, cheapest first, until few enough are left.

This caps the seeds, and after the clustering it makes every region one piece.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.attention import NO_ATTENTION, attention_near
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.connectivity import Runs, absorb_and_number, pieces
from superpixel_ros.regions.moments import MOMENTS, centroid
from superpixel_ros.regions.runs import add_along
from superpixel_ros.regions.union_find import number_sets, root, unite

MEANS = np.dtype([(name, np.float32) for name in ("area", "grey", "x", "y")])

SHARE = 0.5  # of the regions may merge in one round: those whose merges cost least
SPECK = 3  # cells; a smaller piece is a dead pixel or noise, and merges at next to no cost
INDISTINCT = 1.0  # regions that cost less than this merge even when there are few enough


class MergeCosts(NamedTuple):
    """What a merge costs, in squared grey levels over one region of the mean area."""

    area: np.float32  # the mean, in cells
    shape: np.float32  # the squared grey difference that costs as much as one cell of distance
    knee: np.float32  # share of the mean area below which contrast counts for more than its area
    attention: np.ndarray = NO_ATTENTION  # Where it is 2, the mean area is half as large.


class PieceSets(NamedTuple):
    """Disjoint sets of pieces. All but `parents` holds only at a set's root."""

    parents: np.ndarray
    means: np.ndarray
    partners: np.ndarray  # the neighbour that costs least to merge with
    costs: np.ndarray  # of that merge; infinite without a neighbour


def merge_pieces(
    labels: np.ndarray,
    luminance: np.ndarray,
    merge_costs: MergeCosts,
    most: int,
    buffers: BufferPool,
    give_up: Callable[[], bool] = lambda: False,
) -> int:
    """Relabel in place and return the count, or leave the labels and return 0 on giving up.

    A region that a mask cuts off from all others does not count towards `most`.
    """
    runs = pieces(labels, wraps=False)
    first_runs = np.flatnonzero(runs.parents == np.arange(len(runs.parents)))
    count = number_sets(runs.parents)
    forest = PieceSets(
        np.arange(count, dtype=np.int32),
        buffers.array("ssce means", (count,), MEANS),
        np.full(count, -1, np.int32),
        np.empty(count, np.float32),
    )
    running = np.zeros(labels.shape[1] + 1, np.int32)
    measure(runs, luminance, running, np.zeros(count, MOMENTS), forest.means)
    pairs = buffers.array("ssce pairs", (3 * len(runs.ends), 2), np.uint32)
    pairs = pairs[: list_pairs(runs, forest.partners, pairs)]
    merging = True
    while merging:
        if give_up():
            return 0
        pairs = pairs[: find_partners(pairs, forest, merge_costs)]
        merging = merge_cheapest(forest, merge_costs, most)
    runs.parents[:] = np.append(first_runs[forest.parents], -1)[runs.parents]
    runs.settled[:] = True
    return absorb_and_number(labels, runs, wraps=False)


def merge_cheapest(forest: PieceSets, merge_costs: MergeCosts, most: int) -> bool:
    """Make one round of merges, and tell whether any was called for."""
    linked = np.flatnonzero(forest.costs < np.inf)
    costs = forest.costs[linked]
    surplus = len(linked) - most
    if surplus <= 0:
        limit, surplus = INDISTINCT, len(linked)
    else:
        some = np.sort(costs[:: len(costs) // 256 | 1])
        limit = float(some[int(SHARE * len(some))])
    willing = linked[costs <= limit]
    if len(willing) > surplus:
        willing = willing[np.argsort(forest.costs[willing], kind="stable")]
    return merge_partners(willing, forest, merge_costs, limit, surplus) > 0


@inline
def merge_cost(one: np.record, other: np.record, merge_costs: MergeCosts) -> np.float32:
    """Return Ward's rise in squared error, but with small regions' contrast counting for more."""
    grey, x, y = one.grey - other.grey, one.x - other.x, one.y - other.y
    weight = one.area * other.area / ((one.area + other.area) * merge_costs.area)
    apart = x * x + y * y
    if merge_costs.attention.size:
        attention = attention_near(
            merge_costs.attention, (one.x + other.x) / 2, (one.y + other.y) / 2
        )
        weight, apart = weight * attention, apart * attention
    cost = grey * grey * np.sqrt(merge_costs.knee * weight) + merge_costs.shape * apart * weight
    is_speck = min(one.area, other.area) < min(np.float32(SPECK), merge_costs.area / np.float32(8))
    return cost * np.float32(1e-6) if is_speck else cost


@kernel
def find_partners(pairs: np.ndarray, forest: PieceSets, merge_costs: MergeCosts) -> int:
    """Note each set's cheapest neighbour. Move the pairs still apart first, and count them."""
    parents, means, partners, costs = forest
    for piece in range(len(parents)):
        parents[piece] = parents[np.uint32(parents[piece])]
        partners[piece], costs[piece] = -1, np.inf
    apart = 0
    for index in range(len(pairs)):
        apart = add_pair(parents[pairs[index, 0]], parents[pairs[index, 1]], partners, pairs, apart)
    for index in range(apart):
        one, other = pairs[index, 0], pairs[index, 1]
        cost = merge_cost(means[one], means[other], merge_costs)
        for region, partner in ((one, other), (other, one)):
            partners[region] = partner if cost < costs[region] else partners[region]
            costs[region] = min(cost, costs[region])
    return apart


@kernel
def merge_partners(
    willing: np.ndarray, forest: PieceSets, merge_costs: MergeCosts, limit: float, most: int
) -> int:
    """Merge regions with their partners, unless an earlier merge made that too dear; count them."""
    parents, means, partners, _ = forest
    merged = 0
    for region in willing:
        one, other = root(parents, region), root(parents, partners[region])
        if (
            merged < most
            and one != other
            and merge_cost(means[one], means[other], merge_costs) <= limit
        ):
            one, other = unite(parents, one, other)
            kept, gone = means[one], means[other]
            kept.area += gone.area
            share = gone.area / kept.area
            kept.grey += share * (gone.grey - kept.grey)
            kept.x += share * (gone.x - kept.x)
            kept.y += share * (gone.y - kept.y)
            merged += 1
    return merged


@kernel
def list_pairs(runs: Runs, last_met: np.ndarray, pairs: np.ndarray) -> int:
    """List the pieces that touch, and return how many pairs there are."""
    count, piece = 0, runs.parents
    for y in range(len(runs.rows) - 1):
        start, end = runs.rows[y], runs.rows[y + 1]
        for run in range(start + 1, end):
            count = add_pair(piece[run - 1], piece[run], last_met, pairs, count)
        upper, lower = runs.rows[max(y - 1, 0)], start
        while y and lower < end:
            above, below = uint64(upper), uint64(lower)
            count = add_pair(piece[above], piece[below], last_met, pairs, count)
            upper += runs.ends[above] <= runs.ends[below]
            lower += runs.ends[below] <= runs.ends[above]
    return count


@inline
def add_pair(one: int, other: int, last_met: np.ndarray, pairs: np.ndarray, count: int) -> int:
    """List two different, unmasked pieces unless they met just now, and return the new count."""
    if min(one, other) < 0:
        return count
    low, high = np.uint32(min(one, other)), np.uint32(max(one, other))
    pairs[uint64(count), 0], pairs[uint64(count), 1] = low, high
    is_new = (low != high) & (last_met[high] != low)
    last_met[high] = low if is_new else last_met[high]
    return count + is_new


@kernel
def measure(
    runs: Runs, luminance: np.ndarray, running: np.ndarray, sums: np.ndarray, means: np.ndarray
) -> None:
    for y in range(len(luminance)):
        add_along(luminance[y], running)
        start = 0
        for run in range(runs.rows[y], runs.rows[y + 1]):
            piece, end = runs.parents[run], int64(runs.ends[run])
            if piece >= 0:
                total = sums[piece]
                total.area += end - start
                total.values[0] += running[end] - running[start]
                total.u += (end - start) * (start + end - 1) // 2
                total.v += (end - start) * 2 * y
            start = end
    for piece, mean in enumerate(means):
        total = sums[piece]
        mean.area, mean.grey = total.area, total.values[0] / total.area
        mean.x, mean.y = centroid(total)
