"""Which pixels of a frame count. In every mask, 0 marks a pixel that does not."""

import math
from collections.abc import Iterator
from functools import lru_cache, reduce
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numba import uint16

from superpixel_ros.images.compressed import unpack
from superpixel_ros.images.files import naming, read_checked
from superpixel_ros.images.headers import JPEG_START
from superpixel_ros.images.level import UNKNOWN_ROWS
from superpixel_ros.images.picture import Picture
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.user_text import user_path


class Valid(NamedTuple):
    """The pixels that count. The arrays are borrowed."""

    pixels: np.ndarray | None  # uint8, 1 or 0; None if all count
    area: int
    whole_rows: np.ndarray = UNKNOWN_ROWS


def valid_pixels(
    picture: Picture,
    mask: np.ndarray | None,
    options: Options,
    buffers: BufferPool,
    lens: np.ndarray | None = None,
) -> Valid:
    height, width = shape = picture.shape[:2]
    valid = Valid(None, height * width)
    for condition in conditions_to_count(picture, mask, lens, options):
        pixels = buffers.array("valid", shape, np.uint8)
        rows = buffers.array("whole", (height,), bool)
        narrows = valid.pixels is not None
        area = apply_condition(read_only(condition).view(np.uint8), narrows, pixels, rows)
        if area < valid.area:
            valid = Valid(pixels, area, rows)
    return valid


@kernel
def apply_condition(
    condition: np.ndarray, narrows: bool, valid: np.ndarray, whole_rows: np.ndarray
) -> int:
    """Set `valid` where a condition holds or, if it `narrows`, clear it elsewhere. Count it."""
    area = 0
    for y in range(len(valid)):
        given, row, count = condition[y], valid[y], uint16(0)
        for x in range(len(row)):
            row[x] = (given[x] != 0) & (row[x] if narrows else 1)
            count = uint16(count + row[x])  # A wider sum would take fewer pixels at once.
        area, whole_rows[y] = area + count, count == len(row)
    return area


def conditions_to_count(
    picture: Picture, mask: np.ndarray | None, lens: np.ndarray | None, options: Options
) -> Iterator[np.ndarray]:
    """Yield bools or uint8."""
    height, width = picture.shape[:2]
    if mask is not None:
        yield checked_mask(mask, (height, width))
    if lens is not None:
        yield lens
    has_floats = picture.dtype.kind == "f" and picture.values.dtype.kind == "f"
    if has_floats and not (finite := np.isfinite(picture.pixels)).all():
        yield ~in_any_channel(~finite)
    invalid = picture.no_reading if math.isnan(options.invalid_value) else options.invalid_value
    if math.isfinite(invalid) and (stored := as_type(invalid, picture.values.dtype)) is not None:
        yield in_any_channel(picture.values != stored)
    if options.image_circles:
        yield inside_circles(options.image_circles, height, width)


def checked_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    is_plain = isinstance(mask, np.ndarray) and mask.dtype.char in "?B" and mask.shape == shape
    given = mask if is_plain else nonzero(mask)
    if given.shape != shape:
        raise ValueError(f"mask must have the shape {shape}, got {given.shape}")
    return given


def as_type(value: float, dtype: np.dtype) -> np.generic | None:
    """Return a value as a pixel of this type, or None if no such pixel has it."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return dtype.type(value)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if value == float(high):  # The largest of 64 bits, a usual marker, is rounded up as a float.
        return dtype.type(high)
    return dtype.type(int(value)) if value.is_integer() and low <= value <= high else None


def nonzero(mask: np.ndarray) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.dtype.kind not in "buif" or mask.ndim not in (2, 3) or mask.size == 0:
        raise ValueError(f"mask must be an image of numbers, got {mask.dtype} {mask.shape}")
    return in_any_channel((mask[..., :3] if mask.ndim == 3 else mask) != 0)


def in_any_channel(flags: np.ndarray) -> np.ndarray:
    """Equal to `flags.any(axis=2)`, which is many times slower over so short an axis."""
    if flags.ndim == 2:
        return flags
    return reduce(np.bitwise_or, cv2.split(flags.view(np.uint8))).view(bool)


@lru_cache(maxsize=4)
def inside_circles(circles: tuple[float, ...], height: int, width: int) -> np.ndarray:
    """Return where a lens sees, less a line between lenses, so that nothing joins two of them."""
    lens = np.zeros((height, width), np.uint16)
    columns = np.arange(width) + 0.5
    centre_x, centre_y, radius = np.reshape(circles, (-1, 3)).T * [[width], [height], [height]]
    across = np.square(columns - centre_x[:, None]) - np.square(radius[:, None])
    for row in range(height):
        # The lens of least power: overlapping circles part along the chord through their crossings.
        power = across + np.square(row + 0.5 - centre_y[:, None])
        lens[row] = np.where(power.min(axis=0) <= 0, power.argmin(axis=0) + 1, 0)
    inside = lens > 0
    inside[:, :-1] &= (lens[:, 1:] == lens[:, :-1]) | (lens[:, 1:] == 0)
    inside[:-1] &= (lens[1:] == lens[:-1]) | (lens[1:] == 0)
    return read_only(inside)


def read_mask(path: str | Path) -> np.ndarray:
    """Return a mask file as uint8: 0 where it is black or transparent, 1 elsewhere."""
    path = user_path(path)
    with naming(path):
        stored = read_checked(path)
        image = unpack(stored, cv2.IMREAD_UNCHANGED)
    mask = as_mask(image, is_jpeg=stored.startswith(JPEG_START))
    if image.shape[2:] == (4,):
        mask &= image[..., 3] != 0
    if not mask.any():
        raise ValueError(f"{path} masks every pixel; paint white what the camera should see")
    return mask


def as_mask(image: np.ndarray, is_jpeg: bool) -> np.ndarray:
    """Return uint8, 0 where the image is black. JPEG leaves black only nearly black."""
    return nonzero(image > np.iinfo(image.dtype).max // 2 if is_jpeg else image).view(np.uint8)


def fit_mask(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return a mask of any size, type and channel count as uint8 of the frame's size."""
    given = nonzero(mask).view(np.uint8)
    if given.shape == (height, width):
        return given
    rows = (2 * np.arange(height) + 1) * given.shape[0] // (2 * height)
    columns = (2 * np.arange(width) + 1) * given.shape[1] // (2 * width)
    return given.take(columns, axis=1).take(rows, axis=0)
