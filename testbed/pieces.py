"""How labels touch, worked out in the obvious way, to check the kernels against."""

import numpy as np
from scipy.sparse import coo_matrix, csgraph

from superpixel_ros.regions.labels import MASKED


def neighbours(array: np.ndarray, wraps: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the values on the two sides of each side that two pixels share."""
    right = np.roll(array, -1, axis=1) if wraps else array[:, 1:]
    left = array[:, : right.shape[1]]
    return np.r_[left.ravel(), array[:-1].ravel()], np.r_[right.ravel(), array[1:].ravel()]


def count_pieces(labels: np.ndarray, wraps: bool) -> int:
    """Count the 4-connected pieces of one label each."""
    one, other = neighbours(np.arange(labels.size).reshape(labels.shape), wraps)
    alike = labels.ravel()[one] == labels.ravel()[other]
    links = coo_matrix((alike[alike], (one[alike], other[alike])), (labels.size,) * 2)
    pieces = csgraph.connected_components(links, directed=False)[1]
    return len(np.unique(pieces[labels.ravel() != MASKED]))
