"""The node with a classifier."""

import numpy as np
from rclpy.parameter import Parameter

from superpixel_ros import overlay, segment
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.ros.client import SuperpixelClient
from testbed.models import MODEL
from testbed.session import frame

IMAGE = SCENES["soccer"](320, 240).draw(2)


def test_classes_and_a_tinted_overlay_need_no_other_subscriber(session):
    node = session.node(classifier=str(MODEL), budget_ms=0)
    assert node.get_parameter("n_segments").value == 1000
    expected, camera = segment(IMAGE, classifier=MODEL), session.publisher()
    drawn = session.ask(camera, frame(IMAGE), session.output("overlay"))
    assert bytes(drawn.data) == overlay(IMAGE, expected).tobytes()
    classes = session.ask(camera, frame(IMAGE, 7), session.output("classes"))
    assert (classes.encoding, classes.header.stamp.nanosec) == ("mono8", 7)
    assert bytes(classes.data) == expected.class_image().tobytes()


def test_a_model_that_is_set_later_brings_its_options_but_not_over_the_users(session):
    node = session.node(n_segments=300, budget_ms=0)
    (refusal,) = node.set_parameters([Parameter("classifier", value="absent.json")])
    assert "no such file" in refusal.reason
    assert node.set_parameters([Parameter("classifier", value=str(MODEL))])[0].successful
    assert [node.get_parameter(name).value for name in ("n_segments", "line_width")] == [300, 8]
    classes, camera = session.output("classes"), session.publisher()
    expected = segment(IMAGE, classifier=MODEL, n_segments=300).class_image()
    assert bytes(session.ask(camera, frame(IMAGE), classes).data) == expected.tobytes()


def test_a_later_model_replaces_an_earlier_ones_options_but_no_chosen_default(session):
    node = session.node(classifier=str(MODEL), n_segments=400)
    for path, line_width in ("", 0), (str(MODEL), 8):
        assert node.set_parameters([Parameter("classifier", value=path)])[0].successful
        assert node.get_parameter("line_width").value == line_width
        assert node.get_parameter("n_segments").value == 400


def test_a_model_leaves_the_node_its_deadline(session):
    assert session.node(classifier=str(MODEL)).get_parameter("budget_ms").value == 25


def test_the_clients_frames_have_classes_and_features(session):
    session.node(classifier=str(MODEL), budget_ms=0)
    frames, camera = [], session.publisher()
    SuperpixelClient(session.probe, frames.append)
    session.wait_for(lambda: camera.publish(frame(IMAGE)) or session.spin(0.2, lambda: frames))
    expected = segment(IMAGE, classifier=MODEL)
    assert np.array_equal(frames[0].class_image(), expected.class_image())
    assert np.array_equal(frames[0].features(), expected.features())
