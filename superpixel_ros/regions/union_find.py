"""Disjoint sets of regions. Each is a tree of `parents`, whose root is its lowest member."""

import numpy as np
from numba import int64

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import MASKED


def group_regions(
    count: int, source: np.ndarray, target: np.ndarray, joined: np.ndarray
) -> np.ndarray:
    """Return each region's group, as int32, once the edges marked in `joined` are contracted.

    Groups are numbered from 0 without gaps, in the order of their lowest members.
    """
    parents = np.arange(count, dtype=np.int32)
    unite_pairs(parents, read_only(np.stack([source[joined], target[joined]], 1).astype(np.int32)))
    number_sets(parents)
    return parents


@inline
def root(parents: np.ndarray, member: int) -> int:
    """Return the lowest member of a member's set, and shorten the path to it."""
    at = np.uint32(member)
    while parents[at] != at:
        parent = np.uint32(parents[at])
        parents[at] = parents[parent]
        at = parent
    return int64(at)


@inline
def unite(parents: np.ndarray, one: int, other: int) -> tuple[int, int]:
    """Join two members' sets, and return the root that stays and the one that goes."""
    one, other = root(parents, one), root(parents, other)
    kept, gone = min(one, other), max(one, other)
    parents[np.uint32(gone)] = kept
    return kept, gone


@kernel
def unite_pairs(parents: np.ndarray, pairs: np.ndarray) -> None:
    for index in range(len(pairs)):
        unite(parents, pairs[index, 0], pairs[index, 1])


@kernel
def number_sets(parents: np.ndarray) -> int:
    """Replace each parent by its set's number and return their count. Negative entries stay."""
    count = 0
    for member, parent in enumerate(parents):
        parents[member] = count  # A root then reads its own entry, which spares a branch.
        number = parents[np.uint32(member if parent < 0 else parent)]
        parents[member] = parent if parent < 0 else number
        count += parent == member
    return count


def merge_labels(labels: np.ndarray, parents: np.ndarray) -> int:
    """Give each set one label, in the image and in `parents`, and return their count."""
    count = number_sets(parents)
    relabel(labels.reshape(-1), parents)
    return count


@kernel
def relabel(labels: np.ndarray, new_labels: np.ndarray) -> None:
    """Replace each label of a flat image by its entry in `new_labels`."""
    for pixel, label in enumerate(labels):
        labels[pixel] = MASKED if label == MASKED else new_labels[label]
