"""A positive cost with a choice in its low bits. The least of such is found without a branch."""

import numpy as np
from numba import uint32, uint64

from superpixel_ros.kernels.jit import inline

CHOICE_BITS = np.uint64(0xFFFFFFFF)


@inline
def ranked(cost: np.float32, choice: int) -> float:
    bits = np.float64(cost).view(np.uint64) & ~CHOICE_BITS | uint64(choice)
    return np.uint64(bits).view(np.float64)


@inline
def cheaper(one: float, other: float) -> float:
    return one if one < other else other  # `min` would look for NaN.


@inline
def choice_of(rank: float) -> int:
    return uint32(np.float64(rank).view(np.uint64))
