"""What explains and shortens a cold start. Each acts only once a block turns out to compile."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from numba.core import event

from superpixel_ros.kernels.cache import cache_folder

THRESHOLDS = 50_000, 20, 100  # Compiling takes hardly more memory with these.
COMPILING = "compiling kernels, which can take a minute; `superpixels warmup` does it beforehand"


class CompileWatch(event.Listener):
    """numba calls this for each function that is not in the cache. It acts once, or `repeats`."""

    def __init__(self, action: Callable[[], None], repeats: bool = False) -> None:
        self._action, self._repeats, self.is_due = action, repeats, True

    def on_start(self, _event: Any) -> None:
        if self.is_due:
            self.is_due = self._repeats
            self._action()

    def on_end(self, _event: Any) -> None:
        """Required of a listener."""


notice = CompileWatch(lambda: print(f"superpixel_ros: {COMPILING}", file=sys.stderr, flush=True))


@contextmanager
def compile_notice() -> Iterator[None]:
    """If the block has to compile, say so, once in a process, and see that it is soon over."""
    with event.install_listener("numba:compile", notice), rare_collections():
        yield


def on_compile(action: Callable[[], None], repeats: bool = False) -> AbstractContextManager[None]:
    return event.install_listener("numba:compile", CompileWatch(action, repeats))


@contextmanager
def rare_collections() -> Iterator[None]:
    """If the block has to compile, collect rarely until it ends, and then once in full."""
    at_end = ExitStack()

    def raise_thresholds() -> None:
        if (usual := gc.get_threshold())[0] != THRESHOLDS[0]:
            at_end.callback(gc.collect)  # or the first frames would have to
            at_end.callback(gc.set_threshold, *usual)
            gc.set_threshold(*THRESHOLDS)

    with at_end, on_compile(raise_thresholds):
        yield


@contextmanager
def second_compiler(job: Callable[[], None]) -> Iterator[None]:
    """If the block has to compile, and a core is there, run `job` in a process until it ends."""
    at_end = ExitStack()

    def start() -> None:
        with suppress(OSError):  # This process then compiles everything itself.
            cache_folder().mkdir(parents=True, exist_ok=True)
            if len(os.sched_getaffinity(0)) > 1 and os.access(cache_folder(), os.W_OK):
                process = start_process(job)
                at_end.callback(process.wait)
                at_end.callback(process.kill)

    with at_end, on_compile(start):
        yield


def start_process(job: Callable[[], None]) -> "subprocess.Popen[bytes]":
    """It imports what we do, whatever lies in the working folder."""
    path = list(map(str, sys.path))
    code = f"from {job.__module__} import {job.__name__} as job; job()"
    return subprocess.Popen(
        [sys.executable, "-c", f"import sys; sys.path[:] = {path!r}; {code}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
