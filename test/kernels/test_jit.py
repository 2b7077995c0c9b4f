from typing import NamedTuple

import numpy as np
import pytest
from numba import TypingError

from superpixel_ros.kernels.jit import KeyedDispatcher, bind, kernel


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


def scaled(values, index, factor):
    return values[index] * factor


def test_a_bound_kernel_is_that_for_the_types_of_all_its_arguments():
    compiled, values = kernel(scaled), np.arange(5, dtype=np.uint8)
    assert bind(compiled, values, like=(0, 0))(3, 2) == 6
    assert bind(compiled, values.astype(np.float32)[::2], like=(0, 0.0))(1, 0.25) == 0.5
    with pytest.raises(TypingError):
        bind(compiled, None, like=(0, 0))
