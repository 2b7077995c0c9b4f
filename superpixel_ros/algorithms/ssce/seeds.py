"""The homogeneous map, cut by the sampling windows of Eq 4. Each piece may become a seed."""

import math
from functools import lru_cache

import cv2
import numpy as np

from superpixel_ros.algorithms.ssce.contours import CONTOUR, OPEN, Surface
from superpixel_ros.algorithms.ssce.encoding import Scan
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import kernel, read_only
from superpixel_ros.kernels.lane_memory import load_inside, store_inside
from superpixel_ros.kernels.lanes import WIDTH, where
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import fill_padding, inner, inner_shape

BAND = 2  # times `similar` share a key, among contour cells that are like no open neighbour
BAND_BITS = 13  # of the fraction by which a grey becomes its band; the product fits 16 bits
CONTOUR_KEYS = 0x8000  # and up


@lru_cache(maxsize=4)
def windows(height: int, width: int, wanted: int) -> np.ndarray:
    """Label a grid of at most `wanted` windows, as square as they can be."""
    rows = min(max(round(math.sqrt(wanted * height / width)), 1), height, wanted)
    columns = min(wanted // rows, width)
    down = (np.arange(height) * rows // height * columns).astype(np.uint16)
    return read_only(np.add.outer(down, (np.arange(width) * columns // width).astype(np.uint16)))


def attended_windows(attention: np.ndarray, wanted: int) -> np.ndarray:
    """Label about `wanted` windows that hold equal shares of attention, in bands of rows."""
    sums = cv2.integral(attention, sdepth=cv2.CV_64F)
    per_window, rows = sums[-1, -1] / wanted, np.diff(sums[:, -1])
    heights = np.sqrt(rows / (per_window * attention.shape[1]))  # of each row, in windows
    bands = shared_out(heights, max(round(heights.sum()), 1))
    _, tops, bands = np.unique(bands, return_index=True, return_inverse=True)
    columns = np.diff(np.diff(sums[np.append(tops, len(rows))], axis=0))
    ends = np.rint(columns.sum(axis=1).cumsum() / per_window)
    counts = np.maximum(np.diff(ends, prepend=0), 1)[:, None]
    labels = shared_out(columns, counts) + (counts.cumsum()[:, None] - counts)
    return np.minimum(labels, MASKED - 1).astype(np.uint16)[bands]


def shared_out(weights: np.ndarray, parts: np.ndarray | int) -> np.ndarray:
    """Cut the last axis into parts of equal weight, and return the one that holds each entry."""
    reached = weights.cumsum(axis=-1)
    return np.floor((reached - weights / 2) * parts / (reached[..., -1:] + 1e-6))


def homogeneous_map(
    surface: Surface, across: Scan, down: Scan, grid: np.ndarray, buffers: BufferPool
) -> np.ndarray:
    """Return padded keys that neighbours share if they share a window and a region of each scan."""
    keys, mapped = buffers.array("ssce keys", (2, *surface.kinds.shape), np.uint16)
    # The rare collision of two neighbours' keys costs one candidate seed.
    np.multiply(across.regions, 181, out=keys)
    keys += down.regions
    inner(keys)[:] += grid * np.uint16(8191)
    keys &= CONTOUR_KEYS - 1
    attach_contours(surface.luminance, surface.kinds, keys, int(surface.similar), mapped)
    return mapped


@kernel
def attach_contours(
    luminance: np.ndarray, kinds: np.ndarray, keys: np.ndarray, similar: int, mapped: np.ndarray
) -> None:
    """Give each contour cell the key of its most similar open neighbour.

    With none similar it is keyed by its grey, so a target that is all contour still makes a piece.
    """
    height, width = inner_shape(mapped)
    per_band = (1 << BAND_BITS) // (BAND * similar)
    fill_padding(mapped, MASKED)
    for y in range(1, height + 1):
        for x in range(1, width + 1, WIDTH):
            kind, grey = load_inside(kinds, (y, x)), load_inside(luminance, (y, x))
            key, least = (grey * per_band >> BAND_BITS) + CONTOUR_KEYS, grey * 0 + similar
            for place in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                difference = abs(load_inside(luminance, place) - grey)
                better = (difference < least) & (load_inside(kinds, place) == OPEN)
                key, least = where(better, (load_inside(keys, place), difference), (key, least))
            key = where(kind == CONTOUR, key, MASKED)
            store_inside(mapped, (y, x), where(kind == OPEN, load_inside(keys, (y, x)), key))
