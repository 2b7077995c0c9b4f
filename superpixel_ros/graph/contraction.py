"""The tables of merged regions, from the tables of their parts."""

import numpy as np

from superpixel_ros.graph.merged_depth import contract_depth
from superpixel_ros.graph.parts import Parts, store, unit
from superpixel_ros.graph.pooling import paint, pool
from superpixel_ros.graph.spherical import unwrap

EXTREMES = {
    **dict.fromkeys(("u_min", "v_min", "min"), np.minimum),
    **dict.fromkeys(("u_max", "v_max", "max"), np.maximum),
}
TOTALS = ("area", "solid_angle")
MEANS = ("mean", "mean_r", "mean_g", "mean_b")
BEARING = ("x", "y", "z")


def extents(regions: np.ndarray) -> np.ndarray:
    """Return how much of the scene each region covers: steradians if known, or else pixels."""
    return regions["solid_angle" if "solid_angle" in (regions.dtype.names or ()) else "area"]


def mean_colours(regions: np.ndarray) -> np.ndarray:
    """Return channels × regions."""
    return np.array([regions[name] for name in MEANS if name in (regions.dtype.names or ())], float)


def contract_regions(regions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a row per group. Fields with no rule here, such as `track`, are its largest part's."""
    order = np.argsort(groups.astype(np.int64) << 32 | ~regions["area"], kind="stable")
    parts = Parts(regions.take(order), groups[order])
    rows, names = parts.rows, regions.dtype.names or ()
    merged, area = rows.take(parts.firsts), rows["area"].astype(float)
    for name in names:
        if name in EXTREMES:
            merged[name] = EXTREMES[name].reduceat(rows[name], parts.firsts)
        elif name in TOTALS:
            merged[name] = parts.total(rows[name].astype(float))
    averaged = [name for name in names if name in ("u", "v", "du", "dv", "depth_share", *MEANS)]
    store(merged, averaged, parts.mean(parts.columns(averaged), area))
    bearing = parts.mean(parts.columns(BEARING), extents(rows).astype(float))
    store(merged, BEARING, unit(bearing))
    channels = np.ascontiguousarray(rows["rgb"]).view(np.uint8).reshape(-1, 4)
    colours = np.rint(parts.mean(channels.T.astype(float, order="C"), area)).astype(np.uint8)
    merged["rgb"] = colours.T.copy().view(np.float32).ravel()
    if "depth" in names:
        contract_depth(parts, merged)
    return merged


def place_on_panorama(merged: np.ndarray, labels: np.ndarray) -> None:
    """Take `u` and its bounds from the merged labels, since those of parts wrap at the seam."""
    count, width = len(merged), labels.shape[1]
    columns = np.tile(np.arange(width, dtype=np.uint16), (len(labels), 1))
    for name, reduction in ("u", "mean"), ("u_min", "min"), ("u_max", "max"):
        merged[name] = pool(labels, count, columns, reduction)
    is_at_seam = (merged["u_min"] == 0) & (merged["u_max"] == width - 1)
    at_seam = np.flatnonzero(is_at_seam)
    rows = paint(labels, count, is_at_seam.cumsum() * is_at_seam, 0)  # Row 0 takes all others.
    counts = np.bincount((rows * width + columns).ravel(), minlength=(len(at_seam) + 1) * width)
    unwrap(at_seam, counts.reshape(-1, width)[1:], merged)


def contract_edges(edges: np.ndarray, groups: np.ndarray, merged: np.ndarray) -> np.ndarray:
    """Return a row per adjacent pair of groups, whose own rows are `merged`."""
    one, other = groups.take(edges["source"]), groups.take(edges["target"])
    outer = np.flatnonzero(one != other)
    edges, one, other = edges.take(outer), one[outer], other[outer]
    keys = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    pairs, pair_of_edge = np.unique(keys, return_inverse=True)
    result = np.zeros(len(pairs), edges.dtype)
    result["source"], result["target"] = pairs >> 32, pairs & 0xFFFFFFFF
    for name in {"length", "overlap"}.intersection(edges.dtype.names or ()):
        result[name] = np.bincount(pair_of_edge, edges[name])
    if "step" in (edges.dtype.names or ()):
        order = np.argsort(pair_of_edge, kind="stable")
        borders = Parts(edges.take(order), pair_of_edge[order])
        result["step"] = borders.median(borders.rows["step"], borders.rows["length"].astype(float))
    means = mean_colours(merged)
    steps = means[:, result["source"]] - means[:, result["target"]]
    result["contrast"] = np.linalg.norm(steps, axis=0)
    return result
