"""The homogeneous map, cut by the sampling windows of Eq 4. Each piece may become a seed."""

import math

import numpy as np
from numba import int64

from superpixel_ros.algorithms.ssce.contours import CONTOUR, OPEN, Surface
from superpixel_ros.algorithms.ssce.encoding import Scan
from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.labels import MASKED

BAND = 2  # times `similar` share a key, among contour cells that are like no open neighbour
CONTOUR_KEYS = 0x8000  # and up


def windows(level: Level, wanted: int) -> np.ndarray:
    """Label a grid of at most `wanted` windows, as square as they can be. Masks are ignored."""
    height, width = level.colour.shape[1:]
    rows = min(max(round(math.sqrt(wanted * height / width)), 1), height, wanted)
    columns = min(wanted // rows, width)
    down = (np.arange(height) * rows // height * columns).astype(np.uint16)
    return np.add.outer(down, (np.arange(width) * columns // width).astype(np.uint16))


def homogeneous_map(surface: Surface, across: Scan, down: Scan, grid: np.ndarray) -> np.ndarray:
    """Return keys that neighbours share if they share a window and a region of each scan.

    A key is a hash. The rare collision between neighbours costs one candidate for a seed.
    """
    keys = grid * np.uint16(8191) + across.regions * np.uint16(181) + down.regions
    keys &= CONTOUR_KEYS - 1
    mapped = np.empty_like(keys)
    attach_contours(surface, int(surface.similar), keys, mapped)
    return mapped


@kernel
def attach_contours(surface: Surface, similar: int, keys: np.ndarray, mapped: np.ndarray) -> None:
    """Give each contour cell the key of its most similar open neighbour.

    With none similar it is keyed by its grey, so a target that is all contour still makes a piece.
    """
    height, width = keys.shape
    for y in range(height):
        for x in range(width):
            kind = surface.kinds[y, x]
            mapped[y, x] = keys[y, x] if kind == OPEN else MASKED
            if kind == CONTOUR:
                grey = int64(surface.luminance[y, x])
                key, least = CONTOUR_KEYS + grey // (BAND * similar), similar
                for v, u in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                    if 0 <= v < height and 0 <= u < width:
                        difference = abs(int64(surface.luminance[v, u]) - grey)
                        better = (difference < least) & (surface.kinds[v, u] == OPEN)
                        key = keys[v, u] if better else key
                        least = difference if better else least
                mapped[y, x] = key
