"""Which camera info the node takes, and that its bearings are right or NaN."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, PointCloud2

from superpixel_ros.io.messages import read_table, read_values
from testbed.session import frame, header


def info(raw=100.0, rectified=70.0, frame_id="camera", **fields):
    """Return a calibration with these focal lengths in K and in P."""
    k = [raw, 0.0, 48.0, 0.0, raw, 32.0, 0.0, 0.0, 1.0]
    p = [rectified, 0.0, 48.0, 0.0, 0.0, rectified, 32.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    fields = {"width": 96, "height": 64, "k": k, "p": p, "r": np.eye(3).ravel(), **fields}
    message = CameraInfo(header=header(), **fields)
    message.header.frame_id = frame_id
    return message


@pytest.fixture
def focal_length(session, picture):
    """Return a function that sends calibrations and a frame, and tells which one the node used."""
    regions, publishers = session.collect("superpixels/regions", PointCloud2), {}

    def measure(image_topic, calibrations):
        for topic, message in {**calibrations, image_topic: frame(picture())}.items():
            if topic not in publishers:
                publishers[topic] = session.probe.create_publisher(type(message), topic, 1)
            publishers[topic].publish(message)
            session.spin(0.1)
        last = read_table(session.wait_for(lambda: regions).pop())[-1]
        return None if np.isnan(last["x"]) else round((last["u"] - 48) * last["z"] / last["x"])

    return measure


@pytest.mark.parametrize(
    ("rules", "calibrations", "expected"),
    [
        ([], {"front/camera_info": info(110.0)}, 110),
        ([], {"camera_info": info(120.0)}, 120),
        ([], {"camera_info": info(120.0, frame_id="rear")}, None),
        ([], {"front/camera_info": info(110.0), "camera_info": info(120.0)}, 110),
        (["camera_info:=mine"], {"mine": info(130.0), "front/camera_info": info(110.0)}, 130),
        (["camera_info:=mine"], {"front/camera_info": info(110.0)}, None),
        (
            ["camera_info:=camera_info"],
            {"camera_info": info(120.0), "front/camera_info": info(110.0)},
            120,
        ),
    ],
    ids=["beside", "plain", "another camera's", "both", "remapped", "remapped only", "to itself"],
)
def test_the_camera_info_is_found(session, focal_length, rules, calibrations, expected):
    session.node(*(word for rule in ("image:=front/rgb", *rules) for word in ("-r", rule)))
    assert focal_length("front/rgb", calibrations) == expected


@pytest.mark.parametrize(("topic", "by_name"), [("image_raw", 100), ("image_rect_color", 70)])
def test_the_topics_name_chooses_k_or_p_unless_the_parameter_does(
    session, focal_length, topic, by_name
):
    node = session.node("-r", f"image:={topic}")
    assert focal_length(topic, {"camera_info": info()}) == by_name
    for choice, expected in ("raw", 100), ("rectified", 70), ("auto", by_name):
        node.set_parameters([Parameter("calibration", value=choice)])
        assert focal_length(topic, {}) == expected


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (info(d=[1.0], distortion_model="unheard_of"), "unheard_of"),
        (info(float("nan")), "finite"),
        (info(height=96), "96x96"),
    ],
    ids=["model", "not a number", "shape"],
)
def test_a_bad_calibration_gives_nan_and_its_reason_until_a_good_one_comes(
    session, focal_length, report_saying, capfd, bad, cause
):
    session.node(budget_ms=0)
    assert focal_length("image", {"camera_info": info()}) == 100
    assert focal_length("image", {"camera_info": bad}) is None
    report = report_saying("bearings are NaN")
    assert report.status[0].level == DiagnosticStatus.WARN and cause in report.status[0].message
    assert read_values(report)["calibration"] == "unusable"
    assert capfd.readouterr().err.count(cause) == 1
    assert focal_length("image", {"camera_info": info()}) == 100
    assert read_values(report_saying("waiting for a frame"))["calibration"] == "raw"


def test_a_lens_model_that_ends_before_the_rim_is_reported(session, focal_length, report_saying):
    session.node(budget_ms=0)
    folded = info(40.0, d=[-0.5], distortion_model="plumb_bob")
    assert focal_length("image", {"camera_info": folded}) is None
    assert report_saying("rim").status[0].level == DiagnosticStatus.WARN


def test_an_uncalibrated_camera_is_noted_once_and_is_no_fault(
    session, focal_length, report_saying, capfd
):
    session.node(budget_ms=0)
    for _ in range(2):
        assert focal_length("image", {"camera_info": CameraInfo()}) is None
    assert read_values(report_saying("waiting for a frame"))["calibration"] == "uncalibrated"
    (line,) = [each for each in capfd.readouterr().err.splitlines() if "not calibrated" in each]
    assert "[INFO]" in line
