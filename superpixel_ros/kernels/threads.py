"""The threads among which a stream shares out a frame's work."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from typing import Any

LEAST_SHARE_NS = 60_000  # For less work, waking a thread takes longer than it saves.
LEAST_SHARED_PIXELS = 500_000  # On a smaller frame, threads lose about as often as they gain.
LEAST_BAND_NS = 140_000  # Each band costs some Python, and rows that its neighbour works on too.


@lru_cache(maxsize=64)
def guided_bands(height: int, threads: int, least: int) -> tuple[tuple[int, int], ...]:
    """Give each band two thirds of a thread's share of what is left, and `least` rows or more."""
    cuts = [0]
    while (left := height - cuts[-1]) > 0:
        rows = max(2 * left // (3 * threads), least, 1)
        rows = left if left < 3 * rows // 2 else rows + rows % 2
        cuts.append(min(cuts[-1] + rows, height))
    return tuple(pairwise(cuts))


class ThreadPool:
    """Runs jobs on the calling thread and, where that repays waking them, on others."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = self._in_use = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1))  # It starts threads on first use.
        self._process, self._has_jobs_out = os.getpid(), False

    def __reduce__(self) -> tuple[Any, ...]:
        return ThreadPool, (self.threads,)

    def is_fit_for(self, threads: int) -> bool:
        """A fork has lost the threads. After Ctrl-C, they may still be writing to the buffers."""
        if threads != self.threads or self._has_jobs_out:
            return False
        return threads == 1 or os.getpid() == self._process

    def expect(self, pixels: int) -> None:
        """Get ready for a frame of this size."""
        self._in_use = self.threads if pixels >= LEAST_SHARED_PIXELS else 1

    def in_bands(self, job: Callable[[int, int], object], height: int, cost_ns: float) -> None:
        """Call `job(top, bottom)` on bands that cover `height` rows. Each `top` is even.

        Rows differ in cost and cores in speed, so bands are taken in turn, from the top down, and
        get ever smaller.
        """
        if self._in_use == 1 or cost_ns < 2 * LEAST_SHARE_NS:
            job(0, height)
            return
        threads = min(self.threads, int(cost_ns / LEAST_SHARE_NS))
        waiting = iter(guided_bands(height, threads, int(height * LEAST_BAND_NS / cost_ns)))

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
