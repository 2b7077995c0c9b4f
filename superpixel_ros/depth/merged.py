"""The depth fields of merged regions, from those of their parts."""

import numpy as np

from superpixel_ros.depth.fields import NORMAL, POINT
from superpixel_ros.depth.planes import LEAST_NOISE
from superpixel_ros.regions.parts import Parts, store, unit

OUTLIER = 5.0  # times the parts' median distance from their plane


def contract_depth(parts: Parts, merged: np.ndarray) -> None:
    """Each part counts by its readings. A group of one part stays as it is."""
    rows = parts.rows
    readings = np.rint(rows["area"] * rows["depth_share"].astype(float))
    merged["depth"] = parts.median(rows["depth"], readings)
    if POINT[0] in (rows.dtype.names or ()):
        names = (*POINT, *NORMAL, "plane_error")
        only = parts.columns(names)[:, parts.firsts]
        store(merged, names, np.where(parts.sizes > 1, planes(parts, readings), only))


def planes(parts: Parts, readings: np.ndarray) -> np.ndarray:
    """Return 7 × groups: the centroid, the normal, and the parts' RMS distance from that plane.

    A part stands for a square patch of its own plane. Their joint scatter gives the normal, so
    that two or three parts keep their own slopes and many are ruled by their places.
    """
    points, normals, groups = parts.columns(POINT), parts.columns(NORMAL), parts.groups
    errors = np.nan_to_num(parts.rows["plane_error"].astype(float))
    rough = unit(parts.mean(normals, readings))
    heights = (points * rough[:, groups]).sum(axis=0)
    distances = abs(heights - parts.median(heights, readings)[groups])
    usual = parts.median(distances + errors, readings)[groups] + LEAST_NOISE
    weights = readings * ~(distances > OUTLIER * usual)  # A part made of strays tilts nothing.

    centre = parts.mean(points, weights)
    offsets = points - centre[:, groups]
    pixel_areas = np.square(points).sum(axis=0) * pixel_angle(parts.rows) ** 2  # square metres
    variances = parts.rows["area"] * pixel_areas / 12
    patches = np.nan_to_num(variances * (np.eye(3)[..., None] - normals * normals[:, None]))
    scatter = parts.mean(offsets * offsets[:, None] + patches, weights)
    normal = np.linalg.eigh(np.nan_to_num(scatter).T)[1][..., 0].T
    normal = normal * np.sign((normal * rough).sum(axis=0))  # NaN if no part has one
    squares = (offsets * normal[:, groups]).sum(axis=0) ** 2 + errors**2
    across = np.einsum("in,ijn,jn->n", normal[:, groups], patches, normal[:, groups])
    error = np.sqrt(parts.mean(squares + across.clip(0), readings))
    return np.vstack([parts.mean(points, readings), normal, error])


def pixel_angle(regions: np.ndarray) -> float:
    """Return about how many radians a pixel spans, from how bearings spread with centroids."""
    known = regions[~np.isnan(regions["x"])]
    pixels = sum(known[name].var() for name in "uv") if len(known) else 0
    return float(np.sqrt(sum(known[name].var() for name in "xyz") / pixels)) if pixels else 0.0
