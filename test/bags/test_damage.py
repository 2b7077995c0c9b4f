"""Damage is reported as damage, wherever it lies, and costs no frame that can still be read."""

from contextlib import closing
from pathlib import Path

import apsw
import numpy as np
import pytest

from superpixel_ros.bags.reader import Bag
from testbed.bag_formats import FORMATS, FRAMES, bare_file, data_file, read_pixels, ros2_folder
from testbed.camera_bag import image_entry, write_bag

PIXELS = [frame.tobytes() for frame in FRAMES]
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
        is_within_pixels = filling and "sqlite3" in name and size < 32
        assert damage or frames == PIXELS or is_within_pixels, size
        assert frames[:8] == PIXELS[:8], size


@pytest.mark.parametrize("name", ["mcap", "mcap, zstd chunks"])
def test_a_zeroed_block_within_a_frame_is_noticed_without_a_checksum(name):
    def forms(whole):
        for start in range(8192, len(whole) // 2, 40_960):
            yield start, whole[:start] + bytes(4096) + whole[start + 4096 :]

    for place, frames, damage in outcomes(FORMATS[name](), forms):
        assert damage and set(frames) <= set(PIXELS), place


@pytest.mark.parametrize("offset", [0, 777])
def test_no_zeroed_page_of_sqlite3_passes_for_pixels(offset):
    def forms(whole):
        for start in range(offset, 60 * 4096, 4096):
            yield start, whole[:start] + bytes(4096) + whole[start + 4096 :]

    for place, frames, damage in outcomes(FORMATS["sqlite3, bare"](), forms):
        assert damage or frames == PIXELS, place


@pytest.mark.parametrize("name", ["mcap, chunk CRCs", "sqlite3", "ros1, lz4"])
def test_reading_goes_on_after_damage(name):
    def forms(whole):
        middle = len(whole) // 2
        yield middle, whole[:middle] + bytes(20_000) + whole[middle + 20_000 :]

    [(_, frames, damage)] = outcomes(FORMATS[name](), forms)
    assert damage and len(frames) >= 8 and frames[-1] == PIXELS[-1]


def test_fewer_messages_than_the_metadata_lists_is_damage(run):
    bag = ros2_folder("sqlite3")
    with closing(apsw.Connection(str(data_file(bag)))) as database:
        database.execute("DELETE FROM messages WHERE id > 9")
    ran = run(bag, "-o", "out")
    assert ran.status == 1 and "lists 12 messages on /image, and its files hold 9" in ran.err


def test_a_zeroed_message_is_damage(run):
    with closing(apsw.Connection(str(bare_file("sqlite3")))) as database:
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


@pytest.mark.parametrize(
    "black",
    [
        pytest.param(np.s_[2, -7:], id="last rows"),
        pytest.param(np.s_[1, -7:], id="a page of rows"),
        pytest.param(np.s_[:, :64], id="whole sectors at the top"),
        pytest.param(np.s_[:, 30:94], id="whole sectors in the middle"),
        pytest.param(np.s_[2, -9:, -50:], id="a corner"),
        pytest.param(np.s_[2], id="a whole frame"),
        pytest.param(np.s_[:, -1, -50:], id="every frame"),
    ],
)
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_black_that_a_scene_explains_is_no_damage(black, storage):
    frames = FRAMES[:3] | 1
    frames[black] = 0
    entries = [image_entry("/image", stamp, frame) for stamp, frame in enumerate(frames)]
    pixels = [frame.tobytes() for frame in frames]
    assert read_pixels(write_bag(Path("in"), entries, storage)) == (pixels, [])


def test_a_topic_that_is_not_asked_for_is_passed_over_unread():
    entries = [image_entry(topic, 1, FRAMES[0]) for topic in ("/other", "/image")]
    file = data_file(write_bag(Path("two"), entries))
    whole = file.read_bytes()
    start = whole.index(PIXELS[0]) + 8192
    file.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
    with Bag(file) as bag:
        assert not list(bag.records(["/other"])) and bag.damage
    frames, damage = read_pixels(file)
    assert frames == PIXELS[:1] and not damage
