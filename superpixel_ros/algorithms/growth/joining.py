"""Join the grown regions that are most alike, as PLANT joins its leaves."""

import numpy as np
from numba import uint16, uint64

from superpixel_ros.algorithms.growth.grower import CHROMA_WEIGHT
from superpixel_ros.algorithms.partition import Task
from superpixel_ros.algorithms.plant.rejoin import OFFER, Forest, cost, take_offers
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.heap import push
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.adjacency import shared_sides
from superpixel_ros.regions.union_find import merge_labels

SPREAD = 0.4  # the weight of the distance between two regions, over its weight in growth


def join_alike(task: Task, labels: np.ndarray, regions: np.ndarray, wanted: int) -> int:
    """Turn the grower's `labels` and `regions` into as few as `wanted`, and return their count."""
    count = len(regions)
    sides = shared_sides(labels, count, bool(task.level.wraps), task.buffers or BufferPool())
    parents = np.arange(count, dtype=np.int32)
    forest = Forest(parents, np.empty(count, OFFER), np.zeros(count + 1, np.int64))
    join_partners(regions, sides, forest, count - wanted)
    return merge_labels(labels, parents)


@kernel
def join_partners(regions: np.ndarray, sides: np.ndarray, forest: Forest, joins: int) -> None:
    """Let each region choose among its neighbours of a higher label, and make the best joins."""
    offers = forest.offers
    for label, region in enumerate(regions):
        offer, weight = offers[label], np.float64(region.area * region.attention)
        offer.sums[0], offer.sums[1] = weight, weight * region.luma
        offer.sums[2] = weight * region.blue * CHROMA_WEIGHT
        offer.sums[3] = weight * region.red * CHROMA_WEIGHT
        offer.sums[4], offer.cost = weight * region.extras[0], np.inf
    for side in sides:
        label, partner = uint16(side >> uint64(48)), uint16(side >> uint64(32))
        one, other, offer = regions[label], regions[partner], offers[label]
        x, y, z = one.x - other.x, one.y - other.y, one.z - other.z
        apart = SPREAD * (x * x + y * y + z * z) * (one.attention + other.attention) / 2
        price = cost(offer, offers[partner], apart)
        if price < offer.cost:
            offer.cost, offer.apart, offer.partner = price, apart, partner
    for label, offer in enumerate(offers):
        if offer.cost < np.inf:
            push(forest.queue, 1 / offer.cost, label)
    take_offers(forest, joins)
