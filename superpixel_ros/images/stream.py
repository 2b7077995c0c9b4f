"""A camera's messages as the segmenter's arguments. The node and bags both read them here."""

from pathlib import Path
from typing import Any

import numpy as np

from superpixel_ros.images.compressed import decompress
from superpixel_ros.images.encodings import decode, view
from superpixel_ros.images.headers import JPEG_START
from superpixel_ros.images.masks import as_mask, fit_mask, read_mask


def read_frame(message: Any) -> tuple[np.ndarray, str]:
    """Return the array and encoding of anything with an `Image`'s or `CompressedImage`'s fields."""
    if hasattr(message, "format"):
        return decompress(message.data, message.format)
    layout = message.width, message.height, message.step, message.encoding, message.is_bigendian
    return view(message.data, *layout), message.encoding


def read_mask_message(message: Any) -> np.ndarray:
    """Return a mask message of any encoding as uint8: 0 where it is black, 1 elsewhere."""
    is_jpeg = hasattr(message, "format") and bytes(message.data[:2]) == JPEG_START
    return as_mask(decode(*read_frame(message)).values, is_jpeg)


class StreamMask:
    """Joins a mask file and a topic's masks: a pixel counts only if both say so."""

    def __init__(self, mask_file: str | Path = "") -> None:
        self._from_file = read_mask(mask_file) if mask_file else None
        self._from_topic: np.ndarray | None = None
        self._size = 0, 0
        self._joined: np.ndarray | None = None

    def fitted(self, from_topic: np.ndarray | None, height: int, width: int) -> np.ndarray | None:
        """Return the mask for a frame of this size, or None. It is scaled only when it changes."""
        if from_topic is not self._from_topic or self._size != (height, width):
            given = [mask for mask in (self._from_file, from_topic) if mask is not None]
            scaled = [fit_mask(mask, height, width) for mask in given]
            self._joined = scaled[0] & scaled[-1] if scaled else None
            self._from_topic, self._size = from_topic, (height, width)
        return self._joined
