"""The replay preset: every frame is answered, with the mask and calibration of its stamp."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo

from superpixel_ros import Segmenter
from superpixel_ros.io.messages import read_labels, read_stamp, read_table, read_values
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.stream import camera as stream
from testbed.session import frame, header


def mask_of(stamp):
    """Return a mask message that hides as many of a picture's columns as its stamp says."""
    return frame((np.arange(96) >= stamp).astype(np.uint8)[None], stamp)


def hidden_columns(labels):
    return [int((read_labels(each)[0] == MASKED).sum()) for each in labels]


def test_a_burst_is_answered_in_full_as_the_library_answers_it(session, picture):
    session.node(preset="replay", n_segments=20)
    labels, camera = session.output("labels"), session.publisher(qos=1000)
    # Deep pixels, because their scale carries over from frame to frame.
    images = [picture(seed, 32, 24)[..., 0].astype(np.uint16) * 3 + seed for seed in range(500)]
    for stamp, image in enumerate(images):
        camera.publish(frame(image, stamp))
    session.wait_for(lambda: len(labels) == len(images))
    segmenter = Segmenter(n_segments=20)
    for stamp, (image, answer) in enumerate(zip(images, labels, strict=True)):
        assert read_stamp(answer) == stamp
        assert np.array_equal(read_labels(answer), segmenter(image, stamp=stamp).labels)


@pytest.mark.parametrize("masks_first", [True, False])
def test_masks_pair_by_stamp_whichever_topic_is_ahead(session, picture, masks_first):
    session.node(preset="replay")
    labels, camera, masks = session.output("labels"), session.publisher(), session.publisher("mask")
    topics = [
        (masks, [mask_of(stamp) for stamp in (2, 3, 10, 30)]),
        (camera, [frame(picture(), stamp) for stamp in (1, 3, 9, 10, 20)]),
    ]
    for publisher, messages in topics if masks_first else reversed(topics):
        for message in messages:
            publisher.publish(message)
        session.spin(0.2)  # The node may now see this topic alone.
    session.wait_for(lambda: len(labels) == 5)
    assert hidden_columns(labels) == [0, 3, 3, 10, 10]


def test_calibrations_pair_by_stamp_after_the_player_has_left(session, picture):
    session.node(preset="replay")
    regions, camera = session.output("regions"), session.publisher()
    calibrations = session.publisher("camera_info", CameraInfo)
    for stamp in range(1, 31):
        k = [float(stamp), 0.0, 0.0, 0.0, 50.0, 0.0, 0.0, 0.0, 1.0]
        calibrations.publish(CameraInfo(header=header(stamp), width=96, height=64, k=k))
    for stamp in 10, 20, 30:
        camera.publish(frame(picture(), stamp))
    session.probe.destroy_publisher(camera), session.probe.destroy_publisher(calibrations)
    session.wait_for(lambda: len(regions) == 3)
    last_regions = [read_table(each)[-1] for each in regions]
    assert [round(each["u"] * each["z"] / each["x"]) for each in last_regions] == [10, 20, 30]


def test_a_mask_that_is_sent_once_holds_no_frame_for_ever(session, picture, monkeypatch):
    monkeypatch.setattr(stream, "PATIENCE_NS", 2 * 10**8)
    session.node(preset="replay")
    labels, camera = session.output("labels"), session.publisher()
    session.publisher("mask").publish(mask_of(4))
    for stamp in 5, 6, 7:
        camera.publish(frame(picture(), stamp))
    session.wait_for(lambda: len(labels) == 3)
    assert hidden_columns(labels) == [4, 4, 4]


@pytest.mark.parametrize(
    ("parameters", "replays"),
    [
        ({"preset": "replay", "budget_ms": 5.0}, True),
        ({"input_mode": "replay"}, True),
        ({"pair_by_stamp": True, "budget_ms": 0.0}, True),  # as released files have it
        ({"pair_by_stamp": True}, False),
        ({"preset": "replay", "input_mode": "live"}, False),
    ],
)
def test_only_a_replay_segments_frames_that_nobody_reads(session, picture, parameters, replays):
    session.node(**parameters)
    reports = session.collect("/diagnostics", DiagnosticArray)
    session.publisher().publish(frame(picture(), 1))

    def values_with_the_frame():
        ours = [each for each in reports if session.namespace[1:] in each.status[0].name]
        return [each for each in map(read_values, ours) if float(each["input_rate_hz"])]

    assert (session.wait_for(values_with_the_frame)[0]["p50_ms"] != "unknown") == replays
