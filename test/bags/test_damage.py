"""Damage is reported as damage, wherever it lies, and costs no frame that can still be read."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from superpixel_ros.bags.reader import Bag
from testbed.bag_formats import FORMATS, FRAMES, bare_file, data_file, read_pixels, ros2_folder
from testbed.camera_bag import image_entry, write_bag

PIXELS = [frame.tobytes() for frame in FRAMES]
PAGE = 4096  # of SQLite. Without a checksum, zeros that reach no page's link are black pixels.
CHECKSUMMED = ["mcap, chunk CRCs", "mcap, file CRC", "mcap, no statistics", "mcap, foreign"]


def outcomes(bag, damaged):
    """Yield the frames and the damage that are read from each changed form of a bag's file."""
    file = data_file(bag)
    for place, content in damaged(file.read_bytes()):
        file.write_bytes(content)
        try:
            yield place, *read_pixels(bag)
        except ValueError as error:
            assert "no message can be read" in str(error) or "not a valid" in str(error)
            yield place, [], [error]


def zeroed(size, step):
    def forms(whole):
        last = len(whole) - size
        for start in (*range(0, last, step), *range(last - 2000, last, 97)):
            yield start, whole[:start] + bytes(size) + whole[start + size :]

    return forms


@pytest.mark.parametrize("name", CHECKSUMMED)
@pytest.mark.parametrize("size", [16, 4096])
def test_no_zeroed_block_escapes_a_checksum(name, size):
    for place, frames, damage in outcomes(FORMATS[name](), zeroed(size, 41_000)):
        assert damage or frames == PIXELS, place
        assert name == "mcap, file CRC" or set(frames) <= set(PIXELS), place


@pytest.mark.parametrize("name", ["mcap", "mcap, bare", "mcap, no chunks", "sqlite3, bare", "ros1"])
def test_zeros_across_messages_are_noticed_without_a_checksum(name):
    size = len(PIXELS[0]) + 8192
    for place, frames, damage in outcomes(FORMATS[name](), zeroed(size, 41_000)):
        assert damage, place
        assert "sqlite3" in name or set(frames) <= set(PIXELS), place


@pytest.mark.parametrize("name", [name for name in FORMATS if "bz2" not in name])
@pytest.mark.parametrize("filling", [b"", b"\0"], ids=["cut", "zeroed"])
def test_a_lost_tail_is_noticed_and_spares_the_frames_before_it(name, filling):
    def forms(whole):
        for size in 1, 9, 40, 300, 4095, 4096, 4097, 9000, 20_000, 150_000:
            if (changed := whole[:-size] + filling * size) != whole:
                yield size, changed

    for size, frames, damage in outcomes(FORMATS[name](), forms):
        is_within_pixels = filling and "sqlite3" in name and size < 2 * PAGE
        assert damage or frames == PIXELS or is_within_pixels, size
        assert frames[:8] == PIXELS[:8], size


@pytest.mark.parametrize("name", ["mcap, bare", "mcap, no chunks", "sqlite3, bare", "ros1"])
@pytest.mark.parametrize("filling", [b"", b"\0"], ids=["cut", "zeroed"])
def test_a_power_loss_near_the_end_of_a_frame_costs_only_that_frame(name, filling):
    def forms(whole):
        end = whole.index(PIXELS[6][-16:]) + 16
        for missing in 1, 16, 300:
            yield missing, whole[: end - missing] + filling * (len(whole) - end + missing)

    for missing, frames, damage in outcomes(FORMATS[name](), forms):
        assert damage and frames == PIXELS[:6], missing


def test_a_message_shorter_than_a_page_is_not_filled_up_where_sqlite3_is_cut():
    small = FRAMES[:, :30, :30] | 1
    bag = write_bag(
        Path("in"), [image_entry("/image", *each) for each in enumerate(small)], "sqlite3"
    )

    def forms(whole):
        yield 0, whole[: whole.index(small[6].tobytes()) + 1000]

    [(_, frames, damage)] = outcomes(bag, forms)
    assert damage and frames == [frame.tobytes() for frame in small[:6]]


@pytest.mark.parametrize(
    ("name", "command"),
    [("mcap", "mcap recover"), ("sqlite3", ".recover"), ("ros1", "rosbag reindex")],
)
def test_damage_is_reported_once_with_the_command_that_repairs_it(name, command):
    [(_, _, [line])] = outcomes(FORMATS[name](), lambda whole: [(0, whole[:600_000])])
    assert command in line


@pytest.mark.parametrize("name", ["mcap, chunk CRCs", "sqlite3", "ros1, bz2"])
def test_reading_goes_on_after_damage(name):
    def forms(whole):
        middle = len(whole) * 5 // 8  # within a chunk
        yield middle, whole[:middle] + bytes(20_000) + whole[middle + 20_000 :]

    [(_, frames, damage)] = outcomes(FORMATS[name](), forms)
    assert damage and len(frames) >= 8 and frames[-1] == PIXELS[-1]


def test_fewer_messages_than_the_metadata_lists_is_damage(run):
    bag = ros2_folder("sqlite3")
    with closing(sqlite3.connect(data_file(bag), isolation_level=None)) as database:
        database.execute("DELETE FROM messages WHERE id > 9")
    ran = run(bag, "-o", "out")
    assert ran.status == 1 and "lists 12 messages on /image, and its files hold 9" in ran.err


def test_a_zeroed_message_is_damage(run):
    with closing(sqlite3.connect(bare_file("sqlite3"), isolation_level=None)) as database:
        database.execute("UPDATE messages SET data = zeroblob(900) WHERE id = 2")
    ran = run("renamed.data", "-o", "out")
    assert ran.status == 1 and "a damaged message on /image" in ran.err


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("rows", [1, 7, 20, 160])
def test_black_pixels_at_the_end_are_no_damage(storage, rows):
    frames = FRAMES[:3].copy()
    frames[:, -rows:] = 0
    entries = [image_entry("/image", stamp, frame) for stamp, frame in enumerate(frames)]
    pixels = [frame.tobytes() for frame in frames]
    assert read_pixels(write_bag(Path("in"), entries, storage)) == (pixels, [])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_black_pixels_that_fill_a_disk_block_are_no_damage(storage):
    frames = FRAMES[:3].copy()
    frames[1].reshape(-1)[10_000 : 10_000 + PAGE] = 0
    entries = [image_entry("/image", stamp, frame) for stamp, frame in enumerate(frames)]
    pixels = [frame.tobytes() for frame in frames]
    assert read_pixels(write_bag(Path("in"), entries, storage)) == (pixels, [])


def test_a_chunk_of_other_topics_is_passed_over_unread():
    large = np.tile(FRAMES[0], (4, 4, 1))  # It fills a chunk.
    entries = [image_entry("/other", 1, large), image_entry("/image", 2, FRAMES[0])]
    file = data_file(write_bag(Path("two"), entries))
    whole = file.read_bytes()
    start = whole.index(large.tobytes()) - 200
    file.write_bytes(whole[:start] + bytes(200) + whole[start + 200 :])
    with Bag(file) as bag:
        assert not list(bag.records(["/other"])) and bag.damage
    assert read_pixels(file) == (PIXELS[:1], [])
