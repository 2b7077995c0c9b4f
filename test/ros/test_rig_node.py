"""The joining node, behind a real node for each camera."""

from importlib.util import find_spec

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from superpixel_ros.bags.records import DIAGNOSTICS, IMAGE, POINT_CLOUD, TYPES
from superpixel_ros.cli.main import main
from superpixel_ros.io.messages import read_stamp, read_table, read_values
from superpixel_ros.ros import rig_node
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.subscription import MatchingSubscription
from testbed.camera_bag import Entry, write_bag
from testbed.live_rig import LiveRig
from testbed.process import RIG_NODE
from testbed.rig_files import (
    NAMES,
    assert_same_table,
    expected,
    rig_entries,
    transforms,
    write_rig,
)

HAS_TF2 = bool(find_spec("tf2_msgs"))
LATCHING = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture(autouse=True)
def report_often(monkeypatch):
    monkeypatch.setattr(rig_node, "REPORT_S", 0.1)


def links():
    return [
        TransformStamped(
            header=Header(frame_id=parent),
            child_frame_id=child,
            transform=Transform(
                translation=Vector3(**dict(zip("xyz", translation, strict=True))),
                rotation=Quaternion(**dict(zip("xyzw", quaternion, strict=True))),
            ),
        )
        for parent, child, translation, quaternion in transforms()
    ]


def summary_saying(rig, text, names=NAMES, level=b"\1"):
    reports = rig.session.collect("/diagnostics", DiagnosticArray)

    def find():
        rig.send(*names)
        rig.session.spin(0.05)
        ours = (
            x.status[0]
            for x in reports
            if x.status[0].hardware_id == f"{rig.session.namespace}/rig"
        )
        return next(
            (
                status
                for status in ours
                if status.message.startswith(text) and status.level == level
            ),
            None,
        )

    return rig.session.wait_for(find)


def test_a_stopped_camera_is_left_out_named_and_taken_back(session, tmp_path):
    rig = LiveRig(session).with_nodes(write_rig(tmp_path))
    for names in NAMES, ("left", "back"), NAMES:
        regions, edges = rig.graph_of(*names)
        assert regions.header == edges.header and regions.header.frame_id == "base_link"
        assert_same_table(read_table(regions), expected(*names).regions)
        assert_same_table(read_table(edges), expected(*names).edges)
        text = "joining every camera" if names == NAMES else "camera front: it has stopped"
        summary_saying(rig, text, names, level=bytes([names != NAMES]))


def test_markers_stand_at_the_bearings_of_their_graph(session, tmp_path):
    rig = LiveRig(session).with_nodes(write_rig(tmp_path))
    markers = session.collect("rig/markers", rig_node.RIG_TYPES["markers"])

    def dots_of_a_whole_graph():  # Not every graph is drawn.
        header = rig.graph_of(*NAMES)[0].header
        return next((x.markers[0] for x in markers if x.markers[0].header == header), None)

    places = [(dot.x, dot.y, dot.z) for dot in session.wait_for(dots_of_a_whole_graph).points]
    np.testing.assert_allclose(places, expected().regions[["x", "y", "z"]].tolist(), atol=1e-5)


