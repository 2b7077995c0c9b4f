"""Quads and prefetching, against NumPy."""

import numpy as np

from superpixel_ros.kernels.jit import kernel
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.kernels.quads import load_quad


@kernel
def combine(rows, scale, out):
    prefetch_at(out, (100_000,))  # far beyond the array
    one, other = load_quad(rows, (0, 1)), load_quad(rows, (1, 0))
    quad = (one - other) * scale + one * other
    for index in range(4):
        out[index] = quad[index]


def test_quads_round_as_plain_floats_do():
    rows, out = np.random.default_rng(0).normal(size=(2, 3, 5))[:, 1], np.empty(4)
    combine(rows, 0.3, out)
    one, other = rows[0, 1:], rows[1, :4]
    assert np.array_equal(out, (one - other) * 0.3 + one * other)
