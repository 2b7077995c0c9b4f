"""Every kind of bag, whole and cut short."""

import re
import shutil
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
import zstandard
from mcap.records import Statistics

from superpixel_ros import segment
from superpixel_ros.bags.reader import Bag
from superpixel_ros.io.messages import read_labels, read_stamp
from testbed.bag_formats import (
    ENTRIES,
    FORMATS,
    FRAMES,
    bare_file,
    data_file,
    foreign_mcap,
    read_pixels,
    ros1,
    zstd_file,
)
from testbed.camera_bag import write_bag


def assert_are_the_first_frames(labels):
    assert [read_stamp(each) for each in labels] == [entry.time for entry in ENTRIES[: len(labels)]]
    for message, frame in zip(labels, FRAMES, strict=False):
        assert np.array_equal(read_labels(message), segment(frame).labels)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_librarys_labels_under_the_original_stamps(run, read, name):
    assert run(FORMATS[name](), "-o", "out").status == 0
    assert len(read("out")) == len(FRAMES)
    assert_are_the_first_frames(read("out"))


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_bag_yields_its_whole_frames_and_fails(run, read, name):
    bag = FORMATS[name]()
    file = data_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 5 // 8])  # within frame 7
    ran = run(bag, "-o", "out")
    assert ran.status == 1 and "truncated or damaged" in ran.err
    assert 6 <= len(read("out")) <= 7  # Compression works in blocks, which go whole or not at all.
    assert_are_the_first_frames(read("out"))


@pytest.mark.parametrize("name", FORMATS)
def test_no_cut_goes_unnoticed_or_alters_a_message(name):
    bag = FORMATS[name]()
    file = data_file(bag)
    whole = file.read_bytes()
    for size in (*range(0, len(whole), len(whole) // 9), 7, 100, len(whole) - 30):
        file.write_bytes(whole[:size])
        try:
            with Bag(bag) as opened:
                got = [bytes(record.message().data) for record in opened.records(["/image"])]
        except ValueError as error:
            assert "no message can be read" in str(error)
        else:
            assert opened.damage or len(got) == len(FRAMES)
            assert got == [frame.tobytes() for frame in FRAMES[: len(got)]]


@pytest.fixture
def split_bag():
    """Twelve files without metadata, as a recorder that was killed leaves them."""
    Path("split").mkdir()
    for index, entry in enumerate(ENTRIES):
        data_file(write_bag(Path(f"part{index}"), [entry])).rename(f"split/split_{index}.mcap")
    return Path("split")


def test_a_split_bag_is_read_in_the_order_of_its_numbers(run, read, split_bag):
    (split_bag / "metadata.yaml").touch()
    assert run(split_bag, "-o", "out").status == 0
    assert [read_stamp(each) for each in read("out")] == [entry.time for entry in ENTRIES]


def test_a_lost_file_is_named_and_the_others_are_read(run, read, split_bag):
    listed = {"relative_file_paths": ["split_0.mcap", "lost.mcap", "split_2.mcap"]}
    (split_bag / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": listed}))
    ran = run(split_bag, "-o", "out")
    assert ran.status == 1 and "lost.mcap is missing" in ran.err
    assert len(read("out")) == 2


def test_messages_left_in_sqlites_log_are_read(run, read):
    with closing(sqlite3.connect(bare_file("sqlite3"), isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 100, data FROM messages"
        )
        for ending in "", "-wal":
            shutil.copy(f"renamed.data{ending}", f"killed.db3{ending}")
    assert run("killed.db3", "-o", "out").status == 0
    assert len(read("out")) == 2 * len(FRAMES)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent", "does not exist"), (".", "is not a bag"), ("notes.txt", "is not an MCAP")],
)
def test_what_is_no_bag_is_refused(run, tmp_path_factory, path, cause):
    Path("notes.txt").write_text("Second half")
    ran = run(path, "-o", tmp_path_factory.mktemp("elsewhere"))
    assert ran.status == 1 and cause in ran.err


WHOLE = [frame.tobytes() for frame in FRAMES], []


def test_an_mcap_file_without_message_counts_is_counted(monkeypatch):
    write = Statistics.write
    monkeypatch.setattr(
        Statistics, "write", lambda self, to: write(replace(self, channel_message_counts={}), to)
    )
    with Bag(foreign_mcap()) as bag:
        assert bag.topics["/image"].messages == len(FRAMES)
    assert read_pixels(bag.path) == WHOLE


def test_a_ros1_index_that_points_beside_its_messages_loses_none():
    data = bytearray(ros1().read_bytes())
    for entry in ENTRIES:  # The index has a message's time again, followed by its offset.
        time = struct.pack("<II", *divmod(entry.time, 10**9))
        place = re.search(rb"(?s)op=\x04.{20,90}?" + re.escape(time), data).end()
        data[place] ^= 1
    Path("old.bag").write_bytes(data)
    assert read_pixels("old.bag") == WHOLE


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("unfinished", ["", "packed", "plain"])
@pytest.mark.parametrize("size", [0, 500_000])
def test_a_file_beside_its_compressed_twin_is_read_once(storage, unfinished, size):
    packed = data_file(zstd_file(storage))
    (packed.parent / "metadata.yaml").unlink()
    plain = packed.with_suffix("")
    plain.write_bytes(zstandard.decompress(packed.read_bytes()))
    if file := {"packed": packed, "plain": plain}.get(unfinished):
        file.write_bytes(file.read_bytes()[:size])
    assert read_pixels(packed.parent) == WHOLE


def test_a_ros1_bag_beside_its_backup_is_read_once():
    shutil.copy(ros1(), "old.orig.bag")
    assert read_pixels(".") == WHOLE


def test_overlapping_chunks_are_read_in_the_order_of_their_times(monkeypatch):
    monkeypatch.setattr("testbed.bag_formats.ENTRIES", ENTRIES[1::2] + ENTRIES[::2])
    assert read_pixels(foreign_mcap()) == read_pixels(ros1()) == WHOLE


def test_a_bags_topics_are_listed_without_numba_or_the_bag_libraries(camera_bag):
    program = (
        "import sys; sys.modules.update(numba=None, rosbags=None, mcap=None, cv2=None);"
        "from superpixel_ros.bags.paths import Path, listed_topics;"
        f"assert listed_topics(Path({str(camera_bag)!r}))['/eye/image'][1] == 6"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])
