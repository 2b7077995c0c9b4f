"""A small file that unpacks to gigabytes is refused, and a large frame is not."""

import bz2
import struct
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import lz4.frame
import numpy as np
import pytest
import zstandard

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import CAMERA_INFO, IMAGE, Record
from superpixel_ros.bags.unpacking import MOST_BYTES, unpack
from superpixel_ros.images.encodings import MAX_PIXELS
from testbed.bag_formats import FORMATS, FRAMES, foreign_mcap, read_pixels, ros1, serialized
from testbed.camera_bag import image_entry

MIB = 2**20


def zstd_bomb(head, is_claimed, size=MOST_BYTES + MIB):
    packer = zstandard.ZstdCompressor(1).compressobj(len(head) + size if is_claimed else -1)
    parts = [head, *[bytes(MIB)] * (size // MIB)]
    return b"".join(map(packer.compress, parts)) + packer.flush()


def image_head(width, height):
    return struct.pack("<4s8xI4sII", b"\0\1\0\0", 4, b"eye", height, width)


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 80 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_claimed", [False, True])
@pytest.mark.parametrize(
    ("kind", "head", "size", "cause"),
    [
        (IMAGE, image_head(30_000, 30_000), 200 * MIB, "30000x30000 is too large"),
        (IMAGE, image_head(64, 48), 200 * MIB, "more than the limit"),
        (CAMERA_INFO, b"\0\1", MOST_BYTES + MIB, "limit of 1024 MiB"),
    ],
)
def test_a_message_is_refused(kind, head, size, cause, is_claimed):
    record = Record("/topic", kind, 0, zstd_bomb(head, is_claimed, size))
    with little_memory(), pytest.raises(ValueError, match=cause):
        record.message()


@pytest.mark.parametrize("is_claimed", [False, True])
def test_a_whole_file_is_refused(is_claimed):
    Path("in.mcap.zstd").write_bytes(zstd_bomb(b"\x89MCAP0\r\n", is_claimed))
    with little_memory(), pytest.raises(ValueError, match=r"limit of 1024 MiB.*zstd -d"):
        Bag("in.mcap.zstd")


@pytest.mark.parametrize(
    ("name", "pack"),
    [("zstd", zstandard.compress), ("lz4", lz4.frame.compress), ("bz2", bz2.compress)],
)
def test_a_chunk_is_refused_whatever_it_claims(name, pack):
    packed = pack(bytes(100 * MIB))
    for claimed in 0, 1000, 50 * MIB, 100 * MIB:
        with little_memory(), pytest.raises(ValueError, match=r"limit of 60 MiB|than it claims"):
            unpack(packed, name, "a chunk", claimed, limit=60 * MIB)


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_chunk_that_claims_too_much_is_named_and_the_others_are_read(kind):
    bag = foreign_mcap() if kind == "mcap" else ros1("LZ4")
    data = bytearray(bag.read_bytes())
    size = data.index(b"\4\0\0\0zstd") - 12 if kind == "mcap" else data.index(b"size=") + 5
    struct.pack_into("<I", data, size, MOST_BYTES + 1)
    bag.write_bytes(data)
    frames, [damage] = read_pixels(bag)
    assert "limit of 1024 MiB" in damage and frames == [each.tobytes() for each in FRAMES[3:]]


@pytest.mark.parametrize("is_claimed", [False, True])
def test_the_largest_frame_passes(is_claimed):
    frame = np.zeros((8000, MAX_PIXELS // 8000), np.uint8)
    frame[-1, -1] = 7
    data = serialized(image_entry("/image", 1, frame).message, "cdr")
    packed = zstandard.ZstdCompressor(1, write_content_size=is_claimed).compress(data)
    assert np.array_equal(Record("/image", IMAGE, 1, packed).message().data, frame.ravel())
    assert MAX_PIXELS * 16 + 32 * MIB < MOST_BYTES  # 32FC4, in a chunk with other messages


@pytest.mark.parametrize(
    "name", ["mcap, zstd chunks", "mcap, foreign", "mcap, zstd file", "ros1, bz2"]
)
def test_the_largest_frame_passes_in_a_chunk_or_file(monkeypatch, name):
    frame = np.zeros((8000, MAX_PIXELS // 8000), np.uint8)
    frame[::1000, -1] = 7
    monkeypatch.setattr("testbed.bag_formats.ENTRIES", [image_entry("/image", 1, frame)])
    frames, damage = read_pixels(FORMATS[name]())
    assert not damage and np.array_equal(np.frombuffer(frames[0], np.uint8), frame.ravel())
