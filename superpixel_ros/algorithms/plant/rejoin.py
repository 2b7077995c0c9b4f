"""Join the leaves that are most alike, which undoes the cuts that only led to better ones."""

from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.algorithms.plant.sums import rectangle
from superpixel_ros.algorithms.plant.tree import Shape, Tree, box_of, dither
from superpixel_ros.images.level import EQUATOR, MOST_PLANES
from superpixel_ros.kernels.heap import pop, push
from superpixel_ros.kernels.jit import inline, wrapped
from superpixel_ros.regions.union_find import number_sets, relabel, root, unite

SPREAD = 10.0  # times its weight in a cut, since a join can make any shape
TERMS = 1 + MOST_PLANES  # weight, then weight times each plane, or 0

# A leaf's offer to a `partner`, whose centre is `apart`. `sums` are its set's, if it is the root.
OFFER = np.dtype(
    [
        ("sums", np.float64, TERMS),
        ("apart", np.float64),
        ("cost", np.float64),
        ("partner", np.int64),
    ]
)


class Forest(NamedTuple):
    parents: np.ndarray
    offers: np.ndarray
    queue: np.ndarray


@inline
def join_leaves(tree: Tree, labels: np.ndarray, forest: Forest, wanted: int) -> int:
    """Turn `labels` from leaves into as few as `wanted` regions, and return their count."""
    forest.queue[0] = 0
    make_offers(tree, labels, forest)
    take_offers(forest, len(tree.leaves) - wanted)
    count = number_sets(forest.parents[: len(tree.leaves)])
    for y in range(len(labels)):
        relabel(labels[y], forest.parents)
    return count


@inline
def make_offers(tree: Tree, labels: np.ndarray, forest: Forest) -> None:
    """Let each leaf choose among those to its right and below it."""
    height, width = labels.shape
    sums, shape, leaves, offers = tree.sums, tree.shape, tree.leaves, forest.offers
    for index, leaf in enumerate(leaves):
        box, own, forest.parents[index] = box_of(leaf), offers[index].sums, index
        for term in range(TERMS):
            own[term] = rectangle(sums, box, term) if term < sums.shape[2] - 1 else 0.0
            own[term] *= leaf.attention
    for index, leaf in enumerate(leaves):
        offers[index].cost = np.inf
        y, x = leaf.top, leaf.left
        while y < leaf.bottom and (leaf.right < width or shape.wraps):
            other = labels[y, wrapped(leaf.right, width)]
            consider(shape, leaves, offers, index, other)
            y = leaves[other].bottom
        while x < leaf.right and leaf.bottom < height:
            other = labels[leaf.bottom, wrapped(x, width)]
            consider(shape, leaves, offers, index, other)
            x += wrapped(leaves[other].right - x - 1, width) + 1
        if offers[index].cost < np.inf:
            push(forest.queue, 1 / offers[index].cost, index)


@inline
def consider(shape: Shape, leaves: np.ndarray, offers: np.ndarray, index: int, other: int) -> None:
    leaf, neighbour, offer = leaves[index], leaves[other], offers[index]
    down = (leaf.top + leaf.bottom - neighbour.top - neighbour.bottom) / 2
    across = abs(leaf.left + leaf.right - neighbour.left - neighbour.right) / 2
    if shape.wraps:
        cells = (leaf.bottom - leaf.top) * (leaf.right - leaf.left)
        weight = offer.sums[0] / leaf.attention
        across = min(across, abs(across - shape.width)) * weight / (EQUATOR * cells)
    squared = down * down + across * across
    if shape.attention.size:  # As for a cut, oblongs must count as squares of their area do.
        squared *= (leaf.attention + neighbour.attention) / 2
        area = min(offer.sums[0], offers[other].sums[0]) / EQUATOR
        squared = max(squared, area) * dither(box_of(leaf))
    apart = SPREAD * shape.spread_weight * squared
    price = cost(offer, offers[other], apart)
    is_best = (price < offer.cost) & (other != index)  # without a branch, which is a toss-up
    offer.cost, offer.apart = price if is_best else offer.cost, apart if is_best else offer.apart
    offer.partner = other if is_best else offer.partner


@inline
def take_offers(forest: Forest, joins: int) -> None:
    """Make the cheapest joins. An offer that an earlier join has made dearer queues again."""
    parents, offers, queue = forest
    while joins and queue[0]:
        index = pop(queue)
        offer = offers[index]
        one, other = root(parents, index), root(parents, offer.partner)
        if one == other:
            continue
        price = cost(offers[one], offers[other], offer.apart)
        if price > offer.cost:
            offer.cost = price
            push(queue, 1 / price, index)
        else:
            kept, gone = unite(parents, one, other)
            for term in range(TERMS):
                offers[kept].sums[term] += offers[gone].sums[term]
            joins -= 1


@inline
def cost(one: Any, other: Any, apart: float) -> float:
    """Return the rise in squared error, times the joint weight so that no region grows large."""
    m, n = one.sums[0], other.sums[0]
    squared = (apart + 1e-9) * m * n * m * n  # Even on a flat frame, small leaves go first.
    for term in range(1, TERMS):
        difference = one.sums[term] * n - other.sums[term] * m
        squared += difference * difference
    return squared / (m * n)
