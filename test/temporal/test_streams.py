"""What always holds, and exact replay, on random streams with random options."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from numba.core import event

from superpixel_ros import Segmenter
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.pipeline.work import VersionWarning
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.temporal.tracker import MissingPredecessorError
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
    for at, (frame, mask) in enumerate(frames):
        result = live(frame, mask=mask, stamp=at * 200_000_000)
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
        alone = (
            Segmenter()(frame, mask=mask, replay=work) if (work := result.stats.work).key else again
        )
        assert np.array_equal(alone.labels, labels)
        assert alone.regions.tobytes() == regions.tobytes()


def replayed(frames, results, indices):
    """Return the frames that replay, after checking that each is as it was live."""
    desk, done = Segmenter(), []
    for at in indices:
        with suppress(MissingPredecessorError):
            again = desk(frames[at], replay=results[at].stats.work.to_json())
            assert np.array_equal(again.labels, results[at].labels)
            assert again.regions.tobytes() == results[at].regions.tobytes()
            assert again.stats.work == results[at].stats.work
            done.append(at)
    return done


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "ssce", "merge_threshold": 0.1}, {"budget_ms": 0.001}]
)
def test_replay_picks_up_at_the_next_key_frame_with_the_live_ids(options):
    frames = noisy(panned(PICTURE[:200, :300], 1, 3, frames=24))
    results = list(map(Segmenter(temporal=True, n_segments=60, **options), frames))
    assert results[-1].regions["age"].max() == 23
    assert replayed(frames, results, range(3, 24)) == list(range(10, 24))
    assert replayed(frames, results, [0, 1, 2, *range(4, 24)]) == [0, 1, 2, *range(10, 24)]


@pytest.mark.parametrize("rate", [0.5, 1, 2.1, 5, 30])
def test_each_second_has_a_key_frame_however_slow_the_camera(rate):
    stream, stamps = Segmenter(temporal=True), [round(at * 1e9 / rate) for at in range(24)]
    keys = [stamp for stamp in stamps if stream(PICTURE[:60, :80], stamp=stamp).stats.work.key]
    assert np.diff([*keys, stamps[-1]]).max() <= max(1, 1 / rate) * 1e9


def test_a_key_frame_refuses_another_size_or_mask():
    *_, result = map(Segmenter(temporal=True), [PICTURE] * 11)
    with pytest.raises(ValueError, match="another size"):
        Segmenter()(PICTURE[:300], replay=result.stats.work)
    with pytest.raises(ValueError, match="another mask"):
        Segmenter()(PICTURE, mask=np.indices((400, 600))[0] > 50, replay=result.stats.work)


def test_a_tracked_frame_of_the_first_labels_version_replays_alone():
    *_, result = map(Segmenter(temporal=True), [PICTURE] * 2)
    old = replace(result.stats.work, version=1, steps=3, passes=(1, 2, 0))
    with pytest.warns(VersionWarning):
        assert np.array_equal(Segmenter()(PICTURE, replay=old).labels, Segmenter()(PICTURE).labels)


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
    assert all(each.stats.degraded for each in results)


def test_a_few_late_frames_cost_neither_the_count_nor_the_ids():
    segmenter = Segmenter(temporal=True, budget_ms=60_000)
    results = [segmenter(PICTURE, spent_ns=10**11 * (1 < at < 5)) for at in range(8)]
    assert results[3].stats.stopped_by == "deadline"
    assert min(each.count for each in results) >= 320
    assert not any(each.stats.degraded for each in results)
    assert np.isin(results[0].regions["track"], results[-1].regions["track"]).mean() > 0.8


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
    late = {"spent_ns": 10**11}
    results = [stream(image, **late), stream(image, **late), stream(image), stream(image)]
    assert [each.stats.work.algorithm for each in results] == ["plant", "plant", "ssce", "ssce"]
    assert [each.stats.stopped_by for each in results] == ["deadline"] * 2 + ["count"] * 2
    assert np.array_equal(results[2].labels, Segmenter(algorithm="ssce")(image).labels)
    for result in results:
        assert np.array_equal(replayer(image, replay=result.stats.work).labels, result.labels)
