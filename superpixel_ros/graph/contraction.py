"""The tables of merged regions, from the tables of their parts."""

import numpy as np

from superpixel_ros.graph.pooling import paint, pool
from superpixel_ros.graph.spherical import unwrap

EXTREMES = {
    **dict.fromkeys(("u_min", "v_min", "min"), np.minimum),
    **dict.fromkeys(("u_max", "v_max", "max"), np.maximum),
}
TOTALS = ("area", "solid_angle")
MEANS = ("mean", "mean_r", "mean_g", "mean_b")
BEARING = ("x", "y", "z")


def contract_regions(regions: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a row per group. Fields with no rule here, such as `track`, are its largest part's."""
    parts = regions[np.lexsort((-regions["area"].astype(np.int64), groups))]
    firsts = np.flatnonzero(np.diff(np.sort(groups), prepend=-1))
    merged, names = parts[firsts], regions.dtype.names or ()
    area = parts["area"].astype(float)

    def mean(values: np.ndarray, weights: np.ndarray = area) -> np.ndarray:
        return np.add.reduceat(values * weights, firsts) / np.add.reduceat(weights, firsts)

    for name in names:
        if name in EXTREMES:
            merged[name] = EXTREMES[name].reduceat(parts[name], firsts)
        elif name in TOTALS:
            merged[name] = np.add.reduceat(parts[name].astype(float), firsts)
        elif name in ("u", "v", *MEANS):
            merged[name] = mean(parts[name])
    extent = parts["solid_angle"] if "solid_angle" in names else area
    bearing = np.array([mean(parts[name], extent) for name in BEARING])
    merged["x"], merged["y"], merged["z"] = bearing / np.linalg.norm(bearing, axis=0)
    channels = np.ascontiguousarray(parts["rgb"]).view(np.uint8).reshape(-1, 4)
    colours = np.stack([mean(channel) for channel in channels.T], axis=1)
    merged["rgb"] = np.rint(colours).astype(np.uint8).view(np.float32).ravel()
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
    source, target = np.sort([groups[edges["source"]], groups[edges["target"]]], axis=0)
    outer = source != target
    keys = source[outer].astype(np.int64) << 32 | target[outer]
    pairs, pair_of_edge = np.unique(keys, return_inverse=True)
    result = np.zeros(len(pairs), edges.dtype)
    result["source"], result["target"] = pairs >> 32, pairs & 0xFFFFFFFF
    for name in {"length", "overlap"}.intersection(edges.dtype.names or ()):
        result[name] = np.bincount(pair_of_edge, edges[name][outer])
    means = np.array([merged[name] for name in MEANS if name in (merged.dtype.names or ())], float)
    steps = means[:, result["source"]] - means[:, result["target"]]
    result["contrast"] = np.linalg.norm(steps, axis=0)
    return result
