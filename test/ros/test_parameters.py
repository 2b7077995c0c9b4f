import cv2
import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage

from superpixel_ros import segment
from superpixel_ros.io.messages import read_labels
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.parameter_files import preset_names, read_preset
from superpixel_ros.settings.parameters import PARAMETERS
from testbed.session import frame


@pytest.fixture
def set_parameter(session):
    """Return a function that sets a parameter through the service, as `ros2 param set` does."""

    def call(name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return session.call(
            "superpixels/set_parameters", SetParameters, parameters=[parameter]
        ).results[0]

    return call


def test_every_parameter_has_its_description_and_range(session):
    node = session.node()
    for name, option in PARAMETERS.items():
        described = node.describe_parameter(name)
        assert option.description in described.description
        ranges = [*described.integer_range, *described.floating_point_range]
        assert [(each.from_value, each.to_value) for each in ranges] == [
            limits for limits in [option.limits] if limits
        ]
    assert node.get_parameter("budget_ms").value == 25.0
    assert node.get_parameter("image_circles").type_ == Parameter.Type.DOUBLE_ARRAY


def test_changes_apply_to_the_next_frame(session, picture, set_parameter):
    session.node()
    labels, camera = session.output("labels"), session.publisher()
    changes = {"budget_ms": 0, "algorithm": "snic", "n_segments": 20.0, "compactness": 30}
    changes["image_circles"] = [0.5, 0.5, 0.5]
    assert all(set_parameter(*change).successful for change in changes.items())
    answer = session.ask(camera, frame(picture()), labels)
    assert np.array_equal(read_labels(answer), segment(picture(), **changes).labels)


def test_a_bad_value_is_refused_with_a_reason_and_changes_nothing(session, picture, set_parameter):
    node = session.node(budget_ms=0)
    for name, value, reason in (
        ("n_segments", 0, "range"),
        ("n_segments", 2.5, "a whole number"),
        ("n_segments", "many", "a number"),
        ("n_segments", None, "cannot be unset"),
        ("budget_ms", -1, "from 0 to"),
        ("algorithm", "slic", "one of plant, snic"),
        ("intensity_range", [5.0, 1.0], "low < high"),
        ("mask_file", "absent.png", "cannot read absent.png"),
        ("queue_depth", 5, "read-only"),
    ):
        before = node.get_parameter(name).value
        result = set_parameter(name, value)
        assert not result.successful
        assert reason in result.reason
        assert node.get_parameter(name).value == before
    answer = session.ask(session.publisher(), frame(picture()), session.output("labels"))
    assert np.array_equal(read_labels(answer), segment(picture()).labels)


def test_the_mask_file_and_the_transport_change_live(session, picture, set_parameter, tmp_path):
    session.node()
    labels, camera = session.output("labels"), session.publisher()
    cv2.imwrite(str(tmp_path / "mask.png"), np.array([[0, 255]], np.uint8))
    for mask_file, masked in (str(tmp_path / "mask.png"), 0.5), ("", 0):
        assert set_parameter("mask_file", mask_file).successful
        answer = session.ask(camera, frame(picture()), labels)
        assert np.mean(read_labels(answer) == MASKED) == masked

    assert set_parameter("image_transport", "compressed").successful
    session.publisher("image/compressed", CompressedImage)
    session.wait_for(lambda: camera.get_subscription_count() == 0)


@pytest.mark.parametrize("preset", preset_names())
def test_a_preset_lies_beneath_explicit_values(session, preset):
    node = session.node(preset=preset, n_segments=77)
    for name, value in {**read_preset(preset), "n_segments": 77}.items():
        assert np.array_equal(node.get_parameter(name).value, value)


def test_a_preset_file_may_hold_ros_own_parameters(session, tmp_path):
    depth = f"qos_overrides.{session.namespace}/image.subscription.depth"
    (tmp_path / "mine.yaml").write_text(f"use_sim_time: true\n{depth}: 7\nimage_circles: []\n")
    node = session.node(preset=tmp_path / "mine.yaml")
    assert node.get_clock().ros_time_is_active
    assert [s.qos_profile.depth for s in node.subscriptions if s.topic == "image"] == [7]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_segments": 70_000}, "n_segments must be from 1 to 60000"),
        ({"refine": "maybe"}, "refine must be true or false"),
        ({"n_segment": 10}, "did you mean n_segments"),
        ({"algorithm": "ssce", "projection": "equirectangular"}, "ssce needs projection planar"),
    ],
)
def test_a_bad_value_stops_start_up(session, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        session.node(**parameters)


def test_another_nodes_parameter_is_ignored_aloud(session, capfd):
    session.node(robot_name="nao")
    assert "unknown parameter robot_name is ignored" in capfd.readouterr().err


def test_opencv_follows_the_threads_parameter(session):
    node = session.node()
    for threads in 2, 1:
        node.set_parameters([Parameter("threads", value=threads)])
        assert cv2.getNumThreads() == threads
