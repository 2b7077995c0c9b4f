"""The rig's tables: the fields of all its cameras' tables, bearings, and edges across seams."""

import math
from functools import lru_cache

import numpy as np

from superpixel_ros.camera.ray_grid import SOLID_ANGLE, RayGrid, interpolate, locate
from superpixel_ros.classes import NO_CLASS
from superpixel_ros.graph.tables import COLOUR_MEANS, EDGE
from superpixel_ros.kernels.jit import kernel

RIG_FIELDS = {"solid_angle": np.float32, "camera": np.uint32, "label": np.uint32}
# What stands in a field that a camera lacks. Other floats are NaN, and other whole numbers 0.
FILLERS = {"track": np.iinfo(np.uint32).max, "class_id": NO_CLASS, "overlap": 0}
# Columns of a region's sums. The first four are also those of a grid's nodes.
X, Y, Z, _, U, V, KNOWN, UNKNOWN = range(8)


def fields_of(*types: np.dtype) -> dict[str, np.dtype]:
    return {name: each[name].newbyteorder("=") for each in types for name in each.names or ()}


@lru_cache(maxsize=16)
def blank_rows(*types: tuple[np.dtype, np.dtype]) -> tuple[np.ndarray, np.ndarray]:
    """Return a region and an edge of fillers, given the types of each camera's two tables."""
    regions, edges = (fields_of(*each) for each in zip(*types, strict=True))
    return blank(regions | RIG_FIELDS), blank(fields_of(EDGE) | edges | {"overlap": np.float32})


def blank(fields: dict) -> np.ndarray:
    row = np.zeros(1, list(fields.items()))
    for name in fields:
        row[name] = FILLERS.get(name, np.nan if row[name].dtype.kind == "f" else 0)
    return row


def stacked(tables: list[np.ndarray], blank_row: np.ndarray, spare: int = 0) -> np.ndarray:
    """Return the tables end to end with this row's fields, and then `spare` copies of the row."""
    count, start = sum(map(len, tables)) + spare, 0
    whole = np.frombuffer(bytearray(blank_row.tobytes()) * count, blank_row.dtype)
    for table in tables:
        rows, start = whole[start : start + len(table)], start + len(table)
        if is_start_of(table.dtype, whole.dtype):  # NumPy copies bytes many times faster.
            row = np.dtype((np.void, table.itemsize))
            np.ndarray(len(rows), row, rows, strides=rows.strides)[:] = table.view(row)
        else:
            rows[list(table.dtype.names or ())] = table
    return whole


@lru_cache(maxsize=64)
def is_start_of(short: np.dtype, long: np.dtype) -> bool:
    return short == np.dtype(long.descr[: len(short.names or ())])


def with_links(
    edges: np.ndarray, links: np.ndarray, regions: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Describe the links in the last rows of `edges`, and return all by source and then target."""
    across = edges[len(edges) - len(links) :]
    source, target = links["source"].astype(np.intp), links["target"].astype(np.intp)
    across["source"], across["target"], across["overlap"] = source, target, links["overlap"]
    across["contrast"] = contrasts(regions, kinds, source, target)
    pixel_angles = regions["solid_angle"] / regions["area"].astype(np.float32)
    pixel = (pixel_angles.take(source) + pixel_angles.take(target)).astype(float) / 2
    side = np.sqrt(links["overlap"] / np.where(pixel > 0, pixel, np.inf))
    across["length"] = np.maximum(side + 0.5, 1)
    narrow = np.min_scalar_type(len(regions))  # NumPy sorts 16 bits in linear time.
    return edges.take(np.lexsort([edges[end].astype(narrow) for end in ("target", "source")]))


def contrasts(
    regions: np.ndarray, kinds: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return the distance between the means of pairs of regions.

    `kinds` has a number for each camera, and means compare only where it is equal.
    """
    squared, kind = np.zeros(len(source)), kinds.take(regions["camera"])
    for name in (name for name in (*COLOUR_MEANS, "mean") if name in (regions.dtype.names or ())):
        means = regions[name].copy()  # NaN for a camera that lacks the field
        squared += np.fmax(np.square(means.take(source) - means.take(target)), 0)
    return np.where(kind.take(source) == kind.take(target), np.sqrt(squared), np.nan)


def measure_bearings(grid: RayGrid, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return four rows: each region's mean ray, and its solid angle. `labels` is `read_only`.

    The grid's samples alone would miss small regions. So they give only the lens's curvature over
    a region, and the exact centroid and area in its table give the rest.
    """
    sums = np.zeros((len(regions), UNKNOWN + 1), np.float32)
    add_samples(grid, labels, sums)
    finish_regions(grid, np.array([regions["u"], regions["v"], regions["area"]], np.float32), sums)
    return sums.T[:U]


@kernel
def add_samples(grid: RayGrid, labels: np.ndarray, sums: np.ndarray) -> None:
    stride = grid.stride
    for row in range((labels.shape[0] + stride - 1) // stride):
        line, nodes = labels[row * stride], grid.nodes[row]
        for column in range(np.uint64((len(line) + stride - 1) // stride)):
            label = line[np.uint64(column * stride)]
            if label >= len(sums):
                continue
            if nodes[column, SOLID_ANGLE] > 0:
                for term in range(U):
                    sums[label, term] += nodes[column, term]
                sums[label, U] += np.float32(column)
                sums[label, V] += np.float32(row)
                sums[label, KNOWN] += np.float32(1)
            else:
                sums[label, UNKNOWN] += np.float32(1)


@kernel
def finish_regions(grid: RayGrid, places: np.ndarray, sums: np.ndarray) -> None:
    """Move each mean from its samples' centroid to the true one, unless some have no ray."""
    nodes, scale = grid.nodes, 1 / grid.stride
    for label, total in enumerate(sums):
        known, unknown, area = total[KNOWN], total[UNKNOWN], places[2, label]
        share = 1 / max(known, 1.0)
        centroid = locate(nodes, places[0, label] * scale, places[1, label] * scale)
        sampled = locate(nodes, total[U] * share, total[V] * share)
        for term in range(U):
            exact, rough = interpolate(nodes, centroid, term), interpolate(nodes, sampled, term)
            total[term] = total[term] * share if known else exact
            if known and not unknown and np.isfinite(exact - rough):
                total[term] += (exact - rough) * (total[term] / rough if term == SOLID_ANGLE else 1)
        total[SOLID_ANGLE] *= area * (known / (known + unknown) if known else 1)
        length = math.sqrt(total[X] ** 2 + total[Y] ** 2 + total[Z] ** 2)
        for term in range(SOLID_ANGLE):
            total[term] /= length
