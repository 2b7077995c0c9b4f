import gc

import numba
import pytest

from superpixel_ros.kernels.compiling import THRESHOLDS, rare_collections


def test_collections_are_rare_only_from_the_first_compilation_to_the_end():
    usual = gc.get_threshold()
    with pytest.raises(KeyboardInterrupt), rare_collections(), rare_collections():
        assert gc.get_threshold() == usual
        numba.njit(lambda: 1)()
        assert gc.get_threshold()[0] == THRESHOLDS[0]
        raise KeyboardInterrupt
    assert gc.get_threshold() == usual
