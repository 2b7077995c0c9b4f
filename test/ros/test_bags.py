"""The real node and `superpixels bag` give the same bytes."""

import cv2
import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import TYPES, ros2_type
from superpixel_ros.cli.main import main
from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from testbed.camera_bag import (
    STAMPS,
    Entry,
    calibration_entry,
    camera_entries,
    image_entry,
    write_bag,
)

GRAPH = ("labels", "regions", "edges")


def for_rclpy(message):
    kind = CameraInfo if hasattr(message, "k") else Image
    return deserialize_message(bytes(TYPES.serialize_cdr(message, message.__msgtype__)), kind)


def for_bags(message):
    package = type(message).__module__.partition(".")[0]
    kind = ros2_type(f"{package}/{type(message).__name__}")
    return TYPES.deserialize_cdr(serialize_message(message), kind)


def panned_entries(camera, picture):
    """Return deep frames of a moving scene, so that each leaves state for the next."""
    scene = picture(0, 96, 48)[..., 0].astype(np.uint16) * 5
    frames = [scene[:, 2 * n : 2 * n + 64] + 40 * n for n in range(len(STAMPS))]
    return [
        calibration_entry(f"{camera}/camera_info", STAMPS[0]),
        *(image_entry(f"{camera}/image", *each) for each in zip(STAMPS, frames, strict=True)),
        calibration_entry(f"{camera}/camera_info", STAMPS[-1] + 1, focal=9),
    ]


@pytest.mark.parametrize(
    ("deep", "parameters"),
    [(False, {}), (True, {"algorithm": "ssce"}), (True, {"temporal": True, "n_segments": 40})],
    ids=["masked nv12", "ssce", "temporal"],
)
def test_under_the_replay_preset_the_node_answers_as_the_bag_command_does(
    session, picture, tmp_path, deep, parameters
):
    camera = session.namespace
    entries = panned_entries(camera, picture) if deep else camera_entries(camera)
    session.node(preset="replay", **parameters)
    live = {name: session.output(name) for name in GRAPH}
    kinds = {entry.topic: type(for_rclpy(entry.message)) for entry in entries}
    publishers = {topic: session.publisher(topic, kind) for topic, kind in kinds.items()}
    for topic, _, message in entries:
        publishers[topic].publish(for_rclpy(message))
    session.wait_for(lambda: all(len(got) == len(STAMPS) for got in live.values()))

    (tmp_path / "given.yaml").write_text(str(parameters))
    words = [write_bag(tmp_path / "in", entries), "-o", tmp_path / "out", "--preset=replay"]
    assert main(["bag", *map(str, words), f"--params-file={tmp_path}/given.yaml"]) == 0
    with Bag(tmp_path / "out") as offline:
        for name, got in live.items():
            records = offline.records([f"/superpixels/{name}"])
            assert got == [deserialize_message(each.data, MESSAGE_TYPES[name]) for each in records]


@pytest.mark.parametrize("temporal", [False, True])
def test_a_recording_of_a_hurried_node_replays_at_a_desk(session, picture, tmp_path, temporal):
    cv2.imwrite(str(tmp_path / "body.png"), np.array([[255, 255], [255, 0]], np.uint8))
    session.node(budget_ms=0.001, mask_file=tmp_path / "body.png", temporal=temporal)
    live = {name: session.output(name) for name in (*GRAPH, "stats")}
    camera = session.publisher()
    entries = panned_entries(session.namespace, picture)[1:-1]
    for entry in entries:
        if entry.time == STAMPS[2]:  # The next frame takes its place.
            camera.publish(for_rclpy(entry.message))
        else:
            session.ask(camera, for_rclpy(entry.message), live["stats"])
    session.wait_for(lambda: all(len(got) == len(STAMPS) - 1 for got in live.values()))
    assert {read_values(each)["stopped_by"] for each in live["stats"]} == {"deadline"}

    for name, got in live.items():
        entries += [Entry(f"/superpixels/{name}", read_stamp(m) + 1, for_bags(m)) for m in got]
    bag = str(write_bag(tmp_path / "match", sorted(entries, key=lambda entry: entry.time)))
    assert main(["bag", bag, "--check", bag]) == 0
    assert main(["bag", bag, "--check", bag, "--no-replay"]) == 1
