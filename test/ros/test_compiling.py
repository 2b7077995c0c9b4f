from threading import Event
from types import SimpleNamespace

import numba

from superpixel_ros.ros import process


def test_compiling_shows_its_progress_and_loading_says_nothing(monkeypatch):
    monkeypatch.setattr(process, "PROGRESS_S", 0)
    kernels, lines = [numba.njit(lambda: 1), numba.njit(lambda: 2), numba.njit(lambda: 3)], []
    logger = SimpleNamespace(info=lines.append)
    for _ in range(2):
        process.warm_up(lambda: [each() for each in kernels], logger, Event())
    assert lines[0] == process.COMPILING
    assert [line.partition(" compiled")[0] for line in lines[1:]] == ["1 functions", "2 functions"]
