"""`superpixels demo`, with its three real processes."""

import os
import re
import signal
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros.cli.main import main
from superpixel_ros.demo.processes import confine_to_loopback
from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.io.overlay import BORDER_COLOUR, EDGE_COLOUR
from superpixel_ros.settings.parameters import READY
from testbed.camera_bag import STAMPS, image_entry, write_bag, write_camera_bag
from testbed.process import Process
from testbed.session import COMPILE_TIMEOUT_S, Session


@pytest.fixture
def start(session, tmp_path):
    def start_demo(*words):
        command = [sys.executable, "-m", "superpixel_ros", "demo", "--rate=10", "--seconds=1"]
        demo = Process([*command, "-o", tmp_path / "out/a b.png", *words], session.environment)
        session.callback(demo.close)
        return demo

    return start_demo


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_the_preset_chooses_the_scene_and_the_picture_has_borders_and_graph(start, tmp_path):
    demo = start("--preset=panorama", "--n-segments=100", "--algorithm=plant", "--budget-ms=0")
    assert demo.popen.wait(COMPILE_TIMEOUT_S) == 0, demo.log
    assert "frames of 1024x512" in demo.log and "Traceback" not in demo.log
    assert 90 <= int(re.search(r"(\d+) regions and", demo.log)[1]) <= 110
    picture = cv2.imread(str(tmp_path / "out/a b.png"))
    assert all((picture == each).all(axis=2).sum() > 1000 for each in (BORDER_COLOUR, EDGE_COLOUR))


def test_the_rig_preset_joins_a_ring_and_draws_the_whole_view(start, tmp_path):
    demo = start("--preset=rig", "--size=160x120", "--n-segments=50", "--budget-ms=0", "--rate=5")
    assert demo.popen.wait(COMPILE_TIMEOUT_S) == 0, demo.log
    assert 180 <= int(re.search(r"(\d+) regions and", demo.log)[1]) <= 220
    picture = cv2.imread(str(tmp_path / "out/a b.png"))
    assert picture[len(picture) // 2].any(axis=1).all()
    for quarter in np.split(picture, 4, axis=1):  # Each has one seam.
        assert (quarter == EDGE_COLOUR).all(axis=2).sum() > 100


def test_a_bag_is_looped_and_its_latency_is_of_the_present(start, tmp_path):
    demo = start(write_camera_bag(tmp_path / "my bag; é"), "--seconds=2")
    assert demo.popen.wait(COMPILE_TIMEOUT_S) == 0, demo.log
    assert int(re.search(r"(\d+) frames of 64x48", demo.log)[1]) > 6
    assert 0 < float(re.search(r"Latency +p50 (\S+) ms", demo.log)[1]) < 60_000


def test_the_rgbd_preset_finds_a_bags_depth(start, tmp_path):
    image, depth = Garden(160, 120).draw_with_depth(0)
    parts = ("/rgb", image, "bgr8"), ("/stereo", depth, "16UC1")
    entries = [image_entry(topic, stamp, *frame) for stamp in STAMPS for topic, *frame in parts]
    demo = start(write_bag(tmp_path / "bag", entries), "--preset=rgbd")
    assert demo.popen.wait(COMPILE_TIMEOUT_S) == 0, demo.log
    assert "frames of 160x120" in demo.log and "found no depth" not in demo.log


def test_a_node_that_cannot_start_ends_the_demo_with_its_reason(start, tmp_path):
    (tmp_path / "robot.yaml").write_text("mask_file: '1e5'")
    demo = start("--params-file", tmp_path / "robot.yaml")
    assert demo.popen.wait(COMPILE_TIMEOUT_S) == 1
    assert "cannot read 1e5" in demo.log and "the node stopped" in demo.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_demo(session, start, number):
    demo = start("--seconds=600", "--size=64x48")
    session.wait_for(lambda: demo.has_said(READY), COMPILE_TIMEOUT_S)
    processes = [path.parent for path in Path("/proc").glob("[0-9]*/cmdline")]
    ours = [each.name for each in processes if f"/demo_{demo.popen.pid}\0" in words_of(each)]
    assert len(ours) == 2
    with Session(domain_of(ours[0])) as beside:
        beside.wait_for(lambda: "watcher" in beside.probe.get_node_names())
    demo.stop(number)
    session.wait_for(lambda: not any(map(is_running, ours)))
    assert "Traceback" not in demo.log


def domain_of(pid):
    return int(re.search(rb"ROS_DOMAIN_ID=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())[1])


def words_of(process):
    try:
        return os.fsdecode((process / "cmdline").read_bytes())
    except OSError:
        return ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent"], "absent does not exist"),
        (["--preset=socer"], "preset must be one of"),
        (["--no-graph"], "needs graph"),
        (["-o", "picture"], "must be a .png or .jpg"),
        (["frame.png", "-o", "./frame.png"], "would change the source"),
    ],
)
def test_bad_arguments_are_refused_at_once(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("frame.png", np.zeros((8, 8), np.uint8))
    assert main(["demo", *words]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["frame.png"]


def test_the_demo_forgets_the_users_remote_peers_and_domain():
    environ = {"ROS_STATIC_PEERS": "robot", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "A": "b"}
    environ["ROS_DOMAIN_ID"] = "81"
    confine_to_loopback(environ)
    assert environ.pop("ROS_DOMAIN_ID") != "81"
    assert environ == {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "A": "b"}
