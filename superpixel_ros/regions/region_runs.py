"""A label image as runs, grouped by region, so that a kernel can visit one region at a time."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.regions.labels import column_list, list_run_ends, runs_before_rows

RUN = np.dtype([(name, np.uint16) for name in ("label", "v", "start", "end")])  # `end` is exclusive


class RegionRuns(NamedTuple):
    """Region i has `runs[firsts[i] : firsts[i + 1]]`, in reading order."""

    firsts: np.ndarray
    runs: np.ndarray

    def owners(self) -> np.ndarray:
        """Return each run's label."""
        return np.repeat(np.arange(len(self.firsts) - 1), np.diff(self.firsts))


def region_runs(labels: np.ndarray, count: int) -> RegionRuns:
    """Return the runs of all regions, without the masked ones."""
    listed, runs = np.empty((2, runs_before_rows(labels)[-1]), RUN)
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
