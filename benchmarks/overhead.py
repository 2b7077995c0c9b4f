"""What a frame costs beyond its kernels, at a camera's pace, and what the first frame costs."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numba.core.registry import CPUDispatcher

from benchmarks.frames import QVGA, VGA, Size, data_parser, timing_frames
from benchmarks.tables import print_table
from superpixel_ros import Segmenter
from superpixel_ros.kernels.jit import KeyedDispatcher

CASES = {(160, 120): 100, QVGA: 1000, VGA: 1000}  # regions, by size
PERIOD_S, ROUNDS = 1 / 30, 60
FIRST_FRAME = """
import time, numpy, superpixel_ros
started = time.process_time()
superpixel_ros.segment(numpy.zeros((480, 640, 3), numpy.uint8))
print(time.process_time() - started)
"""


def kernels_of(frame: Callable[[], object]) -> Callable[[], None]:
    """Return a function that makes a frame's kernel calls from a list, and does nothing else."""
    calls = []

    def record(kernel: CPUDispatcher, *arguments: object) -> object:
        calls.append((kernel, arguments))
        return CPUDispatcher.__call__(kernel, *arguments)

    frame()
    kernels = [each for each in gc.get_objects() if type(each) in (CPUDispatcher, KeyedDispatcher)]
    usual, recording = type(kernels[0]), type("Recording", (CPUDispatcher,), {"__call__": record})
    for kernel in kernels:
        kernel.__class__ = recording
    frame()
    for kernel in kernels:
        kernel.__class__ = usual

    def run() -> None:
        for kernel, arguments in calls:
            kernel(*arguments)

    return run


def paced_row(image: np.ndarray, size: Size, regions: int) -> list[object]:
    """The pause before each run lets the caches go cold."""
    plain = partial(Segmenter(n_segments=regions), image)
    budgeted = partial(Segmenter(n_segments=regions, budget_ms=1000 * PERIOD_S), image)
    methods = kernels_of(partial(Segmenter(n_segments=regions), image)), plain, budgeted
    times = np.empty((ROUNDS, len(methods)))
    for turn, index in np.ndindex(times.shape):
        time.sleep(PERIOD_S)
        started = time.perf_counter()
        methods[index]()
        times[turn, index] = 1000 * (time.perf_counter() - started)
    kernels_ms, *frames_ms = np.median(times, axis=0)
    cells = (cell for ms in frames_ms for cell in (ms, ms / kernels_ms))
    return ["{}×{}".format(*size), regions, kernels_ms, *cells]


def first_frame_s() -> list[float]:
    """Return the CPU time of a process's first frame: with an empty cache, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        command, names = [sys.executable, "-c", FIRST_FRAME], {"NUMBA_CACHE_DIR": cache}
        return [float(subprocess.check_output(command, env=os.environ | names)) for _ in range(2)]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    print_table(
        "plant with the graph at 30 Hz, ms",
        ["Size", "Regions", "Kernels", "Frame", "÷ kernels", "With a budget", "÷ kernels"],
        (paced_row(timing_frames(data, size)[0], size, count) for size, count in CASES.items()),
    )
    print_table("The first `segment(image)`, s of CPU", ["Compiling", "Cached"], [first_frame_s()])


if __name__ == "__main__":
    main()
