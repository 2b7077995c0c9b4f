"""The usual superpixel scores. Masked pixels count for nothing in any of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import csr_matrix

from superpixel_ros.regions.labels import MASKED

TOLERANCE = 2  # pixels, each way, within which a true boundary counts as recalled
SCORE_HEADINGS = ("Regions", "BR", "ASA", "UE", "CO", "EV")


class Scores(NamedTuple):
    """The quality of one label image; `br`, `asa` and `ue` are means over its ground truths."""

    regions: float
    br: float  # boundary recall
    asa: float  # achievable segmentation accuracy
    ue: float  # undersegmentation error, in Neubert and Protzel's form
    co: float  # compactness: the isoperimetric quotient, weighted by area; a square has 0.785
    ev: float  # explained variation; NaN without an image


def score(
    labels: np.ndarray,
    truths: Sequence[np.ndarray],
    image: np.ndarray | None = None,
    *,
    row_weights: np.ndarray | None = None,
    wraps: bool = False,
) -> Scores:
    """Score labels against ground truths of whole numbers. With none, `br`, `asa`, `ue` are NaN.

    For a panorama, `row_weights` is each row's pixel width over its height (the cosine of its
    latitude), and `wraps` joins the last column to the first.
    """
    for truth in truths:
        if truth.shape != labels.shape:
            raise ValueError(f"the labels have shape {labels.shape}, a ground truth {truth.shape}")
    valid = labels != MASKED
    if not valid.any():
        raise ValueError("every pixel is masked, so there is nothing to score")
    weights = np.ones(len(labels)) if row_weights is None else np.asarray(row_weights, float)
    near = _widened(_boundary(labels, valid, wraps), wraps)
    per_truth = [
        (_recall(near, _boundary(truth, valid, wraps), weights), *_leakage(labels, truth, weights))
        for truth in truths
    ]
    br, asa, ue = np.mean(per_truth or [(np.nan,) * 3], axis=0).tolist()
    ev = np.nan if image is None else explained_variation(labels, image, row_weights=row_weights)
    return Scores(count_regions(labels), br, asa, ue, _compactness(labels, weights, wraps), ev)


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """Average the scores of several images."""
    return Scores(*np.mean(list(scores), axis=0).tolist())


def score_cells(scores: Scores) -> list[str]:
    """Return the text under `SCORE_HEADINGS`."""
    return [f"{value:.{digits}f}" for value, digits in zip(scores, (0, 3, 4, 4, 3, 4), strict=True)]


def count_regions(labels: np.ndarray) -> int:
    """Count the labels in use."""
    return int(np.count_nonzero(np.bincount(_from_zero(labels[labels != MASKED]))))


def explained_variation(
    labels: np.ndarray, image: np.ndarray, *, row_weights: np.ndarray | None = None
) -> float:
    """Return the share of the image's variance that region means keep; needs no ground truth."""
    valid = labels != MASKED
    weights = np.ones(len(labels)) if row_weights is None else np.asarray(row_weights, float)
    weight = np.repeat(weights, np.count_nonzero(valid, axis=1))
    region = _from_zero(labels[valid])
    area = np.bincount(region, weight)
    kept = total = 0.0
    for channel in np.moveaxis(np.atleast_3d(image), 2, 0):
        deviation = channel[valid].astype(float)
        deviation -= np.average(deviation, weights=weight)
        weighted = deviation * weight
        kept += (np.bincount(region, weighted)[area > 0] ** 2 / area[area > 0]).sum()
        total += (weighted * deviation).sum()
    return float(kept / total) if total else 1.0


def _from_zero(ids: np.ndarray) -> np.ndarray:
    """Shift ids so that they can index an array; some methods label pixels -1."""
    return ids.astype(np.intp) - int(ids.min(initial=0))


def _boundary(ids: np.ndarray, valid: np.ndarray, wraps: bool) -> np.ndarray:
    """Mark the valid pixels whose right or lower neighbour is valid and has another id."""
    edge = (ids != np.roll(ids, -1, axis=1)) & np.roll(valid, -1, axis=1)
    edge[:, -1] &= wraps
    edge[:-1] |= (ids[:-1] != ids[1:]) & valid[1:]
    return edge & valid


def _widened(edge: np.ndarray, wraps: bool) -> np.ndarray:
    padded = np.pad(edge, ((0, 0), (TOLERANCE, TOLERANCE)), "wrap" if wraps else "constant")
    window = np.ones((2 * TOLERANCE + 1,) * 2, np.uint8)
    return cv2.dilate(padded.astype(np.uint8), window)[:, TOLERANCE:-TOLERANCE] > 0


def _recall(near: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
    total = weights @ np.count_nonzero(wanted, axis=1)
    return weights @ np.count_nonzero(wanted & near, axis=1) / total if total else 1.0


def _leakage(labels: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return ASA and UE, from the overlap of each region with each true segment."""
    valid = labels != MASKED
    weight = np.repeat(weights, np.count_nonzero(valid, axis=1))
    overlaps = csr_matrix((weight, (_from_zero(labels[valid]), _from_zero(truth[valid]))))
    areas = np.repeat(np.ravel(overlaps.sum(axis=1)), np.diff(overlaps.indptr))
    leaked = np.minimum(overlaps.data, areas - overlaps.data)
    return overlaps.max(axis=1).sum() / weight.sum(), leaked.sum() / weight.sum()


def _compactness(labels: np.ndarray, weights: np.ndarray, wraps: bool) -> float:
    valid = labels != MASKED
    framed = np.pad(labels.astype(np.int32), 1, constant_values=MASKED)
    if wraps:
        framed[1:-1, 0], framed[1:-1, -1] = labels[:, -1], labels[:, 0]
    width = np.broadcast_to(weights[:, None], labels.shape)
    exposed = width * (framed[:-2, 1:-1] != labels) + width * (framed[2:, 1:-1] != labels)
    exposed += framed[1:-1, :-2] != labels
    exposed += framed[1:-1, 2:] != labels
    region = _from_zero(labels[valid])
    area, perimeter = np.bincount(region, width[valid]), np.bincount(region, exposed[valid])
    used = perimeter > 0
    return float((4 * np.pi * (area[used] / perimeter[used]) ** 2).sum() / area.sum())
