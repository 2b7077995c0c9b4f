"""The tables of merged regions, from the tables of their parts."""

from functools import cache

import numpy as np

from superpixel_ros.depth.merged import contract_depth
from superpixel_ros.graph.pooling import paint, pool
from superpixel_ros.graph.spherical import unwrap
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.parts import Parts, store

MEANS = ("mean", "mean_r", "mean_g", "mean_b")
BEARING = ("x", "y", "z")
LEAST, MOST, TOTAL, BY_AREA, BY_EXTENT = range(5)  # The last two are weighted means.
RULES = {
    **dict.fromkeys(("u_min", "v_min", "min"), LEAST),
    **dict.fromkeys(("u_max", "v_max", "max"), MOST),
    **dict.fromkeys(("area", "solid_angle"), TOTAL),
    **dict.fromkeys(("u", "v", "du", "dv", "depth_share", "band_mean", *MEANS), BY_AREA),
    **dict.fromkeys(BEARING, BY_EXTENT),
}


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
    (names, rules), groups = rules_for(regions.dtype), groups.astype(np.int32)
    display = regions["rgb"].copy().view(np.uint8).reshape(-1, 4).T[:3]
    columns = np.array([*(regions[name] for name in names), *display], float)
    weights = np.array([regions["area"], extents(regions)], float)
    count = groups.max(initial=-1) + 1
    folded, largest = np.empty((len(columns), count)), np.empty(count, np.int64)
    rgb = np.empty(count, np.uint32)
    fold_columns(columns, rules, weights, groups, np.empty(count), folded, largest)
    finish_columns(folded, rgb)
    merged = regions.take(largest)
    store(merged, names, folded[:-3])
    merged["rgb"] = rgb.view(np.float32)
    if "depth" in (regions.dtype.names or ()):
        contract_depth(Parts(regions, groups), merged)
    return merged


@cache
def rules_for(row: np.dtype) -> tuple[list[str], np.ndarray]:
    """Return the fields to fold, the bearing first, and their rules, then those of `rgb`."""
    names = [*BEARING, *(name for name in row.names or () if name in RULES and name not in BEARING)]
    return names, np.array([*(RULES[name] for name in names), *[BY_AREA] * 3])


@kernel
def finish_columns(folded: np.ndarray, rgb: np.ndarray) -> None:
    """Give the bearing, in the first three rows, a length of 1, and pack the last three."""
    for group in range(len(rgb)):
        length = np.sqrt(folded[0, group] ** 2 + folded[1, group] ** 2 + folded[2, group] ** 2)
        rgb[group] = 0
        for axis in range(3):
            folded[axis, group] /= length
            rgb[group] |= int(np.rint(folded[axis - 3, group])) << 8 * axis


@kernel
def fold_columns(
    columns: np.ndarray,
    rules: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    known: np.ndarray,
    folded: np.ndarray,
    largest: np.ndarray,
) -> None:
    """Fold fields × parts into fields × groups, leaving out NaN, and find each largest part."""
    largest[:] = -1
    for part, group in enumerate(groups):
        if largest[group] < 0 or weights[0, part] > weights[0, largest[group]]:
            largest[group] = part
    for field, rule in enumerate(rules):
        values, totals = columns[field], folded[field]
        weighing = weights[1 if rule == BY_EXTENT else 0]
        for group in range(len(totals)):
            totals[group] = np.inf if rule == LEAST else -np.inf if rule == MOST else 0.0
            known[group] = 0.0
        for part in range(len(groups)):
            at, value = np.uint32(groups[part]), values[part]
            weight = weighing[part] if rule >= BY_AREA else 1.0
            term = value * weight
            if term == term:
                total = totals[at]
                extreme = min(total, term) if rule == LEAST else max(total, term)
                totals[at] = total + term if rule >= TOTAL else extreme
                known[at] += weight
        for group in range(len(totals)):
            divisor = known[group] if rule >= BY_AREA else 1.0
            totals[group] = totals[group] / divisor if known[group] else np.nan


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
