import sys
from types import SimpleNamespace

import cv2
import pytest
from geometry_msgs.msg import Transform
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, MultiDOFJointState

from superpixel_ros.ros.endpoints import with_data
from superpixel_ros.ros.subscription import subscribe_to_transforms
from testbed.session import Session, frame, header

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


def camera(session, reliability):
    qos = QoSProfile(depth=5, reliability=reliability)
    return session.probe.create_publisher(Image, "image", qos)


def requests(session):
    subscriptions = session.probe.get_subscriptions_info_by_topic("image")
    return [each.qos_profile.reliability for each in subscriptions]


def assert_served(session, publisher, reliability, image, labels):
    session.wait_for(lambda: requests(session) == [reliability])
    session.wait_for(lambda: publisher.get_subscription_count() == 1)
    assert session.ask(publisher, frame(image), labels).width == image.shape[1]


@pytest.mark.parametrize("offer", [RELIABLE, BEST_EFFORT], ids=lambda offer: offer.name)
def test_a_camera_that_started_first_is_matched(session, picture, offer):
    publisher = camera(session, offer)
    session.node()
    assert_served(session, publisher, offer, picture(), session.output("labels"))


def test_a_camera_is_matched_after_each_restart(session, picture):
    session.node()
    labels = session.output("labels")
    for offer in BEST_EFFORT, RELIABLE, RELIABLE, BEST_EFFORT:
        publisher = camera(session, offer)
        assert_served(session, publisher, offer, picture(), labels)
        session.probe.destroy_publisher(publisher)


def test_one_best_effort_publisher_makes_it_best_effort_until_it_leaves(session, picture):
    session.node()
    labels = session.output("labels")
    careful, hasty = camera(session, RELIABLE), camera(session, BEST_EFFORT)
    for publisher in careful, hasty:
        assert_served(session, publisher, BEST_EFFORT, picture(), labels)
    session.probe.destroy_publisher(hasty)
    assert_served(session, careful, RELIABLE, picture(), labels)


@pytest.mark.parametrize(
    "name", ["input_reliability", "qos_overrides.{}/image.subscription.reliability"]
)
def test_the_reliability_can_be_forced(session, picture, name):
    publisher = camera(session, RELIABLE)
    session.node(**{name.format(session.namespace): "best_effort"})
    assert_served(session, publisher, BEST_EFFORT, picture(), session.output("labels"))


def test_an_outputs_qos_can_be_overridden(session):
    topic = f"{session.namespace}/superpixels/overlay"
    session.node(**{f"qos_overrides.{topic}.publisher.reliability": "best_effort"})
    (offer,) = session.probe.get_publishers_info_by_topic(topic)
    assert offer.qos_profile.reliability == BEST_EFFORT


def packed(picture, topic):
    if topic.endswith("Depth"):
        png = cv2.imencode(".png", picture[..., 0].astype("u2") + 500)[1].tobytes()
        data, stored_as = bytes(12) + png, "16UC1; compressedDepth png"
    else:
        data, stored_as = cv2.imencode(".png", picture)[1], "png"
    return with_data(CompressedImage, header(), data, format=stored_as)


@pytest.mark.parametrize("camera_first", [True, False], ids=["camera first", "node first"])
@pytest.mark.parametrize("topic", ["eye/rgb/compressed", "eye/depth/compressedDepth", "eye/jpeg"])
def test_a_compressed_topic_of_any_name_is_read(session, picture, topic, camera_first):
    with Session() as driver:  # One participant cannot give a topic two types.
        name = f"{session.namespace}/{topic}"
        if not camera_first:
            session.node("-r", f"image:={topic}")
        publisher = driver.probe.create_publisher(CompressedImage, name, 1)
        if camera_first:
            session.wait_for(lambda: session.probe.count_publishers(name))
            session.node("-r", f"image:={topic}")
        session.connect(publisher, packed(picture(), topic), session.output("labels"))


def test_a_topic_may_change_its_type_between_cameras(session, picture):
    session.node()
    labels, raw = session.output("labels"), frame(picture())
    topic = f"{session.namespace}/image"
    for message in raw, packed(picture(), "image"), raw:
        with Session() as driver:
            session.connect(driver.probe.create_publisher(type(message), topic, 1), message, labels)


def test_a_transport_that_the_topic_names_is_not_added_again(session):
    session.node("-r", "image:=rgb/compressed", image_transport="compressed")
    assert session.publisher("rgb/compressed", CompressedImage).get_subscription_count() == 1


def test_latched_transforms_come_though_their_broadcaster_is_discovered_late(session, monkeypatch):
    # The ROS wheels have no tf2_msgs, and this type has `transforms` too.
    monkeypatch.setitem(sys.modules, "tf2_msgs.msg", SimpleNamespace(TFMessage=MultiDOFJointState))
    latching, stored = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), []
    broadcaster = session.probe.create_publisher(MultiDOFJointState, "tf_static", latching)
    broadcaster.publish(MultiDOFJointState(transforms=[Transform()]))
    with monkeypatch.context() as undiscovered:
        undiscovered.setattr(session.probe, "get_publishers_info_by_topic", lambda _topic: [])
        subscribe_to_transforms(session.probe, "tf_static", stored.extend)
    assert session.wait_for(lambda: stored) == [Transform()]
