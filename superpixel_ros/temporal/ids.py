"""Track ids: handing them on by overlap, and giving out new ones.

An *identity* is a row of two int64: a region's track id, and the frame in which it got that.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import kernel

TRACK, BORN = range(2)
NO_TRACK = 0


class Descent(NamedTuple):
    """Pieces of the picture, as int64: the tracked region each was in, and is in, and its cells."""

    before: np.ndarray  # beyond the last region if there was none
    now: np.ndarray
    cells: np.ndarray


def inherit(
    descent: Descent, before: np.ndarray, now: np.ndarray, identities: np.ndarray, heirs: np.ndarray
) -> None:
    """Hand each identity to the region that has most of its cells, and is mostly made of them.

    `before` and `now` have the published label of each tracked region, or -1 if it has no pixel.
    """
    votes, claims = (np.zeros((len(each) + 1, 2), np.int64) for each in (heirs, identities))
    hand_on(descent, before, now, identities, votes, claims, heirs)


@kernel
def hand_on(
    descent: Descent,
    before: np.ndarray,
    now: np.ndarray,
    identities: np.ndarray,
    votes: np.ndarray,
    claims: np.ndarray,
    heirs: np.ndarray,
) -> None:
    """Boyer and Moore's vote finds each new region's source, and by how many cells it leads."""
    for piece, cells in enumerate(descent.cells):
        if descent.before[piece] < len(before):
            was, tally = before[descent.before[piece]], votes[now[descent.now[piece]]]
            lead = tally[1] + (cells if tally[0] == was else -cells)
            tally[0], tally[1] = was if lead <= 0 else tally[0], max(abs(lead), 1)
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
