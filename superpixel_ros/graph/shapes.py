"""Each region's second moments, and single pixels that stand for it."""

import cv2
import numpy as np

from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.regions.region_runs import RegionRuns


def second_moments(runs: RegionRuns, regions: np.ndarray, width: int) -> np.ndarray:
    """Return regions × 2 × 2: the covariance of each region's u and v."""
    owners, v = runs.owners(), runs.runs["v"]
    start, length = runs.runs["start"], (runs.runs["end"] - runs.runs["start"]).astype(float)
    u = start + (length - 1) / 2 + width * (start < regions["u_min"][owners])  # past the seam

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values * length, len(regions)) / regions["area"]

    u, v = u - mean(u)[owners], v - mean(v)[owners]
    along, across = mean(u * u + (length * length - 1) / 12), mean(u * v)
    return np.stack([along, across, across, mean(v * v)], axis=1).reshape(-1, 2, 2)


def borders(labels: np.ndarray, wraps: bool) -> np.ndarray:
    """Return where a pixel's label differs from the one to its right or below it."""
    differs = np.empty(labels.shape, bool)
    np.not_equal(labels[:, :-1], labels[:, 1:], out=differs[:, :-1])
    differs[:, -1] = wraps & (labels[:, -1] != labels[:, 0])
    differs[:-1] |= labels[:-1] != labels[1:]
    return differs


def interior_points(labels: np.ndarray, runs: RegionRuns, wraps: bool) -> np.ndarray:
    """Return regions × 2: the u and v of the pixel that lies deepest inside each."""
    width = labels.shape[1]
    margin = min(len(labels) // 2 + 1, width) if wraps else 0  # No pixel lies deeper.
    framed = np.pad(labels, ((0, 0), (margin, margin)), "wrap")
    rim = borders(framed, False)
    rim[:, 1:] |= framed[:, 1:] != framed[:, :-1]
    rim[1:] |= framed[1:] != framed[:-1]
    rim[[0, -1]] = rim[:, [0, -1]] = True
    inside = cv2.distanceTransform((~rim).view(np.uint8), cv2.DIST_L2, 3)
    return peaks(runs, inside[:, margin : margin + width]).astype(np.int64)


def peaks(runs: RegionRuns, values: np.ndarray) -> np.ndarray:
    """Return regions × 2: the u and v of each one's first highest value, or NaN if all are NaN."""
    places = np.full((len(runs.firsts) - 1, 2), np.nan)
    find_peaks(runs, read_only(values.astype(float, copy=False)), places)
    return places


@kernel
def find_peaks(runs: RegionRuns, values: np.ndarray, places: np.ndarray) -> None:
    for label in range(len(places)):
        highest = np.nan
        for run in runs.runs[runs.firsts[label] : runs.firsts[label + 1]]:
            for u in range(run.start, run.end):
                value = values[run.v, u]
                if not value <= highest and value == value:
                    highest, places[label, 0], places[label, 1] = value, u, run.v
