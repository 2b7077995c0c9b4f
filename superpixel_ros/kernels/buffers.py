"""Memory that a stream keeps from frame to frame."""

import atexit
import ctypes
import gc
import math
import platform
import weakref
from typing import Any

import numpy as np

CACHE_LINE, PAGE, HUGE_PAGE = 64, 4096, 2 << 20  # bytes
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
UNUSED = None, np.empty(0)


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
        self._arrays: dict[object, tuple[object, np.ndarray]] = {}  # each with its shape and type
        self._kept: dict[object, tuple[object, dict]] = {}
        self._memory: dict[object, np.ndarray] = {}
        self._given: list[tuple[np.ndarray, weakref.ref[np.ndarray]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, ()

    def array(self, purpose: object, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """Return an uninitialised array, which lasts until the next call with this purpose."""
        kind, array = self._arrays.get(purpose, UNUSED)
        if kind != (shape, dtype):
            size = math.prod(shape) * np.dtype(dtype).itemsize
            memory = self._memory.get(purpose)
            if memory is None or memory.size < size:
                memory = self._memory[purpose] = allocate(size)
            array = np.ndarray(shape, dtype, memory)
            self._arrays[purpose] = (shape, dtype), array
        return array

    def kept(self, purpose: object, layout: object) -> dict:
        """Return a dictionary that keeps its items until the purpose has another layout."""
        last, kept = self._kept.get(purpose, (None, {}))
        if last != layout:
            _, kept = self._kept[purpose] = layout, {}
        return kept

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
