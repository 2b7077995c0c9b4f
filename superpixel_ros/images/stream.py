"""A camera's messages as the segmenter's arguments. The node and bags both read them here."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import TransformTree
from superpixel_ros.images.attention import checked_attention
from superpixel_ros.images.compressed import decompress
from superpixel_ros.images.encodings import checked_depth, decode, view
from superpixel_ros.images.files import naming, read_image
from superpixel_ros.images.headers import JPEG_START
from superpixel_ros.images.masks import as_mask, fit_mask, read_mask
from superpixel_ros.settings.user_text import cause_line, user_path

ALIGN = "give depth that is aligned (registered) to the colour camera"
SAME_POSE = 0.001  # metres and radians; a RealSense's two optical frames are 15 mm apart


def read_frame(message: Any) -> tuple[np.ndarray, str]:
    """Return the array and encoding of anything with an `Image`'s or `CompressedImage`'s fields."""
    if hasattr(message, "format"):
        return decompress(message.data, message.format)
    layout = message.width, message.height, message.step, message.encoding, message.is_bigendian
    return view(message.data, *layout), message.encoding


def read_mask_message(message: Any) -> np.ndarray:
    """Return a mask message of any encoding as uint8: 0 where it is black, 1 elsewhere."""
    return as_mask(decode(*read_frame(message)).values, is_jpeg(message))


def is_jpeg(message: Any) -> bool:
    return hasattr(message, "format") and bytes(message.data[:2]) == JPEG_START


def read_attention_message(message: Any) -> np.ndarray:
    weights = decode(*read_frame(message)).values
    checked_attention(weights)  # Otherwise one bad message would cost every frame after it.
    return weights


def read_attention_file(path: str) -> np.ndarray | None:
    if not path:
        return None
    weights, _ = read_image(user_path(path))
    with naming(path):
        checked_attention(weights)
    return weights


def misalignment(depth: Any, image: Any, transforms: TransformTree) -> str:
    """Say why the headers of two messages show that the depth is not the image's, if they do."""
    own, wanted = depth.header.frame_id.strip("/"), image.header.frame_id.strip("/")
    if own == wanted or not (own and wanted):
        return ""
    frames = f"depth is not aligned: its frame_id is {own!r} and the image's is {wanted!r}"
    try:
        pose = transforms.pose(own, wanted)
    except ValueError:
        return (
            f"{frames}, and no static transform links them; {ALIGN} or, if this is, "
            "set depth_aligned (--depth-aligned)"
        )
    if np.abs(pose - np.eye(4)).max() <= SAME_POSE:
        return ""
    return f"{frames}, and the static transforms set them apart; {ALIGN}"


def read_depth_message(message: Any, height: int, width: int, scale: float) -> np.ndarray:
    """Return a message's depth for a frame of this size, or raise a ValueError."""
    if is_jpeg(message):
        raise ValueError("JPEG does not keep depth; give the raw or the compressedDepth topic")
    depth = fit_depth(*read_frame(message), height, width)
    if depth.dtype.kind == "f" and not scale:
        checked_depth(depth, (height, width))  # Millimetres would cost the whole frame.
    return depth


def fit_depth(depth: np.ndarray, encoding: str, height: int, width: int) -> np.ndarray:
    """Scale aligned depth to a frame's size, or raise a ValueError."""
    if depth.shape[2:] not in ((), (1,)) or depth.itemsize == 1 or encoding.startswith("bayer"):
        raise ValueError(f"depth must be 16UC1 millimetres or 32FC1 metres, got {encoding}")
    if cause := aspect_misfit(depth.shape[:2], height, width):
        raise ValueError(cause)
    if depth.shape[:2] == (height, width):
        return depth
    native = depth.astype(depth.dtype.newbyteorder("="), copy=False)
    # Interpolation would invent surfaces across steps and holes.
    return cv2.resize(native, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def aspect_misfit(depth_shape: tuple[int, ...], height: int, width: int) -> str:
    """Say why depth of this shape cannot be aligned with a frame of this size, if it cannot."""
    rows, columns = depth_shape
    # Scaling rounds one side of the smaller image, by less than a pixel.
    if abs(rows * width - columns * height) < max(rows, columns, height, width):
        return ""
    return (
        f"depth is not aligned: it is {columns}x{rows}, another aspect than the image's "
        f"{width}x{height}; {ALIGN}"
    )


class StreamMask:
    """Combines a mask file and a topic's masks: a pixel counts only if both say so."""

    def __init__(self, mask_file: str | Path = "") -> None:
        self._from_file = read_mask(mask_file) if mask_file else None
        self._from_topic: np.ndarray | None = None
        self._size = 0, 0
        self._combined: np.ndarray | None = None

    def fitted(self, from_topic: np.ndarray | None, height: int, width: int) -> np.ndarray | None:
        """Return the mask for a frame of this size, or None. It is scaled only when it changes."""
        if from_topic is not self._from_topic or self._size != (height, width):
            given = [mask for mask in (self._from_file, from_topic) if mask is not None]
            scaled = [fit_mask(mask, height, width) for mask in given]
            self._combined = scaled[0] & scaled[-1] if scaled else None
            self._from_topic, self._size = from_topic, (height, width)
        return self._combined


class Calibration:
    """The camera model for each frame. An unusable camera info gives none, never an earlier one."""

    def __init__(self) -> None:
        self.lens: CameraModel | None = None  # from a file, in place of any camera info
        self.state = "none"  # of the last frame; or uncalibrated, unusable, raw or rectified
        self.fault = ""  # why that was unusable
        self._given: tuple[Any, ...] = ()
        self._model: CameraModel | None = None

    def fitted(self, info: Any, rectified: bool, height: int, width: int) -> CameraModel | None:
        """Return the model for a frame of this size, given its camera info or None."""
        given = id(info), info, self.lens, rectified, height, width
        if given != self._given:
            self._given, self._model = given, self._read(info, rectified, height, width)
        return self._model

    def _read(self, info: Any, rectified: bool, height: int, width: int) -> CameraModel | None:
        try:
            model = self.lens or (info and CameraModel.from_camera_info(info, rectified=rectified))
            self.fault = model.misfit(width, height) if model else ""
        except Exception as error:  # The frame is still worth its labels.
            model, self.fault = None, cause_line(error)
        if self.fault:
            self.state = "unusable"
        elif model:
            self.state = "rectified" if rectified else "raw"
        else:
            self.state = "uncalibrated" if info else "none"
        return None if self.fault else model
