"""Depth and attention as inputs of the real node."""

import struct

import cv2
import numpy as np
import pytest
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage

from superpixel_ros import segment
from superpixel_ros.bags.records import TYPES, ros2_type
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.io.messages import read_labels, read_stamp, read_table, read_values
from testbed.camera_bag import Entry, write_bag
from testbed.session import frame, header

MS = 1_000_000
SCENE = Garden(160, 120)
IMAGE, DEPTH = SCENE.draw_with_depth(0)
WEIGHTS = np.array([[10, 250]], np.uint8)
OPTIONS = {"n_segments": 60, "budget_ms": 0.0}


def depth_at(stamp, depth=DEPTH):
    return frame(depth, stamp, "16UC1" if depth.dtype == np.uint16 else "32FC1")


def labels_with(**keywords):
    labels = segment(IMAGE, **OPTIONS, **keywords).labels
    assert not keywords or not np.array_equal(labels, segment(IMAGE, **OPTIONS).labels)
    return labels


def recorded(topic, message, time):
    kind = ros2_type(f"{type(message).__module__.partition('.')[0]}/{type(message).__name__}")
    return Entry(topic, time, TYPES.deserialize_cdr(serialize_message(message), kind))


@pytest.mark.parametrize("depth_first", [True, False])
@pytest.mark.parametrize("offset", [-8 * MS, 0, 8 * MS])
def test_a_frame_takes_its_depth_whichever_comes_first(session, depth_first, offset):
    session.node("-r", "depth:=aligned", depth_wait_ms=10_000, **OPTIONS)
    labels, stats = session.output("labels"), session.output("stats")
    camera, depths = session.publisher(), session.publisher("aligned")
    for count, stamp in enumerate((100 * MS, 133 * MS, 166 * MS), 1):
        pair = [(depths, depth_at(stamp + offset)), (camera, frame(IMAGE, stamp))]
        for publisher, message in pair if depth_first else reversed(pair):
            session.spin(0.12)
            publisher.publish(message)
        session.wait_for(lambda count=count: len(stats) == len(labels) == count, 5)
        assert read_values(stats[-1])["depth_stamp"] == str(stamp + offset)
        assert np.array_equal(read_labels(labels[-1]), labels_with(depth=DEPTH))


def test_compressed_depth_of_half_the_size_is_scaled(session):
    session.node("-r", "depth:=d/compressedDepth", depth_wait_ms=10_000, **OPTIONS)
    labels, camera, small = session.output("labels"), session.publisher(), DEPTH[::2, ::2]
    data = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", small)[1].tobytes()
    packed = CompressedImage(header=header(5), format="16UC1; compressedDepth png", data=data)
    session.publisher("d/compressedDepth", CompressedImage).publish(packed)
    answer = session.ask(camera, frame(IMAGE, 5), labels)
    assert np.array_equal(read_labels(answer), labels_with(depth=small.repeat(2, 0).repeat(2, 1)))


def test_depth_that_nobody_asked_for_is_left_alone(session):
    session.node("-p", "queue_depth:=2", "-r", "/other/depth:=/far", **OPTIONS)
    labels, camera = session.output("labels"), session.publisher()
    session.ask(camera, frame(IMAGE, 5), labels)
    assert not session.probe.count_subscribers(f"{session.namespace}/depth")


def test_no_frame_waits_for_depth_that_has_no_publisher(session):
    session.node(use_depth=True, depth_wait_ms=10_000, **OPTIONS)
    labels = session.output("labels")
    session.publisher().publish(frame(IMAGE, 5))
    assert np.array_equal(read_labels(session.wait_for(lambda: labels, 5)[0]), labels_with())


def test_when_depth_stops_frames_go_on_without_waiting_until_it_is_back(session, report_saying):
    node = session.node(use_depth=True, **OPTIONS)
    labels, camera = session.output("labels"), session.publisher()
    depths = session.publisher("depth")
    depths.publish(depth_at(100 * MS))
    session.ask(camera, frame(IMAGE, 100 * MS), labels)
    answer = session.ask(camera, frame(IMAGE, 133 * MS), labels)
    assert np.array_equal(read_labels(answer), labels_with())
    node.set_parameters([Parameter("depth_wait_ms", value=10_000.0)])
    camera.publish(frame(IMAGE, 166 * MS))
    session.wait_for(lambda: len(labels) == 3, 5)
    assert f"{session.namespace}/depth" in report_saying("no depth").status[0].message

    depths.publish(depth_at(200 * MS))
    answer = session.ask(camera, frame(IMAGE, 200 * MS), labels)
    assert np.array_equal(read_labels(answer), labels_with(depth=DEPTH))
    report_saying("waiting for a frame")


