"""The tables of merged regions, from the tables of their parts."""

from collections.abc import Sequence

import numpy as np

from superpixel_ros.camera.lenses import normalised
from superpixel_ros.depth.fields import NORMAL, PLANE_FIELDS, POINT
from superpixel_ros.depth.planes import LEAST_NOISE
from superpixel_ros.graph.spherical import unwrap
from superpixel_ros.regions.labels import MASKED

MEANS = ("mean", "mean_r", "mean_g", "mean_b")
AVERAGED = ("u", "v", "du", "dv", "depth_share", "band_mean", *MEANS)  # by area
FOLDS = {
    **dict.fromkeys(("u_min", "v_min", "min"), np.fmin),
    **dict.fromkeys(("u_max", "v_max", "max"), np.fmax),
    **dict.fromkeys(("area", "solid_angle"), np.add),
}
OUTLIER = 5.0  # times the parts' median distance from their plane


class Parts:
    """Rows of a table, sorted by their group. Values have the parts along their last axis."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray) -> None:
        order = np.argsort(groups, kind="stable")
        self.rows, self.groups = rows.take(order), groups[order]
        self.sizes = np.bincount(groups)
        self.firsts = self.sizes.cumsum() - self.sizes

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """Return fields × parts, as float64."""
        return np.array([self.rows[name] for name in names], float)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Return each group's sum."""
        return np.add.reduceat(values, self.firsts, axis=-1)

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each group's weighted mean of what is not NaN, or NaN if there is nothing."""
        if (unknown := np.isnan(values)).any():
            values, weights = np.where(unknown, 0, values), weights * ~unknown
        with np.errstate(invalid="ignore"):
            return self.total(values * weights) / self.total(weights)

    def median(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each group's weighted median of what is not NaN, or NaN if there is nothing."""
        order = np.lexsort((values, self.groups))  # NaN comes last.
        values = values[order]
        weights = np.where(np.isnan(values), 0, weights[order])
        reached = weights.cumsum()
        half = (reached - weights)[self.firsts] + self.total(weights) / 2
        return values[
            np.searchsorted(reached, half).clip(self.firsts, self.firsts + self.sizes - 1)
        ]


def store(table: np.ndarray, names: Sequence[str], columns: np.ndarray) -> None:
    """Write fields × rows into a table."""
    for name, column in zip(names, columns, strict=True):
        table[name] = column


def extents(regions: np.ndarray) -> np.ndarray:
    """Return how much of the scene each region covers: steradians if any are known, or else pixels.

    Where a calibration gives no solid angle, a pixel counts as the other regions' usual one.
    """
    if "solid_angle" not in (regions.dtype.names or ()):
        return regions["area"]
    angles, areas = regions["solid_angle"], regions["area"]
    if (known := angles > 0).all():
        return angles
    per_pixel = np.median(angles[known] / areas[known]) if known.any() else 1
    return np.where(known, angles, areas * per_pixel)


def mean_colours(regions: np.ndarray) -> np.ndarray:
    """Return channels × regions."""
    return np.array([regions[name] for name in MEANS if name in (regions.dtype.names or ())], float)


def contract_regions(regions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a row per group. Fields with no rule here, such as `track`, are its largest part's."""
    parts, fields = Parts(regions, groups), regions.dtype.names or ()
    rows, areas = parts.rows, parts.rows["area"].astype(float)
    largest = np.flatnonzero(areas == np.maximum.reduceat(areas, parts.firsts)[parts.groups])
    merged = rows.take(largest[np.searchsorted(largest, parts.firsts)])
    for name in filter(fields.__contains__, FOLDS):
        merged[name] = FOLDS[name].reduceat(rows[name], parts.firsts, dtype=float)
    averaged = [name for name in AVERAGED if name in fields]
    store(merged, averaged, parts.mean(parts.columns(averaged), areas))
    store(
        merged, "xyz", normalised(parts.mean(parts.columns("xyz"), extents(rows).astype(float)).T).T
    )
    display = parts.mean(rows["rgb"].copy().view(np.uint8).reshape(-1, 4).T, areas)
    merged["rgb"] = np.rint(display.T).astype(np.uint8, "C").view(np.float32)[:, 0]
    if "class_id" in fields:  # Parts vote by area and score.
        votes = np.zeros((len(merged), int(rows["class_id"].max(initial=0)) + 1))
        np.add.at(votes, (parts.groups, rows["class_id"]), areas * np.fmax(rows["score"], 1e-9))
        merged["class_id"], merged["score"] = votes.argmax(1), votes.max(1) / merged["area"]
    if "depth" in fields:
        contract_depth(parts, merged)
    return merged


def place_on_panorama(merged: np.ndarray, labels: np.ndarray, runs: np.ndarray) -> None:
    """Take `u` and its bounds from the merged labels at the seam, where those of parts wrap."""
    at_seam = np.intersect1d(labels[labels[:, 0] != MASKED, 0], labels[:, -1])
    own = runs[np.isin(runs["label"], at_seam)]
    steps = np.zeros((len(at_seam), labels.shape[1] + 1), int)
    for side, step in ("start", 1), ("end", -1):
        np.add.at(steps, (np.searchsorted(at_seam, own["label"]), own[side]), step)
    unwrap(at_seam, steps[:, :-1].cumsum(axis=1), merged)


def contract_edges(edges: np.ndarray, groups: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """Return a row per adjacent pair of groups, whose own rows are `merged`."""
    one, other = groups.take(edges["source"]), groups.take(edges["target"])
    outer = np.flatnonzero(one != other)
    keys = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    pairs, pair_of_edge = np.unique(keys.take(outer), return_inverse=True)
    edges, result = edges.take(outer), np.zeros(len(pairs), edges.dtype)
    result["source"], result["target"] = ends = pairs >> 32, pairs & 0xFFFFFFFF
    for name in {"length", "overlap"}.intersection(edges.dtype.names or ()):
        result[name] = np.bincount(pair_of_edge, edges[name])
    if "step" in (edges.dtype.names or ()):
        borders = Parts(edges, pair_of_edge)
        result["step"] = borders.median(borders.rows["step"], borders.rows["length"].astype(float))
    means = mean_colours(merged)
    steps = means.take(ends[0], axis=1) - means.take(ends[1], axis=1)
    result["contrast"] = np.sqrt((steps * steps).sum(axis=0))
    return result


def contract_depth(parts: Parts, merged: np.ndarray) -> None:
    """Each part counts by its readings. A group of one part stays as it is."""
    rows = parts.rows
    readings = np.rint(rows["area"] * rows["depth_share"].astype(float))
    merged["depth"] = parts.median(rows["depth"], readings)
    if POINT[0] in (rows.dtype.names or ()):
        only = parts.columns(PLANE_FIELDS)[:, parts.firsts]
        store(merged, PLANE_FIELDS, np.where(parts.sizes > 1, planes(parts, readings), only))


def planes(parts: Parts, readings: np.ndarray) -> np.ndarray:
    """Return 7 × groups: the centroid, the normal, and the parts' RMS distance from that plane.

    A part stands for a square patch of its own plane. Their joint scatter gives the normal, so
    that two or three parts keep their own slopes and many are ruled by their places.
    """
    points, normals, groups = parts.columns(POINT), parts.columns(NORMAL), parts.groups
    errors = np.nan_to_num(parts.rows["plane_error"].astype(float))
    rough = normalised(parts.mean(normals, readings).T).T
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
