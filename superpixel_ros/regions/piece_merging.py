"""Merge touching pieces, cheapest first, until few enough are left.

In each round every set finds its cheapest neighbour, and those with the lowest costs merge.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint32, uint64

from superpixel_ros.images.attention import NO_ATTENTION, attention_near
from superpixel_ros.images.level import CHROMA_WEIGHT
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.connectivity import checked_count
from superpixel_ros.regions.pieces import Pieces
from superpixel_ros.regions.union_find import number_sets, root

CHOICE_BITS = np.uint64(0xFFFFFFFF)
RECENT_PAIRS = 4096  # remembered, so as not to list them again
# Costs are compared by grade, of which there are 16 to a doubling, from 2 ** LEAST_POWER up.
GRADE_BITS, LEAST_POWER, GRADES = 4, -32, 1024

SHARE = 0.5  # of the sets may merge in one round: those whose merges cost least
# While there are over EARLY times too many, they are small and the order matters less.
EARLY, EARLY_SHARE = 4, 0.95
INDISTINCT = 1.0  # sets that cost less than this merge even when there are few enough


class MergeCosts(NamedTuple):
    """What a merge costs, in squared grey levels over one region of the mean area."""

    area: np.float32  # the mean, in cells
    shape: np.float32  # the squared grey difference that costs as much as one cell of distance
    knee: np.float32  # share of the mean area below which contrast counts for more than its area
    speck: np.float32  # cells; a smaller piece merges at next to no cost
    attention: np.ndarray = NO_ATTENTION  # Where it is 2, the mean area is half as large.


class PieceSets(NamedTuple):
    """Disjoint sets of pieces. `means` and `offers` hold only at a set's root."""

    parents: np.ndarray
    means: np.ndarray
    offers: np.ndarray  # the cheapest merge, `ranked`; infinite without a neighbour
    roots: np.ndarray  # of the sets that have a neighbour
    queue: np.ndarray  # those, cheapest first
    tally: np.ndarray  # an entry for each grade
    recent: np.ndarray  # a hash table of pairs


def merge_pieces(pieces: Pieces, costs: MergeCosts, most: int) -> tuple[Pieces, np.ndarray]:
    """Return the merged pieces, without pairs, and the one that each piece has become part of.

    Those given are used up. One that a mask cuts off from all others does not count to `most`.
    """
    runs, owners, pairs, means = pieces
    count = len(means)
    parents = np.arange(count, dtype=np.int32)
    roots, queue = np.arange(count, dtype=np.uint32), np.empty(count, np.uint32)
    tally, recent = np.empty(GRADES + 1, np.int32), np.empty(RECENT_PAIRS, np.uint64)
    forest = PieceSets(parents, means, np.empty(count), roots, queue, tally, recent)
    merge_in_rounds(pieces, forest, costs, most)
    merged = checked_count(number_sets(parents))
    renumber(owners, parents, means)
    return Pieces(runs, owners, pairs[:0], means[:merged]), parents


@kernel
def merge_in_rounds(pieces: Pieces, forest: PieceSets, costs: MergeCosts, most: int) -> None:
    owners, pairs, parents, sets = pieces.owners, pieces.pairs, forest.parents, len(forest.roots)
    while True:
        pairs = pairs[: relist_pairs(pairs, owners, forest.recent)]
        sets = find_partners(pairs, forest, sets, costs)
        if sets > most:
            share = EARLY_SHARE if sets > EARLY * most else SHARE
            willing, limit = queue_cheapest(forest, sets, int(share * sets) + 1, GRADES - 1)
        else:
            willing, limit = queue_cheapest(forest, sets, sets, grade_of(INDISTINCT) - 1)
        if not merge_partners(forest, willing, costs, limit, sets - most if sets > most else sets):
            return
        for piece in forest.roots[:sets]:
            parents[piece] = parents[uint32(parents[piece])]
        owners = parents


@inline
def relist_pairs(pairs: np.ndarray, owners: np.ndarray, recent: np.ndarray) -> int:
    """Turn pairs into pairs of their owners, and count those that are new and not one set."""
    recent[:] = 0
    count = 0
    for pair in pairs:
        one, other = uint64(uint32(owners[pair.one])), uint64(uint32(owners[pair.other]))
        low, high = min(one, other), max(one, other)
        both, slot = high << uint64(32) | low, low * uint64(61) + high & uint64(RECENT_PAIRS - 1)
        pairs[uint64(count)].one, pairs[uint64(count)].other = low, high
        count += (low != high) & (recent[slot] != both)
        recent[slot] = both
    return count


