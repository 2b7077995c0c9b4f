"""Small copies of a frame's luma, kept to find the motion of the next frame.

Their cells are plain averages. The pyramid's keep edges sharp, and so flicker with the least noise.
"""

import math
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, load_pairs, store
from superpixel_ros.kernels.lanes import WIDTH, Lanes, where

MOST_CELLS = 36_000  # of the middle thumbnail
MOST_LARGE_CELLS = 64_000  # of four pixels a side or more, which are cheap beside their frame
COARSEST_FINE = 4  # factor of the fine thumbnail
UNKNOWN = 0  # the value of a cell that is masked or outside the frame
MARGIN = WIDTH  # columns on either side, which are unknown or from across a panorama's seam


class Thumbnail(NamedTuple):
    cells: np.ndarray  # uint8, with margins
    factor: int


class Thumbnails(NamedTuple):
    levels: tuple[Thumbnail, ...]  # fine, middle and coarse
    mean: float  # grey levels
    contrast: float  # the mean deviation


def make_thumbnails(pyramid: Pyramid) -> Thumbnails:
    middle, full = 1, pyramid.level(1)
    while math.prod(pyramid.shape(middle)) > (MOST_CELLS if middle < 4 else MOST_LARGE_CELLS):
        middle *= 2
    fine, levels = min(max(middle // 2, 1), COARSEST_FINE), {}
    source, margin, factor = full.colour[0], 0, 2
    if full.valid.size or fine == 1:  # The pyramid's masked pixels are black, and no others may be.
        source, margin = blank(pyramid, 1), MARGIN
        least = full.valid != 0 if full.valid.size else np.ones(pyramid.width, np.uint8)
        np.maximum(full.colour[0], least, out=source[:, MARGIN:-MARGIN])
        fill_margins(source, full.wraps)
        levels[1] = source
    while factor <= 4 * middle:
        levels[factor] = blank(pyramid, factor)
        average_squares(source, margin, levels[factor])
        fill_margins(levels[factor], full.wraps)
        source, margin, factor = levels[factor], MARGIN, 2 * factor
    kept = (Thumbnail(levels[factor], factor) for factor in (fine, middle, 4 * middle))
    greys = source[source != UNKNOWN].astype(np.int32)
    mean = int(greys.sum()) / len(greys)
    return Thumbnails(tuple(kept), mean, int(abs(greys - int(mean)).sum()) / len(greys))


def blank(pyramid: Pyramid, factor: int) -> np.ndarray:
    height, width = pyramid.shape(factor)
    return np.empty((height, width + 2 * MARGIN), np.uint8)


@kernel
def average_squares(source: np.ndarray, margin: int, target: np.ndarray) -> None:
    """Halve a thumbnail, or a plane with no margin and no mask. Unknown cells are left out."""
    for y in range(len(target)):
        for x in range(0, target.shape[1] - 2 * MARGIN, WIDTH):
            a, b = load_pairs(source, (2 * y, margin + 2 * x))
            c, d = load_pairs(source, (min(2 * y + 1, len(source) - 1), margin + 2 * x))
            mean = (a + b + c + d + 2) >> 2
            if margin:
                whole = (a != UNKNOWN) & (b != UNKNOWN) & (c != UNKNOWN) & (d != UNKNOWN)
                mean = where(whole, mean, known(known(a, b), known(c, d)))
            store(target, (y, MARGIN + x), mean if margin else known(mean, UNKNOWN + 1))


@inline
def known(cells: Lanes, otherwise: Lanes) -> Lanes:
    return where(cells != UNKNOWN, cells, otherwise)


@kernel
def fill_margins(cells: np.ndarray, wraps: bool) -> None:
    width = cells.shape[1] - 2 * MARGIN
    for y in range(len(cells)):
        store(cells, (y, 0), UNKNOWN)
        store(cells, (y, MARGIN + width), UNKNOWN)
        if wraps:
            store(cells, (y, MARGIN + width), load(cells, (y, MARGIN)))
            store(cells, (y, 0), load(cells, (y, width)))
