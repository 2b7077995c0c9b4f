"""The depth image for each frame, or the reason why there is none."""

from typing import Any

import cv2
import numpy as np

from superpixel_ros.images.encodings import checked_depth
from superpixel_ros.images.headers import JPEG_START
from superpixel_ros.images.stream import read_frame
from superpixel_ros.settings.user_text import cause_line
from superpixel_ros.stream.calibration import Warn
from superpixel_ros.stream.synchronizer import Stamped

IN_COLOUR = "segmented in colour alone"
ALIGN = "give depth that is aligned (registered) to the colour camera"


class DepthInput:
    """Depth that is missing or unusable costs a frame only its depth.

    It is decoded here and not on arrival, so that the budget covers that and a skipped frame's
    costs nothing.
    """

    def __init__(self, warn: Warn) -> None:
        self.fault = ""  # why the last frame had no depth, though a topic is read
        self._warn = warn

    def fitted(self, depth: Stamped, header: Any, height: int, width: int) -> np.ndarray | None:
        """Return the depth for a frame of this header and size."""
        self.fault = ""
        if depth.value is not None:
            try:
                return read_depth_message(depth.value, header, height, width)
            except Exception as error:  # The frame is still worth its labels.
                self.fault = f"{depth.topic}: {cause_line(error)}"
                self._warn(depth.topic, cause_line(error), IN_COLOUR)
        elif depth.topic:
            self.fault = (
                f"{depth.topic} gave none in time for their stamps; check that it runs, "
                "or raise depth_tolerance_ms and depth_wait_ms"
            )
        return None


def read_depth_message(message: Any, header: Any, height: int, width: int) -> np.ndarray:
    """Return a message's depth for a frame of this header and size, or raise a ValueError."""
    own, wanted = message.header.frame_id, header.frame_id
    if len({own.strip("/"), wanted.strip("/")} - {""}) > 1:
        raise ValueError(
            f"depth is not aligned: its frame_id is {own!r} and the image's is {wanted!r}; {ALIGN}"
        )
    if hasattr(message, "format") and bytes(message.data[:2]) == JPEG_START:
        raise ValueError("JPEG does not keep depth; give the raw or the compressedDepth topic")
    return fit_depth(*read_frame(message), height, width)


def fit_depth(depth: np.ndarray, encoding: str, height: int, width: int) -> np.ndarray:
    """Scale aligned depth to a frame's size, or raise a ValueError."""
    if depth.shape[2:] not in ((), (1,)) or depth.itemsize == 1 or encoding.startswith("bayer"):
        raise ValueError(f"depth must be 16UC1 millimetres or 32FC1 metres, got {encoding}")
    rows, columns = depth.shape[:2]
    # Scaling rounds one side of the smaller image, by less than a pixel.
    if abs(rows * width - columns * height) >= max(rows, columns, height, width):
        raise ValueError(
            f"depth is not aligned: it is {columns}x{rows}, another aspect than the image's "
            f"{width}x{height}; {ALIGN}"
        )
    if (rows, columns) == (height, width):
        return depth
    native: Any = checked_depth(depth, (rows, columns))
    # Interpolation would invent surfaces across steps and holes.
    return cv2.resize(native, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
