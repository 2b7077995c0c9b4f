import itertools
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import MarkerArray

from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.in_process import InProcessSegmenter
from superpixel_ros.ros.node import diagnostics, outputs
from testbed.session import IS_FAST_DDS, IS_NUMBERED, frame


def test_no_publisher_is_logged_once_with_the_cameras_that_exist(session, report_saying, capfd):
    session.probe.create_publisher(Image, "/a_camera", 1)
    for output in "labels", "classes":
        session.probe.create_publisher(Image, f"superpixels_2/{output}", 1)
    session.node()
    for _ in range(3):
        (status,) = report_saying(f"no publisher on {session.namespace}/image").status
    assert status.level == DiagnosticStatus.ERROR
    assert "remap image to one of /a_camera" in status.message
    assert f"{session.namespace}/superpixels" not in status.message
    assert capfd.readouterr().err.count("no publisher") == 1


@pytest.mark.parametrize(
    ("parameters", "qos", "cure"),
    [
        ({}, 1, "check that the camera is streaming"),
        ({}, qos_profile_sensor_data, "fastdds.xml" if IS_FAST_DDS else "receive buffer"),
        ({"input_reliability": "reliable"}, qos_profile_sensor_data, "input_reliability:=auto"),
        ({"qos_overrides.{}/image.subscription.durability": "transient_local"}, 1, "overrides"),
    ],
    ids=["idle", "lost", "reliability", "durability"],
)
def test_a_publisher_without_frames_gets_its_cure(
    session, report_saying, capfd, parameters, qos, cure
):
    session.probe.create_publisher(Image, "image", qos)
    session.node(**{name.format(session.namespace): each for name, each in parameters.items()})
    (status,) = report_saying("has a publisher, but no frame arrives").status
    assert status.level == DiagnosticStatus.ERROR
    assert cure in status.message
    assert status.message in capfd.readouterr().err


def test_a_compressed_camera_on_the_raw_topic_gets_its_cure(session, report_saying):
    session.node(image_transport="raw")
    with type(session)() as other:  # One participant cannot give a topic two types.
        other.probe.create_publisher(CompressedImage, f"{session.namespace}/image", 1)
        assert "image_transport:=auto" in report_saying("no frame arrives").status[0].message


def test_with_nobody_listening_frames_are_counted_but_not_segmented(
    session, report_saying, picture
):
    session.node()
    camera = session.publisher()

    def arrivals():
        report = report_saying("nobody listens", lambda: camera.publish(frame(picture())))
        return report if float(read_values(report)["input_rate_hz"]) else None

    report = session.wait_for(arrivals)
    assert report.status[0].level == DiagnosticStatus.OK
    assert float(read_values(report)["output_rate_hz"]) == 0
    assert read_values(report)["p50_ms"] == "unknown"


def test_the_figures_count_what_happened(session, report_saying, picture):
    session.node(budget_ms=0.001)
    labels, camera = session.output("labels"), session.publisher()

    def send_old_frame():
        session.ask(camera, frame(picture(), time.time_ns() - 100 * 10**9), labels)

    report = report_saying("overrun", send_old_frame)
    values = read_values(report)
    assert report.status[0].level == DiagnosticStatus.WARN
    assert float(values["input_rate_hz"]) == float(values["output_rate_hz"]) > 0
    assert 0 < float(values["p50_ms"]) <= float(values["p99_ms"])
    assert 100_000 <= float(values["input_age_ms"]) < 130_000

    for _ in range(4):  # The last takes the place of the others.
        camera.publish(Image(encoding="bgr8"))
    values = read_values(report_saying("bad frames: bgr8 0x0 is empty"))
    assert (values["overruns"], values["bad_frames"]) == (str(len(labels)), "1")
    assert values["skipped_frames"] == ("3" if IS_NUMBERED else "unknown")


@pytest.mark.parametrize("algorithm", ["plant", "snic"])
def test_a_deadline_that_leaves_rectangles_warns_until_it_is_lifted(
    session, report_saying, picture, capfd, algorithm
):
    ours = session.node(budget_ms=0.001, algorithm=algorithm)
    labels, camera = session.output("labels"), session.publisher()

    def send():
        session.ask(camera, frame(picture(0, 320, 240)), labels)

    report = report_saying("rectangles", send)
    assert report.status[0].level == DiagnosticStatus.WARN
    assert int(read_values(report)["degraded_frames"]) > 0
    assert capfd.readouterr().err.count("rectangles") == 1
    ours.set_parameters([Parameter("budget_ms", value=0.0)])
    assert report_saying("running", send).status[0].level == DiagnosticStatus.OK


def test_only_a_mask_that_hides_everything_warns(session, report_saying, picture):
    session.node(budget_ms=0)
    labels, camera, masks = session.output("labels"), session.publisher(), session.publisher("mask")
    for mask, text, level in (
        ([[0, 0]], "every pixel is masked", DiagnosticStatus.WARN),
        ([[0, 1]], "running", DiagnosticStatus.OK),
    ):
        masks.publish(frame(np.array(mask, np.uint8)))
        report = report_saying(text, lambda: session.ask(camera, frame(picture()), labels))
        assert report.status[0].level == level