@pytest.mark.parametrize(
    ("frame_id", "depth", "named"),
    [("infrared", DEPTH, "'infrared'"), ("camera", DEPTH[:90], "160x90")],
)
def test_depth_that_is_not_aligned_is_refused_by_name(
    session, report_saying, frame_id, depth, named
):
    session.node(use_depth=True, depth_wait_ms=10_000, **OPTIONS)
    labels, camera, message = session.output("labels"), session.publisher(), depth_at(5, depth)
    message.header.frame_id = frame_id
    session.publisher("depth").publish(message)
    assert np.array_equal(read_labels(session.ask(camera, frame(IMAGE, 5), labels)), labels_with())
    assert named in report_saying("not aligned").status[0].message


def test_markers_stand_at_the_centroids_of_the_regions_with_depth(session):
    session.node(use_depth=True, depth_wait_ms=10_000, **OPTIONS)
    markers, regions = session.output("markers"), session.output("regions")
    k = [SCENE.focal, 0.0, 79.5, 0.0, SCENE.focal, 59.5, 0.0, 0.0, 1.0]
    session.publisher("camera_info", CameraInfo).publish(CameraInfo(width=160, height=120, k=k))
    session.publisher("depth").publish(depth_at(5, np.where(DEPTH < 5000, DEPTH, 0)))
    session.spin(0.2)
    dots, lines = session.ask(session.publisher(), frame(IMAGE, 5), markers).markers
    table = read_table(session.wait_for(lambda: regions)[0])
    points = table[["point_x", "point_y", "point_z"]][table["depth_share"] > 0].tolist()
    assert 0 < len(points) < len(table)
    assert [(p.x, p.y, p.z) for p in dots.points] == points
    assert {(p.x, p.y, p.z) for p in lines.points} == set(points)


def test_attention_on_the_topic_takes_the_place_of_the_file(session, tmp_path):
    cv2.imwrite(str(tmp_path / "look.png"), WEIGHTS)
    session.node(attention_file=tmp_path / "look.png", **OPTIONS)
    labels, camera = session.output("labels"), session.publisher()
    answer = session.ask(camera, frame(IMAGE, 1), labels)
    assert np.array_equal(read_labels(answer), labels_with(attention=WEIGHTS))
    weights = session.publisher("attention")
    for sent in WEIGHTS.T.astype(np.float32), np.full((2, 2), -1, np.float32):  # one good, one bad
        weights.publish(frame(sent))
        session.spin(0.2)
        answer = session.ask(camera, frame(IMAGE, 2), labels)
        assert np.array_equal(read_labels(answer), labels_with(attention=WEIGHTS.T))


@pytest.mark.parametrize("replays", [False, True], ids=["live", "replay preset"])
def test_the_bag_command_gives_the_nodes_bytes(session, tmp_path, replays):
    cv2.imwrite(str(tmp_path / "look.png"), WEIGHTS)
    mode = {"preset": "replay"} if replays else {"budget_ms": 0.001}
    session.node(use_depth=True, attention_file=tmp_path / "look.png", temporal=True, **mode)
    live = {name: session.output(name) for name in ("labels", "regions", "edges", "stats")}
    publishers = {name: session.publisher(name) for name in ("image", "depth", "attention")}
    entries = []
    for index in range(1, 7):
        stamp, (image, depth) = 33 * MS * index, SCENE.draw_with_depth(index / 10)
        sent = {"attention": frame(WEIGHTS.T * (index % 2) + 1, stamp)} if index > 2 else {}
        sent |= {"depth": depth_at(stamp + 3 * MS, depth)} if index != 4 else {}
        for name, message in (sent | {"image": frame(image, stamp)}).items():
            publishers[name].publish(message)
            entries.append(recorded(f"{session.namespace}/{name}", message, stamp))
        session.wait_for(lambda index=index: replays or len(live["stats"]) == index)
    session.wait_for(lambda: all(len(got) == 6 for got in live.values()))
    assert [bool(read_values(each)["depth_stamp"]) for each in live["stats"]] == [1, 1, 1, 0, 1, 1]

    for name, got in live.items():
        entries += [recorded(f"/superpixels/{name}", m, read_stamp(m) + 1) for m in got]
    bag = str(write_bag(tmp_path / "match", sorted(entries, key=lambda entry: entry.time)))
    afresh = ["--no-replay", "--depth-topic", f"{session.namespace}/depth"]
    assert main(["bag", bag, "--check", bag, *(afresh if replays else [])]) == 0
    assert main(["bag", bag, "--check", bag, "--no-replay", "--depth-topic="]) == 1


def test_frames_keep_their_depth_though_it_comes_two_frames_late(session):
    session.node(use_depth=True, depth_wait_ms=10_000, **OPTIONS)
    stats, camera, depths = session.output("stats"), session.publisher(), session.publisher("depth")
    stamps = [33 * MS * index for index in range(1, 7)]
    session.spin(0.15)  # The node looks for publishers.
    for index, stamp in enumerate(stamps):
        camera.publish(frame(IMAGE, stamp))
        session.spin(0.05)
        if index >= 2:
            session.ask(depths, depth_at(stamps[index - 2]), stats)
    assert [int(read_values(each)["depth_stamp"]) for each in stats] == stamps[:-2]
