"""The stream under a fake clock, against a few plain lines that say what should pair."""

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.stream import processor
from superpixel_ros.stream.camera import PATIENCE_NS, Stream
from superpixel_ros.stream.processor import Fault, FrameProcessor
from testbed.camera_bag import FRAMES, calibration_entry, image_entry

MS, GREY = 10**6, FRAMES[0, :48]
START, PERIOD = 100_000 * MS, 40 * MS
CLOCKS = {
    "good": lambda turn: START + turn * PERIOD,
    "unset": lambda turn: 0,
    "constant": lambda turn: START,
    "whole seconds": lambda turn: (START + turn * PERIOD) // 10**9 * 10**9,
    "looping": lambda turn: START + turn % 30 * PERIOD,
    "short loop": lambda turn: START + turn % 7 * PERIOD,
}


def stream_with(*sides, **given):
    settings = {name: option.default for name, option in NODE_OPTIONS.items()} | given
    return Stream(settings, {name: f"/{name}" for name in ("image", *sides)})


def message(stamp, turn=0, name="image"):
    """Return a message whose content says in which turn it was sent."""
    if name == "camera_info":
        return calibration_entry("", stamp, focal=turn).message
    return image_entry("", stamp, np.array([[turn + 1]], np.uint16)).message


def turn_of(got):
    if got is None:
        return None
    return round(got.k[0]) if hasattr(got, "k") else int(got.data.view(np.uint16)[0]) - 1


def paired(name, frames, sides, by_stamp=True):
    """Play (arrival, stamp, turn) of both topics. Return the side's turn by each frame's."""
    stream, found = stream_with(name, pair_by_stamp=by_stamp, queue_depth=1000), []
    stream.sides[name].is_expected = True
    events = sorted([(*each, "image") for each in frames] + [(*each, name) for each in sides])
    for now, stamp, turn, topic in events:
        assert stream.add(topic, message(stamp, turn, topic), now) is None
        found += stream.paired(now)
    found += stream.paired(None)
    assert [turn_of(each.message) for each in found] == [turn for *_, turn in frames]
    return {turn_of(each.message): turn_of(each.side(name).message) for each in found}


def sent(random, stamp_of, share=1.0, delay_ms=0, jitter_ms=0, turns=range(90)):
    """Return what arrives of a topic. DDS keeps its order."""
    kept = [turn for turn in turns if random.random() < share]
    times = [turn * PERIOD + round((delay_ms + random.uniform(0, jitter_ms)) * MS) for turn in kept]
    return [(now, stamp_of(turn), turn) for now, turn in zip(sorted(times), kept, strict=True)]


@pytest.mark.parametrize("name", ["mask", "camera_info"])
@pytest.mark.parametrize("delay_ms", [-900, -50, 0, 50, 900])
@pytest.mark.parametrize("seed", range(5))
def test_a_frame_takes_the_newest_mask_or_calibration_that_is_not_later(name, delay_ms, seed):
    random, early = np.random.default_rng(seed), seed % 2
    frames = sent(random, CLOCKS["good"], 0.8, jitter_ms=30)
    sides = sent(random, lambda turn: CLOCKS["good"](turn) - early, 0.6, delay_ms, 30, range(3, 90))
    turns = [turn for *_, turn in sides]
    before_any = turns[0] if name == "camera_info" else None
    assert paired(name, frames, sides) == {
        own: max((turn for turn in turns if turn <= own), default=before_any) for *_, own in frames
    }


@pytest.mark.parametrize(
    ("clock", "every"),
    [*((name, 1) for name in CLOCKS), *((name, 12) for name in ("unset", "constant", "looping"))],
)
@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_stamps_a_mask_holds_from_the_frame_that_it_precedes(clock, every, seed):
    random = np.random.default_rng(seed)
    frames = sent(random, CLOCKS[clock], 0.9)
    sides = sent(random, CLOCKS[clock], delay_ms=-1, turns=range(0, 90, every))
    assert paired("mask", frames, sides) == {
        own: max(turn for *_, turn in sides if turn <= own) for *_, own in frames
    }


@pytest.mark.parametrize("offset_s", [None, -37.01, 37.01, 1.7e9])
def test_a_mask_by_another_clock_or_by_none_holds_from_its_arrival(offset_s):
    def stamp_of(turn):
        return 0 if offset_s is None else CLOCKS["good"](turn) + int(offset_s * 1e9)

    random = np.random.default_rng(0)
    sides = sent(random, stamp_of, delay_ms=-1, turns=(0, 22, 60))
    assert paired("mask", sent(random, CLOCKS["good"]), sides) == {
        own: max(turn for *_, turn in sides if turn <= own) for own in range(90)
    }


@pytest.mark.parametrize("by_stamp", [False, True], ids=["live", "by stamp"])
@pytest.mark.parametrize("delay_ms", [-70, 0, 60])
@pytest.mark.parametrize("clock", ["good", "looping"])
@pytest.mark.parametrize("seed", range(4))
def test_a_frame_takes_the_depth_of_its_instant_or_none(seed, clock, delay_ms, by_stamp):
    random, offset = np.random.default_rng(seed), (seed - 2) * 7 * MS
    frames = sent(random, CLOCKS[clock], 0.8, jitter_ms=15)
    sides = sent(random, lambda turn: CLOCKS[clock](turn) + offset, 0.9, delay_ms, 15)
    turns = {turn for *_, turn in sides}
    found = paired("depth", frames, sides, by_stamp)
    # After a wait in vain, a live frame does not wait until depth is heard again.
    sure = [own for own in found if by_stamp or {own - 1, own - 2} <= turns]
    assert [found[own] for own in sure] == [own if own in turns else None for own in sure]
    assert all(found[own] in (own, None) for own in found)


