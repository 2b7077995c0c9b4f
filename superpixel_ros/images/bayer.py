"""Demosaicing by gradient-corrected interpolation (Malvar, He and Cutler, ICASSP 2004).

Bilinear interpolation blurs each edge and fringes it with false colour, and regions then miss it.
Here the curvature of the colour that a pixel did measure corrects the two that it did not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import Triple
from superpixel_ros.kernels.lanes import Lanes, greater, lesser, where
from superpixel_ros.kernels.wide_lanes import PIXELS, load_pairs_inside, store_pixel_pairs

REACH = 2  # pixels from the middle of the filters to their ends
SAMPLED_ROWS = 32
BIAS = 4096  # in 16ths; above the filters' deepest undershoot, as lanes shift without a sign


class Mosaic(NamedTuple):
    raw: np.ndarray
    pattern: str  # the colours of the first 2 × 2 pixels, such as rggb

    @property
    def shape(self) -> tuple[int, int, int]:
        """As BGR."""
        return len(self.raw), self.raw.shape[1], 3

    def sampled_colours(self) -> np.ndarray:
        """Return a few rows of 2 × 2 blocks, each as one BGR pixel, to judge the exposure by."""
        rows, columns = (size // 2 for size in self.raw.shape)
        blocks = self.raw[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2)
        blocks = blocks[:: max(rows // SAMPLED_ROWS, 1)]
        places = (divmod(self.pattern.index(colour), 2) for colour in "bgr")
        return np.dstack([blocks[:, row, :, column] for row, column in places])


def demosaic(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """Return BGR of the mosaic's type."""
    height, width = mosaic.shape
    # Mirroring about the outermost pixels continues the pattern.
    padded = cv2.copyMakeBorder(mosaic, REACH, REACH, REACH, REACH + PIXELS, cv2.BORDER_REFLECT101)
    # An overshoot would make 10 or 12 bits look like more.
    white = 255 if mosaic.dtype == np.uint8 else int(mosaic.max())
    bgr = np.empty((height, width, 3), mosaic.dtype)
    interpolate(padded, pattern.index("g"), pattern.index("r") // 2, white, bgr.reshape(height, -1))
    return bgr


@kernel
def interpolate(
    padded: np.ndarray, green_column: int, red_row: int, white: int, bgr: np.ndarray
) -> None:
    for y in range(len(bgr)):
        for x in range(0, bgr.shape[1] // 3, PIXELS):
            if (y + green_column) % 2:
                even = colours(padded, y, x, 0, white, is_green=False)
                odd = colours(padded, y, x, 1, white, is_green=True)
            else:
                even = colours(padded, y, x, 0, white, is_green=True)
                odd = colours(padded, y, x, 1, white, is_green=False)
            if y % 2 == red_row:
                even, odd = even[::-1], odd[::-1]
            store_pixel_pairs(bgr, (y, 3 * x), even, odd)


@inline
def colours(padded: np.ndarray, y: int, x: int, parity: int, white: int, is_green: bool) -> Triple:
    """Return this row's colour, green and the next row's, at the even or the odd pixels.

    The filters are linear, so high and low bytes pass through them apart, and fit the lanes.
    """
    own = load_pairs_inside(padded, (y + REACH, x + REACH))[parity]
    low = estimates(padded, y, x + parity, is_green, 0)
    if padded.itemsize == 1:
        one, other = to_byte(low[0]), to_byte(low[1])
    else:
        high = estimates(padded, y, x + parity, is_green, 8)
        one, other = to_word(high[0], low[0], white), to_word(high[1], low[1], white)
    return (one, own, other) if is_green else (own, one, other)


@inline
def estimates(padded: np.ndarray, y: int, x: int, is_green: bool, shift: int) -> tuple[Lanes, ...]:
    """Return the two that a pixel lacks in 16ths, from the samples' byte that starts at `shift`."""

    def at(down: int, right: int) -> Lanes:
        column = x + REACH + right
        pairs = load_pairs_inside(padded, (y + REACH + down, column & ~1))  # which neighbours share
        return (pairs[column & 1] >> shift) & 255

    own = at(0, 0)
    across, far_across = at(0, -1) + at(0, 1), at(0, -2) + at(0, 2)
    upright, far_upright = at(-1, 0) + at(1, 0), at(-2, 0) + at(2, 0)
    corners, far = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1), far_across + far_upright
    if is_green:
        of_row = own * 10 + across * 8 - (corners + far_across) * 2 + far_upright
        return of_row, own * 10 + upright * 8 - (corners + far_upright) * 2 + far_across
    return own * 8 + (across + upright) * 4 - far * 2, own * 12 + corners * 4 - far * 3


@inline
def to_byte(sixteenths: Lanes) -> Lanes:
    return lesser((greater(sixteenths, 0) + 8) >> 4, 255)


@inline
def to_word(high: Lanes, low: Lanes, white: int) -> Lanes:
    """Return (256 × high + low) / 16, rounded, and clipped to between 0 and `white`."""
    low = low + (BIAS + 8)
    upper, last_bits = high + (low >> 8) - (BIAS >> 8), (low >> 4) & 15
    level = where(upper > 4095, -1, where(upper < 0, 0, upper * 16 + last_bits))
    return where(level - 32768 > white - 32768, white, level)  # as lanes compare with a sign
