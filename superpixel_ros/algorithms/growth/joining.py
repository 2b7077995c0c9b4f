"""Join the grown regions that are most alike, as PLANT joins its leaves."""

from typing import NamedTuple

import numpy as np
from numba import uint16, uint64

from superpixel_ros.algorithms.growth.grower import GROWTH_CHROMA, NO_CELLS
from superpixel_ros.algorithms.partition import Task
from superpixel_ros.algorithms.plant.rejoin import OFFER, Forest, cost, take_offers
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.heap import push
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.adjacency import shared_sides
from superpixel_ros.regions.union_find import merge_labels

SPREAD = 0.4  # the weight of the distance between two regions, over its weight in growth
CONTOUR_WEIGHT = 0.3  # the luma difference that each unit of the caller's contours counts as


class GivenContours(NamedTuple):
    """The caller's contours, which colour need not show. Without any, `strengths` is empty."""

    strengths: np.ndarray
    seeds: np.ndarray
    wraps: bool


def join_alike(
    task: Task, labels: np.ndarray, seeds: np.ndarray, regions: np.ndarray, wanted: int
) -> int:
    """Turn the grower's `labels` and `regions` into as few as `wanted`, and return their count."""
    count, wraps = len(regions), bool(task.level.wraps)
    sides = shared_sides(labels, count, wraps, task.buffers or BufferPool())
    parents = np.arange(count, dtype=np.int32)
    forest = Forest(parents, np.empty(count, OFFER), np.zeros(count + 1, np.int64))
    contours = task.contours if task.options.contour_distance else None
    given = GivenContours(NO_CELLS if contours is None else read_only(contours), seeds, wraps)
    join_partners(regions, sides, given, forest, count - wanted)
    return merge_labels(labels, parents)


@kernel
def join_partners(
    regions: np.ndarray, sides: np.ndarray, given: GivenContours, forest: Forest, joins: int
) -> None:
    """Let each region choose among its neighbours of a higher label, and make the best joins."""
    offers = forest.offers
    for label, region in enumerate(regions):
        area = max(np.float64(region.area), 1.0)  # A deadline may have left it no cell.
        offer, weight = offers[label], area * region.attention
        offer.sums[0], offer.sums[1] = weight, weight * region.luma
        offer.sums[2] = weight * region.blue * GROWTH_CHROMA
        offer.sums[3] = weight * region.red * GROWTH_CHROMA
        offer.sums[4], offer.cost = weight * region.extras[0], np.inf
    for side in sides:
        label, partner = uint16(side >> uint64(48)), uint16(side >> uint64(32))
        one, other, offer = regions[label], regions[partner], offers[label]
        x, y, z = one.x - other.x, one.y - other.y, one.z - other.z
        apart = SPREAD * (x * x + y * y + z * z) * (one.attention + other.attention) / 2
        apart += (CONTOUR_WEIGHT * strongest_between(given, label, partner)) ** 2
        price = cost(offer, offers[partner], apart)
        if price < offer.cost:
            offer.cost, offer.apart, offer.partner = price, apart, partner
    for label, offer in enumerate(offers):
        if offer.cost < np.inf:
            push(forest.queue, 1 / offer.cost, label)
    take_offers(forest, joins)


@inline
def strongest_between(given: GivenContours, one: int, other: int) -> int:
    """Return the strongest contour on the line between two seeds."""
    contours, seeds = given.strengths, given.seeds
    if not contours.size:
        return 0
    width, u, v = contours.shape[1], seeds[one, 0], seeds[one, 1]
    across, down = seeds[other, 0] - u, seeds[other, 1] - v
    if given.wraps:
        across = (across + width // 2) % width - width // 2
    steps, strongest = max(abs(across), abs(down)), 0
    for step in range(1, steps):
        x, y = u + across * step // steps, v + down * step // steps
        strongest = max(strongest, contours[y, x % width])
    return strongest
