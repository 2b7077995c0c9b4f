"""Label images, and walks through them, sixteen pixels at a time.

A *run* is a row's stretch of one label. A *piece* is one in which neither of two images changes.
"""

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import list_flagged
from superpixel_ros.kernels.wide_lanes import WIDTH, first, load, load_inside

MASKED = 65535  # the label of a pixel that belongs to no region; also the most regions there can be


def column_list(width: int) -> np.ndarray:
    """Return the room that `list_run_ends` and `changes` need."""
    return np.empty(width + WIDTH, np.uint16)


def runs_before_rows(labels: np.ndarray) -> np.ndarray:
    """Return how many runs lie above each row, and then the number of all."""
    counts = np.zeros(len(labels) + 1, np.int64)
    count_runs(read_only(labels), counts)
    return counts


@kernel
def count_runs(labels: np.ndarray, counts: np.ndarray) -> None:
    for y in range(len(labels)):
        row, runs = labels[y], np.uint16(1)
        for x in range(len(row) - 1):
            runs = np.uint16(runs + (row[x] != row[x + 1]))
        counts[y + 1] = counts[y] + runs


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
