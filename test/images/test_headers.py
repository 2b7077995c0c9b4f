"""Every format's size is known from its header alone."""

import contextlib
import struct

import cv2
import numpy as np
import pytest

from superpixel_ros.images.headers import FORMATS, check_header, file_format

COLOUR = np.random.default_rng(0).integers(0, 256, (21, 300, 4), np.uint8)
FILES = {
    name: cv2.imencode(suffix, image, settings)[1].tobytes()
    for name, (suffix, image, *settings) in {
        "PNG": (".png", COLOUR),
        "JPEG": (".jpg", COLOUR[..., :3]),
        "BMP": (".bmp", COLOUR[..., :3]),
        "TIFF": (".tiff", COLOUR[..., :3]),
        "WebP lossless": (".webp", COLOUR[..., :3], cv2.IMWRITE_WEBP_QUALITY, 101),
        "WebP lossy": (".webp", COLOUR[..., :3], cv2.IMWRITE_WEBP_QUALITY, 80),
        "WebP alpha": (".webp", COLOUR, cv2.IMWRITE_WEBP_QUALITY, 80),
        "PGM": (".pgm", COLOUR[..., 0]),
        "PPM": (".ppm", COLOUR[..., :3], cv2.IMWRITE_PXM_BINARY, 0),
        "PFM": (".pfm", COLOUR[..., 0].astype(np.float32)),
    }.items()
}


def tiff(order, tags, big=False):
    start = (b"II" if order == "<" else b"MM") + (
        struct.pack(order + "HHHQQ", 43, 8, 0, 16, len(tags))
        if big
        else struct.pack(order + "HIH", 42, 8, len(tags))
    )
    entry = order + ("HHQH6x" if big else "HHIH2x")
    return start + b"".join(struct.pack(entry, tag, 3, 1, value) for tag, value in tags.items())


@pytest.mark.parametrize("name", FILES)
def test_the_header_gives_the_size_that_was_written(name):
    assert file_format(FILES[name]) == name.split()[0]
    assert next(FORMATS[name.split()[0]][1](FILES[name])) == (300, 21)


@pytest.mark.parametrize(
    "header",
    [
        tiff("<", {256: 9000, 257: 9000}),
        tiff(">", {254: 0, 256: 9000, 257: 9000}),
        tiff("<", {256: 9000, 257: 9000}, big=True),
        tiff(">", {256: 16, 257: 16, 322: 9000, 323: 9000}, big=True),
        b"BM" + bytes(12) + struct.pack("<Iii", 40, 9000, -9000),
        b"BM" + bytes(12) + struct.pack("<IHH", 12, 9000, 9000),
        b"RIFF....WEBPVP8X" + bytes(8) + (8999).to_bytes(3, "little") * 2,
        b"P6\r\n# 1 1 made by hand\r\n9000\t9000\r\n255\r\n",
        b"Pf\n9000 9000\n-1\n",
    ],
    ids=range(9),
)
def test_a_huge_claim_is_refused(header):
    with pytest.raises(ValueError, match="9000x9000 is too large"):
        check_header(header)


def test_a_format_whose_size_is_not_checked_is_not_read():
    with pytest.raises(ValueError, match="known format"):
        check_header(cv2.imencode(".ras", COLOUR[..., :3])[1].tobytes())


@pytest.mark.parametrize("name", [*FILES, "BigTIFF"])
def test_a_damaged_header_raises_nothing_but_value_errors(name):
    whole = FILES.get(name) or tiff("<", {256: 16, 257: 16}, big=True)
    for place in range(48):
        with contextlib.suppress(ValueError):
            check_header(whole[:place] + b"\xff" + whole[place + 1 :])
    with pytest.raises(ValueError, match=r"truncated|known format"):
        check_header(whole[:7])
