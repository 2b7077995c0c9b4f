"""The region and edge tables of a label image, as users get them."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.classes import CLASS_FIELDS, Classifier
from superpixel_ros.classes.features import feature_names, features_of
from superpixel_ros.depth.fields import DEPTH_FIELDS, PLANE_FIELDS, describe_depth
from superpixel_ros.graph.pooling import pool
from superpixel_ros.graph.spherical import describe_on_sphere
from superpixel_ros.images.picture import Picture
from superpixel_ros.images.tone.intensity import to_8bit
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import bind, kernel
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.regions.moments import HIGH, LOW, centroid
from superpixel_ros.regions.survey import survey
from superpixel_ros.settings.options import Options

BOX = ("u_min", "v_min", "u_max", "v_max")
COLOUR_MEANS = ("mean_r", "mean_g", "mean_b")
GEOMETRY = [
    *((name, np.float32) for name in "xyzuv"),
    ("area", np.uint32),
    *((name, np.uint16) for name in BOX),
]
COMMON = np.dtype([*GEOMETRY, ("values", np.float32, 3), ("rgb", np.uint32)])  # how each row starts
EDGE = np.dtype(
    [("source", np.uint32), ("target", np.uint32), ("length", np.uint32), ("contrast", np.float32)]
)
EDGE_WITH_STEP = np.dtype([*EDGE.descr, ("step", np.float32)])


@cache
def region_type(
    colour: bool, spherical: bool, temporal: bool, extras: tuple[str, ...] = ()
) -> np.dtype:
    values = (*(COLOUR_MEANS if colour else ("mean", "min", "max")), "rgb")
    return np.dtype(
        GEOMETRY
        + [(name, np.float32) for name in values + ("solid_angle",) * spherical]
        + [(name, np.uint32) for name in ("track", "age") * temporal]
        + [(name, np.float32) for name in ("du", "dv") * temporal + extras]
    )


def describe(
    picture: Picture,
    labels: np.ndarray,
    count: int,
    options: Options,
    *,
    camera: CameraModel | None = None,
    depth: np.ndarray | None = None,
    intensity: tuple[float, ...] = (),
    buffers: BufferPool | None = None,
    threads: ThreadPool | None = None,
    warn: Callable[[Warning], None] = warnings.warn,
) -> tuple[np.ndarray, np.ndarray]:
    """Return both tables. `intensity` maps deep pixels to the display colour.

    `depth` is uint16 millimetres or float32 metres.
    """
    buffers, threads = buffers or BufferPool(), threads or ThreadPool()
    spherical, colour = options.projection == "equirectangular", len(picture.shape) == 3
    totals, sides = survey(picture, labels, count, spherical, buffers, threads)
    common, edges, means = np.empty(count, COMMON), np.empty(len(sides), EDGE), np.empty((count, 3))
    arguments = totals, sides, colour, picture.rgb, float(picture.zero), means, common, edges
    buffers.kept(fill_tables, (), lambda: bind(fill_tables, like=arguments))(*arguments)
    if intensity:
        red, green, blue = to_8bit(means.astype(np.float32), intensity).astype(np.uint32).T
        common["rgb"] = red << 16 | green << 8 | blue
    pinhole = None if spherical else camera
    metric = () if depth is None else DEPTH_FIELDS + PLANE_FIELDS * (pinhole is not None)
    extras = metric if picture.band is None else ("band_mean", *metric)
    regions = widened(common, region_type(colour, spherical, options.temporal, extras))
    if picture.band is not None:
        with np.errstate(over="ignore"):  # A mean beyond float32 is infinite.
            regions["band_mean"] = pool(labels, count, picture.band, "mean")
    if depth is not None:
        fields, steps = describe_depth(depth, labels, common, edges, pinhole, buffers)
        floats = regions.view(np.float32).reshape(count, regions.itemsize // 4)
        floats[:, -len(metric) :] = fields[:, : len(metric)]
        edges = widened(edges, EDGE_WITH_STEP)
        edges["step"] = steps
    if spherical:
        describe_on_sphere(labels, regions, options)
    elif camera is not None:
        bearings, doubt = camera.bearings_and_doubt(regions["u"], regions["v"], *labels.shape[::-1])
        regions["x"], regions["y"], regions["z"] = bearings.T
        if doubt:
            warn(doubt)
    return regions, edges


def with_classes(
    regions: np.ndarray, edges: np.ndarray, shape: tuple[int, ...], classifier: Classifier
) -> np.ndarray:
    """Return the regions of a frame of this shape, with `class_id` and `score`."""
    features, names = features_of(regions, edges, *shape), feature_names(regions.dtype.names)
    regions = widened(regions, extended(regions.dtype, CLASS_FIELDS))
    regions["class_id"], regions["score"] = classifier(features, names)
    return regions


@cache
def extended(row: np.dtype, fields: tuple[tuple[str, type], ...]) -> np.dtype:
    return np.dtype([*row.descr, *fields])


def widened(starts: np.ndarray, row: np.dtype) -> np.ndarray:
    """Return a table whose rows start with these bytes, and go on with zeros."""
    if row.itemsize == starts.itemsize:
        return starts.view(row)
    table, whole = np.zeros(len(starts), row), np.dtype((np.void, starts.itemsize))
    np.ndarray(len(table), whole, table, strides=table.strides)[:] = starts.view(whole)
    return table


@kernel
def fill_tables(
    totals: np.ndarray,
    sides: np.ndarray,
    colour: bool,
    rgb: bool,
    zero: float,
    means: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
) -> None:
    """Turn sums into means. In `means` they are red, green and blue, or three times the grey."""
    for label, total in enumerate(totals):
        region = regions[label]
        region.x = region.y = region.z = np.nan
        region.u, region.v = centroid(total)
        region.area, region.rgb = total.area, 0
        region.u_min, region.v_min = total.u_min, total.v_min
        region.u_max, region.v_max = total.u_max, total.v_max
        for channel in range(3):
            mean = total.values[colour * (channel if rgb else 2 - channel)] / total.area
            means[label, channel], region.values[channel] = mean, mean - zero
            region.rgb = region.rgb << 8 | int(min(max(mean + 0.5, 0.0), 255.0))
        if not colour:
            region.values[1], region.values[2] = total.values[LOW] - zero, total.values[HIGH] - zero
    for edge, entry in zip(edges, sides):  # noqa: B905  (numba's zip has no `strict`)
        edge.source, edge.target = np.uint16(entry >> 48), np.uint16(entry >> 32)
        edge.length = entry
        squared = 0.0
        for channel in range(3 if colour else 1):
            squared += (means[edge.source, channel] - means[edge.target, channel]) ** 2
        edge.contrast = np.sqrt(squared)
