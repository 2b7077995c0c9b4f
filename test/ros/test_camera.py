"""`superpixels camera` as a process, read over real ROS."""

import signal
import sys

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.images.stream import read_frame, read_mask_message
from superpixel_ros.io.messages import read_stamp
from testbed.camera_bag import (
    FOCAL,
    FRAMES,
    MASK,
    STAMPS,
    calibration_entry,
    image_entry,
    write_bag,
    write_camera_bag,
)

CAMERA = (sys.executable, "-m", "superpixel_ros", "camera", "--wait=60")


@pytest.fixture
def bag(tmp_path):
    return write_camera_bag(tmp_path / "bag")


def test_a_folder_arrives_whole_and_in_order_with_camera_info_beside_it(session, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (4, 480, 640, 3), np.uint8)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    images, infos = (
        session.collect("eye/rgb", Image),
        session.collect("eye/camera_info", CameraInfo),
    )
    camera = session.start(
        [*CAMERA, tmp_path, "--frame-id=eye", "--ros-args", "-r", "image:=eye/rgb"]
    )
    session.wait_for(lambda: len(images) == 4 and infos and camera.popen.poll() is not None)
    assert camera.popen.returncode == 0
    assert np.array_equal([read_frame(image)[0] for image in images], frames)
    assert (images[0].encoding, images[0].header.frame_id) == ("bgr8", "eye")
    assert (np.diff([read_stamp(image) for image in images]) > 0).all()
    assert infos[0].header in [image.header for image in images]
    assert CameraModel.from_camera_info(infos[0]) is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_scene_plays_until_a_signal_ends_it_quietly(session, number):
    images = session.collect("image", Image)
    camera = session.start([*CAMERA, "--scene=thermal", "--size=80x60"])
    session.wait_for(lambda: images[2:])
    assert camera.stop(number) == 0 and "Traceback" not in camera.log
    assert np.array_equal(read_frame(images[0])[0], SCENES["thermal"](80, 60).draw(0))


def test_a_calibration_file_is_published_and_sets_the_size_of_a_scene(session, tmp_path):
    k = [70.0, 0, 40, 0, 71, 30, 0, 0, 1]
    text = f"{{image_width: 80, image_height: 60, camera_matrix: {{data: {k}}}}}"
    (tmp_path / "ost.yaml").write_text(text)
    images, infos = session.collect("image", Image), session.collect("camera_info", CameraInfo)
    session.start([*CAMERA, "--calibration-file", tmp_path / "ost.yaml"])
    session.wait_for(lambda: images and infos)
    assert (images[0].width, images[0].height) == (infos[0].width, infos[0].height) == (80, 60)
    assert list(infos[0].k) == k


def test_a_bad_topic_name_costs_one_line(session):
    camera = session.start([*CAMERA, "--ros-args", "-r", "image:=no good"])
    assert camera.popen.wait(60) == 1
    assert "Traceback" not in camera.log and camera.lines_with("superpixels: ROS did not start")


def test_a_bag_loops_with_its_own_headers_encoding_calibration_and_masks(session, bag):
    images, masks = session.collect("image", Image), session.collect("mask", Image)
    infos = session.collect("camera_info", CameraInfo)
    session.start([*CAMERA, bag, "--loop", "--rate=20"])
    count = len(FRAMES)
    session.wait_for(lambda: images[2 * count :] and masks and infos)
    assert [read_stamp(image) for image in images[: 2 * count]] == 2 * STAMPS
    assert (images[0].encoding, images[0].header.frame_id) == ("nv12", "eye")
    assert np.array_equal([read_frame(image)[0] for image in images[:count]], FRAMES)
    assert CameraModel.from_camera_info(infos[0]).fx == FOCAL
    assert np.array_equal(read_mask_message(masks[0]), MASK)


@pytest.mark.parametrize(("topic", "focal", "k1"), [("image", 40, 0), ("image_rect", FOCAL, 0.01)])
def test_a_rectified_bag_has_no_distortion_under_a_raw_name(session, tmp_path, topic, focal, k1):
    info = calibration_entry("/eye/camera_info", STAMPS[0])
    info.message.p[:] = 40, 0, 30, 0, 0, 40, 20, 0, 0, 0, 1, 0
    image = image_entry("/eye/image_rect", STAMPS[0], FRAMES[0], "nv12")
    bag, infos = (
        write_bag(tmp_path / "bag", [info, image]),
        session.collect("camera_info", CameraInfo),
    )
    session.collect(topic, Image)
    session.start([*CAMERA, bag, "--loop", "--ros-args", "-r", f"image:={topic}"])
    got = session.wait_for(lambda: infos)[0]
    assert (got.k[0], got.d[0], got.p[0]) == (focal, k1, 40)


def test_a_bag_takes_the_present_time_if_asked_and_stops_at_the_count(session, bag):
    images, began = session.collect("image", Image), session.probe.get_clock().now().nanoseconds
    camera = session.start([*CAMERA, bag, "--restamp", "--frames=2"])
    session.wait_for(lambda: images[1:] and camera.popen.poll() is not None)
    assert [read_stamp(image) > began for image in images] == [True, True]
