"""Queues are bounded in bytes, and what they lose is counted."""

import re
import signal

import numpy as np
import pytest
from rclpy.duration import Duration
from sensor_msgs.msg import Image

from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.node import bounded_publisher as history
from superpixel_ros.ros.subscription import MatchingSubscription, in_order_of_sending
from testbed.process import READER
from testbed.session import IS_NUMBERED, frame

IMAGE = np.zeros((250, 400), np.uint8)  # a tenth of a megabyte


def test_frames_beyond_the_memory_are_dropped_and_the_log_has_their_total(
    session, report_saying, capfd
):
    node = session.node(
        preset="replay", queue_mb=1, n_segments=4, replay_frames=90 * (not IS_NUMBERED)
    )
    stats, player = session.output("stats"), session.publisher(qos=1000)
    for burst in range(3):  # The node runs only while the session spins.
        for stamp in range(30 * burst, 30 * burst + 30):
            player.publish(frame(IMAGE, stamp))
        session.wait_for(lambda last=stamp: stats and read_stamp(stats[-1]) == last)
    session.probe.destroy_publisher(player)
    assert [read_stamp(each) for each in stats[:10]] == list(range(20, 30))
    (reader,) = [each for each in node.subscriptions if each.topic_name.endswith("/image")]
    assert reader.qos_profile.depth * IMAGE.nbytes <= 1_000_000
    report_saying(f"the replay has ended; {len(stats)} of 90 frames were answered")
    least, total = re.findall(r"(at least )?(\d+) frames were lost", capfd.readouterr().err)[-1]
    assert bool(least) != IS_NUMBERED
    assert 20 <= int(total) <= 90 - len(stats) if least else int(total) == 90 - len(stats)


@pytest.mark.parametrize("stalls", [False, True], ids=["live reader", "stalled reader"])
def test_an_outputs_history_shrinks_only_for_a_stalled_reader(session, monkeypatch, stalls):
    node = session.node(preset="replay", queue_mb=8, n_segments=4)
    stats, player = session.output("stats"), session.publisher()
    reader = session.start([*READER, "labels"])
    session.wait_for(lambda: session.ask(player, frame(IMAGE), stats) and reader.has_said("rec"))
    if stalls:
        monkeypatch.setattr(history, "ACKNOWLEDGE_S", 0.1)
        reader.popen.send_signal(signal.SIGSTOP)
    for stamp in range(1, 31):
        assert read_stamp(session.ask(player, frame(IMAGE, stamp), stats)) == stamp
    (labels,) = [each for each in node.publishers if each.topic_name.endswith("/labels")]
    assert labels.qos_profile.depth == (10 if stalls else 1000)
    if not stalls:
        session.wait_for(lambda: reader.has_said("received 30."))
        assert all(reader.has_said(f"received {stamp}.") for stamp in range(1, 31))


@pytest.mark.parametrize("unmasked", [0, 2])
def test_queued_masks_of_another_clock_pair_in_their_order_of_arrival(session, picture, unmasked):
    session.node(preset="replay", n_segments=4)
    stats, player, masks = session.output("stats"), session.publisher(), session.publisher("mask")
    other_clock = [""] * unmasked + [str(10**18 + number) for number in range(6)]
    for number, stamp in enumerate(other_clock, 1):
        if stamp:
            masks.publish(frame(np.ones((1, 1), np.uint8), int(stamp)))
        player.publish(frame(picture(), number))
    session.wait_for(lambda: len(stats) == len(other_clock))
    assert [read_values(each)["mask_stamp"] for each in stats] == other_clock


def test_a_mask_that_comes_while_frames_are_being_taken_keeps_its_place(session):
    inputs = {
        name: MatchingSubscription(session.probe, [Image], name, print, 10)
        for name in ("mask", "image")
    }
    masks, player = session.publisher("mask"), session.publisher()

    def send(*publishers):  # Nothing spins, so only the loop below takes them.
        for publisher in publishers:
            publisher.publish(frame(IMAGE))
            assert publisher.wait_for_all_acked(Duration(seconds=30))

    send(player, player)
    taken = in_order_of_sending(inputs, ())
    assert next(taken)[1] == "image"
    send(masks, player)
    assert [name for _, name, _ in taken] == ["image", "mask", "image"]
