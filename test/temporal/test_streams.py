"""What always holds, and exact replay, on random streams with random options."""

import time

import numpy as np
import pytest
from numba.core import event

from superpixel_ros import Segmenter
from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.regions.labels import MASKED
from testbed.footage import mosaic, noisy, panned, track_image
from testbed.pieces import count_pieces

PICTURE = mosaic(400, 600)


def random_stream(seed):
    """Return options, and frames with their masks: they jump about, freeze, and are cut."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    options = {
        "temporal": True,
        "algorithm": pick("plant", "plant", "snic", "cici", "ssce"),
        "n_segments": pick(1, 7, 60, 300, 5000),
        "budget_ms": pick(0, 0, 0.001, 0.6, 1.2),
        "compactness": pick(0, 10, 10, 1000),
        "downscale": pick(0, 0, 0, 1, 8, 64),
        "refine": pick(True, True, False),
        "merge_threshold": pick(0, 0, 0.15),
        "min_priority": pick(0, 0, 1e-4),
    }
    if options["algorithm"] != "ssce" and pick(True, False):
        options |= {"projection": "equirectangular", "vertical_fov_deg": pick(40, 180)}
    height, width = pick(1, 3, 37, 120, 201), pick(1, 2, 45, 160, 323)
    masked, frames, corner = pick(0, 0, 0.05, 0.45), [], np.array([100, 140])
    for _ in range(8):
        corner += pick(0, 1, 1) * rng.integers(-12, 13, 2)
        frame = PICTURE[corner[0] :, corner[1] :][:height, :width].copy()
        frame[height // 3 : height // 2, : rng.integers(width)] = rng.integers(256, size=3)
        mask = rng.random((height, width)) >= masked
        mask[:, rng.integers(width) :][:, : width // 4] &= not masked
        frames.append((pick(*[frame] * 7, 255 - frame), mask))
    return options, frames


@pytest.mark.parametrize("seed", range(80))
def test_labels_and_ids_are_sound_and_replay_exactly(seed):
    options, frames = random_stream(seed)
    live, desk, ages, highest = Segmenter(**options), Segmenter(), {}, 0
    for frame, mask in frames:
        result = live(frame, mask=mask)
        labels, regions = result.labels, result.regions
        assert np.array_equal(labels != MASKED, mask)
        assert regions["area"].all()
        assert np.array_equal(np.bincount(labels[mask]), regions["area"])
        assert count_pieces(labels, wraps="projection" in options) == len(regions)

        now = dict(zip(regions["track"].tolist(), regions["age"].tolist(), strict=True))
        assert len(now) == len(regions)
        for track, age in now.items():
            assert age == ages[track] + 1 if track in ages else (age == 0 and track > highest)
        ages, highest = now, max([highest, *now])

        again = desk(frame, mask=mask, replay=result.stats.work.to_json())
        assert np.array_equal(again.labels, labels)
        assert again.regions.tobytes() == regions.tobytes()
        assert again.stats.work == result.stats.work


def test_replay_refuses_a_frame_whose_predecessor_is_missing():
    frames, live, desk = panned(PICTURE[:120, :200], 1, 3, 3), Segmenter(temporal=True), Segmenter()
    results = [live(frame) for frame in frames]
    desk(frames[0], replay=results[0].stats.work)
    with pytest.raises(ValueError, match="replay every frame in order"):
        desk(frames[2], replay=results[2].stats.work)
    for frame, result in zip(frames[1:], results[1:], strict=True):
        assert np.array_equal(desk(frame, replay=result.stats.work).labels, result.labels)


def test_replay_can_begin_at_a_cut():
    other = mosaic(120, 200, seed=5) // 2 + 20
    tinted = other.copy()
    tinted[40:80, 60:120] += np.uint8([100, 237, 0])  # of much the same brightness
    frames = [*noisy([PICTURE[:120, :200]] * 2, sigma=12), other, tinted]
    live, desk = Segmenter(temporal=True, n_segments=40), Segmenter()
    results = [live(frame) for frame in frames]
    for frame, result in zip(frames[2:], results[2:], strict=True):
        assert np.array_equal(desk(frame, replay=result.stats.work).labels, result.labels)


def test_ids_last_when_no_frame_has_time():
    segmenter = Segmenter(temporal=True, budget_ms=0.001)
    results = [segmenter(frame) for frame in noisy([PICTURE] * 12)]
    assert np.isin(results[0].regions["track"], results[-1].regions["track"]).mean() > 0.9
    assert 360 <= results[-1].count <= 440


def test_threads_change_nothing():
    one, three = (Segmenter(temporal=True, threads=threads) for threads in (1, 3))
    for frame in panned(np.tile(PICTURE, (2, 2, 1)), 3, 5, frames=3):
        assert np.array_equal(track_image(one(frame)), track_image(three(frame)))


def test_nothing_compiles_after_warm_up():
    Segmenter().warmup()
    with event.install_recorder("numba:compile") as compiled:
        for seed in range(100, 120):
            options, frames = random_stream(seed)
            segmenter = Segmenter(**options)
            for frame, mask in frames:
                segmenter(frame, mask=mask)
    assert not compiled.buffer


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_first_frame_with_few_valid_pixels_does_not_fix_the_count(algorithm):
    image, mask = SCENES["soccer"]().draw(0.0), np.zeros((480, 640), bool)
    mask[100:103, 100:103] = True
    stream = Segmenter(algorithm=algorithm, temporal=True)
    assert stream(image, mask=mask).count <= 9
    assert stream(image).count == Segmenter(algorithm=algorithm)(image).count


def test_a_late_first_frame_is_named_for_what_it_is_until_there_is_time_for_the_algorithm():
    image, replayer = SCENES["soccer"]().draw(0.0), Segmenter()
    stream = Segmenter(algorithm="ssce", temporal=True, budget_ms=60_000)
    late = {"started_ns": time.monotonic_ns() - 10**11}
    results = [stream(image, **late), stream(image, **late), stream(image), stream(image)]
    assert [each.stats.work.algorithm for each in results] == ["plant", "plant", "ssce", "ssce"]
    assert [each.stats.stopped_by for each in results] == ["deadline"] * 2 + ["count"] * 2
    assert np.array_equal(results[2].labels, Segmenter(algorithm="ssce")(image).labels)
    for result in results:
        assert np.array_equal(replayer(image, replay=result.stats.work).labels, result.labels)
