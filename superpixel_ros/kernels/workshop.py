"""What a stream keeps from frame to frame so that kernels can run: buffers and threads."""

import math
import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

CACHE_LINE, PAGE, HUGE_PAGE = 64, 4096, 2 << 20  # bytes
LEAST_SHARE_NS = 60_000  # For less work, waking a thread takes longer than it saves.
LEAST_SHARED_PIXELS = 500_000  # On a smaller frame, threads lose about as often as they gain.
BAND_NS = 1_000_000
BANDS_PER_THREAD = 4


def allocate(size: int) -> np.ndarray:
    """Return bytes that start on a cache line or, if they are many, that fill huge pages.

    Those fault in several times faster. NumPy asks for them from 4 MiB up.
    """
    alignment = HUGE_PAGE if size > HUGE_PAGE / 2 else CACHE_LINE
    memory = np.empty(size + 2 * alignment, np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]


class Workshop:
    """Lends buffers, since fresh memory costs more in page faults than it takes to fill."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = self._in_use = threads
        self._arrays: dict[object, np.ndarray] = {}
        self._memory: dict[object, np.ndarray] = {}
        self._given: list[tuple[np.ndarray, weakref.ref[np.ndarray]]] = []
        self._pool = ThreadPoolExecutor(max(threads - 1, 1))  # It starts threads on first use.
        self._process, self._has_jobs_out = os.getpid(), False

    def __reduce__(self) -> tuple[Any, ...]:
        return Workshop, (self.threads,)

    def is_fit_for(self, threads: int) -> bool:
        """A fork has lost the threads. After Ctrl-C, they may still be writing to the buffers."""
        return (threads, os.getpid(), False) == (self.threads, self._process, self._has_jobs_out)

    def expect(self, pixels: int) -> None:
        """Get ready for a frame of this size."""
        self._in_use = self.threads if pixels >= LEAST_SHARED_PIXELS else 1

    def array(self, purpose: object, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """Return an uninitialised array, which lasts until the next call with this purpose."""
        array = self._arrays.get(purpose)
        if array is None or array.shape != shape or array.dtype != dtype:
            size = math.prod(shape) * np.dtype(dtype).itemsize
            memory = self._memory.get(purpose)
            if memory is None or memory.size < size:
                memory = self._memory[purpose] = allocate(size)
            array = np.ndarray(shape, dtype, memory)
            self._arrays[purpose] = array
        return array

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return an uninitialised label image to keep. Once it is dropped, its memory is reused."""
        size = 2 * math.prod(shape)
        free = (memory for memory, user in self._given if user() is None and memory.size == size)
        memory = next(free, None)
        if memory is None:
            memory = allocate(size)
            memory[::PAGE] = 0  # Page faults come now, and not in the step that fills it.
        # Behind a memoryview, this array is the base of all its views, and so outlives them.
        labels = np.frombuffer(memory.data, np.uint16)
        others = [given for given in self._given if given[0] is not memory]
        self._given = [*others[-1:], (memory, weakref.ref(labels))]
        return labels.reshape(shape)

    def in_bands(self, job: Callable[[int, int], object], height: int, cost_ns: float) -> None:
        """Call `job(top, bottom)` on bands that cover `height` rows. Each `top` is even.

        Rows differ in cost, so a long job has more bands than there are threads.
        """
        if self._in_use == 1 or cost_ns < 2 * LEAST_SHARE_NS:
            job(0, height)
            return
        threads = min(self.threads, int(cost_ns / LEAST_SHARE_NS))
        bands = threads * min(math.ceil(cost_ns / threads / BAND_NS), BANDS_PER_THREAD)
        cuts = [height * band // bands & ~1 for band in range(bands)] + [height]
        waiting = iter([band for band in pairwise(cuts) if band[0] < band[1]])

        def work() -> None:
            for top, bottom in waiting:
                job(top, bottom)

        self.together([work] * threads, cost_ns)

    def together(self, jobs: list[Callable[[], Any]], cost_ns: float) -> list[Any]:
        """Return the results of jobs, run at once if that is allowed and their cost repays it."""
        if self._in_use == 1 or cost_ns < 2 * LEAST_SHARE_NS:
            return [job() for job in jobs]
        self._has_jobs_out = True
        others = [self._pool.submit(job) for job in jobs[1:]]
        results = [jobs[0](), *(other.result() for other in others)]
        self._has_jobs_out = False
        return results
