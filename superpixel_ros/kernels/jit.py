"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from superpixel_ros.kernels.cache import KernelCache
from superpixel_ros.kernels.dispatch import LOSES_FINGERPRINTS, KeyedDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: labels must not depend on the CPU. No runtime (_nrt): kernels allocate nothing, so
# passing arrays between them costs no reference counting.
FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and cannot allocate."""
    compiled = numba.njit(**FLAGS)(function)
    compiled._cache = KernelCache(function)
    if LOSES_FINGERPRINTS:
        compiled.__class__ = KeyedDispatcher
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **FLAGS)(function))


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous, aligned, read-only view, or copy if there is no such view.

    numba compiles anew for each layout, so arrays from callers pass through here first.
    """
    array = np.ascontiguousarray(array)
    view = array.view() if array.flags.aligned else array.copy()
    view.flags.writeable = False
    return view


@inline
def wrapped(column: int, width: int) -> int:
    """Return `column % width`, without the slow division where there is no need for it."""
    return column if 0 <= column < width else column % width
