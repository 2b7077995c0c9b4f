"""The borders between one row of labels and the next.

A *crack* is a stretch of pixel sides that has one label above it and one other below. A region's
area, centroid, box and borders all follow from its cracks, so its inside is never visited.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.level import MAX_SIDE
from superpixel_ros.kernels.jit import inline
from superpixel_ros.regions.labels import MASKED, changes, column_list

CRACK = np.dtype([(name, np.uint16) for name in ("start", "end", "above", "below")])
COUNTING, BEYOND = np.arange(MAX_SIDE, dtype=np.uint16), np.full(MAX_SIDE, MASKED, np.uint16)


class RowBorders(NamedTuple):
    """Room for what lies below one row."""

    columns: np.ndarray  # those whose label changes
    cracks: np.ndarray
    every_column: np.ndarray
    beyond: np.ndarray  # a masked row, which lies below the last


def row_borders(width: int) -> RowBorders:
    return RowBorders(
        column_list(width), np.empty(width + 1, CRACK), COUNTING[:width], BEYOND[:width]
    )


@inline
def borders_below(
    labels: np.ndarray, y: int, room: RowBorders
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row below row `y`, the columns where it differs, and the cracks between them."""
    if y + 1 < len(labels):
        below, columns = labels[y + 1], room.columns[: changes(labels, y, 1, 0, room.columns)]
    else:
        below, columns = room.beyond, room.every_column
    return below, columns, room.cracks[1 : 1 + list_cracks(labels[y], below, columns, room.cracks)]


@inline
def list_cracks(
    above: np.ndarray, below: np.ndarray, columns: np.ndarray, cracks: np.ndarray
) -> int:
    """Join neighbouring columns into cracks, from the second entry on, and count those.

    It takes no branch: a crack is written anew, as one word, each time that it grows.
    """
    words, count, start, longer = cracks.view(np.uint64), 0, 0, -1
    for x in columns:
        word = int64(x + 1) << 16 | int64(above[x]) << 32 | int64(below[x]) << 48
        is_new = word != longer
        start, count = int64(x) if is_new else start, count + is_new
        words[uint64(count)], longer = word | start, word + (1 << 16)
    return count
