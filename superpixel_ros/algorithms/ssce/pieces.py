"""Merge the connected pieces of a label image, cheapest first, until few enough are left.

This caps the seeds, and after the clustering it makes every region one piece.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint32, uint64

from superpixel_ros.images.attention import NO_ATTENTION, attention_near
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.connectivity import Runs, absorb_and_number, pieces
from superpixel_ros.regions.runs import add_along
from superpixel_ros.regions.union_find import number_sets, root, unite

MEANS = np.dtype([(name, np.float32) for name in ("area", "grey", "x", "y")])
SUMS = np.dtype([(name, np.int64) for name in ("area", "grey", "x", "y")])

RECENT_PAIRS = 4096  # remembered, so as not to list them again
PIECE_BITS = np.uint64(0xFFFFFFFF)
ROUNDING = 2.0**-19  # more than a cost changes, relatively, by holding a piece in those bits

SHARE = 0.5  # of the regions may merge in one round: those whose merges cost least
# While there are over EARLY times too many, they are small and the order matters less.
EARLY, EARLY_SHARE = 4, 0.95
SPECK = 3  # cells; a smaller piece is a dead pixel or noise, and merges at next to no cost
INDISTINCT = 1.0  # regions that cost less than this merge even when there are few enough


class MergeCosts(NamedTuple):
    """What a merge costs, in squared grey levels over one region of the mean area."""

    area: np.float32  # the mean, in cells
    shape: np.float32  # the squared grey difference that costs as much as one cell of distance
    knee: np.float32  # share of the mean area below which contrast counts for more than its area
    attention: np.ndarray = NO_ATTENTION  # Where it is 2, the mean area is half as large.


class PieceSets(NamedTuple):
    """Disjoint sets of pieces. `means` and `offers` hold only at a set's root."""

    parents: np.ndarray
    means: np.ndarray
    offers: np.ndarray  # the cheapest merge, as `ranked` makes it; infinite without a neighbour


class TouchingPieces(NamedTuple):
    """The sets that touch."""

    listed: np.ndarray  # uint64: the higher piece above the lower
    recent: np.ndarray  # a hash table of those, in which the newest wins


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
    count = number_sets(runs.parents)
    forest = PieceSets(
        np.arange(count, dtype=np.int32),
        buffers.array("ssce means", (count,), MEANS),
        buffers.array("ssce offers", (count,), np.float64),
    )
    running = np.zeros(labels.shape[1] + 1, np.int32)
    measure(runs, luminance, running, np.zeros(count, SUMS), forest.means)
    pairs = TouchingPieces(
        buffers.array("ssce pairs", (3 * len(runs.ends),), np.uint64),
        np.zeros(RECENT_PAIRS, np.uint64),
    )
    touching, roots = list_pairs(runs, pairs), np.arange(count, dtype=np.uint32)
    while True:
        if give_up():
            return 0
        roots = roots[: find_partners(pairs.listed[:touching], roots, forest, merge_costs)]
        if not merge_cheapest(roots, forest, merge_costs, most):
            break
        touching = update_pairs(pairs, touching, roots, forest.parents)
    join_runs(runs, forest.parents, np.full(count, -1, np.int32))
    return absorb_and_number(labels, runs, wraps=False)


