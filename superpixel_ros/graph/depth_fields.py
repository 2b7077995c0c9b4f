"""The fields that depth adds to the two tables."""

import numpy as np

from superpixel_ros.graph.planes import SAMPLE, SURFACE, fit_surface, measure_steps, sample_region
from superpixel_ros.graph.ray_grid import ray_grid
from superpixel_ros.graph.readings import PADDING, Readings, gather_readings, median_reading
from superpixel_ros.graph.region_runs import RegionRuns, region_runs
from superpixel_ros.images.camera import CameraModel
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import kernel, read_only

DEPTH_FIELDS = ("depth", "depth_share")
POINT, NORMAL = (tuple(f"{name}_{axis}" for axis in "xyz") for name in ("point", "normal"))
PLANE_FIELDS = (*POINT, *NORMAL, "plane_error")
MOST_SAMPLES = 512  # of one region, for its plane


def describe_depth(
    depth: np.ndarray,
    labels: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
    camera: CameraModel | None,
    buffers: BufferPool,
) -> None:
    """Fill in the fields, from uint16 millimetres or float32 metres.

    `regions` must hold the boxes of the flat frame, and with a camera have `PLANE_FIELDS`.
    """
    rays = ray_grid(camera, *labels.shape)
    room = buffers.array("readings", (2, labels.size + 2 * PADDING), np.int32)
    words = read_only(depth).view(np.uint16).ravel()
    readings = Readings(
        words, labels.shape[1], depth.itemsize // 2, room[0].view(np.uint16), room[1]
    )
    surfaces, samples = np.empty(len(regions), SURFACE), np.empty(MOST_SAMPLES, SAMPLE)
    measure_regions(
        readings, read_only(labels), region_runs(labels, len(regions)), rays, samples, surfaces
    )
    regions["depth"], regions["depth_share"] = surfaces["depth"], surfaces["share"]
    if camera is not None:
        regions["plane_error"] = surfaces["error"]
        for names, vectors in (POINT, surfaces["point"]), (NORMAL, surfaces["normal"]):
            if len(camera.rectification):
                vectors = vectors @ np.reshape(camera.rectification, (3, 3))
            for name, column in zip(names, vectors.T, strict=True):
                regions[name] = column
    boxes = np.array([regions[name] for name in ("u_min", "v_min", "u_max", "v_max")])
    ends, steps = np.array([edges["source"], edges["target"]]), np.empty(len(edges), np.float32)
    measure_steps(read_only(labels), boxes, ends, rays, surfaces, steps)
    edges["step"] = steps


@kernel
def measure_regions(
    readings: Readings,
    labels: np.ndarray,
    runs: RegionRuns,
    rays: np.ndarray,
    samples: np.ndarray,
    surfaces: np.ndarray,
) -> None:
    """Take one region at a time, so that its readings stay in the cache."""
    for label, surface in enumerate(surfaces):
        own = runs.runs[runs.firsts[label] : runs.firsts[label + 1]]
        area = gather_readings(readings, own)
        surface.depth, known = median_reading(readings, area)
        surface.share = known / area
        size = sample_region(readings, labels, own, area, known, rays, samples)
        fit_surface(samples[:size], surface)
