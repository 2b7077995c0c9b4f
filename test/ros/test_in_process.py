"""The segmenter inside a user's node."""

from threading import Thread

import numpy as np
import pytest
from rclpy.executors import MultiThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.in_process import InProcessSegmenter
from testbed.process import ros_arguments
from testbed.session import frame, header


def users_node(session, **given):
    words = ros_arguments(session.namespace, given)
    return session.add(Node("user", context=session.context, cli_args=words))


def test_the_frames_equal_the_clients(session, picture):
    session.node("-r", "image:=left/raw", budget_ms=0, n_segments=30)
    ours, theirs = [], []
    same = {"image": "left/raw", "topics": {"scores": (Image, "scores")}}
    node = users_node(session, n_segments=30)
    InProcessSegmenter(node, ours.append, **same, parameters={"budget_ms": 0, "n_segments": 99})
    SuperpixelClient(session.probe, theirs.append, **same)
    k = [100.0, 0.0, 48.0, 0.0, 100.0, 32.0, 0.0, 0.0, 1.0]
    info = CameraInfo(header=header(5), width=96, height=64, k=k)
    session.publisher("left/camera_info", CameraInfo).publish(info)
    session.spin(0.2)  # A live frame waits for no calibration.
    session.publisher("left/raw").publish(frame(picture(), 5))
    session.publisher("scores").publish(frame(picture(1), 5))
    session.wait_for(lambda: ours and theirs)

    for name in "labels", "regions", "edges", "image":
        assert getattr(ours[0], name).tobytes() == getattr(theirs[0], name).tobytes()
    for name in "header", "encoding", "camera", "messages":
        assert getattr(ours[0], name) == getattr(theirs[0], name)
    assert ours[0].camera.fx == 100
    assert ours[0].stats.work == theirs[0].stats.work


def test_it_follows_qos_parameters_and_the_budget_and_reports(session, picture, report_saying):
    node, frames = users_node(session, mask_files="the user's own"), []
    segmenter = InProcessSegmenter(node, frames.append, parameters={"budget_ms": 0})
    assert node.declare_parameter("mask_files", "").value == "the user's own"
    camera = session.publisher(qos=qos_profile_sensor_data)
    assert node.set_parameters([Parameter("n_segments", value=7)])[0].successful
    assert session.ask(camera, frame(picture()), frames).count == 7
    node.set_parameters([Parameter("budget_ms", value=0.001)])
    report = report_saying("overrun", lambda: session.ask(camera, frame(picture()), frames))
    assert read_values(report)["reliability"] == "best_effort"
    segmenter.close()
    session.wait_for(lambda: not camera.get_subscription_count())


def test_a_bad_frame_is_dropped_but_the_callbacks_error_is_the_users(session, picture, capfd):
    InProcessSegmenter(users_node(session), lambda got: {}[read_stamp(got)])
    camera = session.publisher()
    camera.publish(Image(encoding="bgr8"))
    session.wait_for(lambda: "frame dropped" in capfd.readouterr().err)
    with pytest.raises(KeyError, match="42"):
        session.ask(camera, frame(np.zeros((8, 8), np.uint8), 42), [])


def test_a_misspelt_or_taken_name_is_refused(session):
    node = users_node(session)
    with pytest.raises(ValueError, match="did you mean n_segments"):
        InProcessSegmenter(node, print, parameters={"n_segment": 5})
    node.declare_parameter("threads", 3)
    with pytest.raises(ValueError, match="already declared threads"):
        InProcessSegmenter(node, print)


def test_a_closed_segmenter_leaves_the_node_free_for_another(session, picture):
    node, frames = users_node(session), []
    before = [len(list(each)) for each in (node.subscriptions, node.publishers, node.timers)]
    InProcessSegmenter(node, frames.append, parameters={"n_segments": 30}).close()
    assert [len(list(x)) for x in (node.subscriptions, node.publishers, node.timers)] == before
    parameters = {"n_segments": 7, "queue_depth": 3, "use_depth": True, "budget_ms": 0}
    InProcessSegmenter(node, frames.append, parameters=parameters | {"depth_wait_ms": 10_000})
    depth = np.full((64, 96), 2000, np.uint16)
    session.publisher("depth").publish(frame(depth, 5, "16UC1"))
    got = session.ask(session.publisher(), frame(picture(), 5), frames)
    assert got.count == 7 and got.stats.work.depth and np.array_equal(got.depth, depth)
    assert node.set_parameters([Parameter("n_segments", value=9)])[0].successful


@pytest.fixture
def threaded(session):
    """Return a user's node that four threads spin, with a segmenter, and its list of frames."""
    node = Node("user", namespace=session.namespace, context=session.context)
    frames, executor = [], MultiThreadedExecutor(4, context=session.context)
    segmenter = InProcessSegmenter(node, frames.append, parameters={"budget_ms": 0})
    executor.add_node(node)
    thread = Thread(target=executor.spin)
    thread.start()
    yield node, segmenter, frames
    executor.shutdown(), thread.join(), segmenter.close(), node.destroy_node()


@pytest.mark.parametrize("by_timer", [True, False], ids=["from a timer", "from a thread"])
def test_it_answers_after_200_pauses_on_several_threads(session, picture, threaded, by_timer):
    """Humble's executor never again runs a group whose queued subscription was destroyed."""
    (node, segmenter, frames), states = threaded, [True, False] * 200
    camera, message = session.publisher(qos=1), frame(picture())

    def toggle():
        if not states:
            timer.cancel()
        else:
            segmenter.set_active(states.pop())
            camera.publish(message)  # Its take is queued as the next pause comes.

    timer = node.create_timer(0.0001 if by_timer else 600, toggle)
    while states:
        count = len(states)
        if not by_timer:
            toggle()
            session.spin(count % 7 / 4000)  # Meet the executor at each step of its work.
        session.wait_for(lambda before=count: len(states) < before or not states)
    session.connect(camera, frame(picture(), 1), frames)


def test_on_several_threads_it_follows_a_camera_that_restarts(session, picture, threaded):
    _, _, frames = threaded

    def is_answered():
        camera.publish(frame(picture(), stamp))  # Its take may be queued when the reader goes.
        return stamp in map(read_stamp, frames)

    for stamp, qos in enumerate([1, qos_profile_sensor_data] * 3):  # noqa: B007
        camera = session.probe.create_publisher(Image, "image", qos)
        session.wait_for(is_answered)
        session.probe.destroy_publisher(camera)
