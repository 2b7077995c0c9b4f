"""A second process that fills the compile cache, since one process compiles on one core only."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from superpixel_ros.kernels.cache import cache_folder
from superpixel_ros.kernels.first_compile import on_first_compile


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

    with at_end, on_first_compile(start):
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
