import numpy as np

from superpixel_ros.kernels.buffers import BufferPool


def test_label_memory_is_reused_only_once_every_view_of_it_is_gone():
    buffers = BufferPool()
    labels = buffers.labels((40, 50))
    address, corner = labels.ctypes.data, labels[:2, :2]
    del labels
    other = buffers.labels((40, 50))
    assert not np.shares_memory(other, corner)
    del corner
    assert buffers.labels((40, 50)).ctypes.data == address
