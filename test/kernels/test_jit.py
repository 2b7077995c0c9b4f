from typing import NamedTuple

import numpy as np
import pytest

from superpixel_ros.kernels.jit import KeyedDispatcher, kernel


class Sample(NamedTuple):
    values: np.ndarray
    a_field_whose_name_makes_the_fingerprint_long: bool


def first_value(sample):
    return sample.values[0]


@pytest.mark.parametrize("is_keyed", [False, True])
def test_tuples_that_differ_only_at_their_start_get_their_own_variants(is_keyed):
    compiled = kernel(first_value)
    if is_keyed:  # so that it runs under every numba
        compiled.__class__ = KeyedDispatcher
    for dtype in (np.float32, np.int32, np.uint16) * 200:
        assert compiled(Sample(np.full(3, 7, dtype), True)) == 7
    assert len(compiled.signatures) == 3
