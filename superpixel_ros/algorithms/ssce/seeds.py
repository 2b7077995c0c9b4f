"""The homogeneous map, cut by the sampling windows of Eq 4. Each piece may become a seed."""

import math

import cv2
import numpy as np

from superpixel_ros.algorithms.ssce.contours import CONTOUR, HIDDEN, OPEN, Surface
from superpixel_ros.algorithms.ssce.encoding import Scan
from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, where
from superpixel_ros.regions.labels import MASKED

BAND = 2  # times `similar` share a key, among contour cells that are like no open neighbour
BAND_BITS = 13  # of the fraction by which a grey becomes its band; the product fits 16 bits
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
    luminance, kinds, keys = (
        cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(HIDDEN,))
        for plane in (surface.luminance, surface.kinds, keys)
    )
    attach_contours(luminance, kinds, keys, int(surface.similar), mapped)
    return mapped


@kernel
def attach_contours(
    luminance: np.ndarray, kinds: np.ndarray, keys: np.ndarray, similar: int, mapped: np.ndarray
) -> None:
    """Give each contour cell the key of its most similar open neighbour. Inputs have a margin.

    With none similar it is keyed by its grey, so a target that is all contour still makes a piece.
    """
    height, width = mapped.shape
    per_band = (1 << BAND_BITS) // (BAND * similar)
    for y in range(1, height + 1):
        for x in range(1, width + 1, WIDTH):
            kind, grey = load(kinds, (y, x)), load(luminance, (y, x))
            key, least = (grey * per_band >> BAND_BITS) + CONTOUR_KEYS, grey * 0 + similar
            for place in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                difference = abs(load(luminance, place) - grey)
                better = (difference < least) & (load(kinds, place) == OPEN)
                key, least = where(better, (load(keys, place), difference), (key, least))
            key = where(kind == CONTOUR, key, MASKED)
            store(mapped, (y - 1, x - 1), where(kind == OPEN, load(keys, (y, x)), key))
