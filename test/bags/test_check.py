"""`--check`, and the replay of a run from its `~/stats`."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros.bags.reader import Bag
from superpixel_ros.io.messages import read_labels, read_stamp
from testbed.camera_bag import (
    FRAMES,
    STAMPS,
    Entry,
    calibration_entry,
    camera_entries,
    image_entry,
    write_bag,
)


def entries_of(path, keep=lambda record: True):
    with Bag(path) as bag:
        records = filter(keep, bag.records(bag.topics))
        return [Entry(record.topic, record.time, record.message()) for record in records]


def test_an_equal_run_passes_whatever_the_golden_bags_storage_and_node(run, camera_bag):
    run(camera_bag, "-o", "golden", "--storage=sqlite3", "--node=/front/cells")
    ran = run(camera_bag, "--check", "golden")
    assert ran.status == 0 and "Every frame equals golden" in ran.out


@pytest.mark.parametrize(
    ("place", "entry", "words"),
    [
        (
            11,
            image_entry("/eye/image", STAMPS[3], FRAMES[0], "nv12"),
            "pixels differ, the first at",
        ),
        (11, image_entry("/eye/image", STAMPS[3], FRAMES[3]), "the size is 64x72, golden 64x48"),
        (11, image_entry("/eye/image", STAMPS[3] + 1, FRAMES[3], "nv12"), "labels: the stamp is"),
        (9, calibration_entry("/eye/camera_info", STAMPS[3], 51), "regions: x differs in"),
    ],
    ids=["pixels", "size", "stamp", "bearings"],
)
def test_the_first_frame_that_differs_is_named_with_how(run, camera_bag, place, entry, words):
    run(camera_bag, "-o", "golden")
    entries = camera_entries()
    entries[place] = entry
    ran = run(write_bag(Path("changed"), entries), "--check", "golden")
    assert ran.status == 1 and "frame 3 (stamp" in ran.err and words in ran.err
    assert "4 frames segmented" in ran.out


def test_missing_and_extra_frames_and_a_missing_graph_differ(run, camera_bag):
    short = write_bag(Path("short"), camera_entries()[:12])
    run(camera_bag, "-o", "golden"), run(short, "-o", "short golden")
    for words, cause in (
        ([short, "--check=golden"], "the golden bag has 2 more"),
        ([camera_bag, "--check=short golden"], "labels end before it"),
        ([camera_bag, "--check=golden", "--no-graph"], "this run has no graph"),
        ([camera_bag, "--check", short], "has no labels messages"),
    ):
        ran = run(*words)
        assert ran.status == 1 and cause in ran.err


@pytest.fixture
def hasty(run, camera_bag):
    """The outputs of a run whose every frame was cut by its deadline."""
    ran = run(camera_bag, "-o", "hasty", "--budget-ms=0.001", "--n-segments=50")
    assert "6 cut by the deadline" in ran.out
    return Path("hasty")


def recording(*entries):
    return write_bag(Path("recording"), sorted(entries, key=lambda entry: entry.time))


def test_a_run_cut_by_its_deadline_replays_from_another_bags_stats(run, camera_bag, hasty):
    assert run(camera_bag, "--check", hasty, "--n-segments=50").status == 1
    assert run(camera_bag, "--check", hasty, "--replay-from", hasty).status == 0


def test_a_bag_that_holds_stats_replays_unless_told_otherwise(run, hasty):
    bag = recording(*camera_entries(), *entries_of(hasty))
    ran = run(bag, "--check", bag)
    assert ran.status == 0 and "Replaying the run on /superpixels/stats" in ran.out
    assert run(bag, "--check", bag, "--no-replay").status == 1
    assert "afresh, since" in run(bag, "-o", "out", "--n-segments=9").out
    assert (
        "had another n_segments" in run(bag, "-o", "b", "--n-segments=9", "--replay-from", bag).err
    )


def test_frames_that_the_node_or_the_recorder_dropped_shift_no_record(run, read, hasty):
    frames = [entry for entry in camera_entries() if entry.time != STAMPS[1]]
    bag = recording(*frames, *entries_of(hasty, lambda record: record.time != STAMPS[3]))
    assert "4 frames segmented, 0 skipped, 1 dropped by the node" in run(bag, "-o", "out").out
    live = {read_stamp(each): read_labels(each) for each in read(hasty)}
    assert all(np.array_equal(read_labels(each), live[read_stamp(each)]) for each in read("out"))


def test_a_replay_without_the_masks_that_were_used_is_refused(run, camera_bag, hasty):
    ran = run(camera_bag, "-o", "out", "--replay-from", hasty, "--mask-topic=")
    assert ran.status == 1 and "lacks the mask that the node used" in ran.err


@pytest.mark.parametrize("golden", ["golden", "bare.mcap", "bare.db3"])
def test_a_check_takes_its_settings_from_the_golden_bag(run, camera_bag, golden):
    cv2.imwrite("body.png", np.array([[0, 255]], np.uint8))
    storage = "sqlite3" if golden.endswith("db3") else "mcap"
    settings = "--n-segments=20", "--algorithm=snic", "--mask-file=body.png", "--mask-topic="
    run(camera_bag, "-o", "golden", "--storage", storage, *settings)
    for file in Path("golden").glob("golden_0.*"):
        shutil.copy(file, f"bare{file.suffix}")
    assert run(camera_bag, "--check", golden).status == 0
    assert run(camera_bag, "--check", golden, "--n-segments=20").status == 0
    ran = run(camera_bag, "--check", golden, "--n-segments=50")
    assert ran.status == 1 and "made with n_segments 20 (now 50)\n" in ran.err
    assert "version" not in ran.err
    Path("body.png").rename("moved.png")
    assert "give a copy with --mask-file" in run(camera_bag, "--check", golden).err
    assert run(camera_bag, "--check", golden, "--mask-file=moved.png").status == 0


def test_a_line_that_a_parameter_file_has_lost_fails_the_check(run, camera_bag):
    Path("robot.yaml").write_text("{n_segments: 20, algorithm: snic}")
    run(camera_bag, "-o", "golden", "--params-file=robot.yaml")
    Path("robot.yaml").write_text("{n_segments: 20}")
    ran = run(camera_bag, "--check=golden", "--params-file=robot.yaml")
    assert ran.status == 1 and "algorithm 'snic' (now 'plant')" in ran.err


def test_a_golden_bag_with_stats_is_replayed_and_must_hold_every_frame(run, camera_bag, hasty):
    assert run(camera_bag, "--check", hasty).status == 0
    assert "--replay-from hasty" in run(camera_bag, "--check", hasty, "--n-segments=50").err
    run(write_bag(Path("short"), camera_entries()[:12]), "-o", "cut", "--budget-ms=0.001")
    assert "labels end before it" in run(camera_bag, "--check=cut").err


def test_a_golden_bag_that_ignored_the_stats_is_checked_without_them(run, hasty):
    bag = recording(*camera_entries(), *entries_of(hasty))
    run(bag, "-o", "afresh", "--no-replay"), run(bag, "-o", "replayed")
    assert run(bag, "--check=afresh").status == run(bag, "--check=replayed").status == 0


def test_a_recordings_stats_give_the_options(run, camera_bag):
    run(camera_bag, "-o", "calm", "--budget-ms=60000", "--n-segments=20")
    bag = recording(*camera_entries(), *entries_of("calm"))
    assert run(camera_bag, "--check", bag, "--no-replay").status == 0


TOPICS = ["image", "camera_info", "mask", "labels", "regions", "edges", "stats"]


def recording_without(outputs, lost):
    """Return a recording of a camera and a node that lacks the frames `lost[name]` of a topic."""
    return recording(
        *(
            entry
            for entry in (*camera_entries(), *entries_of(outputs))
            if STAMPS.index(entry.time) not in lost.get(entry.topic.rpartition("/")[2], ())
        )
    )


@pytest.mark.parametrize("early", TOPICS)
@pytest.mark.parametrize("late", TOPICS)
def test_a_recording_is_compared_where_all_its_topics_run(run, hasty, late, early):
    lost = {late: [0, 1]}
    lost.setdefault(early, []).append(5)
    bag = recording_without(hasty, lost)
    ran = run(bag, "--check", bag)
    assert (ran.status, ran.err) == (0, "")
    assert "dropped" not in ran.out and "0 skipped" in ran.out
    # Every mask and calibration is the same, so any of them serves.
    lacking = sum(len(frames) for name, frames in lost.items() if name not in TOPICS[1:3])
    verdict = f"were recorded: {6 - lacking} frames" if lacking else "equals recording.\n"
    assert verdict in ran.out


def test_a_recording_with_no_frame_in_common_fails(run, hasty):
    bag = recording_without(hasty, {"labels": [0, 1, 2], "image": [3, 4, 5]})
    ran = run(bag, "--check", bag)
    assert ran.status == 1 and "has none of it" in ran.err


def test_a_recording_that_begins_late_still_shows_a_difference(run, hasty):
    bag = recording_without(hasty, {"labels": [0], "stats": [0, 1]})
    ran = run(bag, "--check", bag, "--no-replay")
    assert ran.status == 1 and "frame 1 (stamp" in ran.err
