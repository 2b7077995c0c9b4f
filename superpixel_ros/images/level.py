"""One level of a frame's pyramid, which is all that an algorithm sees of the frame."""

from typing import NamedTuple

import cv2
import numpy as np

MAX_SIDE = 65_535  # pixels; columns and bounding boxes are uint16
EQUATOR = 1024  # `row_scale` of a row whose pixels are as wide as they are high
# A level has three planes, or four. Hot loops take that number as a literal, for which numba
# compiles them anew, so that three planes do not pay for the fourth.
COLOUR_PLANES, MOST_PLANES = 3, 4
# A step in chroma counts as so many in luma, which light and shade change within an object.
CHROMA_WEIGHT = 2
UNKNOWN_ROWS = np.zeros(0, bool)


class Level(NamedTuple):
    """The frame in cells of `factor` × `factor` pixels, sizes rounded up. Arrays are contiguous."""

    colour: np.ndarray  # uint8, planes × height × width: Y, Cb, Cr (128 if grey), relief or band
    valid: np.ndarray  # uint8, height × width, 0 where a cell is wholly masked; 0 × 0 if none is
    row_scale: np.ndarray  # int32 per row: a cell's true width over its height, times EQUATOR
    wraps: bool  # the last column touches the first
    factor: int
    whole_rows: np.ndarray = UNKNOWN_ROWS  # bool: the rows that are known to have no masked cell


def with_margin(
    plane: np.ndarray, margin: int, wraps: bool, out: np.ndarray | None = None
) -> np.ndarray:
    """Return a plane with `margin` more cells all round: the nearest, or those over the seam."""
    sideways = cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE
    padded = cv2.copyMakeBorder(plane, margin, margin, margin, margin, sideways, dst=out)
    if wraps:  # but not over the poles
        padded[:margin], padded[len(padded) - margin :] = padded[margin], padded[-1 - margin]
    return padded
