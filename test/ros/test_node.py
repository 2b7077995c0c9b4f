"""What the node publishes for good frames."""

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage

from superpixel_ros import segment
from superpixel_ros.io.messages import read_labels, read_stamp, read_table, read_values
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.ros.endpoints import with_data
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from testbed.session import frame, header


def test_outputs_equal_the_library_and_carry_the_header(session, picture):
    session.node(n_segments=30, budget_ms=0)
    outputs = {name: session.output(name) for name in MESSAGE_TYPES.keys() - {"classes"}}
    sent = frame(picture(), stamp=12_000_000_345)
    session.publisher().publish(sent)
    session.wait_for(lambda: all(outputs.values()))
    got = {name: messages[0] for name, messages in outputs.items()}

    expected = segment(picture(), n_segments=30)
    assert got["labels"].encoding == "16UC1"
    assert np.array_equal(read_labels(got["labels"]), expected.labels)
    assert read_table(got["regions"]).tobytes() == expected.regions.tobytes()
    assert read_table(got["regions"]).dtype == expected.regions.dtype
    assert np.array_equal(read_table(got["edges"]), expected.edges)
    assert (got["overlay"].encoding, got["overlay"].width) == ("bgr8", 96)
    assert got["overlay"].data != sent.data
    assert float(read_values(got["stats"])["stages_ms.publish"]) > 0
    assert all(each.header == sent.header for each in (*got.pop("markers").markers, *got.values()))


def test_outputs_are_reliable(session):
    session.node()
    for name in MESSAGE_TYPES:
        (offer,) = session.probe.get_publishers_info_by_topic(f"superpixels/{name}")
        assert offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_the_graph_appears_when_its_first_reader_does(session, picture):
    session.node(budget_ms=0)
    labels, camera = session.output("labels"), session.publisher()
    alone = session.ask(camera, frame(picture()), labels)
    regions = session.ask(camera, frame(picture()), session.output("regions"))
    assert regions.width == read_labels(alone).max() + 1


def test_size_and_encoding_may_change_mid_stream(session, picture):
    session.node(budget_ms=0)
    labels, camera = session.output("labels"), session.publisher()
    for image, encoding in (
        (picture(), "rgb8"),
        (picture(1, 33, 77)[..., 0], "mono8"),
        (picture(2, 40, 20)[..., :2], "yuyv"),
        (picture(3)[..., 0].astype(np.uint16) + 30_000, "mono16"),
        (picture(4, 1, 1), "bgr8"),
    ):
        answer = session.ask(camera, frame(image, encoding=encoding), labels)
        assert np.array_equal(read_labels(answer), segment(image, encoding).labels)


def test_compressed_frames_come_from_below_the_remapped_topic(session, picture):
    session.node("-r", "image:=left/raw", image_transport="compressed", budget_ms=0)
    labels = session.output("labels")
    camera = session.publisher("left/raw/compressed", CompressedImage)
    png = with_data(CompressedImage, header(), cv2.imencode(".png", picture())[1], format="png")
    assert np.array_equal(read_labels(session.ask(camera, png, labels)), segment(picture()).labels)


def test_under_overload_the_newest_frame_is_taken(session, picture):
    session.node()
    labels, camera = session.output("labels"), session.publisher()
    for stamp in range(1, 21):  # The node runs only while the session spins.
        camera.publish(frame(picture(), stamp))
    session.wait_for(lambda: labels and read_stamp(labels[-1]) == 20)
    assert len(labels) == 1


def test_a_frame_cut_by_its_deadline_replays_from_its_stats(session, picture):
    session.node(budget_ms=0.001, n_segments=500)
    labels, stats = session.output("labels"), session.output("stats")
    image = picture(0, 320, 240)
    answer = session.ask(session.publisher(), frame(image), labels)
    values = read_values(session.wait_for(lambda: stats)[0])
    assert (values["stopped_by"], values["overran"]) == ("deadline", "true")
    assert np.array_equal(read_labels(answer), segment(image, replay=values["work"]).labels)
    assert not np.array_equal(read_labels(answer), segment(image, n_segments=500).labels)


def test_the_latest_camera_info_gives_bearings_and_none_is_waited_for(session, picture):
    session.node()
    regions, camera = session.output("regions"), session.publisher()
    calibration = session.publisher("camera_info", CameraInfo)
    before = session.ask(camera, frame(picture()), regions)
    assert np.isnan(read_table(before)["z"]).all()
    assert not before.is_dense

    k = [100.0, 0.0, 48.0, 0.0, 100.0, 32.0, 0.0, 0.0, 1.0]
    calibration.publish(CameraInfo(header=header(99), width=96, height=64, k=k))
    table = read_table(session.ask(camera, frame(picture(), 5), regions))
    assert table["x"] / table["z"] == pytest.approx((table["u"] - 48) / 100, abs=1e-5)
    assert table["y"] / table["z"] == pytest.approx((table["v"] - 32) / 100, abs=1e-5)


def test_a_mask_file_and_a_latched_mask_both_apply_scaled(session, picture, tmp_path):
    cv2.imwrite(str(tmp_path / "body mask.png"), np.array([[255], [0]], np.uint8))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    masks = session.probe.create_publisher(MESSAGE_TYPES["labels"], "mask", latched)
    masks.publish(frame(np.array([[0, 1]], np.uint8), stamp=7))
    session.node(mask_file=tmp_path / "body mask.png")
    labels, stats = session.output("labels"), session.output("stats")

    camera = session.publisher()

    def has_the_mask():  # A live frame waits for none.
        return read_values(session.ask(camera, frame(picture()), stats))["mask_stamp"]

    session.wait_for(has_the_mask)
    session.wait_for(lambda: len(labels) == len(stats))
    counted = read_labels(labels[-1]) != MASKED
    assert counted[:32, 48:].all()
    assert counted.sum() == 32 * 48
    values = read_values(stats[-1])
    assert (values["mask_stamp"], values["camera_info_stamp"]) == ("7", "")
