"""Timing that is fair on a shared machine: the methods take turns, frame by frame."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

from superpixel_ros.kernels.buffers import keep_freed_memory

Frame = TypeVar("Frame")


def interleaved_ms(
    methods: Mapping[str, Callable[[Frame], object]], frames: Sequence[Frame], rounds: int = 5
) -> dict[str, np.ndarray]:
    """Return each method's wall-clock times, rounds × frames, after one call to warm it up."""
    cv2.setNumThreads(1)
    keep_freed_memory()  # Otherwise page faults would slow the peers, which allocate more.
    times = {name: np.empty((rounds, len(frames))) for name in methods}
    for method in methods.values():
        method(frames[0])
    for turn, index in np.ndindex(rounds, len(frames)):
        for name, method in methods.items():
            started = time.perf_counter()
            method(frames[index])
            times[name][turn, index] = 1000 * (time.perf_counter() - started)
    return times


def typical_ms(
    methods: Mapping[str, Callable[[Frame], object]], frames: Sequence[Frame], rounds: int = 5
) -> dict[str, float]:
    """Return each method's time per frame: the median over rounds, averaged over frames."""
    times = interleaved_ms(methods, frames, rounds)
    return {name: float(np.median(each, axis=0).mean()) for name, each in times.items()}
