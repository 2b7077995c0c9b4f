"""The node with a classifier."""

import json

import numpy as np
import pytest
from rclpy.parameter import Parameter

from superpixel_ros import Segmenter, overlay, segment
from superpixel_ros.bags.reader import Bag
from superpixel_ros.cli.flags import flag_name
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.io.messages import read_labels
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.launching.plan import plan_node
from testbed.camera_bag import image_entry, write_bag
from testbed.models import MODEL, altered_model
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


@pytest.mark.parametrize(
    ("chosen", "n_segments"),
    [({}, 700), ({"preset": "soccer"}, 1000), ({"preset": "soccer", "n_segments": 400}, 400)],
)
def test_the_library_a_bag_and_the_node_agree_on_whose_option_wins(
    session, tmp_path, chosen, n_segments
):
    recorded = json.loads(MODEL.read_text())["options"] | {"n_segments": 700}
    model = str(altered_model(tmp_path / "field.json", options=recorded))
    given = chosen | {"classifier": model}
    assert Segmenter(**given).options.n_segments == n_segments

    write_bag(tmp_path / "in", [image_entry("/image", 1, IMAGE, "bgr8")])
    flags = [f"{flag_name(name)}={value}" for name, value in given.items()]
    assert main(["bag", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *flags]) == 0
    with Bag(tmp_path / "out") as bag:
        (record,) = bag.records(["/superpixels/labels"])
    assert np.array_equal(read_labels(record.message()), segment(IMAGE, **given).labels)

    launched = session.node(**plan_node(given).parameters)
    assert launched.get_parameter("n_segments").value == n_segments
    later = session.node("-r", "__node:=later", **chosen)
    assert later.set_parameters([Parameter("classifier", value=model)])[0].successful
    assert later.get_parameter("n_segments").value == n_segments


def test_an_empty_list_at_launch_does_not_make_a_models_options_the_users(session):
    planned = plan_node({"classifier": str(MODEL), "intensity_range": []}).parameters
    node = session.node(**planned | {"intensity_range": "[]"})  # as launch passes it
    assert node.set_parameters([Parameter("classifier", value="")])[0].successful
    assert node.get_parameter("line_width").value == 0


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
