"""How many pixels each region shares with each cell of a map that is stretched over the frame."""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.region_runs import RegionRuns


class Overlaps(NamedTuple):
    """Region i has the entries from `firsts[i]` up to `firsts[i + 1]`, one for each cell."""

    firsts: np.ndarray
    cells: np.ndarray  # numbered in reading order
    pixels: np.ndarray


class Stretch(NamedTuple):
    """Where the frame's rows and columns lie in the map."""

    rows: np.ndarray  # the first cell of the map's row
    columns: np.ndarray
    ends: np.ndarray  # the frame's first column that lies in a later cell


def overlaps(runs: RegionRuns, frame: tuple[int, ...], size: tuple[int, ...]) -> Overlaps:
    """Return the overlaps with a map, given the height and width of the frame and of the map."""
    rows, columns = nearest(size[0], frame[0]), nearest(size[1], frame[1])
    ends = np.searchsorted(columns, columns, "right").astype(np.uint32)
    stretch = Stretch(rows * np.uint32(size[1]), columns, ends)
    most = len(runs.runs) + frame[0] * min(size[1], frame[1]) + 1
    found = Overlaps(np.zeros_like(runs.firsts), *np.empty((2, most), np.uint32))
    list_overlaps(runs, stretch, np.zeros(size[0] * size[1], np.uint32), found)
    return found


def nearest(cells: int, pixels: int) -> np.ndarray:
    """Return each pixel's cell. OpenCV is asked, so that even its rounding is matched."""
    numbers = np.arange(cells, dtype=np.int32)[None]
    return cv2.resize(numbers, (pixels, 1), interpolation=cv2.INTER_NEAREST)[0].astype(np.uint32)


@kernel
def list_overlaps(runs: RegionRuns, stretch: Stretch, shared: np.ndarray, found: Overlaps) -> None:
    """`shared` has a zero for each cell, and counts the pixels of one region at a time."""
    size = np.uint32(0)
    for label in range(len(runs.firsts) - 1):
        for run in runs.runs[runs.firsts[label] : runs.firsts[label + 1]]:
            u, row = np.uint32(run.start), stretch.rows[run.v]
            while u < run.end:
                cell, end = row + stretch.columns[u], min(stretch.ends[u], np.uint32(run.end))
                found.cells[size] = cell
                size = np.uint32(size + (shared[cell] == 0))
                shared[cell] += end - u
                u = end
        found.firsts[label + 1] = size
        for entry in range(found.firsts[label], size):
            found.pixels[entry], shared[found.cells[entry]] = shared[found.cells[entry]], 0
