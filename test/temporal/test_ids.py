"""Ids last where they should, end where they should, and never come back."""

import cv2
import numpy as np
import pytest

from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import explained_variation
from testbed.footage import kept_share, mosaic, noisy, panned, passing, track_image, turned

PICTURE, OTHER = mosaic(240, 360), mosaic(240, 360, seed=5)
ALGORITHMS = ["plant", "snic", "cici", "ssce"]


def stream(**options):
    return Segmenter(**{"temporal": True, "n_segments": 100, **options})


def run(frames, mask=None, **options):
    segmenter = stream(**options)
    return [segmenter(frame, mask=mask) for frame in frames]


def is_fresh(result):
    return result.stats.work.previous is None and not result.regions["age"].any()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_still_camera_keeps_its_ids_despite_noise(algorithm):
    results = run(noisy([PICTURE] * 11), algorithm=algorithm)
    assert kept_share(results[0], results[10]) >= 0.95


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ids_follow_a_pan(algorithm):
    results = run(noisy(panned(PICTURE, 0, 4)), algorithm=algorithm)
    assert kept_share(results[0], results[10], right=40) >= 0.8


@pytest.mark.parametrize(("down", "right"), [(1, 0), (2, 3), (3, 5), (0, 15)])
def test_ids_follow_pans_of_other_speeds(down, right):
    results = run(noisy(panned(mosaic(280, 480), down, right)))
    assert kept_share(results[0], results[10], 10 * down, 10 * right) >= 0.85


@pytest.mark.parametrize("algorithm", ["plant", "snic", "cici"])
def test_ids_follow_a_panorama_across_its_seam(algorithm):
    frames = noisy(turned(mosaic(180, 360), 12))
    results = run(frames, algorithm=algorithm, projection="equirectangular")
    assert kept_share(results[0], results[10], right=120, wraps=True) >= 0.8


def test_ids_follow_a_pan_behind_a_fixed_mask():
    mask = np.ones((240, 320), np.uint8)
    mask[180:, 100:220] = 0
    results = run(noisy(panned(PICTURE, 0, 4)), mask)
    assert kept_share(results[0], results[10], right=40) >= 0.8


def test_a_moving_object_takes_its_ids_along_and_leaves_the_rest_alone():
    def kept_on_and_beside_it(seed):
        first, *_, last = map(track_image, run(noisy(passing(seed))))
        on = first[90:150, 30:90] == last[90:150, 62:122]
        return on.mean(), (first[:, 220:] == last[:, 220:]).mean()

    on, beside = np.mean([kept_on_and_beside_it(seed) for seed in range(6)], axis=0)
    assert on >= 0.6 and beside >= 0.9


def test_merged_regions_keep_their_ids():
    results = run(noisy([PICTURE] * 11), merge_threshold=0.1)
    assert results[10].count < 100
    assert kept_share(results[0], results[10]) >= 0.85