@pytest.mark.parametrize("by_stamp", [False, True], ids=["live", "by stamp"])
@pytest.mark.parametrize("delay_ms", [-8, 8])
@pytest.mark.parametrize("clock", CLOCKS)
def test_whatever_the_stamps_a_loss_shifts_no_other_frames_depth(clock, delay_ms, by_stamp):
    random = np.random.default_rng(0)
    frames = sent(random, CLOCKS[clock], turns=set(range(90)) - {40})
    sides = sent(random, CLOCKS[clock], delay_ms=delay_ms, turns=set(range(90)) - {17})
    found = paired("depth", frames, sides, by_stamp)
    assert all(found[own] == own for own in found.keys() - {17})


@pytest.mark.parametrize("odd", [0, 5, 10**18])
@pytest.mark.parametrize("name", ["mask", "depth"])
@pytest.mark.parametrize("topic", ["frames", "sides"])
def test_one_odd_stamp_disturbs_no_other_frame(name, topic, odd):
    random, clocks = np.random.default_rng(0), dict.fromkeys(("frames", "sides"), CLOCKS["good"])
    clocks[topic] = lambda turn: odd if turn == 9 else CLOCKS["good"](turn)
    found = paired(name, sent(random, clocks["frames"]), sent(random, clocks["sides"], delay_ms=5))
    assert all(found[own] == own for own in found.keys() - {9})


def test_a_frame_waits_for_a_topic_only_while_it_may_come():
    stream = stream_with("mask", pair_by_stamp=True, queue_depth=9)
    stream.add("image", message(START), 0)
    assert len(list(stream.paired(0))) == 1  # It has no publisher.
    stream.add("mask", message(START), 1)
    stream.add("image", message(START + PERIOD), 2)
    assert not list(stream.paired(PATIENCE_NS - MS))
    assert len(list(stream.paired(PATIENCE_NS + MS))) == 1


def test_a_live_frame_takes_the_latest_mask_at_once_and_only_the_newest_frame_waits():
    stream = stream_with("mask")
    for turn in range(3):
        stream.add("mask", message(10**18 - turn, turn), turn)
        stream.add("image", message(START + turn, turn), turn)
    assert stream.drop_overflow() == 2
    (frame,) = stream.paired(2)
    assert turn_of(frame.message) == turn_of(frame.side("mask").message) == 2


def test_the_queue_is_bounded_in_bytes():
    stream, dropped = stream_with(queue_depth=1000, queue_mb=1), 0
    for stamp in range(30):
        stream.add("image", image_entry("", stamp, np.zeros((250, 400), np.uint8)).message, 0)
        dropped += stream.drop_overflow()
    assert (dropped, stream.room) == (20, 10)
    assert [each.message.header.stamp.nanosec for each in stream.paired(0)] == list(range(20, 30))


def test_faults_come_back_as_values_and_the_next_frame_is_answered(recwarn):
    stream, good = stream_with("mask", "camera_info"), image_entry("", 1, GREY).message
    bad, info = image_entry("", 1, GREY).message, calibration_entry("", 1, focal=20).message
    bad.step, info.d[0] = 1, -0.9
    assert stream.add("mask", bad, 0)[::2] == ("/mask", "message ignored")
    for name, each in ("camera_info", info), ("image", bad), ("image", good):
        assert stream.add(name, each, 0) is None
    fault, answer = stream.ready(0)
    assert fault[::2] == ("/image", "frame dropped") and "step" in fault.cause
    assert np.array_equal(answer.result.labels, segment(GREY).labels)
    assert answer.faults == (Fault("/camera_info", processor.BEYOND_THE_LENS, "bearings are NaN"),)
    assert not recwarn


def test_any_error_of_a_frame_is_a_fault(tmp_path, monkeypatch):
    for reader in "read_frame", "read_image":
        monkeypatch.setattr(processor, reader, lambda *_: [][0])
    stream = stream_with()
    stream.add("image", message(1), 0)
    assert next(stream.ready(0)).cause == "IndexError: list index out of range"
    with pytest.raises(ValueError, match="IndexError: list index"):
        FrameProcessor({}).process_file(tmp_path / "a.png")


@pytest.mark.parametrize(("projection", "faults"), [("planar", 1), ("equirectangular", 0)])
def test_a_camera_info_that_does_not_fit_is_no_fault_of_a_panorama(projection, faults):
    stream = stream_with("camera_info", projection=projection, vertical_fov_deg=90)
    info = calibration_entry("", 5).message
    info.width *= 3
    stream.add("camera_info", info, 0), stream.add("image", image_entry("", 5, GREY).message, 0)
    assert len(next(stream.ready(0)).faults) == faults == bool(stream.processor.calibration.fault)
