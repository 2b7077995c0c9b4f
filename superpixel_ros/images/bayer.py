"""Demosaicing by gradient-corrected interpolation (Malvar, He and Cutler, ICASSP 2004).

Bilinear interpolation blurs each edge and fringes it with false colour, and regions then miss it.
Here the curvature of the colour that a pixel did measure corrects the two that it did not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import Triple
from superpixel_ros.kernels.lanes import Lanes, where
from superpixel_ros.kernels.wide_lanes import PIXELS, load_pairs_inside, store_pixel_pairs

REACH = 2  # pixels from the middle of the filters to their ends
SAMPLED_ROWS = 32
BIAS = 4096  # in 16ths; above the filters' deepest undershoot, as lanes shift without a sign

Taps = tuple[Lanes, ...]  # a sample, and the sums of those around it that the filters weigh alike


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


def as_mosaic(image: np.ndarray, pattern: str) -> Mosaic:
    if min(image.shape) <= REACH:
        raise ValueError("a Bayer frame needs at least 3x3 pixels")
    return Mosaic(image, pattern)


def demosaic(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """Return BGR of the mosaic's type."""
    height, width = mosaic.shape
    # Mirroring about the outermost pixels continues the pattern.
    padded = cv2.copyMakeBorder(mosaic, REACH, REACH, REACH, REACH + PIXELS, cv2.BORDER_REFLECT101)
    bgr = np.empty((height, width, 3), mosaic.dtype)
    phase = pattern.index("g"), pattern.index("r") // 2
    if mosaic.dtype == np.uint8:
        interpolate_bytes(padded, phase, bgr.reshape(height, -1))
    else:  # An overshoot would make 10 or 12 bits look like more.
        interpolate_words(padded, phase, int(mosaic.max()), bgr.reshape(height, -1))
    return bgr


@kernel
def interpolate_bytes(padded: np.ndarray, phase: tuple[int, int], bgr: np.ndarray) -> None:
    for y in range(len(bgr)):
        for x in range(0, bgr.shape[1] // 3, PIXELS):
            even, odd = estimates(padded, y, x, 0, phase)
            store_pixel_pairs(bgr, (y, 3 * x), to_bytes(even), to_bytes(odd))


@kernel
def interpolate_words(
    padded: np.ndarray, phase: tuple[int, int], white: int, bgr: np.ndarray
) -> None:
    """The filters are linear, so high and low bytes pass through them apart, and fit the lanes."""
    for y in range(len(bgr)):
        for x in range(0, bgr.shape[1] // 3, PIXELS):
            high, low = estimates(padded, y, x, 8, phase), estimates(padded, y, x, 0, phase)
            even, odd = to_words(high[0], low[0], white), to_words(high[1], low[1], white)
            store_pixel_pairs(bgr, (y, 3 * x), even, odd)


@inline
def estimates(
    padded: np.ndarray, y: int, x: int, shift: int, phase: tuple[int, int]
) -> tuple[Triple, Triple]:
    """Return the even and the odd pixels as BGR in 16ths, from the samples' byte at `shift`.

    `phase` is the first green column of row 0, and the first row with red.
    """
    even, odd = taps(padded, y, x, shift, 0), taps(padded, y, x, shift, 1)
    if (y + phase[0]) & 1:
        one, other = at_red_or_blue(even), at_green(odd)
    else:
        one, other = at_green(even), at_red_or_blue(odd)
    return (one[::-1], other[::-1]) if y & 1 == phase[1] else (one, other)


@inline
def taps(padded: np.ndarray, y: int, x: int, shift: int, parity: int) -> Taps:
    def at(down: int, right: int) -> Lanes:
        pair, place = divmod(REACH + parity + right, 2)
        return (load_pairs_inside(padded, (y + REACH + down, x + 2 * pair))[place] >> shift) & 255

    across, far_across = at(0, -1) + at(0, 1), at(0, -2) + at(0, 2)
    upright, far_upright = at(-1, 0) + at(1, 0), at(-2, 0) + at(2, 0)
    corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)
    return at(0, 0), across, far_across, upright, far_upright, corners


@inline
def at_green(around: Taps) -> Triple:
    """Return the other colour of the pixel's row, green, and the other colour of the next row."""
    own, across, far_across, upright, far_upright, corners = around
    common = own * 10 - corners * 2
    of_row = common + across * 8 - far_across * 2 + far_upright
    return of_row, own * 16, common + upright * 8 - far_upright * 2 + far_across


@inline
def at_red_or_blue(around: Taps) -> Triple:
    own, across, far_across, upright, far_upright, corners = around
    far = far_across + far_upright
    return own * 16, own * 8 + (across + upright) * 4 - far * 2, own * 12 + corners * 4 - far * 3


@inline
def to_bytes(bgr: Triple) -> Triple:
    return to_byte(bgr[0]), to_byte(bgr[1]), to_byte(bgr[2])


@inline
def to_words(high: Triple, low: Triple, white: int) -> Triple:
    blue, green = to_word(high[0], low[0], white), to_word(high[1], low[1], white)
    return blue, green, to_word(high[2], low[2], white)


@inline
def to_byte(sixteenths: Lanes) -> Lanes:
    level = (where(sixteenths < 0, 0, sixteenths) + 8) >> 4
    return where(level > 255, 255, level)


@inline
def to_word(high: Lanes, low: Lanes, white: int) -> Lanes:
    """Return (256 × high + low) / 16, rounded, and clipped to between 0 and `white`."""
    low = low + (BIAS + 8)
    upper, last_bits = high + (low >> 8) - (BIAS >> 8), (low >> 4) & 15
    level = where(upper > 4095, -1, where(upper < 0, 0, upper * 16 + last_bits))
    return where(level - 32768 > white - 32768, white, level)  # as lanes compare with a sign
