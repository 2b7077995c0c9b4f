"""The node takes only the frames that are wanted: by listeners, a rate and its lifecycle."""

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import Image

from superpixel_ros.io.messages import read_labels, read_stamp, read_values
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.ros.node import demand
from superpixel_ros.ros.node.demand import RateLimit
from testbed.session import frame


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(demand, "IDLE_S", 0.1)


def stream_until_unsubscribed(session, camera, picture, seconds=30):
    def has_left():
        camera.publish(frame(picture()))
        return not camera.get_subscription_count()

    return session.spin(seconds, has_left)


def call(session, kind, name, **fields):
    return session.call(f"superpixels/{name}", kind, **fields)


def change(session, label):
    return call(session, ChangeState, "change_state", transition=Transition(label=label)).success


def test_it_unsubscribes_until_someone_listens_and_misses_no_mask(session, picture, report_saying):
    session.node()
    camera, masks = session.publisher(), session.publisher("mask")
    assert stream_until_unsubscribed(session, camera, picture)
    masks.publish(frame(np.array([[0, 1]], np.uint8)))
    for _ in range(5):  # longer than a camera may be silent
        report_saying("nobody listens", lambda: camera.publish(frame(picture())))
    assert not camera.get_subscription_count()
    skipped = read_values(report_saying("nobody listens"))["skipped_frames"]

    labels = session.output("labels")
    session.wait_for(camera.get_subscription_count)
    assert (read_labels(session.ask(camera, frame(picture()), labels))[:, :48] == MASKED).all()
    report = report_saying("running", lambda: session.ask(camera, frame(picture()), labels))
    assert read_values(report)["skipped_frames"] == skipped


def test_a_camera_that_waits_for_a_subscriber_gets_one(session, picture, report_saying):
    session.node()
    first = session.publisher()
    assert not session.spin(0.5, lambda: not first.get_subscription_count())
    assert stream_until_unsubscribed(session, first, picture)
    session.probe.destroy_publisher(first)
    report_saying("it has stopped")
    assert session.publisher().get_subscription_count() == 1


def test_a_replay_never_unsubscribes_and_has_no_rate_limit(session, picture):
    session.node(preset="replay", max_rate_hz=0.01)
    player = session.publisher()
    assert not stream_until_unsubscribed(session, player, lambda: picture(0, 8, 8), 0.6)
    labels = session.output("labels")
    for stamp in 1, 2, 3:
        player.publish(frame(picture(), stamp))
    session.wait_for(lambda: [read_stamp(each) for each in labels[-3:]] == [1, 2, 3])


@pytest.mark.parametrize(("camera_hz", "limit_hz"), [(60, 10), (15, 10), (30, 30), (5, 30)])
def test_the_rate_is_the_lower_of_the_cameras_and_the_limit(camera_hz, limit_hz):
    count, limit = 20 * camera_hz, RateLimit()
    times = (np.arange(count) + np.random.default_rng(0).uniform(-0.2, 0.2, count)) / camera_hz
    admitted = sum(limit.admits(now, limit_hz) for now in times)
    expected = 20 * min(camera_hz, limit_hz)
    assert 0.97 * expected <= admitted <= expected + 1


@pytest.mark.parametrize("limit_hz", [1, 4, 7])
def test_nodes_that_began_apart_come_to_admit_the_same_frames(limit_hz):
    times = 1000.01 + np.arange(300) / 30
    admitted = set()
    for first in range(30):
        limit = RateLimit()
        admitted.add(tuple(now for now in times[first:] if limit.admits(now, limit_hz))[-5:])
    assert len(admitted) == 1


def test_frames_beyond_the_rate_are_skipped(session, picture, report_saying):
    session.node(max_rate_hz=0.001, budget_ms=0)
    labels, camera = session.output("labels"), session.publisher()
    for _ in range(3):
        report_saying("running", lambda: camera.publish(frame(picture())))
    assert len(labels) == 1


@pytest.mark.parametrize("autostart", [True, False])
def test_the_lifecycle_pauses_the_frames(session, picture, report_saying, autostart):
    session.node(autostart=autostart)
    labels, camera = session.output("labels"), session.probe.create_publisher(Image, "image", 1)
    state = call(session, GetState, "get_state").current_state.label
    assert state == ("active" if autostart else "unconfigured")
    assert change(session, "deactivate" if autostart else "configure")
    report_saying("inactive", lambda: camera.publish(frame(picture())))
    assert not (labels or camera.get_subscription_count())

    assert change(session, "activate")
    session.wait_for(camera.get_subscription_count)
    assert read_stamp(session.ask(camera, frame(picture(), 9), labels)) == 9
    assert change(session, "shutdown")
    session.wait_for(lambda: not camera.get_subscription_count())
