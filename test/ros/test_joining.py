"""The join never pairs one frame's labels with another's tables."""

import tracemalloc

import numpy as np
import pytest

from superpixel_ros import Segmenter, segment
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.ros import joining
from superpixel_ros.ros.joining import Join, Outline

PARTS = ("labels", "regions", "edges")


def results_of(scene, mask=None, **options):
    drawn, segmenter = SCENES[scene](128, 64), Segmenter(n_segments=40, **options)
    return [segmenter(drawn.draw(index / 5), mask=mask) for index in range(30)]


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        ("soccer", {}),
        ("soccer", {"temporal": True}),
        ("thermal", {"mask": np.tri(64, 128, 30)}),
        ("panorama", {"projection": "equirectangular", "algorithm": "snic"}),
    ],
)
def test_under_one_stamp_and_losses_exactly_the_whole_frames_are_joined(scene, options):
    results, join, joined = results_of(scene, **options), Join(10), []
    arrives = np.random.default_rng(0).random((len(results), 3)) < 0.8
    for result, arrived in zip(results, arrives, strict=True):
        for part in np.array(PARTS)[arrived]:
            joined.append(join.add(str(part), 0, getattr(result, part)))
    whole = [result for result, arrived in zip(results, arrives, strict=True) if arrived.all()]
    expected = [[id(getattr(result, part)) for part in PARTS] for result in whole]
    assert [list(map(id, parts)) for parts in joined if parts] == expected


def test_one_topic_may_run_ahead_by_the_depth():
    results, join = results_of("soccer")[:10], Join(10)
    for part in PARTS:
        joined = [join.add(part, 0, getattr(result, part)) for result in results]
    assert [id(parts[0]) for parts in joined] == [id(result.labels) for result in results]


def test_equal_frames_of_different_stamps_are_not_joined():
    result, join = segment(np.zeros((8, 8), np.uint8)), Join(10)
    assert not any(join.add(part, n, getattr(result, part)) for n, part in enumerate(PARTS))


@pytest.mark.parametrize(("shape", "mask"), [((1, 1), 1), ((1, 9), 1), ((9, 1), 1), ((8, 8), 0)])
def test_tiny_and_fully_masked_frames_are_joined(shape, mask):
    result, join = segment(np.zeros(shape, np.uint8), mask=np.full(shape, mask)), Join(1)
    assert [join.add(part, 0, getattr(result, part)) for part in PARTS][-1][0] is result.labels


def test_memory_stays_bounded_while_a_topic_is_silent():
    join, size = Join(5), 2 * 200 * 200
    tracemalloc.start()
    for stamp in range(200):
        join.add("labels", stamp, np.zeros((200, 200), np.uint16))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10 * size


def test_distinct_stamps_spare_the_full_check(monkeypatch):
    results, join, checked = results_of("soccer"), Join(10), []
    monkeypatch.setattr(joining, "Outline", lambda labels: checked.append(1) or Outline(labels))
    for stamp, result in enumerate(results, 1):
        assert [join.add(part, stamp, getattr(result, part)) for part in PARTS][-1]
    assert len(checked) == 1


@pytest.mark.parametrize("kept", PARTS)
def test_a_first_repeated_stamp_pairs_no_strangers_even_if_losses_hide_it(kept):
    results, join = results_of("soccer"), Join(10)
    for stamp, result in enumerate(results[:5], 1):
        for part in PARTS:
            join.add(part, stamp, getattr(result, part))
    assert not any(join.add(p, 6, getattr(results[5 if p == kept else 9], p)) for p in PARTS)
