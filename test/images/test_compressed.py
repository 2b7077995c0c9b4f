"""`CompressedImage` in the spellings that publishers use."""

import struct
import zlib

import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.compressed import decompress
from superpixel_ros.regions.labels import MASKED

COLOUR = np.full((24, 32, 3), (200, 90, 30), np.uint8)
GREY = np.tile(np.arange(32, dtype=np.uint8) * 4, (24, 1))
DEEP = GREY.astype(np.uint16) * 301


def packed(image, suffix, *settings):
    return cv2.imencode(suffix, image, settings)[1].tobytes()


@pytest.mark.parametrize(
    ("format", "image", "suffix", "encoding"),
    [
        ("jpeg", COLOUR, ".jpg", "bgr8"),
        ("jpg", COLOUR, ".jpg", "bgr8"),
        ("JPEG", COLOUR, ".jpg", "bgr8"),
        ("image/jpeg", COLOUR, ".jpg", "bgr8"),
        ("", COLOUR, ".jpg", "bgr8"),
        ("rgb8", COLOUR, ".jpg", "bgr8"),
        ("png", COLOUR, ".png", "bgr8"),
        ("jpeg", COLOUR, ".png", "bgr8"),
        ("rgb8; jpeg compressed bgr8", COLOUR, ".jpg", "bgr8"),
        ("yuv422; jpeg compressed bgr8", COLOUR, ".jpg", "bgr8"),
        ("mono8; jpeg compressed ", GREY, ".jpg", "mono8"),
        ("16UC1; png compressed ", DEEP, ".png", "16UC1"),
        ("mono16; png compressed ", DEEP, ".png", "mono16"),
        ("whatever the driver likes", COLOUR, ".jpg", "bgr8"),
        ("MJPG; 30 fps; q=80", GREY, ".jpg", "mono8"),
        ("mono16", GREY, ".jpg", "mono8"),
        ("bgr8; jpeg compressed rgb8", COLOUR, ".jpg", "rgb8"),
        ("rgb8; tiff compressed ", COLOUR, ".tiff", "rgb8"),
        ("32FC1; tiff compressed ", GREY / np.float32(7), ".tiff", "32FC1"),
        ("8UC4; png compressed ", np.dstack([COLOUR, GREY]), ".png", "8UC4"),
        ("16UC4; png compressed ", np.dstack([COLOUR, DEEP]), ".png", "16UC4"),
        ("32FC4; tiff compressed ", np.dstack([COLOUR, GREY / np.float32(7)]), ".tiff", "32FC4"),
        ("8UC4; jpeg compressed bgr8", COLOUR, ".jpg", "bgr8"),
        ("bayer_gbrg8; jpeg compressed mono8", GREY, ".jpg", "mono8"),
        ("bayer_gbrg8; jpeg compressed ", GREY, ".jpg", "bayer_gbrg8"),
        ("rgb16; png compressed bgr16", COLOUR.astype(np.uint16) * 200, ".png", "bgr16"),
        ("bayer_gbrg8; png compressed ", GREY, ".png", "bayer_gbrg8"),
        ("bayer_rggb16; png compressed bayer_rggb16", DEEP, ".png", "bayer_rggb16"),
    ],
)
def test_a_spelling_gives_the_stored_pixels(format, image, suffix, encoding):
    decoded, named = decompress(packed(image, suffix), format)
    assert (named, decoded.dtype) == (encoding, image.dtype)
    np.testing.assert_allclose(decoded, image, atol=2 if suffix == ".jpg" else 0)


@pytest.mark.parametrize(
    ("format", "image", "encoding"),
    [
        ("mono16; jpeg compressed mono8", GREY, "mono16"),
        ("16UC1; jpeg compressed mono8", GREY, "16UC1"),
        ("bayer_rggb16; jpeg compressed mono8", GREY, "mono16"),
        ("rgb16; jpeg compressed bgr8", COLOUR, "bgr16"),
    ],
)
def test_16_bits_sent_as_jpeg_regain_their_scale(format, image, encoding):
    decoded, named = decompress(packed(image, ".jpg"), format)
    assert (named, decoded.dtype) == (encoding, np.uint16)
    np.testing.assert_allclose(decoded, image * 256.0, atol=2 * 256)


@pytest.mark.parametrize("prefix", [bytes(12), b""])
@pytest.mark.parametrize("format", ["16UC1; compressedDepth", "mono16; compressedDepth png"])
def test_compressed_depth_keeps_its_millimetres_and_masks_its_zeros(format, prefix):
    decoded, encoding = decompress(prefix + packed(DEEP, ".png"), format)
    np.testing.assert_array_equal(decoded, DEEP)
    np.testing.assert_array_equal(segment(decoded, encoding).labels == MASKED, DEEP == 0)


def test_compressed_depth_is_known_without_a_format():
    assert decompress(bytes(12) + packed(DEEP, ".png"), "")[1] == "16UC1"


def test_compressed_float_depth_is_in_metres_and_nan_where_unknown():
    metres = np.array([[0.5, 1.0, 4.0, 9.0, np.nan]], np.float32)
    a = 100 * 101
    b = 1 - a / 10
    inverse = np.nan_to_num(a / metres + b).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + packed(inverse, ".png")
    decoded, encoding = decompress(data, "32FC1; compressedDepth png")
    assert encoding == "32FC1"
    np.testing.assert_allclose(decoded, metres, rtol=1e-3)


@pytest.mark.parametrize(
    ("format", "data"),
    [
        ("h264", b"\0\0\0\1" + bytes(40)),
        ("16UC1; compressedDepth rvl", bytes(40)),
        ("jpeg", packed(COLOUR, ".bmp")),
    ],
    ids=["h264", "rvl", "bmp"],
)
def test_other_codecs_are_refused_with_their_format(format, data):
    with pytest.raises(ValueError, match=f"'{format}' is neither JPEG, PNG nor TIFF"):
        decompress(data, format)


@pytest.mark.parametrize(
    "data",
    [
        packed(COLOUR, ".jpg"),
        packed(COLOUR, ".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        packed(DEEP, ".png")[:-4],  # Its last checksum says nothing of the pixels.
    ],
    ids=["baseline", "progressive", "png"],
)
def test_no_truncation_passes_for_a_picture(data):
    for length in range(len(data)):
        with pytest.raises(ValueError, match=r"truncated|neither"):
            decompress(data[:length], "")


def test_padding_after_a_jpeg_is_ignored():
    assert decompress(packed(COLOUR, ".jpg") + bytes(100), "mjpeg")[0].shape == COLOUR.shape


def test_a_claim_of_over_64_megapixels_is_refused_without_decoding(monkeypatch):
    jpeg, png = bytearray(packed(COLOUR, ".jpg")), bytearray(packed(COLOUR, ".png"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 9000, 9000)
    struct.pack_into(">II", png, 16, 9000, 9000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    monkeypatch.delattr(cv2, "imdecode")
    for data in jpeg, png:
        with pytest.raises(ValueError, match="9000x9000 is too large"):
            decompress(data, "")
