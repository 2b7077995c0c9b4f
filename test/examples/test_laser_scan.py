import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, LaserScan
from std_msgs.msg import Header

from examples import laser_scan
from superpixel_ros import CameraModel, segment
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes.garden import CAMERA_HEIGHT, ROLLING, WALL_DISTANCE, Garden
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.in_process import InProcessSegmenter
from superpixel_ros.ros.subscription import MatchingSubscription
from testbed.courts import tilted
from testbed.process import ros_arguments
from testbed.session import frame

SCENE, EXAMPLE = Garden(320, 240), [sys.executable, "-m", "examples.laser_scan"]
CAMERA = CameraModel(SCENE.focal, SCENE.focal, 159.5, 119.5)
MOUNT = {"camera_xyz": [0.0, 0.0, CAMERA_HEIGHT], "camera_rpy_deg": [0, 15, 0]}
BALL = ROLLING[1], -ROLLING[0], ROLLING[3]  # x, y and z
LATCHING = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def range_towards(scan, x, y):
    return scan.ranges[round((np.arctan2(y, x) - scan.angle_min) / scan.angle_increment)]


def calibrated_camera(session):
    k = [SCENE.focal, 0.0, 159.5, 0.0, SCENE.focal, 119.5, 0.0, 0.0, 1.0]
    infos = session.publisher("camera_info", CameraInfo)
    session.probe.create_timer(0.1, lambda: infos.publish(CameraInfo(width=320, height=240, k=k)))
    return session.publisher()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A classifier of wall, grass and ball."""
    folder = tmp_path_factory.mktemp("garden")
    for name in "images", "labels":
        (folder / name).mkdir()
    for index in range(3):
        image = SCENE.draw(index)
        classes = np.select([image[..., 2] > 210, image[..., 2] < 115], [2, 1]).astype(np.uint8)
        cv2.imwrite(str(folder / f"images/{index}.png"), image)
        cv2.imwrite(str(folder / f"labels/{index}.png"), classes)
    assert main(["train", str(folder), "-o", str(folder / "garden.json")]) == 0
    return str(folder / "garden.json")


def test_depth_shows_the_ball_and_the_wall_to_the_drawn_camera(session):
    session.node(preset="rgbd", budget_ms=0)
    example = session.start(EXAMPLE, **MOUNT)
    scans = session.collect("laser_scan/scan", LaserScan)
    camera = ["camera", "--scene=rgbd", "--size=320x240", "--rate=5"]
    session.start([sys.executable, "-m", "superpixel_ros", *camera])
    scan = session.wait_for(lambda: scans)[0]
    assert scan.header.frame_id == "base_link" and len(scan.ranges) == 360
    assert scan.angle_min + 359 * scan.angle_increment == pytest.approx(scan.angle_max)
    assert np.nanmin(scan.ranges) == pytest.approx(1.82, abs=0.2)
    assert range_towards(scan, 1, -0.5) == pytest.approx(WALL_DISTANCE * np.hypot(1, 0.5), rel=0.03)
    assert np.isnan(range_towards(scan, 0, 1)) and example.stop() == 0


def test_classes_give_a_scan_and_the_ball_with_a_pose_from_transforms(session, model, monkeypatch):
    """Without tf2_msgs, the transform travels alone, and not in a TFMessage's list."""
    half = np.radians(15 / 2)
    moved = Transform(
        translation=Vector3(z=0.6), rotation=Quaternion(y=np.sin(half), w=np.cos(half))
    )
    optical = Transform(rotation=Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5))
    links = [
        TransformStamped(header=Header(frame_id=parent), child_frame_id=child, transform=transform)
        for parent, child, transform in (("base_link", "head", moved), ("head", "camera", optical))
    ]
    if find_spec("tf2_msgs"):
        from tf2_msgs.msg import TFMessage

        links = [TFMessage(transforms=links)]
    else:

        def subscribe(node, topic, store):
            kinds, receive = [TransformStamped], lambda link: store([link])
            return MatchingSubscription(node, kinds, topic, receive, 100, latched=True)

        monkeypatch.setattr(laser_scan, "subscribe_to_transforms", subscribe)
    for link in links:
        session.probe.create_publisher(type(link), "tf_static", LATCHING).publish(link)
    session.node(classifier=model, budget_ms=0)
    parameters = {"free_classes": [1], "ball_class": 2, "ball_radius": BALL[2], "range_max": 5}
    parameters |= {"tf_topic": "tf_static", "base_height": CAMERA_HEIGHT - 0.6}
    words = ros_arguments(session.namespace, parameters)
    session.add(laser_scan.LaserScanNode(context=session.context, cli_args=words))
    scans = session.collect("laser_scan/scan", LaserScan)
    balls, camera = session.collect("laser_scan/ball", PointStamped), calibrated_camera(session)
    session.connect(camera, frame(SCENE.draw(0)), scans, balls)
    ball = session.ask(camera, frame(SCENE.draw(0), 77), balls)
    (scan,) = session.wait_for(lambda: scans)
    assert (ball.header.frame_id, read_stamp(ball), read_stamp(scan)) == ("base_link", 77, 77)
    assert (ball.point.x, ball.point.y, ball.point.z + 0.2) == pytest.approx(BALL, abs=0.05)
    assert range_towards(scan, *BALL[:2]) == pytest.approx(np.hypot(*BALL[:2]), abs=0.1)
    assert range_towards(scan, 1, -0.5) == np.inf  # The wall is beyond range_max.


def test_a_frame_with_neither_depth_nor_classes_gets_no_scan(session):
    session.node(budget_ms=0)
    example, scans = session.start(EXAMPLE, **MOUNT), session.collect("laser_scan/scan", LaserScan)
    camera = calibrated_camera(session)
    session.probe.create_timer(0.2, lambda: camera.publish(frame(SCENE.draw(0))))
    session.wait_for(lambda: example.has_said("set free_classes, or give"))
    assert not scans


def test_a_frames_own_depth_is_not_scaled_twice(session):
    frames, node = (
        [],
        session.add(Node("user", namespace=session.namespace, context=session.context)),
    )
    parameters = {"preset": "rgbd", "budget_ms": 0.0, "depth_scale": 0.01}
    session.callback(InProcessSegmenter(node, frames.append, parameters=parameters).close)
    image, depth = SCENE.draw_with_depth(0)
    camera, depths = session.publisher(), session.publisher("depth")
    depths.publish(frame(depth // 10, 5))
    got = session.ask(camera, frame(image, 5), frames)
    for each in got, got.merge(0):
        ranges = each.scan(np.zeros(each.count, bool), tilted(15), CAMERA, depth=got.depth)
        assert ranges[180] == pytest.approx(
            0.8 / np.tan(np.radians(15) + np.arctan(120 / SCENE.focal)), abs=0.03
        )


def test_rocks_of_the_grasss_colour_are_in_the_way_and_the_lawn_is_not():
    image, depth = SCENE.draw_with_depth(0)
    result = segment(image, depth=depth, camera=CAMERA, n_segments=600)
    clear = laser_scan.clear_by_height(
        result.regions, tilted(15), SCENE.focal, laser_scan.Settings()
    )
    is_lawn = depth == depth.max(axis=1, keepdims=True)
    assert (result.paint(clear) == is_lawn)[depth < 6000].mean() > 0.97
