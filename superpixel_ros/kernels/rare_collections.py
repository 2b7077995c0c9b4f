"""Fewer garbage collections while numba compiles, where they would take a tenth of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

THRESHOLDS = 50_000, 20, 100  # Compiling takes hardly more memory with these.


class RaiseOnCompile(event.Listener):
    def __init__(self) -> None:
        self.usual: tuple[int, int, int] | None = None

    def on_start(self, _event: Any) -> None:
        if (thresholds := gc.get_threshold())[0] != THRESHOLDS[0]:
            self.usual = thresholds
            gc.set_threshold(*THRESHOLDS)

    def on_end(self, _event: Any) -> None:
        """Required of a listener."""


@contextmanager
def rare_collections() -> Iterator[None]:
    """If the block has to compile, collect rarely until it ends, and then once in full."""
    listener = RaiseOnCompile()
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.usual:
            gc.set_threshold(*listener.usual)
            gc.collect()  # or the first frames would have to
