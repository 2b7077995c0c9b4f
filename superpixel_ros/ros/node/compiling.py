"""Warm-up that says when it compiles, and that a signal can cut short."""

import sys
import time
from threading import Event
from typing import Any

from numba.core import event

from superpixel_ros.kernels.compiling import COMPILING
from superpixel_ros.segmenter import Segmenter

PROGRESS_S = 3.0


class CompileWatch(event.Listener):
    """numba calls this for each function that it does not find in its cache."""

    def __init__(self, logger: Any, stopping: Event) -> None:
        self._logger, self._stopping = logger, stopping
        self._compiled = 0
        self._started_at: float | None = None
        self._said_at = 0.0

    def on_start(self, _event: Any) -> None:
        if self._stopping.is_set():
            sys.exit(0)
        if self._started_at is None:
            self._started_at = self._said_at = time.monotonic()
            self._logger.info(COMPILING)

    def on_end(self, _event: Any) -> None:
        self._compiled += 1
        now = time.monotonic()
        if self._started_at is not None and now - self._said_at >= PROGRESS_S:
            self._said_at, seconds = now, now - self._started_at
            self._logger.info(f"{self._compiled} functions compiled in {seconds:.0f} s so far")


def warm_up(segmenter: Segmenter, logger: Any, stopping: Event) -> None:
    with event.install_listener("numba:compile", CompileWatch(logger, stopping)):
        segmenter.warmup()
