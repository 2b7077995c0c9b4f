"""On one clock, the replay rule does not depend on which topic is ahead."""

import numpy as np
import pytest

from superpixel_ros.stream.pairing import ByStamp, Nearest

START, STEP = 100 * 10**9, 10**8


def paired(frames, values, is_calibration, lead):
    """Pair as the node does, when `lead` values arrive before the first frame."""
    rule = ByStamp(is_calibration=is_calibration)
    for stamp in values:
        rule.add(stamp, stamp)
    return [rule.take(stamp, min(lead + index, len(values))) for index, stamp in enumerate(frames)]


@pytest.mark.parametrize("is_calibration", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_a_backlog_changes_no_pair(seed, is_calibration):
    random = np.random.default_rng(seed)
    frames = [START + STEP * index for index in range(100)]
    values = [stamp - int(random.integers(2)) for stamp in frames[3:] if random.random() < 0.8]
    before_any = values[0] if is_calibration else None
    expected = [max((v for v in values if v <= stamp), default=before_any) for stamp in frames]
    for lead in 0, 1, 30, 100:
        assert paired(frames, values, is_calibration, lead) == expected


@pytest.mark.parametrize("stamp", [0, 10**18])
def test_a_frame_waits_for_only_one_value_of_another_clock(stamp):
    rule = ByStamp(is_calibration=True)
    assert not rule.is_settled(START, 0)
    rule.add(stamp, "calibration")
    assert rule.is_settled(START, 0) and rule.take(START, 0) == "calibration"


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("depth_first", [False, True])
@pytest.mark.parametrize("stamps", [[100, 133, 166] * 2, [0] * 4], ids=["looped", "unset"])
def test_each_frame_waits_for_the_depth_of_its_turn(stamps, depth_first, is_live):
    values = Nearest(20, is_live)
    for turn, stamp in enumerate(stamps):
        count = values.count + depth_first
        assert depth_first or not values.is_settled(stamp, count)
        values.add(stamp, turn)
        assert values.is_settled(stamp, count)
        assert values.take(stamp, count) == turn


def test_a_frame_takes_the_nearest_depth_within_the_tolerance_or_none():
    values = Nearest(20, is_live=False)
    for stamp in 90, 104, 150, 300:
        values.add(stamp, stamp)
    taken = [values.take(stamp, 4) for stamp in (50, 100, 133, 166, 200, 320, 321)]
    assert taken == [None, 104, 150, 150, None, 300, None]
