import numpy as np
import pytest

from superpixel_ros.stream.rig_pairing import MOST_FRAMES, RigPairing

MS = 1_000_000


def sets_of(streams, tolerance=60, delays=None, clocks=None, speed=1, polls=()):
    """Return each set's stamps in ms, and when it left. `streams` has each camera's stamps."""
    pairing = RigPairing(streams, tolerance * MS, 250 * MS)
    events = sorted(
        (stamp // speed + (delays or {}).get(name, 0), name, stamp + (clocks or {}).get(name, 0))
        for name, stamps in streams.items()
        for stamp in stamps
    )
    events = sorted([*events, *((now, "", 0) for now in polls)])
    sets, times = [], []
    for now, name, stamp in [*events, (None, None, None)]:
        if name:
            pairing.add(name, stamp, (stamp + 1) * MS, now * MS)
        for chosen in pairing.paired(None if now is None else now * MS):
            sets.append(chosen.frames)
            times.append(now)
    return sets, times, pairing


@pytest.mark.parametrize("seed", range(20))
def test_each_frame_of_the_first_camera_gets_the_nearest_of_the_others_whenever_they_come(seed):
    random = np.random.default_rng(seed)
    periods = {"a": 34, "b": 34, "c": 16, "d": 110}
    streams = {name: range(random.integers(30), 2000, period) for name, period in periods.items()}
    sets, *_ = sets_of(streams, delays={name: int(random.integers(60)) for name in streams})
    assert [each["a"] for each in sets if "a" in each][: len(streams["a"])] == list(streams["a"])
    assert sets == sets_of(streams)[0]
    for chosen in sets[:50]:
        for name, stamps in streams.items():
            assert abs(chosen[name] - chosen["a"]) == min(abs(x - chosen["a"]) for x in stamps)


def test_cameras_that_speed_up_stay_joined():
    stamps = np.cumsum([160] * 6 + [70] * 6).tolist()
    sets, *_ = sets_of({"a": stamps, "b": stamps}, delays={"b": 1})
    assert sets == [{"a": stamp, "b": stamp} for stamp in stamps]


@pytest.mark.parametrize("seed", range(20))
def test_at_uneven_rates_a_camera_is_joined_whenever_it_has_a_frame_within_the_tolerance(seed):
    random = np.random.default_rng(seed)
    tolerance = int(random.choice([10, 30, 60]))
    streams = {name: random.integers(20, 180, 60).cumsum().tolist() for name in "abc"}
    delays = {name: int(random.integers(60)) for name in streams}
    sets = sets_of(streams, tolerance, delays)[0][:60]
    assert [each["a"] for each in sets] == streams["a"]
    assert sets == sets_of(streams, tolerance)[0][:60]
    for chosen in sets:
        gaps = {name: min(abs(x - chosen["a"]) for x in own) for name, own in streams.items()}
        assert set(chosen) == {name for name, gap in gaps.items() if gap <= tolerance}


def test_a_camera_that_takes_the_lead_back_loses_no_frame():
    streams = {"a": [0, 200, 400, 1080, 1280], "b": range(0, 1400, 200)}
    sets, *_ = sets_of(streams)
    assert [each["a"] for each in sets if "a" in each] == streams["a"]


@pytest.mark.parametrize("period", [260, 500, 5000])
@pytest.mark.parametrize("delays", [{"b": 3, "c": 6}, {"a": 6, "b": 3}])
def test_cameras_slower_than_the_timeout_are_joined_at_once(period, delays):
    stamps = range(0, 10 * period, period)
    sets, times, pairing = sets_of(dict.fromkeys("abc", stamps), delays=delays)
    assert sets == [dict.fromkeys("abc", stamp) for stamp in stamps]
    assert times == [stamp + 6 for stamp in stamps]
    assert not pairing.is_silent("b", stamps.stop * MS)
    assert pairing.is_silent("b", (stamps.stop + 260) * MS)


@pytest.mark.parametrize("seed", range(5))
def test_cameras_on_one_trigger_are_joined_however_long_it_pauses(seed):
    stamps = np.random.default_rng(seed).choice([70, 100, 900, 9000], 40).cumsum().tolist()
    lags = {"delays": {"a": 20, "c": 40}, "clocks": {"b": 1, "c": 2}}
    sets, *_ = sets_of(dict.fromkeys("abc", stamps), **lags, polls=range(0, stamps[-1], 50))
    assert sets == [{"a": stamp, "b": stamp + 1, "c": stamp + 2} for stamp in stamps]


@pytest.mark.parametrize("speed", [0.05, 5])
def test_a_replay_is_joined_at_any_speed(speed):
    stamps = range(0, 5000, 200)
    sets, *_ = sets_of(dict.fromkeys("ab", stamps), delays={"b": 3}, speed=speed)
    assert sets == [{"a": stamp, "b": stamp} for stamp in stamps]


def test_a_slow_camera_serves_every_frame_of_a_fast_one_within_the_tolerance():
    sets, *_ = sets_of({"a": range(0, 6000, 40), "b": range(0, 6001, 400)}, tolerance=200)
    assert all(abs(each["b"] - each["a"]) <= 200 for each in sets[25:150])


@pytest.mark.parametrize("period", [200, 500, 2000])
def test_a_slow_camera_holds_up_a_fast_one_by_about_the_tolerance(period):
    streams = {"a": range(0, 12_000, 20), "b": range(0, 12_000, period)}
    sets, times, _ = sets_of(streams, delays={"b": 1})
    for chosen, left in zip(sets[300:550], times[300:550], strict=True):
        assert left - chosen["a"] <= 60 + 20  # The next frame is what wakes it.
        assert ("b" in chosen) == (min(abs(x - chosen["a"]) for x in streams["b"]) <= 60)


@pytest.mark.parametrize("stopping", "ab")
def test_a_slow_rig_does_not_go_on_waiting_for_a_stopped_camera(stopping):
    streams = dict.fromkeys("ab", range(0, 6000, 500)) | {stopping: range(0, 2000, 500)}
    sets, times, _ = sets_of(streams)
    assert sets[4:] == [{"ab".replace(stopping, ""): x} for x in range(2000, 6000, 500)]
    assert times[5:] == list(range(2500, 6000, 500))


def test_cameras_in_step_do_not_wait_for_a_further_frame():
    sets, times, _ = sets_of({"a": range(2, 500, 33), "b": range(0, 500, 33)})
    assert times[3:-1] == [each["a"] for each in sets[3:-1]]


@pytest.mark.parametrize("stopping", "ab")
def test_a_stopped_camera_is_left_out_and_taken_back(stopping):
    streams = {name: range(0, 3000, 40) for name in "ab"}
    streams[stopping] = [*range(0, 1000, 40), *range(2000, 3000, 40)]
    sets, times, _ = sets_of(streams, tolerance=20)
    running = "ab".replace(stopping, "")
    assert [each[running] for each in sets] == list(streams[running])
    joined = {each[stopping] for each in sets if stopping in each}
    assert joined | {2000} == set(streams[stopping])  # Nobody waits for its first frame.
    assert times[35:50] == [each[running] for each in sets[35:50]]


@pytest.mark.parametrize("offset", [10**6, -5000])
def test_a_camera_on_another_clock_is_named_and_awaited_only_until_its_next_frame(offset):
    streams = {name: range(10_000, 14_000, 40) for name in "ab"}
    streams["b"] = range(10_010, 14_000, 40)
    sets, times, _ = sets_of(streams, clocks={"b": offset})
    assert sets[:100] == [{"a": stamp} for stamp in streams["a"]]
    assert times[:100] == list(streams["b"])
    pairing = RigPairing("ab", 60 * MS, 250 * MS)
    for name, stamp in ("a", 10_000), ("b", 10_000 + offset):
        pairing.add(name, None, stamp * MS, 0)
    pairing.add("a", None, 10_000 * MS + 1, 0)
    next(pairing.paired(None))
    assert "within tolerance_ms, 60" in pairing.why_left_out("b", 0)[0]


def test_a_camera_that_is_near_enough_is_not_said_to_be_too_far():
    *_, pairing = sets_of({"a": range(0, 500, 40), "b": [472]})
    assert "just begun, or is much slower than a" in pairing.why_left_out("b", 500 * MS)[0]


@pytest.mark.parametrize("tolerance", [10, 60])
@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    "stamps",
    [[40, 80, 120, 160, 200] * 6, [0] * 30, [7] * 30, [1000 * (1 + n // 9) for n in range(30)]],
    ids=["looping", "unset", "constant", "whole seconds"],
)
def test_frames_of_one_turn_are_joined_whatever_their_stamps(stamps, order, tolerance):
    pairing, sets = RigPairing("ab", tolerance * MS, 250 * MS), []
    for turn, stamp in enumerate(stamps):
        for place, name in enumerate(order):
            now = (40 * turn + 3 * place) * MS
            pairing.add(name, turn, stamp * MS, now)
            sets += [each.frames for each in pairing.paired(now)]
    assert sets == [{"a": turn, "b": turn} for turn in range(30)]


def test_a_long_timeout_loses_no_frame():
    pairing, sets = RigPairing("ab", MS, 10**6 * MS), []
    for index in range(1, 3 * MOST_FRAMES):
        pairing.add("a", index, index * 10 * MS, index)
        sets += pairing.paired(index)
    sets += pairing.paired(None)
    assert [each.frames["a"] for each in sets] == list(range(1, 3 * MOST_FRAMES))
