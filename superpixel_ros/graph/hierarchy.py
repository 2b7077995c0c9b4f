"""Agglomerative clustering on the graph: the cheapest pair of neighbours merges, again and again.

A merger costs the rise in squared error (Ward, 1963), times the joint area over the length of the
shared border. So small regions go first, and two large ones do not join through a narrow neck.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from superpixel_ros.graph.contraction import extents, mean_colours
from superpixel_ros.images.level import CHROMA_WEIGHT
from superpixel_ros.kernels.heap import INDEX, pop, push
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.union_find import group_regions, root

NONE = -1
# Added to each squared distance, as a share of the features' squared range. Without it, one of
# many equal regions would swallow the others one by one.
LEAST_DISTANCE = 1e-12
COLOUR_NOISE = 6e-4  # in its place for colours, whose smallest differences say nothing
COARSE_CHROMA = 2 * CHROMA_WEIGHT  # Across a whole object, shade changes luma still more.
BLACK = 0.03  # of the brightest value; added, so that a root does not magnify noise

LINK = np.dtype([("other", np.int32), ("next", np.int32), ("length", np.float64)])
CLUSTER = np.dtype(
    [("size", np.float64), ("head", np.int32)]  # of its list of links
    + [(name, np.int32) for name in ("partner", "chosen", "changed")]  # cheapest; when; when
    + [(name, np.int32) for name in ("visit", "link")]  # the scan that last met it, and by which
)


class Clustering(NamedTuple):
    """Clusters of regions. Each has a linked list of its borders, two links to an edge."""

    clusters: np.ndarray
    links: np.ndarray  # The last, at NONE, is spare.
    means: np.ndarray  # clusters × features
    least_distance: float
    owners: np.ndarray  # a union-find whose roots are the clusters that are left
    queue: np.ndarray


def agglomerate(
    regions: np.ndarray, edges: np.ndarray, wanted: int, features: np.ndarray | None
) -> np.ndarray:
    """Return each region's cluster, once `wanted` are left or no two of them share an edge."""
    count = len(regions)
    if count > INDEX + 1:
        raise ValueError(f"coarsen takes at most {INDEX + 1} regions, got {count}; merge first")
    is_colour = features is None and "mean_r" in (regions.dtype.names or ())
    means = scaled(appearance(regions) if features is None else features)
    clusters, links = np.zeros(count, CLUSTER), np.empty(2 * len(edges) + 1, LINK)
    clusters["size"], clusters["head"] = extents(regions), NONE
    links["other"][:-1:2], links["other"][1::2] = edges["target"], edges["source"]
    links["length"][:-1] = border_lengths(regions, edges).repeat(2)
    owners = np.arange(count, dtype=np.int32)
    queue, least = np.zeros(count + 2, np.int64), COLOUR_NOISE if is_colour else LEAST_DISTANCE
    clustering = Clustering(clusters, links, means, least, owners, queue)
    merge_cheapest(clustering, count - min(wanted, count))
    return group_regions(count, np.arange(count), owners, np.ones(count, bool))


def appearance(regions: np.ndarray) -> np.ndarray:
    """Return regions × channels: the grey, or luma, weighted chroma and any fourth band."""
    means = mean_colours(regions)
    if len(means) < 3:
        return means.T
    brightest = np.fmax.reduce(means[-3:], None, initial=0)
    # By their roots, shadows count as highlights do.
    red, green, blue = np.sqrt(np.maximum(means[-3:], 0) + BLACK * brightest)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    looks = [luma, COARSE_CHROMA * 0.564 * (blue - luma), COARSE_CHROMA * 0.713 * (red - luma)]
    others = [*scaled(means[:-3])] if len(means) > 3 else []  # a rig's greys
    if "band_mean" in (regions.dtype.names or ()):
        # It has the colours' units, so that its noise stays small, unless it would outweigh them.
        band = finite_band(regions)
        others += [scaled(band - np.fmin.reduce(band, initial=np.inf), least_span=brightest)]
    return np.transpose(looks + [each * (np.fmax.reduce(luma, initial=0) or 1) for each in others])


