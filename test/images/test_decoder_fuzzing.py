"""Whatever a message holds, the outcome is a valid result or a ValueError."""

from types import SimpleNamespace

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.encoders import ENCODINGS, image_message
from superpixel_ros import segment
from superpixel_ros.images.encodings import frame_size
from superpixel_ros.images.stream import read_frame
from superpixel_ros.regions.labels import MASKED

seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)
SCENE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
FILES = [
    cv2.imencode(".jpg", SCENE)[1].tobytes(),
    cv2.imencode(".png", SCENE)[1].tobytes(),
    bytes(range(12)) + cv2.imencode(".png", SCENE[..., 0].astype(np.uint16))[1].tobytes(),
]
FORMATS = ["", "jpeg", "16UC1; compressedDepth", "32FC1; compressedDepth", "bayer_rggb8; png"]
uint32 = st.integers(0, 200) | st.integers(0, 2**32 - 1)


def check_answer(message):
    image, encoding = read_frame(message)
    result = segment(image, encoding, n_segments=6)
    assert result.labels.shape == frame_size(image, encoding)
    areas = np.bincount(result.labels[result.labels != MASKED])
    np.testing.assert_array_equal(result.regions["area"], areas)


def check_answer_or_refusal(message):
    try:
        read_frame(message)
    except ValueError as error:
        assert len(str(error).splitlines()) == 1
        return
    try:
        check_answer(message)
    except ValueError as error:
        assert "at least 3x3" in str(error)


@seeded
@given(
    st.sampled_from(ENCODINGS),
    st.tuples(st.integers(2, 6), st.integers(2, 20)),
    st.integers(0, 5),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_any_bytes_of_the_right_length_are_segmented(encoding, half, padding, swapped, seed):
    blank = np.zeros((2 * half[0], 2 * half[1], 3), np.uint8)
    message = image_message(blank, encoding, padding, swapped)
    unaligned = np.random.default_rng(seed).integers(0, 256, len(message.data) + 1, np.uint8)[1:]
    message.data = unaligned
    check_answer(message)


@seeded
@given(
    st.sampled_from(ENCODINGS),
    st.dictionaries(st.sampled_from(["width", "height", "step", "is_bigendian"]), uint32),
    st.none() | st.sampled_from(ENCODINGS) | st.text(max_size=8),
    st.sampled_from([0, 0, 0, 1, 16, 10**6]),
)
def test_wrong_fields_never_crash(encoding, changes, renamed, missing):
    message = image_message(SCENE, encoding)
    vars(message).update(changes, encoding=encoding if renamed is None else renamed)
    message.data = message.data[missing:]
    check_answer_or_refusal(message)


@seeded
@given(
    st.sampled_from(FILES),
    st.sampled_from(FORMATS) | st.text(max_size=8),
    st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 3), st.binary(max_size=3)), max_size=3),
)
def test_damaged_files_never_crash(file, format, edits):
    data = bytearray(file)
    for place, length, replacement in edits:
        data[place % len(file) : place % len(file) + length] = replacement
    check_answer_or_refusal(SimpleNamespace(format=format, data=data))
