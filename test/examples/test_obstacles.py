import sys

import numpy as np
import pytest
from sensor_msgs.msg import Image, PointCloud2

from examples.obstacles import Limits, find_obstacles
from superpixel_ros import CameraModel, segment
from superpixel_ros.demo.scenes.garden import ROCKS, ROLLING, Garden
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_table

SCENE = Garden(320, 240)
CAMERA = CameraModel(SCENE.focal, SCENE.focal, 159.5, 119.5)


def test_rocks_of_the_grasss_colour_are_obstacles_at_their_place():
    image, depth = SCENE.draw_with_depth(0)
    result = segment(image, depth=depth, camera=CAMERA, n_segments=600)
    ground, obstacles = find_obstacles(result, Limits(max_range=4.5))
    spheres = np.array([ROLLING, *ROCKS[:2]])
    assert obstacles["x"] == pytest.approx(spheres[:, 0], abs=0.15)
    assert obstacles["height"] == pytest.approx(spheres[:, 2] + spheres[:, 3], abs=0.1)
    lawn = (depth == np.max(depth, axis=1, keepdims=True)) & (depth < 4500)
    assert (result.paint(ground) == lawn).mean() > 0.97


def test_without_readings_nothing_is_ground():
    result = segment(SCENE.draw(0), depth=np.zeros((240, 320), np.uint16), camera=CAMERA)
    ground, obstacles = find_obstacles(result, Limits())
    assert not ground.any() and not len(obstacles)


def test_the_node_finds_the_ball_of_the_drawn_camera(session):
    session.node(preset="rgbd", budget_ms=0)
    example = session.start([sys.executable, "-m", "examples.obstacles"], max_range=3)
    tables = session.collect("obstacles/obstacles", PointCloud2)
    grounds = session.collect("obstacles/ground", Image)
    camera = ["camera", "--scene=rgbd", "--size=320x240", "--rate=5"]
    session.start([sys.executable, "-m", "superpixel_ros", *camera])
    session.wait_for(lambda: tables and grounds)
    assert read_table(tables[0])["distance"][0] == pytest.approx(1.9, abs=0.15)
    assert read_frame(grounds[0])[0][-10:].all()
    assert example.stop() == 0
