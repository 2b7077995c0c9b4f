"""Fewer garbage collections while numba compiles, where they would take a tenth of the time."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from superpixel_ros.kernels.first_compile import on_first_compile

THRESHOLDS = 50_000, 20, 100  # Compiling takes hardly more memory with these.


@contextmanager
def rare_collections() -> Iterator[None]:
    """If the block has to compile, collect rarely until it ends, and then once in full."""
    at_end = ExitStack()

    def raise_thresholds() -> None:
        if (usual := gc.get_threshold())[0] != THRESHOLDS[0]:
            at_end.callback(gc.collect)  # or the first frames would have to
            at_end.callback(gc.set_threshold, *usual)
            gc.set_threshold(*THRESHOLDS)

    with at_end, on_first_compile(raise_thresholds):
        yield
