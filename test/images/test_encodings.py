"""Message bytes become the right pixels, or a ValueError that says why not."""

import tracemalloc

import cv2
import numpy as np
import pytest

from benchmarks.encoders import ENCODINGS, YUV, encode, image_message, scale_of
from superpixel_ros import Segmenter, segment
from superpixel_ros.images.encodings import decode, frame_size, view
from superpixel_ros.images.stream import read_frame

COLOURS = np.array([(200, 60, 30), (40, 190, 70), (50, 70, 210), (220, 220, 220)], np.uint8)


def blocks(height=96, width=128):
    """Return a picture of flat blocks that no regular grid follows, and each pixel's block."""
    rows = np.searchsorted([0.19, 0.52, 0.83], np.arange(height) // 2 * 2 / height)
    columns = np.searchsorted([0.14, 0.41, 0.58, 0.86], np.arange(width) // 2 * 2 / width)
    return COLOURS[(2 * rows[:, None] + columns) % 4], rows[:, None] * 5 + columns


def interior(truth):
    ids, window = truth.astype(np.uint8), np.ones((5, 5))
    return cv2.erode(ids, window) == cv2.dilate(ids, window)


def accuracy(labels, truth):
    overlaps = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(overlaps, (labels, truth), 1)
    return overlaps.max(axis=1).sum() / labels.size


def test_every_encoding_of_sensor_msgs_is_tried():
    assert len(set(ENCODINGS)) == 10 + 8 + 7 + 21


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_scenes_borders_and_colours(encoding):
    scene, truth = blocks()
    image, _ = read_frame(image_message(scene, encoding))
    result = segment(image, encoding, n_segments=60)
    assert result.labels.shape == frame_size(image, encoding) == truth.shape
    assert accuracy(result.labels, truth) > 0.98

    gain, offset = scale_of(image.dtype)
    if "mean" in result.regions.dtype.names:
        means, wanted = result.regions["mean"], scene @ (0.114, 0.587, 0.299)
    else:
        means, wanted = np.column_stack([result.regions[f"mean_{c}"] for c in "bgr"]), scene
    error = abs((means[result.labels] - offset) / gain - wanted)[interior(truth)]
    assert np.median(error) < (3 if "bayer" in encoding else 1.01)


@pytest.mark.parametrize("encoding", [name for name in ENCODINGS if "bayer" in name or name in YUV])
def test_mosaics_and_chroma_decode_to_the_colour_of_each_flat_pixel(encoding):
    scene, truth = blocks()
    image = encode(scene, encoding)
    error = abs(decode(image, encoding).pixels / scale_of(image.dtype)[0] - scene)
    assert error[interior(truth)].max() <= (2 if encoding in YUV else 0)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("padding", "is_bigendian"), [(1, False), (0, True), (7, True)])
def test_padding_and_byte_order_change_no_pixel(encoding, padding, is_bigendian):
    scene = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
    decoded = decode(*read_frame(image_message(scene, encoding, padding, is_bigendian))).pixels
    np.testing.assert_array_equal(decoded, decode(encode(scene, encoding), encoding).pixels)
    assert decoded.flags.c_contiguous and decoded.flags.aligned and decoded.dtype.isnative


@pytest.mark.parametrize("encoding", ["mono16", "16UC1", "bgr16", "rgba16", "bayer_grbg16"])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_container_do_not_give_a_grid(encoding, bits):
    scene, truth = blocks()
    result = segment(encode(scene, encoding, bits), encoding, n_segments=60)
    grid = segment(np.zeros_like(scene), n_segments=60)
    assert accuracy(result.labels, truth) > 0.98 > 0.9 > accuracy(grid.labels, truth)


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
def test_a_step_that_counts_the_chroma_is_understood(encoding):
    scene, _ = blocks()
    message = image_message(scene, encoding)
    message.step = len(message.data) // message.height
    np.testing.assert_array_equal(read_frame(message)[0], encode(scene, encoding))


def test_size_and_encoding_may_change_within_a_stream():
    stream = Segmenter(n_segments=40)
    for size, encoding in ((96, 128), "bgr8"), ((48, 64), "mono16"), ((96, 128), "nv12"):
        image = encode(blocks(*size)[0], encoding)
        alone = segment(image, encoding, n_segments=40)
        np.testing.assert_array_equal(stream(image, encoding).labels, alone.labels)


def test_a_plain_frame_is_not_copied():
    data = np.zeros(4 * 6 * 3, np.uint8)
    assert np.shares_memory(decode(view(data, 6, 4, 18, "rgb8"), "rgb8").pixels, data)


@pytest.mark.parametrize(
    ("size", "width", "height", "step", "encoding", "cause"),
    [
        (48, 6, 4, 18, "bgr8", "bgr8 6x4 with step 18 needs 72 bytes, got 48"),
        (73, 6, 4, 18, "bgr8", "needs 72 bytes, got 73"),
        (24, 6, 4, 6, "bgr8", "step of at least 18, got 6"),
        (0, 0, 4, 0, "mono8", "0x4 is empty"),
        (24, 6, 4, 6, "h264", "unknown encoding 'h264'"),
        (48, 6, 4, 12, "8UC2", "unknown encoding '8UC2'"),
        (40, 5, 4, 10, "yuyv", "even width"),
        (27, 6, 3, 6, "nv12", "even width and height"),
        (4, 2, 2, 2, "bayer_rggb8", "at least 3x3"),
        (70_000, 70_000, 1, 70_000, "mono8", "65535 pixels a side"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(size, width, height, step, encoding, cause):
    with pytest.raises(ValueError, match=cause):
        decode(view(bytes(size), width, height, step, encoding), encoding)


@pytest.mark.parametrize(
    ("image", "encoding", "cause"),
    [
        (np.zeros(5), None, "height × width"),
        (np.zeros((4, 4), complex), None, "of numbers"),
        (np.zeros((4, 4, 2), np.uint8), None, "1, 3 or 4 channels"),
        (np.zeros((4, 4), np.uint16), "mono8", "needs 1 channel.* of uint8, got uint16"),
        (np.zeros((4, 4), np.uint8), "nv12", "1.5 × height rows"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(image, encoding, cause):
    with pytest.raises(ValueError, match=cause):
        decode(image, encoding)


def test_a_frame_over_64_megapixels_is_refused_before_memory_is_taken():
    huge = np.broadcast_to(np.float64(0), (8001, 8000, 3))
    tracemalloc.start()
    with pytest.raises(ValueError, match="64 MP"):
        decode(huge)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6
