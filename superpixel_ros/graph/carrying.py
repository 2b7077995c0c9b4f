"""Carry values from the regions of one frame to those of the next, along their motion."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import column_list, list_run_ends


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
    shape = len(regions), int(np.prod(values.shape[1:]))
    sums, counts = np.zeros(shape), np.zeros(shape)
    if past:
        moves = np.nan_to_num([regions["dv"], regions["du"]]) * past.frames_ago
        rows = read_only(values.astype(float).reshape(len(values), shape[1]))
        frames, columns = (read_only(past.labels), read_only(labels)), column_list(labels.shape[1])
        add_sources(*frames, np.rint(moves).astype(np.int64), wraps, rows, columns, sums, counts)
    return (sums / np.where(counts, counts, np.nan)).reshape(len(regions), *values.shape[1:])


@kernel
def add_sources(
    before: np.ndarray,
    labels: np.ndarray,
    moves: np.ndarray,
    wraps: bool,
    values: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    height, width = labels.shape
    for y in range(height):
        start = 0
        for end in columns[: list_run_ends(labels, y, columns)]:
            label = labels[y, start]
            if label < len(sums) and 0 <= y - moves[0, label] < height:
                row, right = before[y - moves[0, label]], moves[1, label]
                for turn in range(-width * wraps, width * wraps + 1, width):
                    sources = row[max(start - right + turn, 0) : max(end - right + turn, 0)]
                    add_runs(sources, values, sums[label], counts[label])
            start = end


@inline
def add_runs(sources: np.ndarray, values: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    start = 0
    for x, source in enumerate(sources):
        if x + 1 == len(sources) or sources[x + 1] != source:
            pixels, start = x + 1 - start, x + 1
            for channel in range(len(sums) if source < len(values) else 0):
                if not np.isnan(values[source, channel]):
                    sums[channel] += pixels * values[source, channel]
                    counts[channel] += pixels
