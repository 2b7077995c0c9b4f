"""Each region's mean ray and solid angle, from a grid of rays that is computed once.

The grid's samples alone would miss small regions. So they give only the lens's curvature over a
region, and the exact centroid and area in its table give the rest.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.camera.lenses import normalised
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.rigs.views import View

SAMPLES = 2500  # in a frame
# Columns of the sums. The first four are also those of a grid's nodes, and of the result.
X, Y, Z, SOLID_ANGLE, U, V, KNOWN, UNKNOWN = range(8)


class BearingGrid(NamedTuple):
    """Every `stride`th pixel of every `stride`th row, up to a node past the frame's last."""

    nodes: np.ndarray  # float32 rows × columns × 4: the ray, and a pixel's steradians or NaN
    stride: int


def bearing_grid(view: View) -> BearingGrid:
    height, width = view.shape
    stride = max(round(math.sqrt(height * width / SAMPLES)), 1)
    grid = np.mgrid[: height + stride : stride, : width + stride : stride].astype(float)
    v, u = grid.reshape(2, -1)
    rays = view.rays(u, v)
    across = view.rays(u + 0.5, v) - view.rays(u - 0.5, v)
    down = view.rays(u, v + 0.5) - view.rays(u, v - 0.5)
    nodes = np.column_stack((rays, np.linalg.norm(np.cross(across, down), axis=1)))
    nodes = nodes.reshape(*grid.shape[1:], 4).astype(np.float32)
    # A sliver at the rim of the model's reach has nodes beyond it. They copy their neighbours,
    # and the sign of their solid angle says so.
    for _ in range(2):
        known = np.isfinite(nodes[..., SOLID_ANGLE])
        copies = np.where(known[..., None], nodes, np.float32(0))
        copies[..., SOLID_ANGLE] = -abs(copies[..., SOLID_ANGLE])
        with np.errstate(invalid="ignore", divide="ignore"):
            share = cv2.blur(known.astype(np.float32), (3, 3))[..., None]
            means = cv2.blur(copies, (3, 3)) / np.where(share > 0.05, share, np.nan)
        nodes[~known] = means[~known]
    return BearingGrid(nodes, stride)


def extent(view: View, grid: BearingGrid) -> tuple[float, float]:
    """Return a view's solid angle, and the widest angle from its axis at which it may see."""
    nodes = grid.nodes[np.isfinite(grid.nodes[..., SOLID_ANGLE])]
    if not len(nodes):
        raise ValueError("its calibration gives no pixel a direction; check K and D")
    cosines = normalised(nodes[:, :3]) @ view.rotation[:, 2]
    solid_angle = nodes[:, SOLID_ANGLE].clip(0).sum() * grid.stride**2
    slack = grid.stride * math.sqrt(abs(nodes[:, SOLID_ANGLE]).max())
    return float(solid_angle), float(np.arccos(cosines.min().clip(-1, 1))) + slack


def measure_bearings(grid: BearingGrid, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return float32 rows of x, y, z and the solid angle. `labels` has been through `read_only`."""
    sums = np.zeros((len(regions), UNKNOWN + 1), np.float32)
    places = np.empty((3, len(regions)), np.float32)
    places[0], places[1], places[2] = regions["u"], regions["v"], regions["area"]
    add_samples(grid, labels, sums)
    finish_regions(grid, places, sums)
    return sums[:, :U]


@kernel
def add_samples(grid: BearingGrid, labels: np.ndarray, sums: np.ndarray) -> None:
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
def finish_regions(grid: BearingGrid, places: np.ndarray, sums: np.ndarray) -> None:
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


@inline
def locate(nodes: np.ndarray, u: float, v: float) -> tuple[int, int, float, float]:
    """Return the node above and left of a point in the grid, and the point's offset from it."""
    left = max(min(int(u), nodes.shape[1] - 2), 0)
    top = max(min(int(v), nodes.shape[0] - 2), 0)
    return left, top, u - left, v - top


@inline
def interpolate(nodes: np.ndarray, place: tuple[int, int, float, float], term: int) -> float:
    left, top, across, down = place
    a, b = nodes[top, left, term], nodes[top, left + 1, term]
    c, d = nodes[top + 1, left, term], nodes[top + 1, left + 1, term]
    if term == SOLID_ANGLE:
        a, b, c, d = abs(a), abs(b), abs(c), abs(d)
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)
