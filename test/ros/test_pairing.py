"""The client never pairs one frame's labels with another's tables."""

import tracemalloc

import numpy as np
import pytest

from superpixel_ros import Segmenter, segment
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.ros import pairing
from superpixel_ros.ros.pairing import GraphPairer, image_fits, tables_fit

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
        ("panorama", {"projection": "dual_fisheye"}),
    ],
)
def test_under_one_stamp_and_losses_exactly_the_whole_frames_are_paired(scene, options):
    results, pairer, paired = results_of(scene, **options), GraphPairer(10), []
    arrives = np.random.default_rng(0).random((len(results), 3)) < 0.8
    for result, arrived in zip(results, arrives, strict=True):
        for part in np.array(PARTS)[arrived]:
            paired.append(pairer.add(str(part), 0, getattr(result, part)))
    whole = [result for result, arrived in zip(results, arrives, strict=True) if arrived.all()]
    expected = [[id(getattr(result, part)) for part in PARTS] for result in whole]
    assert [list(map(id, parts)) for parts in paired if parts] == expected


def test_one_topic_may_run_ahead_by_the_depth():
    results, pairer = results_of("soccer")[:10], GraphPairer(10)
    for part in PARTS:
        paired = [pairer.add(part, 0, getattr(result, part)) for result in results]
    assert [id(parts[0]) for parts in paired] == [id(result.labels) for result in results]


def test_equal_frames_of_different_stamps_are_not_paired():
    result, pairer = segment(np.zeros((8, 8), np.uint8)), GraphPairer(10)
    assert not any(pairer.add(part, n, getattr(result, part)) for n, part in enumerate(PARTS))


@pytest.mark.parametrize(("shape", "mask"), [((1, 1), 1), ((1, 9), 1), ((9, 1), 1), ((8, 8), 0)])
def test_tiny_and_fully_masked_frames_are_paired(shape, mask):
    result, pairer = segment(np.zeros(shape, np.uint8), mask=np.full(shape, mask)), GraphPairer(1)
    assert [pairer.add(part, 0, getattr(result, part)) for part in PARTS][-1][0] is result.labels


def test_memory_stays_bounded_while_a_topic_is_silent():
    pairer, size = GraphPairer(5), 2 * 200 * 200
    tracemalloc.start()
    for stamp in range(200):
        pairer.add("labels", stamp, np.zeros((200, 200), np.uint16))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10 * size


def test_distinct_stamps_spare_the_full_check(monkeypatch):
    results, pairer, checked = results_of("soccer"), GraphPairer(10), []
    monkeypatch.setattr(
        pairing, "tables_fit", lambda *parts: checked.append(1) or tables_fit(*parts)
    )
    for stamp, result in enumerate(results, 1):
        assert [pairer.add(part, stamp, getattr(result, part)) for part in PARTS][-1]
    assert len(checked) == 1


@pytest.mark.parametrize("kept", PARTS)
def test_a_first_repeated_stamp_pairs_no_strangers_even_if_losses_hide_it(kept):
    results, pairer = results_of("soccer"), GraphPairer(10)
    for stamp, result in enumerate(results[:5], 1):
        for part in PARTS:
            pairer.add(part, stamp, getattr(result, part))
    assert not any(pairer.add(p, 6, getattr(results[5 if p == kept else 9], p)) for p in PARTS)


@pytest.mark.parametrize(
    ("encoding", "dtype", "channels"),
    [
        ("8SC1", np.int8, ()),
        ("16SC3", np.int16, (3,)),
        ("32SC1", np.int32, ()),
        ("32FC1", np.float32, ()),
        ("64FC3", np.float64, (3,)),
        ("rgb16", np.uint16, (3,)),
        ("bgra8", np.uint8, (4,)),
        ("8UC4", np.uint8, (4,)),
        ("32FC4", np.float32, (4,)),
        ("bayer_grbg16", np.uint16, ()),
    ],
)
def test_a_frame_fits_its_own_image_and_no_similar_one(encoding, dtype, channels):
    image = np.random.default_rng(0).uniform(-100, 100, (32, 48, *channels))
    image = (abs(image) if np.dtype(dtype).kind == "u" else image).astype(dtype)
    similar = image.copy()
    similar[5:7, 5:7] += 9
    result = segment(image, encoding, n_segments=12)
    assert tables_fit(result.labels, result.regions, result.edges)
    assert image_fits(result, image, encoding) and not image_fits(result, similar, encoding)
