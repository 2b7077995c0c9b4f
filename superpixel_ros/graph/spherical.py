"""The columns of the region table that differ on a panorama."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.projection import latitudes, longitudes, vertical_fov
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.kernels.quads import load_quad, store_quad
from superpixel_ros.regions.labels import MASKED, column_list, list_run_ends
from superpixel_ros.settings.options import Options

BALANCED = 1e-6  # a mean of unit vectors that is shorter than this has no direction, and gets +z


class Integrals(NamedTuple):
    """The solid angle of a run of pixels, and its x, y and z summed over that angle.

    They are `rows[v] × (columns[end] − columns[start])`, for the pixels from start to end − 1.
    """

    rows: np.ndarray
    columns: np.ndarray


def describe_on_sphere(labels: np.ndarray, regions: np.ndarray, options: Options) -> None:
    """Fill in `solid_angle` and the bearing, and correct `u` and the box across the seam.

    `regions` must hold the centroids and boxes of the flat frame.
    """
    height, width = labels.shape
    at_seam = np.flatnonzero((regions["u_min"] == 0) & (regions["u_max"] == width - 1))
    places = np.full(len(regions), -1, np.int32)
    places[at_seam] = np.arange(len(at_seam))
    sums, steps = np.zeros((len(regions), 4)), np.zeros((len(at_seam), width + 1), np.int32)
    tables = integrals(height, width, vertical_fov(height, width, options))
    integrate_runs(read_only(labels), tables, places, column_list(width), sums, steps)
    unwrap(at_seam, steps[:, :-1].cumsum(axis=1, dtype=np.int32), regions)

    solid_angle, x, y, z = sums.T
    balanced = x * x + y * y + z * z < np.square(BALANCED * solid_angle)
    sums[balanced, 1:] = 0, 0, 1
    length = np.sqrt(x * x + y * y + z * z)
    regions["solid_angle"] = solid_angle
    regions["x"], regions["y"], regions["z"] = x / length, y / length, z / length


@lru_cache(maxsize=4)
def integrals(height: int, width: int, field: float) -> Integrals:
    latitude = latitudes(np.arange(height), height, field)
    longitude = longitudes(np.arange(width), width)
    pixel = 2 * np.pi / width * 2 * np.sin(field / height / 2) * np.cos(latitude)  # steradians
    along = np.cos(latitude)
    rows = np.stack([np.ones(height), along, np.sin(latitude), along], axis=1) * pixel[:, None]
    columns = np.stack([np.ones(width), np.sin(longitude), np.ones(width), np.cos(longitude)], 1)
    return Integrals(rows, np.pad(columns, ((1, 0), (0, 0))).cumsum(axis=0))


@kernel
def integrate_runs(
    labels: np.ndarray,
    tables: Integrals,
    places: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Add each run of one label along a row to its region's sums.

    For a region with a place in `steps`, note how its pixel count changes from column to column.
    """
    for v in range(len(labels)):
        start, row = np.uint16(0), load_quad(tables.rows, (v, 0))
        for end in columns[: list_run_ends(labels, v, columns)]:
            label = labels[v, start]
            prefetch_at(labels, (v + 1, start))
            if label != MASKED:
                run = load_quad(tables.columns, (end, 0)) - load_quad(tables.columns, (start, 0))
                store_quad(sums, (label, 0), load_quad(sums, (label, 0)) + row * run)
                if places[label] >= 0:
                    steps[places[label], start] += 1
                    steps[places[label], end] -= 1
            start = end


def unwrap(at_seam: np.ndarray, counts: np.ndarray, regions: np.ndarray) -> None:
    """Set `u` and the box of the regions on both sides of the seam, given their pixels per column.

    One with pixels in every column goes all the way round, and is measured from the first.
    """
    width, gaps = counts.shape[1], counts == 0
    gap_start, columns = gaps.argmax(axis=1), np.arange(width)
    regions["u_max"][at_seam] = (gap_start - 1) % width
    regions["u_min"][at_seam] = gap_start + np.count_nonzero(gaps, axis=1)
    past_seam = counts.sum(axis=1, where=columns < gap_start[:, None])
    u = (counts @ columns + width * past_seam) / regions["area"][at_seam] % width
    regions["u"][at_seam] = u.astype(np.float32) % width  # Rounding may reach the width.