@pytest.mark.parametrize("listed", [0, 3])
def test_a_good_replay_warns_of_nothing_from_start_to_end(
    session, report_saying, picture, capfd, listed
):
    session.node(preset="replay", replay_frames=listed)
    labels = session.output("labels")
    report_saying("waiting for a frame")
    player = session.publisher()
    session.spin(3 * diagnostics.SILENCE_S)  # its delay
    for stamp in range(3):
        session.ask(player, frame(picture(), stamp), labels)
    session.probe.destroy_publisher(player)
    (status,) = report_saying("the replay has ended").status
    is_known = listed or IS_NUMBERED
    assert status.message.endswith("3 of 3 frames were answered" if is_known else "sent is unknown")
    assert status.level == DiagnosticStatus.OK
    assert "WARN" not in capfd.readouterr().err


def test_a_replay_whose_player_never_comes_says_so(session, report_saying, monkeypatch):
    monkeypatch.setattr(diagnostics, "PLAYER_START_S", 0.2)
    session.node(preset="replay")
    assert report_saying("play the bag").status[0].level == DiagnosticStatus.ERROR


def test_a_camera_that_stops_is_not_told_to_remap(session, report_saying, picture):
    session.node()
    labels, camera = session.output("labels"), session.publisher()
    session.ask(camera, frame(picture()), labels)
    session.probe.destroy_publisher(camera)
    assert report_saying("it has stopped").status[0].level == DiagnosticStatus.ERROR


def test_a_replay_that_knows_its_bag_counts_frames_that_never_came(session, report_saying, picture):
    session.node(preset="replay", replay_frames=5)
    labels, player = session.output("labels"), session.publisher()
    session.ask(player, frame(picture()), labels)
    session.probe.destroy_publisher(player)
    (status,) = report_saying("the replay has ended; 1 of 5 frames were answered").status
    assert status.level == DiagnosticStatus.WARN


def test_frames_that_do_not_reach_an_idle_node_are_a_warning(session, report_saying, picture):
    session.node(budget_ms=0, n_segments=4)
    labels, camera = session.output("labels"), session.publisher()
    stamps, bursts = itertools.count(10**9, 33 * 10**6), itertools.cycle((1, 12, 9))

    def send():  # Only the last of a burst is left for the node to take.
        for stamp in itertools.islice(stamps, next(bursts)):
            camera.publish(frame(picture(0, 16, 16), stamp))
        session.wait_for(lambda: labels and read_stamp(labels[-1]) == stamp)
        session.spin(0.01)

    assert report_saying("lost on the way", send).status[0].level == DiagnosticStatus.WARN


@pytest.mark.parametrize("slow", ["callback", "markers"])
def test_frames_that_a_slow_callback_or_view_skips_are_not_said_to_be_lost(
    session, report_saying, picture, monkeypatch, slow
):
    def dawdle(*_arguments):
        time.sleep(0.3)
        return MarkerArray()

    if slow == "callback":
        node = session.add(Node("user", namespace=session.namespace, context=session.context))
        session.callback(InProcessSegmenter(node, dawdle, parameters={"budget_ms": 0}).close)
    else:
        monkeypatch.setattr(outputs, "graph_markers", dawdle)
        monkeypatch.setattr(outputs, "VIEW_PATIENCE_S", 0)
        session.node(budget_ms=0), session.output("markers")
    camera, stamps = session.publisher(), itertools.count(10**9, 33 * 10**6)

    def send():  # as many as a camera would meanwhile
        for stamp in itertools.islice(stamps, 9):
            camera.publish(frame(picture(0, 16, 16), stamp))

    # A report that falls between a burst and the slow step after it may see a true loss.
    for _ in range(4):
        assert report_saying("running", send).status[0].level == DiagnosticStatus.OK


@pytest.mark.parametrize(
    ("arrived", "busy_s", "is_loss"), [(18, 0.02, True), (18, 0.4, False), (4, 0.4, True)]
)
def test_a_stall_explains_only_its_share_of_30_frames(session, arrived, busy_s, is_loss):
    loop = session.node()._loop
    health = loop._diagnostics
    health._recent.update(arrived=arrived, unreceived=30 - arrived, busy_ns=int(busy_s * 1e9))
    assert bool(health._arrivals_if_few(loop._inputs["image"], 1.0)) == is_loss


@pytest.mark.parametrize(
    ("frames", "infos", "expected"),
    [
        ([0, 7, 10, 21, 23, 44], range(45), (6, 39)),
        ([0, 7, 10, 21, 23, 44], [], (6, 17)),
        (range(0, 45, 5), range(45), (9, 0)),
        ([0, 1, 2, 30, 31], [0, 1, 2, 30, 31], (5, 0)),
        ([0] * 9, [0] * 45, (1, 0)),
    ],
    ids=["lost", "lost without camera info", "throttled", "triggered", "unstamped"],
)
def test_without_numbers_losses_are_judged_by_stamps(frames, infos, expected):
    stamps = ([33 * 10**6 * turn for turn in turns] for turns in (frames, infos))
    assert diagnostics.losses_by_stamps(*stamps) == expected
