"""The fields that depth adds to the two tables."""

import numpy as np

from superpixel_ros.graph.planes import SAMPLE, SURFACE, fit_surface, measure_steps, sample_region
from superpixel_ros.graph.ray_grid import ray_grid
from superpixel_ros.graph.readings import PADDING, Readings, gather_readings, median_reading
from superpixel_ros.graph.region_runs import RegionRuns, region_runs
from superpixel_ros.images.camera import CameraModel
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.kernels.prefetch import prefetch

DEPTH_FIELDS = ("depth", "depth_share")
POINT, NORMAL = (tuple(f"{name}_{axis}" for axis in "xyz") for name in ("point", "normal"))
PLANE_FIELDS = (*POINT, *NORMAL, "plane_error")
MOST_SAMPLES = 512  # of one region, for its plane
LOOK_AHEAD = 4  # rows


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
    room = buffers.array("readings", (2, labels.size + 2 * PADDING), np.int32)
    words = read_only(depth).view(np.uint16).ravel()
    readings = Readings(
        words, labels.shape[1], depth.itemsize // 2, room[0].view(np.uint16), room[1]
    )
    surfaces, samples = np.empty(len(regions), SURFACE), np.empty(MOST_SAMPLES, SAMPLE)
    labels, runs = read_only(labels), region_runs(labels, len(regions))
    order = regions["v_max"].argsort(kind="stable")
    measure_regions(readings, labels, runs, order, rays, samples, surfaces)
    steps = np.empty(len(edges), np.float32)
    measure_steps(labels, regions, edges, rays, surfaces, steps)
    if camera is not None and len(camera.rectification):
        for name in "point", "normal":
            surfaces[name] = surfaces[name] @ np.reshape(camera.rectification, (3, 3))
    return surfaces.view(np.float64).reshape(-1, SURFACE.itemsize // 8), steps


@kernel
def measure_regions(
    readings: Readings,
    labels: np.ndarray,
    runs: RegionRuns,
    order: np.ndarray,
    rays: np.ndarray,
    samples: np.ndarray,
    surfaces: np.ndarray,
) -> None:
    """Take one region at a time, in an `order` that keeps the rows around it in the cache."""
    fetched, words = 0, readings.words_per_pixel
    for label in order:
        surface = surfaces[label]
        own = runs.runs[runs.firsts[label] : runs.firsts[label + 1]]
        wanted = (own[-1].v + LOOK_AHEAD) * readings.width
        prefetch(readings.words, fetched * words, wanted * words)
        prefetch(labels, fetched, wanted)
        fetched = wanted
        area = gather_readings(readings, own)
        surface.depth, known = median_reading(readings, area)
        surface.share = known / area
        size = sample_region(readings, labels, own, area, known, rays, samples)
        fit_surface(samples[:size], surface)
