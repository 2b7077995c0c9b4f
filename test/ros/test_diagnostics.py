import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from superpixel_ros.messages import read_values
from superpixel_ros.ros import diagnostics, node
from superpixel_ros.ros.subscription import NUMBERS_MESSAGES
from testbed.session import frame


@pytest.fixture
def report_saying(session, monkeypatch):
    """Return a function that waits for a report whose summary holds a text. Time runs faster."""
    monkeypatch.setattr(node, "REPORT_S", 0.1)
    monkeypatch.setattr(diagnostics, "SILENCE_S", 0.25)
    reports = session.collect("/diagnostics", DiagnosticArray)

    def wait(text, meanwhile=lambda: None):
        def find():
            meanwhile()
            ours = [each for each in reports if session.namespace in each.status[0].hardware_id]
            return next((each for each in ours if text in each.status[0].message), None)

        reports.clear()
        return session.wait_for(find)

    return wait


def test_no_publisher_is_logged_once_with_the_cameras_that_exist(session, report_saying, capfd):
    session.probe.create_publisher(Image, "/a_camera", 1)
    session.probe.create_publisher(Image, "superpixels_2/labels", 1)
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
        ({}, 1, "fastdds.xml"),
        ({"input_reliability": "reliable"}, qos_profile_sensor_data, "input_reliability:=auto"),
        ({"qos_overrides.{}/image.subscription.durability": "transient_local"}, 1, "overrides"),
    ],
    ids=["lost", "reliability", "durability"],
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
    session.node()
    with type(session)() as other:  # One participant cannot give a topic two types.
        other.probe.create_publisher(CompressedImage, f"{session.namespace}/image", 1)
        assert "image_transport:=compressed" in report_saying("no frame arrives").status[0].message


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
    assert values["skipped_frames"] == ("3" if NUMBERS_MESSAGES else "0")
