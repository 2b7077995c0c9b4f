"""A second process that fills the compile cache, since one process compiles on one core only."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba.core import event

from superpixel_ros.kernels.cache import cache_folder


class StartOnCompile(event.Listener):
    """numba calls this only for a function that is not in the cache."""

    def __init__(self, job: Callable[[], None]) -> None:
        self._code = f"from {job.__module__} import {job.__name__} as job; job()"
        self._may_start = len(os.sched_getaffinity(0)) > 1
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, _event: Any) -> None:
        if not self._may_start:
            return
        self._may_start = False
        path = list(map(str, sys.path))
        with suppress(OSError):  # This process then compiles everything itself.
            cache_folder().mkdir(parents=True, exist_ok=True)
            if os.access(cache_folder(), os.W_OK):
                self.process = subprocess.Popen(
                    # It imports what we do, whatever lies in the working folder.
                    [sys.executable, "-c", f"import sys; sys.path[:] = {path!r}; {self._code}"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )

    def on_end(self, _event: Any) -> None:
        """Required of a listener."""


@contextmanager
def second_compiler(job: Callable[[], None]) -> Iterator[None]:
    """If the block has to compile, and a core is there, run `job` in a process until it ends."""
    listener = StartOnCompile(job)
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.process:
            listener.process.kill()
            listener.process.wait()
