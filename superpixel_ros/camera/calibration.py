"""Lenses in YAML: as Kalibr writes them, as a rig's list has them, and from camera_calibration."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from superpixel_ros.camera.model import SHAPE_NAMES, CameraModel, lens_keywords, whole_pixels
from superpixel_ros.camera.poses import numbers
from superpixel_ros.settings.user_text import concerning
from superpixel_ros.settings.yaml_files import mapping, read_yaml

SHAPE_KEYS = ("xi", "alpha", "beta")
KALIBR_MODELS = {"pinhole": "", "omni": "omni", "ds": "double_sphere", "eucm": "eucm"}


def kalibr_lens(entry: dict[str, Any]) -> CameraModel:
    projection = str(required(entry, "camera_model"))
    if projection not in KALIBR_MODELS:
        raise ValueError(f"camera_model is {projection!r}; use one of {', '.join(KALIBR_MODELS)}")
    model, distortion = KALIBR_MODELS[projection], str(entry.get("distortion_model", "none"))
    if model and distortion not in ("none", "radtan"):
        raise ValueError(f"{projection} with the distortion_model {distortion!r} is not supported")
    names = (*SHAPE_NAMES.get(model, ()), "fx", "fy", "cx", "cy")
    intrinsics = numbers(required(entry, "intrinsics"), "intrinsics", len(names))
    return CameraModel(
        distortion_model=model or distortion,
        distortion=matrix(entry, "distortion_coeffs", ()),
        window=(0, 0, *size_in(entry, "resolution")),
        **dict(zip(names, intrinsics, strict=True)),
    )


def listed_lens(entry: dict[str, Any]) -> CameraModel:
    model, d = str(required(entry, "model")), matrix(entry, "D", ())
    model = "plumb_bob" if model == "pinhole" else model
    shape = {key: numbers(entry[key], key, 1)[0] for key in SHAPE_KEYS if key in entry}
    lens = {"distortion_model": model, "distortion": d} if shape else lens_keywords(model, d)
    window = 0, 0, *size_in(entry, "width", "height")
    return CameraModel.from_matrix(matrix(entry, "K", None, 9), window=window, **lens, **shape)


def read_camera_info(path: str) -> SimpleNamespace:
    """Return a `CameraInfo`'s fields from camera_calibration's file, or raise a ValueError."""
    entry, info = read_yaml(path.removeprefix("file://")), SimpleNamespace()
    with concerning(f"{path}, read as camera_calibration's file"):
        info.width, info.height = size_in(entry, "image_width", "image_height")
        info.k = matrix(entry, "camera_matrix", None, 9)
        info.d = matrix(entry, "distortion_coefficients", ())
        info.r = matrix(entry, "rectification_matrix", np.eye(3), 9)
        info.p = matrix(entry, "projection_matrix", np.reshape(info.k, (3, 3)) @ np.eye(3, 4), 12)
        info.binning_x, info.binning_y = (pixels_in(entry, f"binning_{axis}") for axis in "xy")
        roi = mapping(entry.get("roi"), "roi")
        box = {name: pixels_in(roi, name) for name in ("x_offset", "y_offset", "width", "height")}
    info.roi = SimpleNamespace(do_rectify=bool(roi.get("do_rectify")), **box)
    usual = "rational_polynomial" if info.d[5:] else "plumb_bob"
    info.distortion_model = str(entry.get("distortion_model") or usual)
    return info


def matrix(entry: dict[str, Any], key: str, default: Any, *counts: int) -> tuple[float, ...]:
    """Return a list's numbers, or a matrix's `data`. Some tools miscount its `cols`."""
    value = required({key: default if entry.get(key) is None else entry[key]}, key)
    if isinstance(value, dict) and (value := value.get("data")) is None:
        raise ValueError(f"{key} has no data")
    return tuple(numbers(value, key, *counts).tolist())


def size_in(entry: dict[str, Any], *keys: str) -> tuple[int, int]:
    name = " and ".join(keys)
    sides = numbers([required(entry, key) for key in keys], name, 2)
    width, height = whole_pixels(sides, name, 2, least=1)
    return width, height


def pixels_in(entry: dict[str, Any], key: str) -> int:
    return whole_pixels(matrix(entry, key, 0, 1), key, 1)[0]


def required(entry: dict[str, Any], key: str) -> Any:
    if entry.get(key) is None:
        raise ValueError(f"it lacks {key}")
    return entry[key]
