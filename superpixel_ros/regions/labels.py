"""Label images, and walks through them, sixteen pixels at a time.

A *run* is a row's stretch of one label. A *piece* is one in which neither of two images changes.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import list_flagged
from superpixel_ros.kernels.wide_lanes import WIDTH, first, load, load_inside

MASKED = 65535  # the label of a pixel that belongs to no region; also the most regions there can be
RUN = np.dtype([(name, np.uint16) for name in ("label", "v", "start", "end")])  # `end` is exclusive


def column_list(width: int) -> np.ndarray:
    """Return the room that `list_run_ends` and `changes` need."""
    return np.empty(width + WIDTH, np.uint16)


@kernel
def count_runs(labels: np.ndarray) -> int:
    """Return how many runs there are in `read_only` labels."""
    count = 0
    for y in range(len(labels)):
        row, runs = labels[y], np.uint16(1)
        for x in range(len(row) - 1):
            runs = np.uint16(runs + (row[x] != row[x + 1]))
        count += int(runs)
    return count


@inline
def list_run_ends(labels: np.ndarray, y: int, columns: np.ndarray) -> int:
    """List the column after each run of row `y`, and count the runs."""
    count = changes(labels, y, 0, 1, columns)
    columns[count] = labels.shape[1]
    return count + 1


@inline
def changes(labels: np.ndarray, y: int, down: int, right: int, columns: np.ndarray) -> int:
    """List and count the columns where the label at an offset from row `y` is another."""
    count, width = 0, labels.shape[1] - right
    whole = width - width % WIDTH
    for x in range(0, whole, WIDTH):
        differs = load_inside(labels, (y, x)) != load_inside(labels, (y + down, x + right))
        count += list_flagged(columns, (count,), differs, x + right)
    differs = load(labels, (y, whole)) != load(labels, (y + down, whole + right))
    return count + list_flagged(columns, (count,), differs & first(width - whole), whole + right)


class RegionRuns(NamedTuple):
    """Runs grouped by region: region i has `runs[firsts[i] : firsts[i + 1]]`, in reading order."""

    firsts: np.ndarray
    runs: np.ndarray


def region_runs(labels: np.ndarray, count: int) -> RegionRuns:
    """Return the runs of all regions, without the masked ones."""
    listed, runs = np.empty((2, count_runs(read_only(labels))), RUN)
    cursors = np.zeros(count + 3, np.uint32)
    sort_runs(read_only(labels), column_list(labels.shape[1]), listed, cursors, runs)
    return RegionRuns(cursors[:-2], runs[: cursors[-3]])


@kernel
def sort_runs(
    labels: np.ndarray,
    columns: np.ndarray,
    listed: np.ndarray,
    cursors: np.ndarray,
    runs: np.ndarray,
) -> None:
    """Sort by counting, masked runs last. Each cursor ends at the first run of its region."""
    masked, size = np.uint16(len(cursors) - 3), np.uint32(0)
    for v in range(len(labels)):
        row, start = labels[v], np.uint16(0)
        for end in columns[: list_run_ends(labels, v, columns)]:
            run = listed[size]
            run.label, run.v, run.start, run.end = min(row[start], masked), v, start, end
            cursors[np.uint32(run.label + 2)] += 1
            start, size = end, np.uint32(size + 1)
    for label in range(1, len(cursors)):
        cursors[label] += cursors[label - 1]
    for run in listed:
        cursor = np.uint32(run.label + 1)
        runs[cursors[cursor]] = run
        cursors[cursor] += 1
