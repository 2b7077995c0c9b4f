"""Carry values and track ids from one frame's regions to the next one's, along their motion."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.graph.pooling import MEAN, Overlaps, overlaps, pool_cells
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.regions.labels import region_runs

NEW = -1  # in place of the earlier region that a region goes on from


class Past(NamedTuple):
    """The frame that values are carried from."""

    labels: np.ndarray
    regions: int
    frames_ago: int = 1


def frames_apart(before: np.ndarray, now: np.ndarray) -> int:
    """Return how many frames lie between two tables of regions, or 0 if they share no track."""
    _, old, new = np.intersect1d(before["track"], now["track"], True, return_indices=True)
    return int(now["age"][new[0]]) - int(before["age"][old[0]]) if len(old) else 0


def carry(
    labels: np.ndarray, regions: np.ndarray, past: Past | None, values: np.ndarray, wraps: bool
) -> np.ndarray:
    """Return each region's mean of the old values under its pixels, leaving out NaN."""
    values = np.asarray(values)
    if "du" not in (regions.dtype.names or ()):
        raise ValueError("carry needs the regions' motion; segment with temporal=True")
    if not values.ndim or values.dtype.kind not in "buif" or (past and len(values) != past.regions):
        count = f" {past.regions}" if past else ""
        raise ValueError(
            f"values must be real numbers with a row for each of the last frame's{count} regions, "
            f"got {values.dtype} of shape {values.shape}"
        )
    if not past or not values.size:
        return np.full((len(regions), *values.shape[1:]), np.nan)
    found = sources_of(labels, regions, past, wraps)
    return pool_cells(found, len(regions), values[None], MEAN).reshape(-1, *values.shape[1:])


def sources_of(labels: np.ndarray, regions: np.ndarray, past: Past, wraps: bool) -> Overlaps:
    """Follow each region back, by its motion where that is known. The cells are earlier labels."""
    if past.labels.shape != labels.shape:  # The camera has changed its mode.
        return Overlaps(*np.zeros((3, 0), np.uint32))
    has_motion = "du" in (regions.dtype.names or ())
    speeds = [regions["dv"], regions["du"]] if has_motion else np.zeros((2, len(regions)))
    moves = np.rint(np.nan_to_num(speeds) * past.frames_ago).astype(np.int64)
    before, rows = read_only(past.labels), np.arange(len(labels), dtype=np.uint32)
    found = overlaps(region_runs(labels, len(regions)), before, rows, moves, wraps)
    return Overlaps(*np.compress(found.cells < past.regions, found, axis=1))  # Others were masked.


def origins_of(sources: np.ndarray, areas: np.ndarray, old_areas: np.ndarray) -> np.ndarray:
    """Return the earlier region that each goes on from, or NEW. `sources` has `Overlaps`' rows.

    The pairs with the highest intersection over union go first, and each region is in one at most.
    """
    pairs, pair_of_entry = np.unique(sources[0] << 32 | sources[1], return_inverse=True)
    new, old, shared = pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(pair_of_entry, sources[2])
    order = np.argsort(-shared / (areas[new] - shared + old_areas[old]), kind="stable")
    origins = np.full(len(areas), NEW)
    match_greedily(new[order], old[order], np.zeros(len(old_areas), bool), origins)
    return origins


@kernel
def match_greedily(
    new: np.ndarray, old: np.ndarray, taken: np.ndarray, origins: np.ndarray
) -> None:
    for pair in range(len(new)):
        if origins[new[pair]] == NEW and not taken[old[pair]]:
            origins[new[pair]], taken[old[pair]] = old[pair], True
