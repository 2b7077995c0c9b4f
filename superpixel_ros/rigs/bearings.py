"""Each region's mean ray and solid angle, from a grid of rays that is computed once.

The grid's samples alone would miss small regions. So they give only the lens's curvature over a
region, and the exact centroid and area in its table give the rest.
"""

import math

import numpy as np

from superpixel_ros.camera.lenses import normalised
from superpixel_ros.camera.ray_grid import SOLID_ANGLE, RayGrid, interpolate, locate, sample_rays
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.rigs.views import View

SAMPLES = 2500  # in a frame
# Columns of the sums. The first four are also those of a grid's nodes, and of the result.
X, Y, Z, _, U, V, KNOWN, UNKNOWN = range(8)


def bearing_grid(view: View) -> RayGrid:
    stride = max(round(math.sqrt(math.prod(view.shape) / SAMPLES)), 1)
    return sample_rays(view.rays, view.shape, stride)


def extent(view: View, grid: RayGrid) -> tuple[float, float]:
    """Return a view's solid angle, and the widest angle from its axis at which it may see."""
    nodes = grid.nodes[np.isfinite(grid.nodes[..., SOLID_ANGLE])]
    if not len(nodes):
        raise ValueError("its calibration gives no pixel a direction; check K and D")
    cosines = normalised(nodes[:, :3]) @ view.rotation[:, 2]
    solid_angle = nodes[:, SOLID_ANGLE].clip(0).sum() * grid.stride**2
    slack = grid.stride * math.sqrt(abs(nodes[:, SOLID_ANGLE]).max())
    return float(solid_angle), float(np.arccos(cosines.min().clip(-1, 1))) + slack


def measure_bearings(grid: RayGrid, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return float32 rows of x, y, z and the solid angle. `labels` has been through `read_only`."""
    sums = np.zeros((len(regions), UNKNOWN + 1), np.float32)
    places = np.empty((3, len(regions)), np.float32)
    places[0], places[1], places[2] = regions["u"], regions["v"], regions["area"]
    add_samples(grid, labels, sums)
    finish_regions(grid, places, sums)
    return sums[:, :U]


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
