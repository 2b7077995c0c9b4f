"""Each region's outer border as a polygon, by following the cracks between pixels."""

from itertools import pairwise

import cv2
import numpy as np
from numba import boolean, int64

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import RegionRuns

RING = -1


def outlines(
    labels: np.ndarray, runs: RegionRuns, wraps: bool, tolerance: float
) -> list[np.ndarray]:
    """Return corners × 2 for each region: u and v, clockwise on the screen."""
    corners = np.empty((4 * len(runs.runs), 2), np.float32)  # Each is one of a run's four.
    ends = np.zeros(len(runs.firsts), np.int64)
    trace_regions(read_only(labels), runs, wraps, corners, ends)
    polygons = [corners[start:end] for start, end in pairwise(ends.tolist())]
    return [simplified(polygon, tolerance) for polygon in polygons] if tolerance else polygons


def simplified(polygon: np.ndarray, tolerance: float) -> np.ndarray:
    """Return fewer corners, by Douglas and Peucker's method, unless no area would be left."""
    fewer = cv2.approxPolyDP(polygon, tolerance, closed=True)[:, 0]
    return fewer if len(fewer) > 2 else polygon


@kernel
def trace_regions(
    labels: np.ndarray, runs: RegionRuns, wraps: bool, corners: np.ndarray, ends: np.ndarray
) -> None:
    width = labels.shape[1]
    for label in range(len(ends) - 1):
        room, top = corners[ends[label] :], runs.runs[runs.firsts[label]]
        size = trace(labels, int64(top.start), int64(top.v), wraps, room)
        if size == RING:  # It is cut open at the seam.
            v = 0
            while labels[v, width // 2] != label:
                v += 1
            size = trace(labels, width // 2, v, boolean(False), room)
        if min(room[:size, 0]) < -0.5:
            for corner in room[:size]:
                corner[0] += width
        ends[label + 1] = ends[label] + size


@kernel
def trace(labels: np.ndarray, first_u: int, first_v: int, wraps: bool, corners: np.ndarray) -> int:
    """Walk from a pixel's top side with the region on the right hand, and count the corners.

    Return RING if the walk goes all the way round a panorama.
    """
    label, size = labels[first_v, first_u], 0
    u, v, du, dv = first_u, first_v, 1, 0  # The border is on the left of this pixel's heading.
    while True:
        is_ahead = is_inside(labels, u + du, v + dv, wraps, label)
        if is_ahead and not is_inside(labels, u + du + dv, v + dv - du, wraps, label):
            u, v = u + du, v + dv
        else:
            corners[size, 0], corners[size, 1] = u + (du + dv) / 2, v + (dv - du) / 2
            size += 1
            if is_ahead:
                u, v, du, dv = u + du + dv, v + dv - du, dv, -du
            else:
                du, dv = -dv, du
        if v == first_v and du == 1 and (u - first_u) % labels.shape[1] == 0:
            return size if u == first_u else RING


@inline
def is_inside(labels: np.ndarray, u: int, v: int, wraps: bool, label: int) -> bool:
    height, width = labels.shape
    u = u % width if wraps else u
    return 0 <= u < width and 0 <= v < height and labels[v, u] == label
