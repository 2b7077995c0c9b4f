"""The fields that depth adds to the two tables."""

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.ray_grid import ray_grid
from superpixel_ros.depth.planes import MOST_SAMPLES, SAMPLE, SURFACE, fit_regions
from superpixel_ros.depth.readings import new_readings
from superpixel_ros.depth.steps import measure_depth_steps
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.regions.labels import column_list

DEPTH_FIELDS = ("depth", "depth_share")
POINT, NORMAL = (tuple(f"{name}_{axis}" for axis in "xyz") for name in ("point", "normal"))
PLANE_FIELDS = (*POINT, *NORMAL, "plane_error")
BAND_BITS = 6  # Regions are taken along bands of 2 ** this rows, so neighbours share the cache.


def describe_depth(
    depth: np.ndarray,
    labels: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
    camera: CameraModel | None,
    buffers: BufferPool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a row per region that starts with `DEPTH_FIELDS` and `PLANE_FIELDS`, and the steps.

    `depth` is uint16 millimetres or float32 metres. `regions` has the boxes of the flat frame.
    """
    rays = ray_grid(camera, *labels.shape)
    rows = np.full((len(regions), SURFACE.itemsize // 8), np.nan)
    surfaces, samples = rows.view(SURFACE).ravel(), np.empty(MOST_SAMPLES, SAMPLE)
    tiles = regions["v_min"] >> BAND_BITS << 8 | regions["u_min"] >> 4 & 255  # 16 bits sort quickly
    labels, order = read_only(labels), tiles.argsort(kind="stable")
    readings, picks = new_readings(depth, buffers), np.empty(MOST_SAMPLES, np.uint32)
    fit_regions(readings, labels, regions, order, rays, picks, samples, surfaces)
    steps = np.empty(len(edges), np.float32)
    columns = column_list(labels.shape[1])
    measure_depth_steps(readings, labels, regions, edges, rays, surfaces, columns, steps)
    if camera is not None and len(camera.rectification):
        for name in "point", "normal":
            surfaces[name] = surfaces[name] @ np.reshape(camera.rectification, (3, 3))
    return rows, steps
