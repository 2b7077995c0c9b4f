"""Image files and folders, as people keep them."""

import os
import struct
import tracemalloc

import cv2
import numpy as np
import pytest

from superpixel_ros.images.files import image_paths, read_image
from superpixel_ros.images.masks import read_mask

GREY = np.arange(48, dtype=np.uint8).reshape(6, 8)


@pytest.mark.parametrize(
    ("suffix", "image", "encoding"),
    [
        (".png", GREY, "mono8"),
        (".pgm", GREY.astype(np.uint16) * 300, "mono16"),
        (".tiff", GREY / np.float32(7), "32FC1"),
        (".bmp", np.dstack((GREY, GREY + 1, GREY + 2)), "bgr8"),
    ],
)
def test_a_file_keeps_its_depth_and_channels(tmp_path, suffix, image, encoding):
    path = tmp_path / f"zdjęcie 1{suffix.upper()}"
    path.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
    pixels, named = read_image(path)
    assert named == encoding
    np.testing.assert_array_equal(pixels, image)


@pytest.mark.parametrize("big_tiff", [False, True])
def test_a_band_that_a_tiff_calls_alpha_does_not_darken_its_colours(tmp_path, big_tiff):
    rgba = np.dstack((GREY + 200, GREY + 100, GREY, GREY * 5))
    pytest.importorskip("PIL.Image").fromarray(rgba).save(tmp_path / "a.tif", big_tiff=big_tiff)
    pixels, _ = read_image(tmp_path / "a.tif", "8UC4")
    np.testing.assert_array_equal(pixels, rgba[..., [2, 1, 0, 3]])


def test_a_photograph_is_turned_upright(tmp_path):
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = cv2.imencode(".jpg", GREY)[1].tobytes()
    path = tmp_path / "phone.jpg"
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert read_image(path)[0].shape == (8, 6)


@pytest.mark.parametrize("content", [None, b"", b"not an image"])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ValueError, match=r"cannot read .*a\.png: \w+"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("read", [read_image, read_mask])
@pytest.mark.parametrize(
    "name", ["~no such user/a.png", "a\0.png", "a\n.png", "a" * 5000, "\ud800", "pipe", "loop", "."]
)
def test_a_path_that_is_no_file_gets_one_line(tmp_path, monkeypatch, read, name):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(ValueError, match=r"\A(cannot|the path) .+\Z"):
        read(name)


def test_a_device_is_not_read():
    with pytest.raises(ValueError, match="device"):
        read_image(os.devnull)


def test_a_huge_file_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "huge.pgm").open("wb") as file:
        file.write(b"P5 9000 9000 255\n")
        file.truncate(file.tell() + 9000 * 9000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="9000x9000 is too large"):
        read_image(tmp_path / "huge.pgm")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6


def test_a_folder_lists_its_images_in_natural_order(tmp_path):
    with pytest.raises(ValueError, match="holds no images"):
        image_paths(tmp_path)
    for name in ("f10.png", "f2.JPG", "._f2.JPG", "notes.txt", "f1.png"):
        (tmp_path / name).touch()
    assert [path.name for path in image_paths(tmp_path)] == ["f1.png", "f2.JPG", "f10.png"]
