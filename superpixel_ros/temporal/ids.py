"""Track ids: handing them on as regions are renumbered or merged, and giving out new ones.

An *identity* is a row of two int64: a region's track id, and the frame in which it got that.
"""

import numpy as np

from superpixel_ros.kernels.jit import kernel

TRACK, BORN = range(2)
NO_TRACK = 0  # of a region that has not been published yet


def no_identities(count: int) -> np.ndarray:
    return np.zeros((count, 2), np.int64)


def handed_on(identities: np.ndarray, successors: np.ndarray, count: int) -> np.ndarray:
    """Return the identities of `count` regions, given what each old region became, or -1."""
    moved = no_identities(count + 1)
    moved[successors] = identities
    return moved[:count]


@kernel
def assign_ids(identities: np.ndarray, next_track: int, frame: int) -> int:
    """Give an id to each region that has none, and return the next id that is free."""
    for identity in identities:
        if identity[TRACK] == NO_TRACK:
            identity[TRACK], identity[BORN] = next_track, frame
            next_track += 1
    return next_track


def dominant_parts(identities: np.ndarray, areas: np.ndarray, successors: np.ndarray) -> np.ndarray:
    """Return `successors`, with -1 for each part whose id does not go on in its merged region.

    The parts of a merged region share its id. When they regroup, it goes with the most area.
    """
    tracks = identities[:, TRACK]
    (parts,) = ((tracks != NO_TRACK) & (successors >= 0)).nonzero()
    claims = tracks[parts] << 16 | successors[parts]
    _, firsts, claim_of_part = np.unique(claims, return_index=True, return_inverse=True)
    parts = parts[firsts[np.argsort(-np.bincount(claim_of_part, areas[parts]), kind="stable")]]
    for only_once in tracks, successors:
        parts = parts[np.sort(np.unique(only_once[parts], return_index=True)[1])]
    winners = np.full(len(successors), -1)
    winners[parts] = successors[parts]
    return winners
