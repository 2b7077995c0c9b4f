"""Track ids: handing them on by overlap, and giving out new ones.

An *identity* is a row of two int64: a region's track id, and the frame in which it got that.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.labels import MASKED, column_list, list_piece_ends

TRACK, BORN = range(2)
NO_TRACK = 0


class Grouped(NamedTuple):
    """Coarse labels, and the published regions that they are parts of."""

    labels: np.ndarray
    groups: np.ndarray  # int64 per label; -1 if it has no pixel at full size


def inherit(old: Grouped, identities: np.ndarray, new: Grouped, heirs: np.ndarray) -> None:
    """Hand each identity to the region that has most of its cells, and is mostly made of them."""
    votes = np.zeros((len(heirs) + 1, 2), np.int64)  # The last row takes those of group -1.
    elect_sources(old, new, column_list(new.labels.shape[1]), votes)
    hand_on(identities, votes, np.zeros((len(identities) + 1, 2), np.int64), heirs)


@kernel
def elect_sources(old: Grouped, new: Grouped, columns: np.ndarray, votes: np.ndarray) -> None:
    """Find each new region's source, and by how many cells it leads (Boyer and Moore's vote)."""
    for y in range(len(new.labels)):
        before, now, start = old.labels[y], new.labels[y], 0
        for end in columns[: list_piece_ends(old.labels, new.labels, y, columns)]:
            if before[end - 1] != MASKED:
                was, tally = old.groups[before[end - 1]], votes[new.groups[now[end - 1]]]
                lead = tally[1] + (end - start if tally[0] == was else start - end)
                tally[0], tally[1] = was if lead <= 0 else tally[0], max(abs(lead), 1)
            start = end


@kernel
def hand_on(
    identities: np.ndarray, votes: np.ndarray, claims: np.ndarray, heirs: np.ndarray
) -> None:
    for region in range(len(heirs)):
        source, lead = votes[region]
        if lead > claims[source, 1]:
            claims[source, 0], claims[source, 1] = region, lead
    for source in range(len(identities)):
        heir, lead = claims[source]
        if lead:
            heirs[heir, TRACK], heirs[heir, BORN] = identities[source]


@kernel
def assign_ids(identities: np.ndarray, next_track: int, frame: int) -> int:
    """Give an id to each region that has none, and return the next id that is free."""
    for identity in identities:
        if identity[TRACK] == NO_TRACK:
            identity[TRACK], identity[BORN] = next_track, frame
            next_track += 1
    return next_track
