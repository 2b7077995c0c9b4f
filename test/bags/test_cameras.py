"""Several cameras in one pass."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros.bags.reader import Bag
from superpixel_ros.cli.bag_plan import nodes_beside
from superpixel_ros.io.messages import read_labels, read_table
from testbed.camera_bag import FRAMES, STAMPS, camera_entries, image_entry, write_bag

BOTH = ["--topic=/front/image", "--topic=rear/image"]


def rig(name="rig", rear_frames=FRAMES[::-1]):
    rear = [image_entry("/rear/image", *each) for each in zip(STAMPS, rear_frames, strict=False)]
    return write_bag(
        Path(name), sorted(camera_entries("/front") + rear, key=lambda each: each.time)
    )


def test_each_camera_is_answered_as_if_alone_and_in_order_of_time(run, read):
    ran = run(rig(), "-o", "out", *BOTH, "--temporal", "--video=film.avi")
    assert ran.status == 0 and ran.out.count("6 frames segmented") == 2
    for camera in "front", "rear":
        run("rig", "-o", camera, f"--topic=/{camera}/image", "--temporal")
        for name, reader in ("labels", read_labels), ("regions", read_table):
            together, alone = read("out", name, f"/{camera}/superpixels"), read(camera, name)
            assert len(alone) == 6
            assert [reader(m).tobytes() for m in together] == [reader(m).tobytes() for m in alone]
        assert cv2.VideoCapture(f"film_{camera}.avi").get(cv2.CAP_PROP_FRAME_COUNT) == 6
    with Bag("out") as bag:
        assert (np.diff([record.time for record in bag.records(bag.topics)]) >= 0).all()


@pytest.mark.parametrize("nodes", [[], ["--node=a", "--node=b"]])
def test_one_check_covers_every_camera_of_the_golden_bag(run, nodes):
    run(rig(), "-o", "golden", *BOTH, *nodes, "--n-segments=20")
    for words in [], BOTH, BOTH[::-1]:
        assert run("rig", "--check=golden", *words).status == 0
    assert "Not checking the labels of" in run("rig", "--check=golden", BOTH[1]).out
    assert "/rear/image: frame 0 (stamp" in run(rig("other", FRAMES), "--check=golden").err
    assert "has 1 more" in run(rig("short", FRAMES[:0:-1]), "--check=golden").err
    assert "/rear/image" in run(rig("blind", []), "--check=golden").err


def test_each_camera_takes_its_own_section_of_a_parameter_file(run, read):
    Path("rig.yaml").write_text(
        "/front/superpixels: {ros__parameters: {n_segments: 1}}\n"
        "/rear/superpixels: {ros__parameters: {graph: false}}\n"
    )
    assert run(rig(), "-o", "out", *BOTH, "--params-file=rig.yaml").err == ""
    assert run("rig", "--check=out", "--params-file=rig.yaml").err == ""
    assert read("out", "regions", "/front/superpixels")[0].width == 1
    assert read_labels(read("out", "labels", "/rear/superpixels")[0]).any()
    assert not read("out", "regions", "/rear/superpixels")


def test_cameras_that_share_a_namespace_get_a_node_each():
    topics = ["/stereo/left", "/stereo/right/compressed", "/ir/image_raw/compressed", "image"]
    spaces = ["/stereo/left", "/stereo/right", "/ir", ""]
    assert nodes_beside(topics) == [f"{space}/superpixels" for space in spaces]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--topic=front/image"], "two cameras have the topic /front/image"),
        (["--node=a"], "give --node once for each --topic"),
        (["--node=a", "--node=/a"], "two cameras have the node /a"),
        (["--camera-info-topic=/front/camera_info"], "once for each --topic"),
        (["--check=front"], "lacks labels for one of these cameras"),
    ],
)
def test_flags_that_would_drop_or_confuse_a_camera_are_refused(run, words, cause):
    run(rig(), "-o", "front", BOTH[0])
    ran = run("rig", "-o", "out", *BOTH, *words)
    assert ran.status == 1 and cause in ran.err and not Path("out").exists()
