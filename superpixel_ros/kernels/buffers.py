"""Memory that a stream keeps from frame to frame."""

import atexit
import ctypes
import gc
import math
import platform
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

CACHE_LINE, PAGE, HUGE_PAGE = 64, 4096, 2 << 20  # bytes
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
UNUSED: tuple[object, Any] = None, None

Kept = TypeVar("Kept")


def keep_freed_memory() -> None:
    """Have glibc reuse frame-sized buffers. Fresh ones cost more in page faults than in copying."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that glibc accepts
        libc.mallopt(M_TRIM_THRESHOLD, 256 << 20)


def freeze_objects() -> None:
    """Spare frames a full collection of numba's objects, which would outlast several of them."""
    gc.freeze()
    # A DDS participant that is never collected leaves its segment behind in /dev/shm.
    atexit.register(gc.unfreeze)


def allocate(size: int) -> np.ndarray:
    """Return bytes that start on a cache line or, if they are many, that fill huge pages.

    Those fault in several times faster. NumPy asks for them from 4 MiB up.
    """
    alignment = HUGE_PAGE if size > HUGE_PAGE / 2 else CACHE_LINE
    memory = np.empty(size + 2 * alignment, np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]


class BufferPool:
    """Lends buffers, since fresh memory costs more in page faults than it takes to fill."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[object, Any]] = {}  # by purpose, each with its layout
        self._memory: dict[object, np.ndarray] = {}
        self._given: list[tuple[memoryview, weakref.ref[np.ndarray]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, ()

    def array(self, purpose: object, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """Return an uninitialised array, which lasts until the next call with this purpose."""
        return self.kept(purpose, (shape, dtype), self._new_array, purpose, shape, dtype)

    def _new_array(self, purpose: object, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if purpose not in self._memory or self._memory[purpose].size < size:
            self._memory[purpose] = allocate(size)
        return np.ndarray(shape, dtype, self._memory[purpose])

    def kept(self, purpose: object, layout: object, make: Callable[..., Kept], *of: Any) -> Kept:
        """Return `make(*of)`, which is made anew only when the purpose has another layout."""
        last, kept = self._kept.get(purpose, UNUSED)
        if last != layout:
            _, kept = self._kept[purpose] = layout, make(*of)
        return kept

    def labels(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return an uninitialised label image to keep. Once it is dropped, its memory is reused."""
        given, size = self._given, 2 * shape[0] * shape[1]
        for index, (memory, user) in enumerate(given):
            if user() is None and len(memory) == size:
                del given[index]
                break
        else:
            pages = allocate(size)
            pages[::PAGE] = 0  # Page faults come now, and not in the step that fills it.
            memory = pages.data
        # Behind a memoryview, this array is the base of all its views, and so outlives them.
        labels = np.frombuffer(memory, np.uint16)
        self._given = [*given[-1:], (memory, weakref.ref(labels))]
        return labels.reshape(shape)
