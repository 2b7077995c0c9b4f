"""Walk through two label images at once. A *piece* is a row's stretch in which neither changes."""

import numpy as np

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import list_flagged, load
from superpixel_ros.kernels.lanes import WIDTH, first


@inline
def list_piece_ends(one: np.ndarray, other: np.ndarray, y: int, columns: np.ndarray) -> int:
    """List the column after each piece of row `y`, and count the pieces."""
    count, width = 0, one.shape[1]
    for x in range(0, width - 1, WIDTH):
        differs = load(one, (y, x)) != load(one, (y, x + 1))
        differs = differs | (load(other, (y, x)) != load(other, (y, x + 1)))
        count += list_flagged(columns, (count,), differs & first(width - 1 - x), x + 1)
    columns[count] = width
    return count + 1
