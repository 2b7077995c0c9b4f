"""Planes with a cell more on each side, and room on the right for a last, partly used set of lanes.

Kernels read them without tests for the frame's edge. Cell (y, x) is at (y + 1, x + 1).
"""

import numpy as np

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import store, store_inside
from superpixel_ros.kernels.lanes import WIDTH

SPARE = 2 + WIDTH  # columns


def padded_shape(height: int, width: int) -> tuple[int, int]:
    return height + 2, width + SPARE


def inner(plane: np.ndarray) -> np.ndarray:
    """Return a view of the level's own cells."""
    return plane[1:-1, 1 : 1 - SPARE]


@inline
def inner_shape(plane: np.ndarray) -> tuple[int, int]:
    return plane.shape[0] - 2, plane.shape[1] - SPARE


@inline
def fill_padding(plane: np.ndarray, value: int) -> None:
    height, width = inner_shape(plane)
    for x in range(0, width + SPARE, WIDTH):
        store(plane, (0, x), value)
        store(plane, (height + 1, x), value)
    for y in range(1, height + 1):
        plane[y, 0] = plane[y, width + 1] = value
        store_inside(plane, (y, width + 2), value)
