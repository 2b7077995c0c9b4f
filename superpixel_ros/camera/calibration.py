"""Lenses in YAML: as Kalibr writes them, as a rig's list has them, and from camera_calibration."""

from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.camera.model import SHAPE_NAMES, CameraModel, lens_keywords, whole_pixels
from superpixel_ros.camera.poses import numbers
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


class SensorWindow(NamedTuple):
    """A `RegionOfInterest`'s fields. Without a size it is the whole sensor."""

    x_offset: int
    y_offset: int
    height: int
    width: int
    do_rectify: bool


class CameraInfoFile(NamedTuple):
    """A `CameraInfo`'s fields."""

    width: int
    height: int
    distortion_model: str
    d: tuple[float, ...]
    k: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]
    binning_x: int
    binning_y: int
    roi: SensorWindow

    @property
    def width_and_height(self) -> tuple[int, int]:
        """The width and height of the frames that it describes."""
        return (
            (self.roi.width or self.width) // (self.binning_x or 1),
            (self.roi.height or self.height) // (self.binning_y or 1),
        )


def read_camera_info(path: str) -> CameraInfoFile:
    """Read camera_calibration's file, by its path or a `file://` URL, or raise a ValueError."""
    entry = read_yaml(path.removeprefix("file://"))
    try:
        width, height = size_in(entry, "image_width", "image_height")
        k, d = matrix(entry, "camera_matrix", None, 9), matrix(entry, "distortion_coefficients", ())
        model = entry.get("distortion_model") or ("rational_polynomial" if d[5:] else "plumb_bob")
        r = matrix(entry, "rectification_matrix", np.eye(3), 9)
        p = matrix(entry, "projection_matrix", np.reshape(k, (3, 3)) @ np.eye(3, 4), 12)
        binning = pixels_in(entry, "binning_x"), pixels_in(entry, "binning_y")
        roi = mapping(entry.get("roi"), "roi")
        box = [pixels_in(roi, name) for name in SensorWindow._fields[:4]]
    except ValueError as error:
        raise ValueError(f"{path}, read as camera_calibration's file: {error}") from error
    window = SensorWindow._make([*box, bool(roi.get("do_rectify"))])
    return CameraInfoFile(width, height, str(model), d, k, r, p, *binning, window)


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
