from threading import Event
from types import SimpleNamespace

import numba

from superpixel_ros.ros.node import compiling


def test_compiling_shows_its_progress_and_loading_says_nothing(monkeypatch):
    monkeypatch.setattr(compiling, "PROGRESS_S", 0)
    kernels, lines = [numba.njit(lambda: 1), numba.njit(lambda: 2)], []
    segmenter = SimpleNamespace(warmup=lambda: [each() for each in kernels])
    for _ in range(2):
        compiling.warm_up(segmenter, SimpleNamespace(info=lines.append), Event())
    assert lines[0] == compiling.COMPILING
    assert [line.partition(" compiled")[0] for line in lines[1:]] == ["1 functions", "2 functions"]
