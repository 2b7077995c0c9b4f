import os

import numpy as np
import pytest

from superpixel_ros.kernels import cache
from superpixel_ros.kernels.jit import kernel


def test_a_kernels_cache_is_left_behind_when_a_file_that_it_imports_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "PACKAGE", tmp_path)
    (tmp_path / "caller.py").write_text("from superpixel_ros.between import step\n")
    (tmp_path / "between.py").write_text("from superpixel_ros.callee import step\n")

    def after_writing(name, text):
        (tmp_path / name).write_text(text)
        return cache.fingerprint.__wrapped__(tmp_path / "caller.py")

    before = after_writing("callee.py", "step = 1")
    assert after_writing("unrelated.py", "step = 2") == before
    assert after_writing("callee.py", "step = 2") != before


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return cache.cache_folder()


def first(values):
    return values[0]


def comes_from_the_cache():
    compiled = kernel(first)
    assert compiled(np.array([7])) == 7
    return bool(compiled.stats.cache_hits)


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"",
        lambda stored: stored[: len(stored) // 2],
        lambda stored: bytes(len(stored)),
        lambda stored: stored[:500] + bytes(500) + stored[1000:],
    ],
    ids=["empty", "truncated", "zeroed", "partly zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    assert not comes_from_the_cache()
    (file,) = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert not comes_from_the_cache()
    assert comes_from_the_cache()


def test_a_cache_that_cannot_be_written_stops_nothing(folder):
    folder.touch()
    assert not comes_from_the_cache()
    cache.prune_cache()


def test_pruning_takes_only_the_long_unused_kernels_of_other_versions(folder):
    comes_from_the_cache()
    (ours,) = folder.iterdir()
    old, recent, foreign = folder / ("a" * 16), folder / ("b" * 16), folder / "notes"
    for other in old, recent, foreign:
        (other / "inside").mkdir(parents=True)
    for unused in ours, old, foreign:
        os.utime(unused, (0, 0))
    cache.prune_cache()
    assert set(folder.iterdir()) == {ours, recent, foreign}
