import sys

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PolygonStamped
from sensor_msgs.msg import CameraInfo, Image

from examples.soccer_field import find_field
from superpixel_ros import segment
from superpixel_ros.demo.scenes.garden import CAMERA_HEIGHT, ROLLING, WALL_DISTANCE, Garden
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_stamp
from testbed.session import frame

GRASS, WALL, WHITE = (30, 120, 40), (110, 100, 100), (240, 240, 240)


def pitch():
    """A field from row 40 down, with a line across it, a robot on its edge and a banner behind."""
    image = np.full((120, 160, 3), WALL, np.uint8)
    image[40:] = image[4:14, 100:130] = GRASS
    image[60:63] = image[25:80, 30:50] = WHITE
    return image


def test_the_field_spans_lines_and_robots_and_leaves_out_the_banner():
    mask, edge = find_field(segment(pitch(), n_segments=200))
    assert mask[41:].all() and not mask[:39].any()
    assert edge[[0, -1], 0].tolist() == [0, 159]


@pytest.mark.parametrize("mask", [None, np.zeros((40, 160))], ids=["banner", "masked"])
def test_without_grass_there_is_no_field(mask):
    image = pitch()[:40]
    image[:, 104:] = WALL
    field, edge = find_field(segment(image, mask=mask))
    assert not field.any() and not len(edge)


def test_the_node_publishes_mask_and_boundary_under_the_frames_stamp(session):
    session.node(preset="soccer", budget_ms=0, n_segments=200)
    example = session.start([sys.executable, "-m", "examples.soccer_field"])
    masks = session.collect("field/mask", Image)
    boundaries = session.collect("field/boundary", PolygonStamped)
    camera = session.publisher()
    session.connect(camera, frame(pitch()), masks, boundaries)

    camera.publish(frame(pitch()[..., 0]))
    session.wait_for(lambda: example.has_said("needs a colour camera"))
    mask = session.ask(camera, frame(pitch(), 77), masks)
    (boundary,) = session.wait_for(lambda: boundaries)
    assert read_stamp(mask) == read_stamp(boundary) == 77
    assert read_frame(mask)[0].mean() == pytest.approx(255 * 2 / 3, rel=0.02)
    assert all(abs(point.y - 40) <= 1 for point in boundary.polygon.points)
    assert example.stop() == 0


def test_a_dark_green_ceiling_larger_than_the_field_is_not_the_field():
    image = pitch()
    image[:70], image[70:80] = (10, 25, 12), WALL
    mask, _ = find_field(segment(image, n_segments=200))
    assert mask[81:].all() and not mask[:79].any()


def test_the_node_gives_the_edge_and_the_ball_in_metres(session):
    session.node(budget_ms=0, n_segments=600)
    pose = {"camera_height": CAMERA_HEIGHT, "camera_pitch_deg": 15, "ball_radius": ROLLING[3]}
    session.start([sys.executable, "-m", "examples.soccer_field"], **pose)
    edges = session.collect("field/boundary_metres", PolygonStamped)
    balls = session.collect("field/ball", PointStamped)
    scene = Garden()
    k = [scene.focal, 0.0, 319.5, 0.0, scene.focal, 239.5, 0.0, 0.0, 1.0]
    infos, camera = session.publisher("camera_info", CameraInfo), session.publisher()
    info = CameraInfo(width=640, height=480, k=k)
    session.probe.create_timer(0.1, lambda: infos.publish(info))
    session.connect(camera, frame(scene.draw(0)), edges, balls)
    ball = session.ask(camera, frame(scene.draw(0), 77), balls)
    assert (ball.header.frame_id, read_stamp(ball)) == ("base_footprint", 77)
    assert (ball.point.x, -ball.point.y) == pytest.approx(ROLLING[1::-1], abs=0.05)
    ahead = [point.x for point in session.wait_for(lambda: edges)[0].polygon.points]
    assert ahead[0] == pytest.approx(WALL_DISTANCE, abs=0.2) == ahead[-1]
