"""`CompressedImage` messages, read as image_transport's plugins write them."""

import struct
from typing import Any

import cv2
import numpy as np

from superpixel_ros.images.encodings import LAYOUTS, encoding_of
from superpixel_ros.images.headers import PNG_START, check_header, file_format

CODECS = ("JPEG", "PNG", "TIFF")
DEPTH_PREFIX = struct.Struct("<iff")  # a format, and a and b of: metres = a / (sample − b)
TIFF_ALPHA, TIFF_BAND = (338, 3, 1, 2), (338, 3, 1, 0)  # ExtraSamples: tag, type, count and value
NO_ALPHA = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def decompress(data: Any, format: str) -> tuple[np.ndarray, str]:
    """Return a message's image and its encoding, or raise a ValueError.

    `format` reads `<original>; <codec> compressed <stored>`, or `<original>; compressedDepth
    <codec>`. Drivers write much else there, so the data itself tells the codec.
    """
    original, _, details = format.partition(";") if ";" in format else ("", "", format)
    original, words = original.strip(), details.lower().split()
    stored = bytes(data)
    has_prefix = stored.startswith(PNG_START, DEPTH_PREFIX.size)
    payload = stored[DEPTH_PREFIX.size :] if has_prefix else stored
    if (codec := file_format(payload)) not in CODECS:
        raise ValueError(
            f"the data of format {format!r} is neither JPEG, PNG nor TIFF; "
            "publish one of those, or raw images"
        )
    check_header(payload)
    channels = cv2.IMREAD_UNCHANGED if original.endswith("C4") else NO_ALPHA
    image = unpack(payload, channels | cv2.IMREAD_IGNORE_ORIENTATION)
    if has_prefix or "compresseddepth" in words:
        if original == "32FC1" and has_prefix:
            return in_metres(image, *DEPTH_PREFIX.unpack_from(stored)[1:]), original
        if original == "32FC1" and image.dtype != np.float32:
            raise ValueError(f"the data of format {format!r} lacks the header that gives its scale")
        original = "16UC1"
    layout = LAYOUTS.get(original)
    if layout and codec == "JPEG" and layout.dtype.itemsize == 2 and image.dtype == np.uint8:
        image = image.astype(np.uint16) << 8  # The publisher kept the upper byte.
    return image, encoding_after_transport(image, original, codec, words[-1] if words else "")


def encoding_after_transport(image: np.ndarray, original: str, codec: str, stored_as: str) -> str:
    encoding = encoding_of(image)
    if encoding.startswith("bgra"):  # Alpha was not read, so this is a band.
        return encoding.removeprefix("bgra") + "UC4"
    if encoding == "mono16" and original in ("16UC1", "16UC"):
        return "16UC1"
    if encoding.startswith("mono") and original.startswith("bayer"):
        was_made_grey = stored_as.startswith("mono")
        mosaic = original.rstrip("168") + encoding.removeprefix("mono")
        return mosaic if mosaic in LAYOUTS and not was_made_grey else encoding
    order = original if codec == "TIFF" and stored_as not in LAYOUTS else stored_as
    if original and order.startswith("rgb"):  # A TIFF's publisher converts nothing.
        return encoding.replace("bgr", "rgb")
    return encoding


def in_metres(inverse_depth: np.ndarray, a: float, b: float) -> np.ndarray:
    if inverse_depth.ndim != 2:
        raise ValueError("compressedDepth must have one channel, and this is a colour image")
    with np.errstate(all="ignore"):
        metres = np.float32(a) / (inverse_depth.astype(np.float32) - np.float32(b))
    metres[inverse_depth == 0] = np.nan
    return metres


def unpack(stored: bytes, flags: int) -> np.ndarray:
    """Decode an image file's bytes, which have passed `check_header`."""
    if flags == cv2.IMREAD_UNCHANGED and file_format(stored) == "TIFF":
        # OpenCV would multiply 8-bit colours by a fourth channel that is tagged as alpha.
        for entry in map(struct.Struct, ("<HHIH", ">HHIH", "<HHQH", ">HHQH")):
            stored = stored.replace(entry.pack(*TIFF_ALPHA), entry.pack(*TIFF_BAND))
    try:
        image = cv2.imdecode(np.frombuffer(stored, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError("the data is corrupt, or not an image")
    return image
