"""The decorators that compile kernels."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from superpixel_ros.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: labels must not depend on the CPU. No runtime (_nrt): kernels allocate nothing, so
# passing arrays between them costs no reference counting.
FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
LONG_TUPLE = (0,) * 60
LOSES_FINGERPRINTS = compute_fingerprint(LONG_TUPLE)[1:-1] != compute_fingerprint(0) * 60

variants: dict[object, Callable[..., Any]] = {}  # by kernel and types


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and cannot allocate."""
    compiled = numba.njit(**FLAGS)(function)
    compiled._cache = KernelCache(function)
    if LOSES_FINGERPRINTS:
        compiled.__class__ = KeyedDispatcher
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of its callers."""
    flags = {**FLAGS, "forceinline": True, "no_cpython_wrapper": True}
    compiled = numba.njit(pipeline_class=InlineCompiler, **flags)(function)
    compiled.__class__ = InlineDispatcher
    return cast(Function, compiled)


def bind(function: Any, *arguments: Any, like: tuple = ()) -> Callable[..., Any]:
    """Return a kernel with its first arguments. Types are checked now, and not in each call.

    The rest must have the types of those in `like`, though arrays need not be read-only.
    """
    return partial(variant(function, arguments + like), *arguments)


def variant(function: Any, arguments: tuple) -> Callable[..., Any]:
    """Return a kernel's machine code for the types of these arguments."""
    key = function, type_key(arguments)
    if key not in variants:
        variants[key] = function.compile(tuple(map(function.typeof_pyval, arguments)))
    return variants[key]


def type_key(item: Any) -> object:
    if LOSES_FINGERPRINTS and isinstance(item, tuple):
        return type(item), *map(type_key, item)
    return compute_fingerprint(item)


class InlineDispatcher(CPUDispatcher):
    """Has one variant for all constants, which LLVM folds anyway once the call is inlined."""

    def compile(self, signature: Any) -> Any:
        return super().compile(tuple(map(numba.types.unliteral, signature)))


class InlineCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *others: Any) -> None:
        super().__init__(typing, target, InlineLibrary(target.codegen(), "inline"), *others)


class InlineLibrary(JITCodeLibrary):
    """Stays LLVM's source. numba would optimise and assemble it, and again in every caller."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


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


class KeyedDispatcher(CPUDispatcher):
    """Chooses a variant by the short fingerprints of a tuple's items. Arguments are positional.

    numba tells the types of a tuple by a *fingerprint*. In 0.57, which Ubuntu 22.04 gets, the first
    40 bytes of a longer one are whatever lay in memory. A call may then run the variant for another
    type. More often it is not recognised, which is slow and adds to a table that never shrinks.
    """

    def __call__(self, *arguments: Any) -> Any:
        return variant(self, arguments)(*arguments)
