"""Masks from arrays, files and topics, from bad pixels, and from a lens's image circle."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from benchmarks.encoders import image_message
from superpixel_ros import segment
from superpixel_ros.images.masks import fit_mask, read_mask
from superpixel_ros.images.stream import StreamMask, read_mask_message
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS

ROWS, COLUMNS = np.indices((60, 120))
SCENE = cv2.blur(np.random.default_rng(0).integers(1, 256, (60, 120, 3), np.uint8), (7, 7))
BODY = np.hypot(COLUMNS - 50, ROWS - 55) < 23


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_masked_pixels_never_tint_a_region(algorithm, dtype):
    dark, bright = SCENE.astype(dtype), SCENE.astype(dtype)
    dark[BODY], bright[BODY] = 0, np.iinfo(dtype).max
    one, other = (
        segment(image, mask=~BODY, algorithm=algorithm, n_segments=40) for image in (dark, bright)
    )
    np.testing.assert_array_equal(one.labels == MASKED, BODY)
    np.testing.assert_array_equal(one.labels, other.labels)
    assert one.regions.tobytes() == other.regions.tobytes()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("channels", [1, 3])
def test_pixels_that_are_not_finite_are_masked(bad, channels):
    image = SCENE[..., :channels].astype(np.float64)
    image[BODY, -1] = bad
    result = segment(image, n_segments=40)
    np.testing.assert_array_equal(result.labels == MASKED, BODY)
    assert np.isfinite(result.edges["contrast"]).all()


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("u1", 0), ("u2", 65535), ("i1", -128), ("i2", -1), ("f4", 0.1), ("f8", 0.1)],
)
def test_invalid_value_masks_that_value(dtype, value):
    depth = (SCENE[..., 0] // 2).astype(dtype)
    depth[BODY] = value
    np.testing.assert_array_equal(segment(depth, invalid_value=value).labels == MASKED, BODY)
    assert MASKED not in segment(depth).labels


@pytest.mark.parametrize("value", [256, -256, 0.5])
def test_an_invalid_value_that_the_type_cannot_hold_masks_nothing(value):
    assert MASKED not in segment(np.zeros((8, 8), np.uint8), invalid_value=value).labels


@pytest.mark.parametrize(
    ("encoding", "options", "masked"),
    [
        ("16UC1", {}, [0]),
        ("16UC1", {"invalid_value": -1}, []),
        ("16UC1", {"invalid_value": 65535}, [65535]),
        ("mono16", {}, []),
        (None, {}, []),
        ("32FC1", {}, []),
    ],
)
def test_0_is_no_reading_only_in_depth(encoding, options, masked):
    image = np.where(BODY, 0, np.where(ROWS < 5, 65535, 900 + COLUMNS))
    result = segment(image.astype("f4" if encoding == "32FC1" else "u2"), encoding, **options)
    np.testing.assert_array_equal(result.labels == MASKED, np.isin(image, masked))
    assert result.regions["min"].min() == (900 if masked == [0] else 0)


def test_a_mask_message_is_not_depth():
    picture = np.dstack([~BODY * 255] * 3)
    np.testing.assert_array_equal(read_mask_message(image_message(picture, "16UC1")), ~BODY)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("i4", 2**24), ("u4", 2**32 - 1), ("i8", -(2**60)), ("u8", 2**64 - 1), ("f8", 2**40)],
)
def test_invalid_value_spares_its_neighbours_in_wide_pixels(dtype, value):
    image = np.full(BODY.shape, value - 1, dtype)
    image[ROWS < 9] = np.array(value - 2 if dtype[0] == "u" else value + 1, dtype)
    image[BODY] = np.array(value, dtype)
    np.testing.assert_array_equal(segment(image, invalid_value=value).labels == MASKED, BODY)


def test_a_colour_is_invalid_only_if_every_channel_is():
    image = SCENE.copy()
    image[..., 1], image[BODY] = 0, 0
    np.testing.assert_array_equal(segment(image, invalid_value=0).labels == MASKED, BODY)


def test_a_mask_of_another_size_is_refused_by_the_library():
    with pytest.raises(ValueError, match=r"mask must have the shape \(60, 120\)"):
        segment(SCENE, mask=np.ones((30, 60)))


def test_a_mask_is_scaled_without_a_shift():
    large = BODY.repeat(3, axis=0).repeat(2, axis=1)
    np.testing.assert_array_equal(fit_mask(BODY, 180, 240), large)
    np.testing.assert_array_equal(fit_mask(large, 60, 120), BODY)


@pytest.mark.parametrize(
    ("name", "white"),
    [
        ("mask.png", np.uint8(255)),
        ("ones.png", np.uint8(1)),
        ("deep.png", np.uint16(256)),
        ("red.png", np.array((0, 0, 200), np.uint8)),
        ("my mask.JPG", np.uint8(255)),
    ],
)
def test_mask_files_as_people_save_them(tmp_path, name, white):
    cv2.imwrite(str(tmp_path / name), ~BODY[..., None] * white)
    np.testing.assert_array_equal(read_mask(tmp_path / name), ~BODY)


def test_a_transparent_pixel_in_a_mask_file_is_masked(tmp_path):
    erased = np.dstack([np.full(BODY.shape, 255)] * 3 + [~BODY * 255]).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "mask.png"), erased)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), ~BODY)


def test_a_mask_file_that_masks_everything_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.zeros((4, 4), np.uint8))
    with pytest.raises(ValueError, match="masks every pixel"):
        read_mask(tmp_path / "mask.png")


@pytest.mark.parametrize("encoding", ["mono8", "8UC1", "8SC1", "mono16", "rgba8", "32FC1"])
def test_a_mask_message_may_have_any_plain_encoding(encoding):
    zero, other = (128, 0) if encoding == "8SC1" else (0, 255)
    picture = np.dstack([np.where(BODY, zero, other)] * 3)
    np.testing.assert_array_equal(read_mask_message(image_message(picture, encoding)), ~BODY)


@pytest.mark.parametrize("format", ["jpeg", "mono16; jpeg compressed mono8"])
def test_a_jpeg_mask_message_is_not_fooled_by_ringing(format):
    message = SimpleNamespace(format=format, data=cv2.imencode(".jpg", ~BODY * np.uint8(255))[1])
    np.testing.assert_array_equal(read_mask_message(message), ~BODY)


def test_a_stream_joins_its_file_and_its_topic_and_follows_the_frames_size(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), ~BODY * np.uint8(255))
    masks, left_half = StreamMask(tmp_path / "mask.png"), np.array([[1, 0]], np.uint8)
    np.testing.assert_array_equal(masks.fitted(None, 60, 120), ~BODY)
    np.testing.assert_array_equal(masks.fitted(left_half, 60, 120), ~BODY & (COLUMNS < 60))
    assert masks.fitted(left_half, 30, 60).shape == (30, 60)
    assert StreamMask().fitted(None, 60, 120) is None


def test_pixels_outside_an_image_circle_are_masked():
    result = segment(SCENE, image_circles=[0.4, 0.5, 0.6], n_segments=30)
    outside = np.hypot(COLUMNS + 0.5 - 48, ROWS + 0.5 - 30) > 36
    np.testing.assert_array_equal(result.labels == MASKED, outside)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("radius", [0.45, 0.5, 0.7, 2.0], ids=["apart", "touch", "overlap", "full"])
@pytest.mark.parametrize("n_segments", [1, 50])
def test_no_region_or_edge_joins_two_lenses(algorithm, radius, n_segments):
    result = segment(
        np.full_like(SCENE, 90),
        algorithm=algorithm,
        n_segments=n_segments,
        image_circles=[0.25, 0.5, radius, 0.75, 0.5, radius],
        merge_threshold=0.5 if n_segments == 1 else 0,
    )
    is_left, is_right = result.regions["u_max"] < 60, result.regions["u_min"] >= 60
    assert is_left.any() and is_right.any() and (is_left ^ is_right).all()
    np.testing.assert_array_equal(is_left[result.edges["source"]], is_left[result.edges["target"]])
    seen = np.hypot(COLUMNS % 60 - 29.5, ROWS - 29.5) <= 60 * radius
    assert np.count_nonzero(seen != (result.labels != MASKED)) <= 60  # the line between them
