"""Where lines of sight meet level ground: inverse perspective mapping, for regions."""

from collections.abc import Callable

import numpy as np

from superpixel_ros.images.projection import latitudes, longitudes
from superpixel_ros.regions.region_runs import RegionRuns

Lens = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from u and v to N × 3 bearings


def meet_ground(bearings: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return N × 3 points with z = 0, and NaN for bearings that do not point downwards."""
    if pose[2, 3] <= 0:
        raise ValueError(
            f"pose puts the camera at a height of {pose[2, 3]:g}; it goes from the camera's "
            "optical frame to a frame whose plane z = 0 is the ground"
        )
    rays = bearings @ pose[:3, :3].T
    descent = np.where(rays[:, 2:] < 0, -rays[:, 2:], np.nan)
    return (pose[:3, 3] + rays * (pose[2, 3] / descent)) * (1, 1, 0)


def lowest_bearings(runs: RegionRuns, lens: Lens, pose: np.ndarray) -> np.ndarray:
    """Return each region's most downward bearing, of the ends and the middles of its runs."""
    start, last = runs.runs["start"].astype(float), runs.runs["end"] - 1.0
    u = np.column_stack([(start + last) / 2, start, last]).ravel()
    bearings = lens(u, runs.runs["v"].repeat(3))
    heights = np.nan_to_num(bearings @ pose[2, :3], nan=np.inf)
    firsts = 3 * runs.firsts[:-1].astype(np.intp)
    lowest = np.minimum.reduceat(heights, firsts)[runs.owners().repeat(3)]
    candidates = np.flatnonzero(heights == lowest)
    return bearings[candidates[np.searchsorted(candidates, firsts)]]


def panorama_bearings(
    u: np.ndarray, v: np.ndarray, width: int, height: int, field: float
) -> np.ndarray:
    """Return N × 3 unit vectors for points of a panorama with this vertical field, in radians."""
    down, right = latitudes(v, height, field), longitudes(u, width)
    return np.column_stack(
        (np.cos(down) * np.sin(right), np.sin(down), np.cos(down) * np.cos(right))
    )
