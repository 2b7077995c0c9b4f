import numpy as np
from numba import njit

from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, running_total


@njit
def accumulate(values):
    store(values, (0,), running_total(load(values, (0,))))


def test_a_running_total_is_a_cumulative_sum_that_wraps():
    values = np.random.default_rng(0).integers(0, 1 << 16, WIDTH, np.uint16)
    expected = values.cumsum(dtype=np.uint16)
    accumulate(values)
    assert np.array_equal(values, expected)
