import numpy as np

from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.regions.adjacency import shared_sides


def test_regions_in_many_pieces_may_all_touch():
    labels = np.random.default_rng(0).integers(0, 100, (300, 300), np.uint16)
    sides = shared_sides(labels, 100, False, BufferPool())
    assert len(sides) == 100 * 99 // 2
    changes = sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1))
    assert sides.astype(np.uint32).sum() == changes