def differences(regions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return each edge's `contrast`, with a fourth band counted where both ends have one."""
    if "band_mean" not in (regions.dtype.names or ()):
        return edges["contrast"]
    band = finite_band(regions)
    return np.hypot(edges["contrast"], np.nan_to_num(band[edges["source"]] - band[edges["target"]]))


def finite_band(regions: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(regions["band_mean"]), np.nan, regions["band_mean"].astype(float))


def scaled(features: np.ndarray, least_span: float = 0.0) -> np.ndarray:
    """Return a float64 copy with a range of 1, so that the features' unit does not matter."""
    means = np.array(features, float, order="C")
    highest = np.fmax.reduce(means, None, initial=-np.inf)
    span = max(highest - np.fmin.reduce(means, None, initial=np.inf), least_span)
    return means / span if span > 0 else means


def border_lengths(regions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return them in pixels. Two cameras' overlap counts as the side of a square of its size."""
    if "overlap" not in (edges.dtype.names or ()):
        return edges["length"]
    pixels_per_steradian = (regions["area"] / extents(regions))[edges["source"]]
    return np.fmax(edges["length"] + np.sqrt(edges["overlap"] * pixels_per_steradian), 1)


@kernel
def merge_cheapest(clustering: Clustering, mergers: int) -> None:
    """Make so many mergers.

    Each cluster waits in the queue with its cheapest partner. An edge's cost changes only when one
    of its ends does, and that end then chooses anew. So the top is the cheapest of all, unless its
    partner has changed since.
    """
    clusters, links = clustering.clusters, clustering.links
    for index in range(len(links) - 1):
        cluster = clusters[links[index ^ 1].other]
        links[index].next, cluster.head = cluster.head, index
    for label in range(len(clusters)):
        choose_partner(clustering, label, 0)
    time = 0
    while mergers and clustering.queue[0]:
        label = pop(clustering.queue)
        if clustering.owners[label] != label:
            continue
        cluster, gained, time = clusters[label], NONE, time + 1
        if clusters[cluster.partner].changed <= cluster.chosen:
            merge_clusters(clustering, label, cluster.partner, time)
            gained, mergers = clusters[cluster.partner].head, mergers - 1
        tidy_links(clustering, label, gained, time)
        choose_partner(clustering, label, time)


@inline
def merge_clusters(clustering: Clustering, label: int, other: int, time: int) -> None:
    """A feature that is NaN in one of the two takes the other's value."""
    kept, gone = clustering.clusters[label], clustering.clusters[other]
    kept.size += gone.size
    for channel in range(clustering.means.shape[1]):
        own, added = clustering.means[label, channel], clustering.means[other, channel]
        if added == added:
            mixed = own + (added - own) * (gone.size / kept.size)
            clustering.means[label, channel] = mixed if own == own else added
    clustering.owners[other] = label
    kept.changed = gone.changed = time


@inline
def choose_partner(clustering: Clustering, label: int, time: int) -> None:
    """Queue a cluster with its cheapest neighbour, if it has any."""
    cluster = clustering.clusters[np.uint32(label)]
    links, means = clustering.links, clustering.means
    least, partner, at = np.inf, NONE, cluster.head
    while at != NONE:
        link = links[np.uint32(at)]
        other, distance = np.uint32(link.other), clustering.least_distance
        for channel in range(means.shape[1]):
            squared = (means[np.uint32(label), channel] - means[other, channel]) ** 2
            distance += squared if squared > 0 else 0.0  # NaN adds nothing.
        cost = distance * clustering.clusters[other].size / link.length
        partner = link.other if cost < least else partner
        least, at = cost if cost < least else least, link.next
    if partner != NONE:
        cluster.partner, cluster.chosen = partner, time
        push(clustering.queue, 1 / (least * cluster.size), label)


@inline
def tidy_links(clustering: Clustering, label: int, gained: int, time: int) -> None:
    """Make one list of a cluster's own and a `gained` one, with a link for each whole border."""
    cluster, links, owners = clustering.clusters[label], clustering.links, clustering.owners
    last = NONE  # The spare link stands before the first.
    for at in (int64(cluster.head), gained):
        while at != NONE:
            link = links[np.uint32(at)]
            # Two steps without a branch nearly always reach the root.
            link.other = root(owners, owners[np.uint32(owners[np.uint32(link.other)])])
            neighbour = clustering.clusters[np.uint32(link.other)]
            if neighbour.visit == time:
                links[np.uint32(neighbour.link)].length += link.length
            elif link.other != label:
                neighbour.visit, neighbour.link = time, at
                links[last].next, last = at, at
            at = link.next
    links[last].next = NONE
    cluster.head = links[NONE].next