def merge_cheapest(
    roots: np.ndarray, forest: PieceSets, merge_costs: MergeCosts, most: int
) -> bool:
    """Make one round of merges, and tell whether any was called for."""
    surplus = len(roots) - most
    if surplus <= 0:
        limit, surplus = INDISTINCT, len(roots)
    else:
        some = np.sort(forest.offers[roots[:: len(roots) // 256 | 1]])
        share = EARLY_SHARE if len(roots) > EARLY * most else SHARE
        limit = float(some[int(share * len(some))]) * (1 + ROUNDING)
    willing = np.empty(len(roots))
    willing = willing[: list_willing(roots, forest.offers, limit, willing)]
    if len(willing) > surplus:
        willing.sort()
    return merge_partners(willing, forest, merge_costs, limit, surplus) > 0


@inline
def ranked(cost: float | np.float32, piece: int) -> float:
    """Put a piece in the low bits of a cost. The least of such floats is found without a branch."""
    return np.uint64(np.float64(cost).view(np.uint64) & ~PIECE_BITS | uint64(piece)).view(
        np.float64
    )


@inline
def piece_of(offer: float) -> int:
    return uint32(np.float64(offer).view(np.uint64))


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
        weight, apart = weight * float32(attention), apart * float32(attention)
    cost = grey * grey * np.sqrt(merge_costs.knee * weight) + merge_costs.shape * apart * weight
    is_speck = min(one.area, other.area) < min(np.float32(SPECK), merge_costs.area / np.float32(8))
    return cost * (float32(not is_speck) + float32(1e-6)) + float32(1e-20)  # never a denormal


@kernel
def find_partners(
    pairs: np.ndarray, roots: np.ndarray, forest: PieceSets, merge_costs: MergeCosts
) -> int:
    """Note each set's cheapest neighbour. Move the roots that have one first, and count them."""
    _, means, offers = forest
    for piece in roots:
        offers[piece] = np.inf
    for pair in pairs:
        one, other = uint32(pair), pair >> uint64(32)
        cost = merge_cost(means[one], means[other], merge_costs)
        for piece, offer in ((uint64(one), ranked(cost, other)), (other, ranked(cost, one))):
            offers[piece] = offer if offer < offers[piece] else offers[piece]
    linked = 0
    for piece in roots:
        roots[uint64(linked)] = piece
        linked += offers[piece] < np.inf
    return linked


@kernel
def list_willing(roots: np.ndarray, offers: np.ndarray, limit: float, willing: np.ndarray) -> int:
    """List and count the sets whose cheapest merge is within the limit, each `ranked` by it."""
    count = 0
    for piece in roots:
        willing[uint64(count)] = ranked(offers[piece], piece)
        count += offers[piece] <= limit
    return count


@kernel
def merge_partners(
    willing: np.ndarray, forest: PieceSets, merge_costs: MergeCosts, limit: float, most: int
) -> int:
    """Merge regions with their partners, unless an earlier merge made that too dear; count them."""
    parents, means, offers = forest
    merged = 0
    for entry in willing:
        piece = piece_of(entry)
        one, other = root(parents, piece), root(parents, piece_of(offers[piece]))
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
def list_pairs(runs: Runs, pairs: TouchingPieces) -> int:
    """List the pieces that touch, and return how many pairs there are."""
    count, piece = 0, runs.parents
    for y in range(len(runs.rows) - 1):
        start, end = runs.rows[y], runs.rows[y + 1]
        for run in range(start + 1, end):
            count = add_pair(piece[uint64(run - 1)], piece[uint64(run)], pairs, count)
        upper, lower = runs.rows[max(y - 1, 0)], start
        while y and lower < end:
            above, below = uint64(upper), uint64(lower)
            count = add_pair(piece[above], piece[below], pairs, count)
            upper += runs.ends[above] <= runs.ends[below]
            lower += runs.ends[below] <= runs.ends[above]
    return count


@kernel
def update_pairs(
    pairs: TouchingPieces, touching: int, roots: np.ndarray, parents: np.ndarray
) -> int:
    """Turn the pairs of these former roots into pairs of their sets, and count those."""
    for piece in roots:
        parents[piece] = parents[uint32(parents[piece])]
    pairs.recent[:] = 0
    count = 0
    for pair in pairs.listed[:touching]:
        count = add_pair(parents[uint32(pair)], parents[pair >> uint64(32)], pairs, count)
    return count


@inline
def add_pair(one: int, other: int, pairs: TouchingPieces, count: int) -> int:
    """List two different, unmasked pieces unless they met lately, and return the new count."""
    low, high = min(one, other), max(one, other)
    pair = uint64(high) << uint64(32) | uint64(uint32(low))
    slot = uint64(low * 61 + high & RECENT_PAIRS - 1)
    is_new = (low >= 0) & (low != high) & (pairs.recent[slot] != pair)
    pairs.listed[uint64(count)] = pairs.recent[slot] = pair
    return count + is_new


@kernel
def join_runs(runs: Runs, parents: np.ndarray, first_runs: np.ndarray) -> None:
    """Make each run's parent, which is its piece, the first run of that piece's set."""
    for piece in range(len(parents)):
        parents[piece] = parents[uint32(parents[piece])]
    for run, piece in enumerate(runs.parents):
        runs.settled[run] = True
        if piece >= 0:
            region = uint32(parents[uint32(piece)])
            first_runs[region] = runs.parents[run] = min(uint32(first_runs[region]), uint32(run))


@kernel
def measure(
    runs: Runs, luminance: np.ndarray, running: np.ndarray, sums: np.ndarray, means: np.ndarray
) -> None:
    for y in range(len(luminance)):
        add_along(luminance[y], running)
        start = 0
        for run in range(runs.rows[y], runs.rows[y + 1]):
            piece, end = runs.parents[uint64(run)], int64(runs.ends[uint64(run)])
            if piece >= 0:
                total = sums[uint32(piece)]
                total.area += end - start
                total.grey += running[uint32(end)] - running[uint32(start)]
                total.x += (end - start) * (start + end - 1) >> 1
                total.y += (end - start) * y
            start = end
    for piece, mean in enumerate(means):
        total = sums[piece]
        mean.area, mean.grey = total.area, total.grey / total.area
        mean.x, mean.y = total.x / total.area, total.y / total.area
