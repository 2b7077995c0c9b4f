"""Each region's second moments and spread, and single pixels that stand for it."""

import cv2
import numpy as np

from superpixel_ros.graph.pooling import pool
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.regions.labels import RegionRuns, column_list, list_run_ends


def second_moments(runs: RegionRuns, regions: np.ndarray, width: int) -> np.ndarray:
    """Return regions × 2 × 2: the covariance of each region's u and v."""
    owners, v = runs.runs["label"].astype(np.intp), runs.runs["v"]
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
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    rim = cv2.morphologyEx(framed, cv2.MORPH_GRADIENT, cross) > 0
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


def colour_spread(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """Return the RMS distance of each region's pixels from their mean."""
    if values.dtype != np.uint8 or values.ndim == 2:
        return np.linalg.norm(pool(labels, count, np.atleast_3d(values), "std"), axis=1)
    sums = np.zeros((count + 1, 5), np.int64)  # Whole numbers lose nothing, so one pass will do.
    add_colours(read_only(labels), read_only(values), column_list(labels.shape[1]), sums)
    means = sums[:-1, 1:] / sums[:-1, :1]
    return np.sqrt(np.maximum(means[:, 3] - np.square(means[:, :3]).sum(axis=1), 0))


@kernel
def add_colours(
    labels: np.ndarray, pixels: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> None:
    """Give each region its area, the sum of each channel, and that of all their squares."""
    for v in range(len(labels)):
        start = np.uint16(0)
        for end in columns[: list_run_ends(labels, v, columns)]:
            total = sums[min(labels[v, start], len(sums) - 1)]  # The last is for MASKED.
            blue = green = red = squares = np.int64(0)
            for u in range(np.uint32(start), np.uint32(end)):
                b, g, r = pixels[v, u, 0], pixels[v, u, 1], pixels[v, u, 2]
                blue, green, red = blue + b, green + g, red + r
                squares += np.int64(b * b + g * g + r * r)
            for term, added in enumerate((np.int64(end - start), blue, green, red, squares)):
                total[term] += added
            start = end
