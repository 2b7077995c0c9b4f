"""Tiny frames and options that between them reach every kernel, with every type that it takes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.classes import classify
from superpixel_ros.graph.pooling import VALUE_TYPES
from superpixel_ros.images.picture import PIXEL_TYPES
from superpixel_ros.result import Result
from superpixel_ros.settings.catalogue import ALGORITHMS

Keywords = dict[str, Any]


def sample_calls() -> Iterator[tuple[Keywords, Keywords]]:
    """Yield a stream's options, and the arguments of a frame for it."""
    image = np.random.default_rng(0).integers(0, 256, (24, 48, 3), np.uint8)
    plain, masked = {"image": image}, {"image": image, "mask": image[..., 0] > 64}
    small = {"n_segments": 8, "downscale": 2}
    calibrated = {"image": image, "camera": CameraModel(50, 50, 24, 12, distortion=(0.1,))}
    yield small, calibrated
    for depth_type in np.uint16, np.float32:
        yield small, {**calibrated, "depth": image[..., 0].astype(depth_type)}
    for dtype in PIXEL_TYPES:
        yield small, {"image": np.arange(24 * 48).reshape(24, 48).astype(dtype)}  # not only noise
        yield small, {"image": image[..., 0].astype(dtype)}
    for options in small, {**small, "intensity_range": (0, 99)}:
        yield options, {"image": image.reshape(72, 48), "encoding": "nv24"}
    yield {"n_segments": 8, "threads": 2}, {"image": np.tile(image, (22, 22, 1))}  # in bands
    for bits in 8, 16:
        yield small, {"image": image[..., 0].astype(f"uint{bits}"), "encoding": f"bayer_rggb{bits}"}
    yield {**small, "refine": False, "merge_threshold": 0.5}, masked
    yield {**small, "temporal": True}, masked
    slope = np.indices((96, 128)).sum(axis=0).astype(np.uint8) // 2  # A change is no scene cut.
    yield {**small, "temporal": True}, {"image": slope}
    yield {**small, "line_width": 4}, {**masked, "attention": np.eye(2, dtype=np.uint8)}
    yield {"n_segments": 8}, {**plain, "attention": np.eye(2)}  # which chooses the level
    yield {**small, "algorithm": "snic"}, {"image": image, "mask": image[..., 0] > 200}  # islands
    yield {**small, "projection": "dual_fisheye"}, plain  # and so the kernels of any rig
    for algorithm, traits in ALGORITHMS.items():
        options = {**small, "algorithm": algorithm}
        yield options, plain
        yield options, {**plain, "attention": np.eye(2)}
        yield {**options, "adaptive_compactness": True, "texture_weight": 1}, masked
        if traits.on_sphere:
            yield {**options, "projection": "equirectangular", "temporal": True}, plain
    # `warm_up_backwards` starts here, with none of the first sample's largest kernels.
    yield {**small, "algorithm": "snic", "refine": False, "downscale": 1}, plain


def play_sample(stream: Callable[..., Result], frame: Keywords) -> Result:
    """Give a stream a frame twice, and then with something new in it for a tracker to find."""
    changed = frame["image"].copy()
    changed[8:16, 20:28] = 255
    stream(**frame)
    stream(**frame)
    return stream(**{**frame, "image": changed})


def use_every_method(result: Result) -> None:
    """Reach the kernels behind a result's methods."""
    for dtype in VALUE_TYPES:
        result.pool(np.zeros(result.labels.shape, dtype))
    for dtype in map(np.dtype, ("float32", "float64")):
        for reduction in "mean", "median":
            result.pool(np.zeros((1, 1), dtype), reduction)
    result.pool_neighbours(np.zeros(result.count))
    layer = np.ones((4, 4), np.float32), np.ones(4, np.float32)
    classify([layer], np.zeros(1, np.uint32), result.features().T.copy())
    result.merge(50)
    if result.past:
        result.carry(np.zeros(result.past.regions))
    result.coarsen(2, previous=result.coarsen(2, previous=None))
    result.colour_spread(np.zeros((*result.labels.shape, 3), np.uint8))
    for kind in np.uint16, np.float32:
        depth, camera = np.zeros(result.labels.shape, kind), CameraModel(50, 50, 24, 12)
        result.scan(np.zeros(result.count, bool), np.eye(4), camera, depth=depth)
    result.outlines()
    result.interior_points()
