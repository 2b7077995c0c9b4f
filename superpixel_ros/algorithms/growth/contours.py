"""A contour map that needs no trained model: the colour gradient, at two scales."""

import cv2
import numpy as np
from numba import float32

from superpixel_ros.algorithms.growth.grower import squared_colour
from superpixel_ros.images.level import COLOUR_PLANES, Level, with_margin
from superpixel_ros.images.relief import shaded_luma
from superpixel_ros.kernels.jit import inline, kernel

REACH = 3  # cells, from a cell to the farthest one that its strength depends on
FINE_SHARE = 0.1  # of the squared gradient; the rest is the coarse scale's, which ignores grain
NOISE = 5.0  # luma; a smaller step is no contour
PER_OCTAVE = 64  # strength gained when the step doubles


def contour_map(level: Level) -> np.ndarray:
    """Return each cell's contour strength as uint8, from 0 on flat ground to 255.

    The rim of a mask is no contour.
    """
    planes = shaded_luma(level), *level.colour[1:COLOUR_PLANES]
    fine = np.array([with_margin(plane, REACH, level.wraps) for plane in planes])
    coarse = cv2.boxFilter(fine.reshape(-1, fine.shape[2]), cv2.CV_16S, (3, 3), normalize=False)
    contours = np.empty(level.colour.shape[1:], np.uint8)
    measure_steps(fine, coarse.reshape(fine.shape), contours)
    if level.valid.size:
        window = np.ones((2 * REACH + 1,) * 2, np.uint8)
        clear = cv2.erode(with_margin(level.valid, REACH, level.wraps), window)
        contours *= clear[REACH:-REACH, REACH:-REACH] != 0
    return contours


@kernel
def measure_steps(fine: np.ndarray, coarse: np.ndarray, contours: np.ndarray) -> None:
    """Fill in the strengths, given the planes and their 3×3 sums, both with a margin of REACH."""
    height, width = contours.shape
    for v in range(height):
        for u in range(width):
            sharp = squared_gradient(fine, u, v, 1) * float32(FINE_SHARE / NOISE**2)
            broad = squared_gradient(coarse, u, v, 2) * float32((1 - FINE_SHARE) / (9 * NOISE) ** 2)
            bits = np.int32(np.float32(sharp + broad).view(np.int32))  # rise as the logarithm does
            strength = (bits - (127 << 23)) // ((2 << 23) // PER_OCTAVE)
            contours[v, u] = min(max(strength, 0), 255)


@inline
def squared_gradient(planes: np.ndarray, u: int, v: int, span: int) -> np.float32:
    """Compare the colours `span` cells to either side of a cell, across and down."""
    u, v = u + REACH, v + REACH
    across = squared_step(planes, u - span, v, u + span, v)
    return across + squared_step(planes, u, v - span, u, v + span)


@inline
def squared_step(planes: np.ndarray, u: int, v: int, to_u: int, to_v: int) -> np.float32:
    return squared_colour(
        float32(planes[0, v, u]) - float32(planes[0, to_v, to_u]),
        float32(planes[1, v, u]) - float32(planes[1, to_v, to_u]),
        float32(planes[2, v, u]) - float32(planes[2, to_v, to_u]),
    )
