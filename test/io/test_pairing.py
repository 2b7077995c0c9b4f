"""On one clock, the replay rule does not depend on which topic is ahead."""

import numpy as np
import pytest

from superpixel_ros.io.pairing import ByStamp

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