@inline
def find_partners(pairs: np.ndarray, forest: PieceSets, sets: int, costs: MergeCosts) -> int:
    """Note each set's cheapest neighbour. Move the roots that have one first, and count them."""
    means, offers, roots = forest.means, forest.offers, forest.roots
    for piece in roots[:sets]:
        offers[piece] = np.inf
    for pair in pairs:
        one, other = pair.one, pair.other
        cost = merge_cost(means[one], means[other], costs)
        offers[one] = cheaper(ranked(cost, other), offers[one])
        offers[other] = cheaper(ranked(cost, one), offers[other])
    linked = 0
    for piece in roots[:sets]:
        roots[uint64(linked)] = piece
        linked += offers[piece] < np.inf
    return linked


@inline
def queue_cheapest(forest: PieceSets, sets: int, wanted: int, highest: int) -> tuple[int, int]:
    """Sort the sets by grade. Return how many have the lowest grades, and the last of those.

    That is as many grades as hold `wanted` sets, but none above `highest`.
    """
    offers, tally = forest.offers, forest.tally
    tally[:] = 0
    for piece in forest.roots[:sets]:
        tally[uint64(grade_of(offers[piece]) + 1)] += 1
    limit = below = 0
    for grade in range(GRADES):
        below += tally[grade + 1]
        tally[grade + 1] = below
        limit += below < wanted
    limit = min(limit, highest)
    willing = tally[limit + 1]
    for piece in forest.roots[:sets]:
        grade = uint64(grade_of(offers[piece]))
        forest.queue[uint32(tally[grade])] = piece
        tally[grade] += 1
    return willing, limit


@inline
def merge_partners(
    forest: PieceSets, willing: int, costs: MergeCosts, limit: int, most: int
) -> int:
    """Merge sets with their partners, unless an earlier merge made that too dear; count them."""
    parents, means, merged = forest.parents, forest.means, 0
    for piece in forest.queue[:willing]:
        one, other = root(parents, piece), root(parents, choice_of(forest.offers[piece]))
        low, high = uint64(min(one, other)), uint64(max(one, other))
        kept, gone = means[low], means[high]
        if low != high and grade_of(merge_cost(kept, gone, costs)) <= limit:
            parents[high] = low
            kept.area += gone.area
            share = gone.area / kept.area
            kept.grey += share * (gone.grey - kept.grey)
            kept.blue += share * (gone.blue - kept.blue)
            kept.red += share * (gone.red - kept.red)
            kept.relief += share * (gone.relief - kept.relief)
            kept.x += share * (gone.x - kept.x)
            kept.y += share * (gone.y - kept.y)
            merged += 1
            if merged == most:
                break
    return merged


@inline
def merge_cost(one: np.record, other: np.record, costs: MergeCosts) -> np.float32:
    """Return Ward's rise in squared error, but with small regions' contrast counting for more."""
    grey, x, y = one.grey - other.grey, one.x - other.x, one.y - other.y
    blue, red, relief = one.blue - other.blue, one.red - other.red, one.relief - other.relief
    contrast = grey * grey + float32(CHROMA_WEIGHT**2) * (blue * blue + red * red) + relief * relief
    weight = one.area * other.area / ((one.area + other.area) * costs.area)
    apart = x * x + y * y
    if costs.attention.size:
        attention = attention_near(costs.attention, (one.x + other.x) / 2, (one.y + other.y) / 2)
        weight, apart = weight * float32(attention), apart * float32(attention)
    cost = contrast * np.sqrt(costs.knee * weight) + costs.shape * apart * weight
    is_speck = min(one.area, other.area) < costs.speck
    return cost * (float32(not is_speck) + float32(1e-6)) + float32(2.0**LEAST_POWER)


@inline
def grade_of(cost: float | np.float32) -> int:
    """Read a logarithm off the float's exponent and leading bits."""
    bits = int64(np.float64(cost).view(np.int64))
    return min((bits >> 52 - GRADE_BITS) - (1023 + LEAST_POWER << GRADE_BITS), GRADES - 1)


@kernel
def renumber(owners: np.ndarray, numbers: np.ndarray, means: np.ndarray) -> None:
    """Give the runs their sets' numbers, and move each set's means from its root to its number."""
    count = 0
    for piece, number in enumerate(numbers):
        means[uint64(count)] = means[piece]
        count += number == count
    for run, piece in enumerate(owners):
        owners[run] = piece if piece < 0 else numbers[uint32(piece)]


@inline
def ranked(cost: np.float32, choice: int) -> float:
    """Put a choice in a positive cost's low bits, so that the least is found without a branch."""
    bits = np.float64(cost).view(np.uint64) & ~CHOICE_BITS | uint64(choice)
    return np.uint64(bits).view(np.float64)


@inline
def cheaper(one: float, other: float) -> float:
    return one if one < other else other  # `min` would look for NaN.


@inline
def choice_of(rank: float) -> int:
    return uint32(np.float64(rank).view(np.uint64))
