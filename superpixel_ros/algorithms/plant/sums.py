"""Integral images, which give a rectangle's weight, colour and spread in constant time."""

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.kernels.quads import Quad, load_quad, quad_of, store_quad

SPLIT_CHROMA = 2 * CHROMA_WEIGHT  # in the squared error by which a cut is scored
NO_SUMS = np.empty((0, 0, 4))

Box = tuple[int, int, int, int]  # top, left, bottom, right


@inline
def integrate(level: Level, sums: np.ndarray) -> None:
    """Fill `sums[y, x]` with the terms above and left of that corner, repeating the columns.

    The terms are the weight, then the weight times each plane, and times their squared length.
    """
    colour, valid = level.colour, level.valid
    planes, height, width = colour.shape
    sums[0] = 0.0
    for y in range(height):
        above, here = sums[y], sums[y + 1]
        here[0] = 0.0
        scale = np.float64(level.row_scale[y])
        running, relief, square = quad_of(0.0, 0.0, 0.0, 0.0), 0, 0
        for x in range(width):
            if not valid.size or valid[y, x]:
                a = int64(colour[0, y, x]) - 128
                b = (int64(colour[1, y, x]) - 128) * SPLIT_CHROMA
                c = (int64(colour[2, y, x]) - 128) * SPLIT_CHROMA
                running = running + quad_of(1.0, float(a), float(b), float(c))
                square += a * a + b * b + c * c
                if planes > COLOUR_PLANES:
                    d = int64(colour[3, y, x]) - 128
                    relief, square = relief + d, square + d * d
            prefetch_at(sums, (y + 2, x, 0))
            store_quad(here, (x + 1, 0), load_quad(above, (x + 1, 0)) + running * scale)
            if planes > COLOUR_PLANES:
                here[x + 1, 4] = above[x + 1, 4] + scale * relief
            here[x + 1, -1] = above[x + 1, -1] + scale * square
        for x in range(width + 1, len(here)):
            for term in range(planes + 2):
                here[x, term] = here[width, term] + here[x - width, term]


def integrate_attention(
    attention: np.ndarray | None, level: Level, buffers: BufferPool
) -> np.ndarray:
    """Return sums as `integrate` does, but with attention as the one plane; empty without it."""
    if attention is None:
        return NO_SUMS
    height, width = attention.shape
    columns = 2 * width if level.wraps else width
    sums = buffers.array("attention sums", (height + 1, columns + 1, 4), np.float64)
    integrate_weights(read_only(attention), level.row_scale, sums)
    return sums


@kernel
def integrate_weights(weights: np.ndarray, row_scale: np.ndarray, sums: np.ndarray) -> None:
    """Two terms stay 0, since they are read four at a time."""
    height, width = weights.shape
    sums[0] = 0.0
    for y in range(height):
        above, here, running = sums[y], sums[y + 1], quad_of(0.0, 0.0, 0.0, 0.0)
        here[0] = 0.0
        for x in range(len(here) - 1):
            weight = np.float64(weights[y, x if x < width else x - width])
            running = running + quad_of(1.0 if weight else 0.0, weight, 0.0, 0.0) * float(
                row_scale[y]
            )
            store_quad(here, (x + 1, 0), load_quad(above, (x + 1, 0)) + running)


@inline
def rectangle(sums: np.ndarray, box: Box, term: int) -> float:
    top, left, bottom, right = box
    return between(sums[uint64(top)], sums[uint64(bottom)], left, right, term)


@inline
def between(near: np.ndarray, far: np.ndarray, start: int, end: int, term: int) -> float:
    """Return a sum between two lines of an integral image, from one place to another."""
    # Unsigned indices spare the test for negative ones.
    first, last = (uint64(start), uint64(term)), (uint64(end), uint64(term))
    return (far[last] - near[last]) - (far[first] - near[first])


@inline
def four_between(near: np.ndarray, far: np.ndarray, start: int, end: int) -> Quad:
    """Return `between` for the weight and the first three planes."""
    first, last = (start, 0), (end, 0)
    before = load_quad(far, first) - load_quad(near, first)
    return load_quad(far, last) - load_quad(near, last) - before


@inline
def weight_and_error(sums: np.ndarray, planes: int, box: Box) -> tuple[float, float]:
    """Return the weight, and the weighted, squared distance of the cells from their mean."""
    terms = four_between(sums[uint64(box[0])], sums[uint64(box[2])], box[1], box[3])
    squared = terms[1] * terms[1] + terms[2] * terms[2] + terms[3] * terms[3]
    if planes > COLOUR_PLANES:
        squared += rectangle(sums, box, planes) ** 2
    return terms[0], max(rectangle(sums, box, planes + 1) - squared / terms[0], 0.0)
