"""A calibration file, in the YAML that camera_calibration writes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.demo.camera.sources import SourceFrame
from superpixel_ros.images.encodings import check_size, frame_size
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.yaml_files import mapping, read_yaml


class SensorWindow(NamedTuple):
    """A `RegionOfInterest`'s fields. Without a size it is the whole sensor."""

    x_offset: int
    y_offset: int
    height: int
    width: int
    do_rectify: bool


class CalibrationFile(NamedTuple):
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


def read_calibration(path: str) -> CalibrationFile:
    """Read a file, named by its path or a driver's `file://` URL, or raise a ValueError."""
    entries = read_yaml(path.removeprefix("file://"))
    try:
        return calibration_from(entries)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def calibration_from(entries: dict[str, Any]) -> CalibrationFile:
    for name in "image_width", "image_height", "camera_matrix":
        if not entries.get(name):
            raise ValueError(f"it has no {name}; give the .yaml that camera_calibration saves")
    width, height = pixels(entries, "image_width"), pixels(entries, "image_height")
    check_size(width, height, "a calibration of")
    k = matrix(entries, "camera_matrix", np.zeros((3, 3)))
    d = matrix(entries, "distortion_coefficients", np.zeros(0))
    model = entries.get("distortion_model") or ("rational_polynomial" if d[5:] else "plumb_bob")
    roi = mapping(entries.get("roi"), "roi")
    window = [pixels(roi, name) for name in SensorWindow._fields[:4]]
    return CalibrationFile(
        width,
        height,
        Option("distortion_model", "", "").checked(model),
        d,
        k,
        matrix(entries, "rectification_matrix", np.eye(3)),
        matrix(entries, "projection_matrix", np.column_stack((np.reshape(k, (3, 3)), np.zeros(3)))),
        pixels(entries, "binning_x"),
        pixels(entries, "binning_y"),
        SensorWindow._make([*window, bool(roi.get("do_rectify"))]),
    )


def pixels(entries: dict[str, Any], name: str) -> int:
    return Option(name, 0, "", limits=(0, 65_535)).checked(entries.get(name, 0))


def matrix(entries: dict[str, Any], name: str, default: np.ndarray) -> tuple[float, ...]:
    """Return a matrix's numbers by row. Its `cols` is not read, since some tools miscount it."""
    entry = entries.get(name, default)
    if isinstance(entry, dict) and "data" not in entry:
        raise ValueError(f"{name} has no data")
    numbers = Option(name, (), "").checked(entry["data"] if isinstance(entry, dict) else entry)
    if default.size and len(numbers) != default.size:
        raise ValueError(f"{name} needs {default.size} numbers as its data, got {len(numbers)}")
    return numbers


def calibrated(
    frames: Iterable[SourceFrame], calibration: CalibrationFile
) -> Iterator[SourceFrame]:
    """Give each frame this calibration, or raise a ValueError at one of another size."""
    for frame in frames:
        height, width = frame_size(frame.image, frame.encoding)
        if (width, height) != calibration.width_and_height:
            raise ValueError(
                "the calibration is for frames of {}x{}, ".format(*calibration.width_and_height)
                + f"but a frame is {width}x{height}; give one that was made at that size"
            )
        yield frame._replace(camera_info=calibration)
