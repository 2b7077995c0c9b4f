"""A fourth channel that is not alpha, such as infrared."""

import numpy as np
import pytest

from superpixel_ros import Segmenter, overlay, segment
from superpixel_ros.settings.catalogue import ALGORITHMS

ROWS, COLUMNS = np.indices((240, 320))
RANDOM = np.random.default_rng(0)
GRASS = RANDOM.normal((40, 130, 50), 3, (240, 320, 3)).astype(np.uint8)
THING = np.hypot(COLUMNS - 171, ROWS - 133) < 22
BAND = (RANDOM.normal(40, 2, THING.shape) + 70 * THING).astype(np.uint8)
FRAME = np.dstack([GRASS, BAND])


def overlap(result, wanted):
    found = result.paint(result.pool(wanted)) > 0.5
    return (found & wanted).sum() / (found | wanted).sum()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("encoding", "kind", "gain"),
    [(None, "u1", 1), ("8UC4", "u1", 1), ("16UC4", "u2", 16), ("32FC4", "f4", 1 / 255)],
)
def test_a_thing_seen_only_in_the_fourth_band_gets_regions(algorithm, encoding, kind, gain):
    frame = (FRAME * float(gain)).astype(kind)
    result = segment(frame, encoding, algorithm=algorithm, n_segments=150)
    assert overlap(result, THING) > 0.95
    means = [frame[..., 3][result.labels == label].mean() for label in range(result.count)]
    np.testing.assert_allclose(result.regions["band_mean"], means, rtol=1e-5)


@pytest.mark.parametrize("kind", ["i1", "i2", "i4", "f8"])
def test_a_band_may_have_any_type(kind):
    assert overlap(segment((FRAME // 2).astype(kind), n_segments=150), THING) > 0.95


def test_a_band_may_have_units_of_its_own_and_gaps():
    kelvin = np.where(ROWS == 7, np.nan, 290 + BAND / 10)
    result = segment(np.dstack([GRASS / 255, kelvin]), n_segments=150)
    assert overlap(result, THING) > 0.95 and result.regions["area"].sum() == THING.size
    assert result.regions["band_mean"].max() == pytest.approx(301, abs=0.2)


def test_alpha_and_an_even_band_change_nothing():
    plain, even = segment(GRASS), np.dstack([GRASS, np.full_like(BAND, 255)])
    for result in segment(FRAME, "bgra8"), segment(FRAME, "bgra"), segment(even):
        assert np.array_equal(result.labels, plain.labels)
        assert result.regions.tobytes() == plain.regions.tobytes()


def test_a_band_under_a_mask_leaves_no_trace():
    other = np.dstack([GRASS, np.where(THING, 0, BAND)])
    one, two = (segment(frame, mask=~THING).labels for frame in (FRAME, other))
    assert np.array_equal(one, two)


def test_a_band_and_depth_both_shape_the_regions():
    rock = np.roll(THING, -100, axis=1)
    result = segment(FRAME, depth=np.where(rock, 1.0, 2.0), n_segments=150)
    assert overlap(result, THING) > 0.95 and overlap(result, rock) > 0.95
    assert result.regions["band_mean"].max() > 100 and result.regions["depth"].max() == 2


def test_a_frame_with_a_band_is_tracked_replayed_and_drawn():
    live, desk = Segmenter(temporal=True, n_segments=150), Segmenter()
    for shift in range(0, 12, 3):
        frame = np.dstack([GRASS, np.roll(BAND, shift, axis=1)]).astype(np.uint16) * 16
        result = live(frame)
        assert np.array_equal(desk(frame, replay=result.stats.work).labels, result.labels)
    assert overlap(result, np.roll(THING, shift, axis=1)) > 0.9
    assert overlay(frame, result).shape == GRASS.shape


def test_merged_regions_have_their_band_s_mean():
    merged = segment(FRAME).coarsen(5)
    np.testing.assert_allclose(merged.regions["band_mean"], merged.pool(BAND), rtol=1e-5)


@pytest.mark.parametrize("frame", [FRAME, FRAME.astype("u2") * 16, FRAME * np.uint8([0, 0, 0, 1])])
def test_merging_keeps_a_thing_seen_only_in_the_fourth_band(frame):
    result = segment(frame, n_segments=150)
    early = segment(frame, n_segments=150, merge_threshold=0.15)
    for merged in early, result.merge(frame.max() / 8), result.coarsen(2):
        assert merged.count < 10 and overlap(merged, THING) > 0.95
    assert result.merge(frame.max() / 8, "contrast").count == 1


def test_coarsen_heeds_a_band_in_units_of_its_own():
    kelvin = np.where(ROWS < 60, np.nan, 290 + BAND / 10)
    assert overlap(segment(np.dstack([GRASS / 255, kelvin])).coarsen(3), THING) > 0.95


def test_a_band_s_noise_does_not_outweigh_colour_in_coarsen():
    faint = GRASS + np.uint8(20) * THING[..., None]
    noise = np.random.default_rng(1).normal(40, 2, THING.shape).astype(np.uint8)
    assert overlap(segment(np.dstack([faint, noise])).coarsen(2), THING) > 0.9


def test_merge_threshold_does_not_take_depth_for_a_band():
    depth = np.where(THING, 1.0, 2.0)
    assert segment(GRASS, depth=depth, n_segments=150, merge_threshold=0.1).count == 1
