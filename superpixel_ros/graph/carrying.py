"""Carry values and track ids from one frame's regions to the next one's, along their motion."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import column_list, list_run_ends

NEW = -1  # in place of the earlier region that a region goes on from


class Past(NamedTuple):
    """The frame that values are carried from."""

    labels: np.ndarray
    regions: int
    frames_ago: int = 1


class Tracks(NamedTuple):
    """The merged regions that ids are carried from."""

    ids: np.ndarray = np.zeros(0, np.uint32)
    ages: np.ndarray = ids
    areas: np.ndarray = ids
    unused: int = 0  # No region has had this id, or a higher one.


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
    shape = len(regions), int(np.prod(values.shape[1:]))
    sums, counts = np.zeros(shape), np.zeros(shape)
    if past:
        rows = read_only(values.astype(float).reshape(len(values), shape[1]))
        moves = moves_of(regions, past.frames_ago)
        add_sources(sources_of(labels, moves, past.labels, past.regions, wraps), rows, sums, counts)
    return (sums / np.where(counts, counts, np.nan)).reshape(len(regions), *values.shape[1:])


def moves_of(regions: np.ndarray, frames: int = 1) -> np.ndarray:
    """Return 2 × regions: the whole pixels that each has moved down and right, where known."""
    if "du" not in (regions.dtype.names or ()):
        return np.zeros((2, len(regions)), np.int64)
    return np.rint(np.nan_to_num([regions["dv"], regions["du"]]) * frames).astype(np.int64)


def sources_of(
    labels: np.ndarray, moves: np.ndarray, before: np.ndarray, count: int, wraps: bool
) -> np.ndarray:
    """Follow each region back to the `count` regions of `before`, an earlier label image.

    Return rows of a label, an earlier label, and pixels that went from one to the other.
    """
    if before.shape != labels.shape:  # The camera has changed its mode.
        return np.zeros((0, 3), np.uint16)
    found, columns = np.empty((labels.size, 3), np.uint16), column_list(labels.shape[1])
    size = list_sources(read_only(labels), moves, read_only(before), count, wraps, columns, found)
    return found[:size]


def follow_tracks(regions: np.ndarray, last: Tracks, sources: np.ndarray) -> int:
    """Fill in `track` and `age` from `sources_of`, and return the first id that is still unused.

    The pairs with the highest intersection over union go first, and each region is in one at most.
    """
    count = len(last.ids)
    pairs, pair_of_row = np.unique(sources[:, 0] * np.int64(count) + sources[:, 1], False, True)
    shared, (new, old) = np.bincount(pair_of_row, sources[:, 2]), np.divmod(pairs, max(count, 1))
    overlaps = shared / (regions["area"][new] - shared + last.areas[old])
    origins, order = np.full(len(regions), NEW), np.argsort(-overlaps, kind="stable")
    match_greedily(new[order], old[order], np.zeros(count, bool), origins)
    is_new = origins == NEW  # which indexes what is appended
    regions["track"] = np.where(
        is_new, last.unused + is_new.cumsum() - 1, np.r_[last.ids, 0][origins]
    )
    regions["age"] = np.r_[last.ages + 1, 0][origins]
    return last.unused + int(is_new.sum())


@kernel
def match_greedily(
    new: np.ndarray, old: np.ndarray, taken: np.ndarray, origins: np.ndarray
) -> None:
    for pair in range(len(new)):
        if origins[new[pair]] == NEW and not taken[old[pair]]:
            origins[new[pair]], taken[old[pair]] = old[pair], True


@kernel
def list_sources(
    labels: np.ndarray,
    moves: np.ndarray,
    before: np.ndarray,
    count: int,
    wraps: bool,
    columns: np.ndarray,
    found: np.ndarray,
) -> int:
    (height, width), size = labels.shape, 0
    for y in range(height):
        start = 0
        for end in columns[: list_run_ends(labels, y, columns)]:
            label = labels[y, start]
            if label < moves.shape[1] and 0 <= y - moves[0, label] < height:
                row, right = before[y - moves[0, label]], moves[1, label]
                for turn in range(-width * wraps, width * wraps + 1, width):
                    sources = row[max(start - right + turn, 0) : max(end - right + turn, 0)]
                    size = list_runs(label, sources, count, found, size)
            start = end
    return size


@inline
def list_runs(label: int, sources: np.ndarray, count: int, found: np.ndarray, size: int) -> int:
    start = 0
    for x, source in enumerate(sources):
        if x + 1 == len(sources) or sources[x + 1] != source:
            found[size, 0], found[size, 1], found[size, 2] = label, source, x + 1 - start
            size, start = size + (source < count), x + 1
    return size


@kernel
def add_sources(
    sources: np.ndarray, values: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    for row in sources:
        label, source, pixels = row[0], row[1], row[2]
        for channel in range(values.shape[1]):
            if not np.isnan(values[source, channel]):
                sums[label, channel] += pixels * values[source, channel]
                counts[label, channel] += pixels