@pytest.mark.parametrize("suddenly", [True, False])
def test_something_new_gets_a_region_and_an_id_of_its_own(suddenly):
    background = np.full((240, 360, 3), 90, np.uint8)
    background[:, :120] = PICTURE[:, :120]
    frames = [background.copy() for _ in range(2 if suddenly else 60)]
    for at, frame in enumerate(frames):
        frame[110:126, 230:246, 2] += 120 * at // (len(frames) - 1)
    first, *_, last = run(frames)
    spot = last.regions[last.labels[118, 238]]
    assert spot["mean_r"] > 200
    assert len(np.setdiff1d(last.regions["track"], first.regions["track"]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_small_moving_spots_are_found_about_as_often_as_without_tracking(algorithm):
    background = cv2.GaussianBlur(PICTURE, (0, 0), 12) // 2
    frames, spots = [background.copy() for _ in range(14)], []
    for at, frame in enumerate(frames[2:]):
        for y, x in (40, 60), (121, 170), (190, 283):
            frame[y : y + 9, x + at : x + at + 9] = 250
            spots.append((at + 2, y + 3, x + at + 3))

    def found(temporal):
        results = run(noisy(frames), algorithm=algorithm, temporal=temporal)
        return sum(
            results[at].regions["area"][results[at].labels[y, x]] < 162 for at, y, x in spots
        )

    assert found(True) + 1 >= found(False) > 10  # of 36; which ones, noise decides


@pytest.mark.parametrize(("pixels", "count"), [(9.0, 40), (0.1, 120)])
def test_a_long_pan_keeps_the_count_and_the_quality(pixels, count):
    picture, shifts = mosaic(240, 720), pixels * np.arange(count)
    frames = [
        cv2.warpAffine(picture, np.array([[1, 0, -x], [0, 1, 0]]), (360, 240)) for x in shifts
    ]
    followed, cold = run(frames)[-1], Segmenter(n_segments=100)(frames[-1])
    assert 90 <= followed.count <= 110
    unexplained = [1 - explained_variation(each.labels, frames[-1]) for each in (followed, cold)]
    assert unexplained[0] <= 1.15 * unexplained[1]


def test_the_first_frame_is_as_without_tracking():
    assert np.array_equal(stream()(PICTURE).labels, Segmenter(n_segments=100)(PICTURE).labels)


def test_a_frozen_frame_only_ages_the_regions():
    segmenter = stream()
    first, _, third = (segmenter(PICTURE, stamp=7) for _ in range(3))
    assert np.array_equal(track_image(first), track_image(third))
    assert (third.regions["age"] == 2).all()


def test_a_change_of_exposure_is_no_cut():
    first, second = run([PICTURE, (PICTURE * 0.75).astype(np.uint8)])
    assert kept_share(first, second) >= 0.8


def test_noise_on_an_empty_scene_is_no_cut():
    assert not is_fresh(run(noisy([np.full((240, 360), 90, np.uint8)] * 2, sigma=5))[1])


def test_a_flickering_mask_is_no_cut():
    segmenter, masks = stream(), np.random.default_rng(0).random((2, 240, 360)) > 0.3
    assert not [is_fresh(segmenter(PICTURE, mask=mask)) for mask in masks][1]


BREAKS = {
    "cut": lambda segmenter: segmenter(OTHER, stamp=11),
    "backward stamp": lambda segmenter: segmenter(PICTURE, stamp=9),
    "new size": lambda segmenter: segmenter(PICTURE[:200], stamp=11),
    "reset": lambda segmenter: segmenter.reset() or segmenter(PICTURE),
    "new option": lambda segmenter: segmenter.configure(n_segments=50) or segmenter(PICTURE),
    "blind frame": lambda segmenter: [
        segmenter(PICTURE, mask=mask) for mask in (np.zeros((240, 360), np.uint8), None)
    ][1],
}


@pytest.mark.parametrize("cause", BREAKS)
def test_a_break_starts_afresh_with_new_ids(cause):
    segmenter = stream()
    before = segmenter(PICTURE, stamp=10)
    after = BREAKS[cause](segmenter)
    assert is_fresh(after)
    assert after.regions["track"].min() > before.regions["track"].max()


def test_a_frame_that_raises_leaves_no_trace():
    frames = [
        frame[..., 0].astype(np.uint16) * 20 for frame in turned(mosaic(120, 240), 4, frames=3)
    ]
    options = {"projection": "equirectangular"}
    segmenter = stream(**options)
    for frame, expected in zip(frames, run(frames, **options), strict=True):
        result = segmenter(frame)
        assert np.array_equal(track_image(result), track_image(expected))
        assert result.stats.work == expected.stats.work
        with pytest.raises(ValueError, match="2:1"):
            segmenter(frame[:, :100])


def test_ids_go_on_while_the_graph_is_off():
    frames, segmenter = panned(PICTURE, 1, 4, frames=4), stream(graph=False)
    for frame in frames[:3]:
        assert segmenter(frame).regions is None
    segmenter.configure(graph=True)
    assert np.array_equal(track_image(segmenter(frames[3])), track_image(run(frames)[3]))
