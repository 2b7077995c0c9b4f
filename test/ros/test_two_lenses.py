"""A dual-fisheye camera through the node."""

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.parameter import Parameter

from superpixel_ros import segment
from superpixel_ros.io.messages import read_labels, read_table
from testbed.rigs import drawn_panorama
from testbed.session import frame


def test_one_topic_gives_one_label_image_and_the_joined_graph(session):
    options = {"projection": "dual_fisheye", "lens_roll_deg": [90.0, -90.0], "n_segments": 40}
    session.node(budget_ms=0, **options)
    outputs = {name: session.output(name) for name in ("labels", "regions", "edges", "markers")}
    image = drawn_panorama(128)
    session.publisher().publish(frame(image))
    session.wait_for(lambda: all(outputs.values()))
    expected = segment(image, **options)
    assert (read_labels(outputs["labels"][0]) == expected.labels).all()
    assert read_table(outputs["regions"][0]).tobytes() == expected.regions.tobytes()
    assert read_table(outputs["edges"][0]).tobytes() == expected.edges.tobytes()
    assert expected.edges["overlap"].any()


def test_two_circles_under_the_panorama_preset_are_reported(session, report_saying, capfd):
    circle = cv2.circle(np.zeros((64, 64), np.uint8), (32, 32), 32, 200, -1)
    node = session.node(preset="panorama", budget_ms=0)
    session.output("labels")
    camera = session.publisher()

    def send():
        camera.publish(frame(np.tile(circle, 2)))

    (status,) = report_saying("use the dual_fisheye preset", send).status
    assert status.level == DiagnosticStatus.WARN
    assert capfd.readouterr().err.count("two fisheye circles") == 1
    node.set_parameters([Parameter("projection", value="dual_fisheye")])
    report_saying("running", send)
