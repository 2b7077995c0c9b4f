"""Integral images, which give a rectangle's weight, colour and spread in constant time."""

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import inline, kernel

TERMS = 5  # weight, then weight times Y, Cb, Cr and their squared length
CHROMA_WEIGHT = 4.0

ColourSums = tuple[float, float, float, float, float]


@kernel
def integrate(level: Level, sums: np.ndarray) -> None:
    """Fill `sums[y, x]` with the moments above and left of that corner, repeating the columns."""
    colour, valid = level.colour, level.valid
    _, height, width = colour.shape
    sums[0] = 0.0
    for y in range(height):
        above, here = sums[y], sums[y + 1]
        here[0] = 0.0
        scale = np.float64(level.row_scale[y])
        weight = luma = cb = cr = square = 0.0
        for x in range(width):
            if not valid.size or valid[y, x]:
                a = colour[0, y, x] - 128.0
                b = (colour[1, y, x] - 128.0) * CHROMA_WEIGHT
                c = (colour[2, y, x] - 128.0) * CHROMA_WEIGHT
                weight, luma, cb, cr = weight + 1.0, luma + a, cb + b, cr + c
                square += a * a + b * b + c * c
            for moment, value in enumerate((weight, luma, cb, cr, square)):
                here[x + 1, moment] = above[x + 1, moment] + scale * value
        for x in range(width + 1, len(here)):
            for moment in range(TERMS):
                here[x, moment] = here[width, moment] + here[x - width, moment]


@inline
def term(sums: np.ndarray, index: int) -> ColourSums:
    at = sums[np.uint64(index)]  # Unsigned indices spare the test for negative ones.
    return at[0], at[1], at[2], at[3], at[4]


@inline
def minus(a: ColourSums, b: ColourSums) -> ColourSums:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4]


@inline
def rectangle(sums: np.ndarray, top: int, left: int, bottom: int, right: int) -> ColourSums:
    return between(sums[np.uint64(top)], sums[np.uint64(bottom)], left, right)


@inline
def between(near: np.ndarray, far: np.ndarray, start: int, end: int) -> ColourSums:
    """Return the sums between two lines of an integral image, from one place to another."""
    before = minus(term(far, start), term(near, start))  # In a loop over `end`, this is done once.
    return minus(minus(term(far, end), term(near, end)), before)


@inline
def squared_error(whole: ColourSums) -> float:
    weight, a, b, c, square = whole
    return square - (a * a + b * b + c * c) / weight
