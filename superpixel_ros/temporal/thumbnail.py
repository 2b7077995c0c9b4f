"""A small copy of a frame, kept to find out how the next one differs.

Its cells are plain averages. The pyramid's keep edges sharp, and so flicker with the least noise.
"""

import math
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, load_inside, load_pairs, store_inside
from superpixel_ros.kernels.lanes import WIDTH, first, total, where

MOST_CELLS = 36_000
MOST_LARGE_CELLS = 64_000  # of four pixels a side or more, which are cheap beside their frame
COARSER = 4  # The first, wide search for motion is on cells this many times as wide.
REACH = 4  # The margins, and so the largest motion, are the frame's size over this.
UNKNOWN = 0  # the value of a cell that is masked or outside the frame


class Thumbnail(NamedTuple):
    fine: np.ndarray  # uint8: Y and perhaps Cb and Cr, inside margins
    coarse: np.ndarray  # Y alone
    factor: int  # of `fine`
    height: int  # cells of `fine`, without its margins
    width: int
    mean: float  # of Y
    contrast: float  # Y's mean deviation


def thumbnail(pyramid: Pyramid, with_chroma: bool) -> Thumbnail:
    factor = 1
    while math.prod(pyramid.shape(factor)) > (MOST_CELLS if factor < 4 else MOST_LARGE_CELLS):
        factor *= 2
    fine = box_filtered(pyramid, pyramid.level(1), factor, planes=3 if with_chroma else 1)
    coarse = box_filtered(pyramid, pyramid.level(factor), COARSER, planes=1)
    return Thumbnail(fine, coarse, factor, *pyramid.shape(factor), *brightness(coarse[0]))


def box_filtered(pyramid: Pyramid, source: Level, factor: int, planes: int) -> np.ndarray:
    """Return averages over squares of `factor` cells of a level, inside margins."""
    height, width = pyramid.shape(source.factor * factor)
    spare = pyramid.level(source.factor * factor) if source.valid.size else source
    above, beside = height // REACH, width // REACH
    cells = np.zeros((planes, height + 2 * above, width + 2 * beside + WIDTH), np.uint8)
    lines = np.empty((2, source.colour.shape[2] + WIDTH), np.uint16)
    average(source, factor, spare, lines, cells)
    if source.wraps:
        cells[..., :beside] = cells[..., width : width + beside]
        cells[..., beside + width : 2 * beside + width] = cells[..., beside : 2 * beside]
    return cells


@kernel
def average(source: Level, factor: int, spare: Level, lines: np.ndarray, cells: np.ndarray) -> None:
    """Fill in the cells that are whole. One that is partly masked is taken from `spare`."""
    _, rows, columns = source.colour.shape
    above, beside = -(-rows // factor) // REACH, -(-columns // factor) // REACH
    width, sums, counts = columns // factor, lines[0], lines[1]
    for y in range(rows // factor):
        if source.valid.size:
            add_up(source.valid, y, factor, counts)
        for plane in range(len(cells)):
            bits = add_up(source.colour[plane], y, factor, sums)
            for x in range(0, width, WIDTH):
                value, known = load_inside(sums, (x,)) >> bits, first(width - x)
                if source.valid.size:
                    whole = load_inside(counts, (x,)) == 1 << bits
                    value = where(whole, value, load(spare.colour, (plane, y, x)))
                    known = known & (load(spare.valid, (y, x)) != 0)
                value = where(known, where(value == UNKNOWN, UNKNOWN + 1, value), UNKNOWN)
                store_inside(cells, (plane, above + y, beside + x), value)


@inline
def add_up(plane: np.ndarray, y: int, factor: int, sums: np.ndarray) -> int:
    """Sum two rows of each cell in a row of cells. Return the bits by which that exceeds a mean."""
    upper, lower = y * factor, y * factor + factor // 2
    if factor == 1:
        for x in range(0, plane.shape[1], WIDTH):
            store_inside(sums, (x,), load(plane, (y, x)))
        return 0
    length, bits = plane.shape[1] // 2, 2
    for x in range(0, length, WIDTH):
        (a, b), (c, d) = load_pairs(plane, (upper, 2 * x)), load_pairs(plane, (lower, 2 * x))
        store_inside(sums, (x,), a + b + c + d)
    while 1 << bits < 2 * factor:
        length, bits = length // 2, bits + 1
        for x in range(0, length, WIDTH):
            even, odd = load_pairs(sums, (2 * x,))
            store_inside(sums, (x,), even + odd)
    return bits


@kernel
def brightness(luma: np.ndarray) -> tuple[float, float]:
    """Return the mean of the known cells, and their mean deviation."""
    summed = known = deviation = 0
    for y in range(len(luma)):
        for x in range(0, luma.shape[1], WIDTH):
            value = load(luma, (y, x))
            summed, known = summed + total(value), known + total(where(value != UNKNOWN, 1, 0))
    mean = summed / max(known, 1)
    for y in range(len(luma)):
        for x in range(0, luma.shape[1], WIDTH):
            value = load(luma, (y, x))
            deviation += total(where(value != UNKNOWN, abs(value - int(mean)), 0))
    return mean, deviation / max(known, 1)
