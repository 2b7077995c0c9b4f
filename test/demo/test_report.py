import pytest

from superpixel_ros.demo.report import ReceivedFrame, report

SENT = [index * 20_000_000 for index in range(4)]


def answers(stats):
    pairs = zip((3.0, 4.0, 104.0), stats, strict=True)
    return [ReceivedFrame(latency, (48, 64), 10, 21, each) for latency, each in pairs]


def test_a_rings_report_counts_the_frames_that_have_every_camera():
    stats = [{"stamp.front": "1", "stamp.back": back} for back in ("2", "", "3")]
    assert report(SENT, answers(stats)).endswith("Joined       2 of 3 frames with all 2 cameras")


def test_the_report_counts_lost_late_and_cut_frames():
    stats = [
        {"elapsed_ms": "2.0", "overran": overran, "stopped_by": stopped_by}
        for overran, stopped_by in [("false", "count"), ("false", "deadline"), ("true", "deadline")]
    ]
    assert report(SENT, answers(stats)).splitlines() == [
        "Camera       4 frames of 64x48 at 50.0 Hz",
        "Answered     3 frames (75.0%) at 37.5 Hz",
        "Graph        10 regions and 21 edges a frame",
        "In the node  p50 2.0 ms, p99 2.0 ms",
        "Latency      p50 4.0 ms, p99 102.0 ms, camera to subscriber",
        "Budget       2 of 3 frames in time, 2 cut short to fit",
    ]


def test_a_run_with_no_answer_is_a_failure():
    with pytest.raises(ValueError, match="0 of 4 frames were answered"):
        report(SENT, [])
