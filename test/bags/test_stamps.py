"""A recording replays exactly, and its check is true, whatever the stamps and whatever is lost."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros.bags.records import COMPRESSED_IMAGE, output_messages, stats_message
from superpixel_ros.io.messages import read_labels
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.stream.camera import Stream
from testbed.camera_bag import Entry, image_entry, stamped, write_bag
from testbed.footage import mosaic, panned

MS, TURNS = 10**6, 24
PICTURES = [each.copy() for each in panned(mosaic(60, 80), 1, 2, TURNS)]
MASKS = np.array([[[0, 1, 1]], [[1, 1, 0]]], np.uint8)
SKIPPED = {5, 6, 15}  # by the node
CLOCKS = {
    "good": lambda turn: (1000 + 40 * turn) * MS,
    "unset": lambda turn: 0,
    "coarse": lambda turn: (1 + turn // 9) * 1000 * MS,
    "one odd": lambda turn: (1000 + 40 * turn) * MS * (turn != 5),
    "looping": lambda turn: (1000 + 40 * (turn % 8)) * MS,
}


def live_run(clock, pictures=PICTURES):
    """Return each turn's messages by name. No two frames get the same options."""
    settings = {name: option.default for name, option in NODE_OPTIONS.items()}
    stream, turns = Stream(settings, {"image": "/eye/image", "mask": "/eye/mask"}), []
    for turn in range(TURNS):
        now, sent = (5000 + 40 * turn) * MS, {}
        if turn in (0, 11):
            sent["mask"] = image_entry("/eye/mask", 0, MASKS[turn // 11])._replace(time=now - 1)
        picture = pictures[turn % 8 if clock == "looping" else turn]
        sent["image"] = image_entry("/eye/image", CLOCKS[clock](turn), picture)._replace(time=now)
        for name, entry in sent.items():
            stream.add(name, entry.message, entry.time)
        stream.processor.configure({"n_segments": 10 + turn})
        (answer,) = stream.ready(now)
        inputs = stream.processor.inputs(answer, "/eye/image")
        outputs = output_messages(answer.result, answer.header)
        outputs["stats"] = stats_message(answer.result.stats, inputs, answer.header)
        for name, message in outputs.items() if turn not in SKIPPED else ():
            sent[name] = Entry(f"/superpixels/{name}", now + 9 * MS, message)
        turns.append(sent)
    return turns


def recording(turns):
    return write_bag(Path("recording"), [entry for sent in turns for entry in sent.values()])


def labels_of(turns):
    return [read_labels(sent["labels"].message) for sent in turns if "labels" in sent]


@pytest.mark.parametrize("clock", CLOCKS)
def test_every_answered_frame_is_replayed_and_compared(run, read, clock):
    turns = live_run(clock)
    ran = run(recording(turns), "-o", "out", "--check", "recording")
    assert (ran.status, ran.err) == (0, "")
    assert "21 frames segmented, 0 skipped, 3 dropped" in ran.out
    assert ran.out.endswith("Every frame equals recording.\n")
    assert np.array_equal([read_labels(each) for each in read("out")], labels_of(turns))


@pytest.mark.parametrize("lost", ["image", "labels", "regions", "stats"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_message_that_the_recorder_lost_costs_only_its_frame(run, clock, lost):
    turns = live_run(clock)
    del turns[10][lost], turns[0]["edges"], turns[-1]["stats"]
    ran = run(recording(turns), "--check", "recording")
    assert (ran.status, ran.err) == (0, "")
    assert "were recorded: 18 frames" in ran.out


def test_frames_whose_mask_the_recorder_lost_are_unrecorded(run):
    turns = live_run("good")
    del turns[0]["mask"]
    ran = run(recording(turns), "--check", "recording")
    assert ran.status == 0 and "were recorded: 12 frames" in ran.out


@pytest.mark.parametrize("turn", [0, 10, 23])
@pytest.mark.parametrize("clock", CLOCKS)
def test_one_wrong_pixel_is_found(run, clock, turn):
    turns = live_run(clock)
    labels = turns[turn]["labels"].message
    labels.data = labels.data.copy()
    labels.data[len(labels.data) // 2 + labels.step // 2] ^= 1
    ran = run(recording(turns), "--check", "recording")
    assert ran.status == 1 and f"frame {turn} (stamp" in ran.err and "1 of " in ran.err


def test_compressed_labels_are_checked(run):
    turns = live_run("good")
    for sent in (sent for sent in turns if "labels" in sent):
        data = cv2.imencode(".png", read_labels(sent["labels"].message))[1].ravel()
        fields = {"format": "16UC1; png compressed ", "data": data}
        packed = stamped("/superpixels/labels/compressed", 0, COMPRESSED_IMAGE, **fields)
        packed.message.header = sent["labels"].message.header
        sent["labels"] = packed._replace(time=sent["labels"].time)
        del sent["regions"], sent["edges"]
    assert "Every frame equals recording." in run(recording(turns), "--check", "recording").out
    assert "pixels differ" in run("recording", "--check", "recording", "--no-replay").err


def test_a_replay_of_other_pixels_says_that_it_is_not_exact(run):
    turns = live_run("good")
    turns[3]["image"].message.data = turns[20]["image"].message.data
    ran = run(recording(turns), "-o", "out")
    assert "21 frames segmented" in ran.out and "is not exact: 1 frames" in ran.err


@pytest.mark.parametrize(("clock", "is_guessed"), [("one odd", False), ("unset", True)])
def test_records_without_checksums_are_matched_by_time_and_say_so(run, read, clock, is_guessed):
    turns = live_run(clock)
    for sent in turns:
        for status in sent["stats"].message.status if "stats" in sent else ():
            status.values = [pair for pair in status.values if "checksum" not in pair.key]
    ran = run(recording(turns), "-o", "out")
    assert np.array_equal([read_labels(each) for each in read("out")], labels_of(turns))
    # The mask has no stamp either, so the frames before its change are in doubt.
    assert f"may not be exact: {21 if is_guessed else 9} frames" in ran.err
