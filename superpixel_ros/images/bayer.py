"""Demosaicing by gradient-corrected interpolation (Malvar, He and Cutler, ICASSP 2004).

Bilinear interpolation blurs each edge and fringes it with false colour, and regions then miss it.
Here the curvature of the colour that a pixel did measure corrects the two that it did not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside, store_triples
from superpixel_ros.kernels.lanes import WIDTH, Flags, Lanes, where

REACH = 2  # pixels from the middle of the filters to their ends
SAMPLED_ROWS = 32
ALTERNATING = np.arange(WIDTH + 1, dtype=np.uint8) % 2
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


def as_mosaic(image: np.ndarray, pattern: str) -> Mosaic:
    if min(image.shape) <= REACH:
        raise ValueError("a Bayer frame needs at least 3x3 pixels")
    return Mosaic(image, pattern)


def demosaic(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """Return BGR of the mosaic's type."""
    height, width = mosaic.shape
    # Mirroring about the outermost pixels continues the pattern.
    padded = cv2.copyMakeBorder(mosaic, REACH, REACH, REACH, REACH + WIDTH, cv2.BORDER_REFLECT_101)
    bgr = np.empty((height, width, 3), mosaic.dtype)
    phase = pattern.index("g"), pattern.index("r") // 2
    if mosaic.dtype == np.uint8:
        interpolate_bytes(padded, *phase, bgr.reshape(height, -1))
    else:  # An overshoot would make 10 or 12 bits look like more.
        interpolate_words(padded, *phase, int(mosaic.max()), bgr.reshape(height, -1))
    return bgr


@kernel
def interpolate_bytes(padded: np.ndarray, green_column: int, red_row: int, bgr: np.ndarray) -> None:
    for y in range(len(bgr)):
        is_green, has_red = row_colours(y, green_column, red_row)
        for x in range(0, bgr.shape[1] // 3, WIDTH):
            blue, green, red = estimates(padded, y, x, 0, is_green, has_red)
            store_triples(bgr, y, x, (to_byte(blue), to_byte(green), to_byte(red)))


@kernel
def interpolate_words(
    padded: np.ndarray, green_column: int, red_row: int, white: int, bgr: np.ndarray
) -> None:
    """The filters are linear, so high and low bytes pass through them apart, and fit the lanes."""
    for y in range(len(bgr)):
        is_green, has_red = row_colours(y, green_column, red_row)
        for x in range(0, bgr.shape[1] // 3, WIDTH):
            high = estimates(padded, y, x, 8, is_green, has_red)
            low = estimates(padded, y, x, 0, is_green, has_red)
            blue, green = to_word(high[0], low[0], white), to_word(high[1], low[1], white)
            store_triples(bgr, y, x, (blue, green, to_word(high[2], low[2], white)))


@inline
def row_colours(y: int, green_column: int, red_row: int) -> tuple[Flags, bool]:
    """Flag a row's green pixels, and tell whether its others are red."""
    return load_inside(ALTERNATING, ((y + green_column) & 1,)) == 0, (y & 1) == red_row


@inline
def estimates(
    padded: np.ndarray, y: int, x: int, shift: int, is_green: Flags, has_red: bool
) -> tuple[Lanes, Lanes, Lanes]:
    """Return blue, green and red in 16ths, from the byte of each sample that starts at `shift`."""

    def at(down: int, right: int) -> Lanes:
        return (load_inside(padded, (y + REACH + down, x + REACH + right)) >> shift) & 255

    own = at(0, 0)
    across, far_across = at(0, -1) + at(0, 1), at(0, -2) + at(0, 2)
    upright, far_upright = at(-1, 0) + at(1, 0), at(-2, 0) + at(2, 0)
    corners, far = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1), far_across + far_upright
    on_green = own * 10 - corners * 2
    green = where(is_green, own * 16, own * 8 + (across + upright) * 4 - far * 2)
    of_row = where(is_green, on_green + across * 8 - far_across * 2 + far_upright, own * 16)
    of_next_row = where(
        is_green,
        on_green + upright * 8 - far_upright * 2 + far_across,
        own * 12 + corners * 4 - far * 3,
    )
    return (of_next_row, green, of_row) if has_red else (of_row, green, of_next_row)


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