def test_a_recording_of_the_nodes_passes_the_check_offline(session, tmp_path, capsys):
    file = write_rig(tmp_path)
    rig = LiveRig(session).with_nodes(file)
    labels = {x: session.collect(f"{x}/superpixels/labels", MESSAGE_TYPES["labels"]) for x in NAMES}
    rig.graph_of(*NAMES)
    for got in *labels.values(), *rig.outputs.values():
        got.clear()
    rig.graph_of("front", "back")
    rig.graph_of(*NAMES)
    session.spin(0.5)
    recorded = [(f"/{name}/superpixels/labels", IMAGE, got) for name, got in labels.items()]
    kinds = {"regions": POINT_CLOUD, "edges": POINT_CLOUD, "stats": DIAGNOSTICS}
    recorded += [(f"/rig/{name}", kinds[name], got) for name, got in rig.outputs.items()]
    entries = [
        Entry(topic, read_stamp(each), TYPES.deserialize_cdr(serialize_message(each), kind))
        for topic, kind, got in recorded
        for each in got
    ]
    golden = write_bag(tmp_path / "golden", sorted(entries, key=lambda entry: entry.time))
    for path in golden.iterdir():  # as a recorder names itself
        path.write_bytes(path.read_bytes().replace(b"distro: rosbags", b"distro: rolling"))
    frames = write_bag(tmp_path / "in", rig_entries({x: map(read_stamp, labels[x]) for x in NAMES}))
    assert {read_values(each)["stamp.left"] == "" for each in rig.outputs["stats"]} == {True, False}
    words = ["bag", str(frames), "--rig", str(file), "--check", str(golden)]
    assert main(words) == 0, capsys.readouterr().err
    write_rig(tmp_path, left={"pose": np.eye(4).tolist()})
    assert main(words) == 1 and "/rig: frame" in capsys.readouterr().err


@pytest.fixture
def messages(monkeypatch):
    """The rig's transforms. Without tf2_msgs, each travels alone, and not in a TFMessage's list."""
    if HAS_TF2:
        from tf2_msgs.msg import TFMessage

        return [TFMessage(transforms=[link]) for link in links()]

    def subscribe(node, topic, store):
        kinds, receive = [TransformStamped], lambda link: store([link])
        return MatchingSubscription(node, kinds, topic, receive, 100, latched=True)

    monkeypatch.setattr(rig_node, "transforms_input", subscribe)
    return links()


@pytest.mark.parametrize("qos", [100, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_poses_come_from_transforms_that_are_not_latched(session, tmp_path, messages, qos):
    rig = LiveRig(session).with_nodes(write_rig(tmp_path, {"tf_topic": "tf"}, posed=()))
    broadcaster = session.publisher("tf", type(messages[0]), qos)
    session.probe.create_timer(0.05, lambda: list(map(broadcaster.publish, messages)))
    assert_same_table(read_table(rig.graph_of(*NAMES)[0]), expected().regions)


def test_poses_come_from_transforms_that_were_latched_before_the_node_began(
    session, tmp_path, messages
):
    def broadcast(message):
        session.probe.create_publisher(type(message), "tf_static", LATCHING).publish(message)

    for message in messages[:-1]:
        broadcast(message)
    rig = LiveRig(session).with_nodes(write_rig(tmp_path, {"tf_topic": "tf_static"}, posed=()))
    summary_saying(rig, "camera back: no static transforms join 'back_optical' to 'base_link'")
    assert_same_table(
        read_table(rig.graph_of("front", "left")[0]), expected("front", "left").regions
    )
    broadcast(messages[-1])
    assert_same_table(read_table(rig.graph_of(*NAMES)[0]), expected().regions)


@pytest.mark.parametrize(
    ("rig", "cause"),
    [
        ({"left": {"pose": {"quaternion": [0, 0, 0, 2]}}}, "camera left: the quaternion is no"),
        ({"join": False}, "add `join: true`"),
        *[({"posed": ["front"]}, "camera left: it has no pose in the rig file")] * (not HAS_TF2),
    ],
)
def test_a_faulty_rig_ends_the_node_with_one_line(session, tmp_path, rig, cause):
    node = session.start(RIG_NODE, rig=write_rig(tmp_path, **rig))
    assert node.popen.wait(60) == 1
    (line,) = node.own_lines()
    assert cause in line


def test_frames_that_repeat_a_stamp_each_give_a_graph(session, tmp_path):
    rig = LiveRig(session).with_nodes(write_rig(tmp_path))
    rig.graph_of(*NAMES)
    graphs = rig.outputs["stats"]
    for count in range(1, 9):
        rig.send(*NAMES, stamp=7 * 10**9)
        session.wait_for(lambda count=count: sum(read_stamp(x) < 10**10 for x in graphs) >= count)
    assert all(read_values(graphs[-1]).values())
