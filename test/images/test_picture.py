"""Pixels of 32 and 64 bits keep a scene that float32 would round away."""

import numpy as np
import pytest

from superpixel_ros import Segmenter, segment
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.regions.labels import MASKED

ROWS, COLUMNS = np.indices((60, 90))
DISC = np.hypot(ROWS - 27, COLUMNS - 61) < 17
OFFSETS = [("i4", -(2**31)), ("u4", 4 * 10**9), ("i8", -(10**18)), ("u8", 2**64 - 99), ("f8", 1e12)]


def riding(dtype, offset):
    return (DISC * 20 + (ROWS + COLUMNS) % 2).astype(dtype) + np.array(offset, dtype)


def outlines_the_disc(labels):
    inside, outside = (np.bincount(labels[part], minlength=MASKED + 1) for part in (DISC, ~DISC))
    return np.minimum(inside, outside).sum() < 0.05 * DISC.sum()


@pytest.mark.parametrize(("dtype", "offset"), OFFSETS)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_scene_on_a_large_offset_keeps_its_borders_and_contrast(dtype, offset, channels):
    image = np.dstack([riding(dtype, offset)] * channels)
    result = segment(image, n_segments=20)
    assert outlines_the_disc(result.labels)
    assert result.edges["contrast"].max() == pytest.approx(20 * min(channels, 3) ** 0.5, rel=0.05)
    np.testing.assert_allclose(
        result.regions["mean_r" if channels > 1 else "mean"], float(offset), 1e-6
    )


@pytest.mark.parametrize(("dtype", "offset"), OFFSETS)
def test_invalid_pixels_do_not_decide_the_offset(dtype, offset):
    image = riding(dtype, offset)
    image[:, :40] = image[:8] = 0
    result = segment(image, n_segments=20, invalid_value=0)
    np.testing.assert_array_equal(result.labels == MASKED, image == 0)
    assert outlines_the_disc(result.labels)
    overlay = draw_overlay(decode(image), result)[..., 0]
    assert np.median(overlay[DISC]) > np.median(overlay[~DISC & (image != 0)]) + 10


def test_rounding_first_would_lose_the_scene():
    assert not outlines_the_disc(segment(riding("f8", 1e12).astype("f4"), n_segments=20).labels)


def test_a_small_object_on_a_flat_offset_is_kept():
    image = np.full((200, 200), 2**30, np.int32)
    image[97:101, 97:101] += 9
    assert np.ptp(decode(image).without_offset(None).pixels) == 9


def test_a_range_is_in_the_sensors_units():
    labels = segment(riding("f8", 1e12), n_segments=20, intensity_range=[1e12, 1e12 + 30]).labels
    assert outlines_the_disc(labels)


def test_a_drifting_offset_is_followed_and_replayed():
    stream = Segmenter(n_segments=20)
    for drift in range(0, 400, 40):
        image = riding("i4", 10**9 + drift)
        result = stream(image)
        assert outlines_the_disc(result.labels)
    np.testing.assert_array_equal(segment(image, replay=result.stats.work).labels, result.labels)
