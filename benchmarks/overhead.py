"""What a frame costs beyond its kernels, at a camera's pace, and what the first frame costs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.frames import QVGA, VGA, data_parser, timing_frames
from benchmarks.tables import print_table
from superpixel_ros import Segmenter
from superpixel_ros.kernels import jit

CASES = {(160, 120): 100, QVGA: 1000, VGA: 1000}  # regions, by size
PERIOD_S, ROUNDS = 1 / 30, 60
FIRST_FRAME = """
import time, numpy, superpixel_ros
started = time.process_time()
superpixel_ros.segment(numpy.zeros((480, 640, 3), numpy.uint8))
print(time.process_time() - started)
"""


def kernels_of(frame: Callable[[], object]) -> list[Callable[[], object]]:
    """Return two ways to make a new stream's kernel calls from a list: checked, and bound."""
    checked, bound, variant = [], [], jit.variant

    def recording(kernel: Callable, like: tuple) -> Callable:
        def record(*arguments: object) -> object:
            checked.append(partial(kernel, *map(as_typed, arguments, like)))
            bound.append(partial(variant(kernel, like), *arguments))
            return bound[-1]()

        return record

    with patch.object(jit, "variant", recording):
        frame()
    return [partial(call_all, checked), partial(call_all, bound)]


def as_typed(argument: object, like: object) -> object:
    is_read_only = isinstance(like, np.ndarray) and not like.flags.writeable
    return jit.read_only(argument) if is_read_only else argument


def call_all(calls: list[Callable[[], object]]) -> None:
    for call in calls:
        call()


def paced_row(image: np.ndarray, regions: int) -> list[object]:
    """The pause before each run lets the caches go cold."""

    def frame(**options: float) -> Callable[[], object]:
        return partial(Segmenter(n_segments=regions, **options), image)

    methods = *kernels_of(frame()), frame(), frame(budget_ms=1000 * PERIOD_S)
    times = np.empty((ROUNDS, len(methods)))
    for turn, index in np.ndindex(times.shape):
        time.sleep(PERIOD_S)
        started = time.perf_counter()
        methods[index]()
        times[turn, index] = 1000 * (time.perf_counter() - started)
    medians = np.median(times, axis=0)
    return ["{1}×{0}".format(*image.shape), regions, *medians, *medians[2] / medians[:2]]


def first_frame_s() -> list[float]:
    """Return the CPU time of a process's first frame: with an empty cache, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        command, names = [sys.executable, "-c", FIRST_FRAME], {"NUMBA_CACHE_DIR": cache}
        return [float(subprocess.check_output(command, env=os.environ | names)) for _ in range(2)]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    times = "Kernels, types checked", "Kernels, bound", "Frame", "With a budget"
    print_table(
        "plant with the graph at 30 Hz, ms",
        ["Size", "Regions", *times, "Frame ÷ checked", "Frame ÷ bound"],
        (paced_row(timing_frames(data, size)[0], count) for size, count in CASES.items()),
    )
    print_table("The first `segment(image)`, s of CPU", ["Compiling", "Cached"], [first_frame_s()])


if __name__ == "__main__":
    main()
