"""A label image as runs, grouped by region, so that a kernel can visit one region at a time."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.regions.runs import column_list, list_run_ends

RUN = np.dtype([("v", np.uint16), ("start", np.uint16), ("end", np.uint16)])  # `end` is exclusive


class RegionRuns(NamedTuple):
    """Region i has `runs[firsts[i] : firsts[i + 1]]`, in reading order."""

    firsts: np.ndarray
    runs: np.ndarray

    def owners(self) -> np.ndarray:
        """Return each run's label."""
        return np.repeat(np.arange(len(self.firsts) - 1), np.diff(self.firsts))


def region_runs(labels: np.ndarray, count: int) -> RegionRuns:
    """Sort the runs by counting: one pass sizes each region's share, and the next fills it."""
    labels, columns = read_only(labels), column_list(labels.shape[1])
    cursors = np.zeros(count + 2, np.uint32)  # Masked runs come last.
    place_runs(labels, columns, cursors[1:], np.empty(0, RUN))
    firsts = cursors.cumsum(dtype=np.uint32)
    runs = np.empty(firsts[-1], RUN)
    place_runs(labels, columns, firsts[:-1].copy(), runs)
    return RegionRuns(firsts[:-1], runs[: firsts[-2]])


@kernel
def place_runs(
    labels: np.ndarray, columns: np.ndarray, cursors: np.ndarray, runs: np.ndarray
) -> None:
    """Advance a region's cursor for each of its runs, and write the run there if there is room."""
    masked = np.uint16(len(cursors) - 1)
    for v in range(len(labels)):
        row, start = labels[v], np.uint16(0)
        for end in columns[: list_run_ends(labels, v, columns)]:
            label = min(row[start], masked)
            if len(runs):
                run = runs[cursors[label]]
                run.v, run.start, run.end = v, start, end
            cursors[label] += 1
            start = end
