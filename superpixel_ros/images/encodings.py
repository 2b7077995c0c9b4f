"""Every `sensor_msgs` image encoding: from message fields to an array, and from that to pixels."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from superpixel_ros.images.bayer import REACH, Mosaic
from superpixel_ros.images.level import MAX_SIDE
from superpixel_ros.images.picture import PIXEL_TYPES, SIGN_BIT, Picture
from superpixel_ros.images.yuv import MATRICES, NV12, NV21, NV24, UYVY, YUYV, Yuv, as_yuv

MAX_PIXELS = 64_000_000
SATURATED = 65_535  # Depth cameras send this, in any unit, for what is out of their range.
MILLIMETRE = 0.001
# Floats are not metres if so great a share of them lies beyond so many metres.
FAR_SHARE, FAR = 0.9, 250
SAMPLE_STRIDE = 307  # a prime, so as not to fall in step with a grid of holes


class Layout(NamedTuple):
    """How an encoding stores a frame, and how to get grey or three colours from it."""

    dtype: np.dtype
    channels: int
    convert: Callable[[np.ndarray], np.ndarray | Yuv | Mosaic] | None = None
    rgb: bool = False
    rows: float = 1  # stored rows per row of the frame: chroma planes lie below the luma
    cell: tuple[int, int] = (1, 1)  # width and height of the pixels that share one chroma sample
    no_reading: float = math.nan
    has_band: bool = False  # The fourth channel is not alpha.


def first_three(image: np.ndarray) -> np.ndarray:
    if image.dtype == np.int8:
        return first_three(image.view(np.uint8)).view(np.int8)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if image.dtype in PIXEL_TYPES else image[..., :3]


def known_layouts() -> dict[str, Layout]:
    byte = np.dtype(np.uint8)
    layouts = {
        "uyvy": Layout(byte, 2, partial(as_yuv, packing=UYVY), cell=(2, 1)),
        "yuyv": Layout(byte, 2, partial(as_yuv, packing=YUYV), cell=(2, 1)),
        "nv12": Layout(byte, 1, partial(as_yuv, packing=NV12), rows=1.5, cell=(2, 2)),
        "nv21": Layout(byte, 1, partial(as_yuv, packing=NV21), rows=1.5, cell=(2, 2)),
        "nv24": Layout(byte, 1, partial(as_yuv, packing=NV24), rows=3),
    }
    layouts["yuv422"], layouts["yuv422_yuy2"] = layouts["uyvy"], layouts["yuyv"]
    for bits in (8, 16):
        dtype = np.dtype(f"uint{bits}")
        layouts[f"mono{bits}"] = Layout(dtype, 1)
        for order in ("bgr", "rgb"):
            layouts[f"{order}{bits}"] = Layout(dtype, 3, rgb=order == "rgb")
            layouts[f"{order}a{bits}"] = Layout(dtype, 4, first_three, rgb=order == "rgb")
        for pattern in ("rggb", "bggr", "gbrg", "grbg"):
            as_mosaic = partial(Mosaic, pattern=pattern)
            layouts[f"bayer_{pattern}{bits}"] = Layout(dtype, 1, as_mosaic)
    for depth, name in GENERIC_DEPTHS.items():
        layouts[f"{depth}C1"] = layouts[f"{depth}C"] = Layout(np.dtype(name), 1)
        layouts[f"{depth}C3"] = Layout(np.dtype(name), 3)
        layouts[f"{depth}C4"] = Layout(np.dtype(name), 4, first_three, has_band=True)
    # REP 118. 32FC1 has NaN for this, and thermal cameras send 0 °C in it.
    layouts["16UC1"] = layouts["16UC"] = layouts["16UC1"]._replace(no_reading=0.0)
    return layouts


GENERIC_DEPTHS = {
    "8U": "uint8",
    "8S": "int8",
    "16U": "uint16",
    "16S": "int16",
    "32S": "int32",
    "32F": "float32",
    "64F": "float64",
}
LAYOUTS = known_layouts()
ORDERS = ("rgb", "rgba", "bgr", "bgra")  # as an array's encoding, they take any type
PIL_GREYS = ("1", "L", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")  # Pillow's one-channel modes


def view(
    data: Any, width: int, height: int, step: int, encoding: str, is_bigendian: int = False
) -> np.ndarray:
    """Return an `Image` message's bytes as the array that `decode` takes with that encoding.

    It shares the memory of `data`, unless planes of luma and chroma have padded rows.
    """
    layout = layout_of(encoding)
    check_frame(width, height, encoding, layout)
    stored = np.frombuffer(data, np.uint8)
    dtype = layout.dtype.newbyteorder(">" if is_bigendian else "<")
    pixel_bytes, rows = layout.channels * dtype.itemsize, int(layout.rows * height)
    if layout.rows > 1 and stored.size == step * height == width * rows:
        step = width  # Some drivers count the chroma into the step, to keep size = step × height.
    frame = f"{encoding} {width}x{height}"
    if step < width * pixel_bytes:
        raise ValueError(f"{frame} needs a step of at least {width * pixel_bytes}, got {step}")
    if stored.size != step * rows:
        raise ValueError(f"{frame} with step {step} needs {step * rows} bytes, got {stored.size}")
    if encoding == "nv24" and step > width:  # Its chroma rows are two steps long.
        luma, chroma = stored[: step * height], stored[step * height :]
        planes = luma.reshape(height, -1)[:, :width], chroma.reshape(height, -1)[:, : 2 * width]
        return np.concatenate(planes, axis=None).reshape(rows, width)
    strides = step, pixel_bytes, dtype.itemsize
    image = np.ndarray((rows, width, layout.channels), dtype, stored, strides=strides)
    return image[..., 0] if layout.channels == 1 else image


def decode(image: np.ndarray, encoding: str | None = None, yuv_range: str = "limited") -> Picture:
    """Return a frame as grey or colour pixels, or raise a ValueError that says why it is none.

    `image` is rows × columns, with a third axis for several channels: two for `uyvy` and `yuyv`.
    `nv12`, `nv21` and `nv24` have one, and their chroma in further rows. Without an encoding,
    three channels are BGR and a fourth is a further band, but a PIL image is RGB.
    """
    if yuv_range not in MATRICES:
        raise ValueError(f"yuv_range must be {' or '.join(MATRICES)}, got {yuv_range!r}")
    image, encoding = as_array(image, encoding)
    layout = array_layout(image, encoding)
    image = image[..., 0] if image.shape[2:] == (1,) else image
    if not (image.dtype.isnative and image.flags.c_contiguous and image.flags.aligned):
        image = image.astype(image.dtype.newbyteorder("="), order="C")
    samples = layout.convert(image) if layout.convert else image
    band = image[..., 3] if layout.has_band else None
    zero = float(SIGN_BIT if image.dtype.char == "b" else 0)
    return Picture(samples, layout.rgb, zero, layout.no_reading, yuv_range, band)


def array_layout(image: np.ndarray, encoding: str | None) -> Layout:
    """Return how an array is read, or raise a ValueError."""
    if not isinstance(encoding, str | None):
        layout_of(encoding)  # which refuses it, where the cache could not hash it
    return checked_layout(image.shape, image.dtype, encoding)


@lru_cache(maxsize=64)
def checked_layout(shape: tuple[int, ...], dtype: np.dtype, encoding: str | None) -> Layout:
    found = f"got {dtype} of shape {shape}"
    if len(shape) not in (2, 3) or dtype.kind not in "buif":
        raise ValueError(f"an image must be height × width (× channels) of numbers, {found}")
    rows, width, channels = (*shape, 1)[:3]
    if encoding is None:
        if channels not in (1, 3, 4):
            raise ValueError(f"an image needs 1, 3 or 4 channels, or an encoding, {found}")
        layout = LAYOUTS[f"8UC{channels}"]
    elif encoding in ORDERS:
        layout = LAYOUTS[f"{encoding}8"]
        if channels != layout.channels:
            raise ValueError(f"encoding {encoding} needs {layout.channels} channels, {found}")
    else:
        layout = layout_of(encoding)
        if channels != layout.channels or dtype.newbyteorder("=") != layout.dtype:
            needed = f"{layout.channels} channel(s) of {layout.dtype}"
            order = encoding.rstrip("168")
            cure = f"; {order!r} takes any type" * (order in ORDERS and channels == layout.channels)
            raise ValueError(f"encoding {encoding} needs {needed}, {found}{cure}")
        if rows % layout.rows:
            raise ValueError(f"encoding {encoding} needs {layout.rows} × height rows, {found}")
    check_frame(width, int(rows / layout.rows), encoding or "image", layout)
    return layout


def as_array(image: Any, encoding: str | None) -> tuple[np.ndarray, str | None]:
    """Return an image's pixels and encoding. PIL's palettes, CMYK and the like become colours."""
    if not hasattr(image, "getbands") or encoding is not None or image.mode in PIL_GREYS:
        return np.asarray(image), encoding
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), "rgb"


def frame_size(image: np.ndarray, encoding: str | None) -> tuple[int, int]:
    """Return the height and width that the array decodes to, or raise a ValueError."""
    rows = array_layout(image, encoding).rows
    return int(len(image) / rows), image.shape[1]


def encoding_of(image: np.ndarray) -> str:
    """Return the encoding of an array in OpenCV's channel order."""
    channels = image.shape[2] if image.ndim == 3 else 1
    for name, layout in LAYOUTS.items():
        plain = re.match(r"mono|bgr|\d+[USF]C\d", name)
        if plain and (layout.dtype, layout.channels) == (image.dtype, channels):
            return name
    raise ValueError(f"no image encoding fits the pixels, got {image.dtype} of shape {image.shape}")


def layout_of(encoding: str) -> Layout:
    if not isinstance(encoding, str) or encoding not in LAYOUTS:
        raise ValueError(
            f"unknown encoding {encoding!r}; use a sensor_msgs name such as bgr8, mono16, "
            "bayer_rggb8, yuyv, nv12 or 32FC1"
        )
    return LAYOUTS[encoding]


def check_size(width: int, height: int, kind: str) -> None:
    """Refuse a frame that is empty or too large, before any memory is taken for it."""
    if width <= 0 or height <= 0:
        raise ValueError(f"{kind} {width}x{height} is empty")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"{kind} {width}x{height} is too large: the limits are {MAX_PIXELS // 10**6} MP "
            f"and {MAX_SIDE} pixels a side; scale it down"
        )


def check_frame(width: int, height: int, kind: str, layout: Layout) -> None:
    check_size(width, height, kind)
    if kind.startswith("bayer") and min(width, height) <= REACH:
        raise ValueError("a Bayer frame needs at least 3x3 pixels")
    across, down = layout.cell
    if width % across or height % down:
        sides = "width and height" if down > 1 else "width"
        raise ValueError(f"{kind} {width}x{height} needs an even {sides}")


def checked_depth(
    depth: np.ndarray | None, shape: tuple[int, ...], scale: float = 0.0
) -> np.ndarray | None:
    """Return depth as native uint16 millimetres or float32 metres, or raise a ValueError.

    `scale` is the option `depth_scale`.
    """
    if depth is None:
        return None
    depth = np.asarray(np.ma.filled(depth, 0))
    if depth.dtype.kind not in "uif" or depth.itemsize == 1:
        raise ValueError(
            f"depth must be uint16 millimetres or float32 metres, got {depth.dtype}; "
            "read a depth PNG with cv2.IMREAD_UNCHANGED"
        )
    if depth.shape not in (shape, (*shape, 1)):
        raise ValueError(
            f"depth must have the image's shape {shape}, got {depth.shape}; "
            "give one channel, aligned with the image and scaled to its size"
        )
    depth, is_float = depth.reshape(shape), depth.dtype.kind == "f"
    if depth.dtype.char == "H" and scale in (0, MILLIMETRE):
        return depth.astype(np.uint16, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):  # Beyond float32 is infinite: no reading.
        if is_float and scale in (0, 1):
            metres = depth.astype(np.float32, copy=False)
        else:
            metres = (depth * np.float64(scale or MILLIMETRE)).astype(np.float32)
            metres[depth == SATURATED] = 0
    if is_float and not scale:
        check_metres(metres)
    return metres


def check_metres(depth: np.ndarray) -> None:
    """Refuse float millimetres, which would pass for kilometres."""
    some = depth.flat[::SAMPLE_STRIDE] if depth.size > 32 * SAMPLE_STRIDE else depth
    readings = some[(some > 0) & (some < SATURATED)]
    if np.count_nonzero(readings > FAR) > FAR_SHARE * readings.size:
        raise ValueError(
            f"float depth is read as metres, and this lies at about {np.median(readings):.0f} m; "
            "set depth_scale to 0.001 if it is millimetres, or to 1 if it is that far"
        )
