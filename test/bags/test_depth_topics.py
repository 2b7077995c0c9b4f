"""Depth and attention in `superpixels bag` and `superpixels image`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.bags.records import COMPRESSED_IMAGE
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.demo.sources import source_frames
from superpixel_ros.io.messages import read_labels
from testbed.camera_bag import STAMPS, image_entry, stamped, write_bag
from testbed.rig_files import tf_entries

IMAGE, DEPTH = Garden(160, 120).draw_with_depth(0)
WEIGHTS = np.array([[10, 250]], np.uint8)
COLOUR, ALIGNED = "/eye/color/image_raw", "/eye/aligned_depth_to_color/image_raw"


def labels_with(**keywords):
    return segment(IMAGE, n_segments=60, **keywords).labels


def rgbd_bag(topic=ALIGNED, late_ms=7):
    """Return a bag that also has the depth sensor's own image, in another frame."""
    entries = []
    for stamp in STAMPS:
        own = image_entry("/eye/depth/image_rect_raw", stamp, DEPTH, "16UC1")
        own.message.header.frame_id = "infrared"
        aligned = image_entry(topic, stamp + late_ms * 10**6, DEPTH, "16UC1")
        entries += [image_entry(COLOUR, stamp, IMAGE), own, aligned]
    return write_bag(Path("in"), entries)


@pytest.mark.parametrize(
    ("words", "depth"),
    [
        (["--topic", COLOUR], None),
        (["--topic", COLOUR, "--depth-topic", "/eye/color/depth"], DEPTH),
        (["--preset=rgbd", "--budget-ms=0"], DEPTH),
        (["--preset=rgbd", "--budget-ms=0", "--depth-tolerance-ms=6"], None),
    ],
)
def test_depth_is_used_only_if_asked_for_and_a_check_recalls_how(run, read, words, depth):
    assert run(rgbd_bag("/eye/color/depth"), "-o", "out", "--n-segments=60", *words).status == 0
    assert not np.array_equal(labels_with(), labels_with(depth=DEPTH))
    expected = [labels_with(depth=depth)] * len(STAMPS)
    assert np.array_equal([read_labels(each) for each in read("out")], expected)
    assert run("in", "--check", "out").status == 0


@pytest.mark.parametrize("words", [[], ["--preset=rgbd"]])
def test_a_topic_named_depth_can_be_the_camera(run, read, words):
    bag = write_bag(Path("in"), [image_entry("/depth", 5, DEPTH, "16UC1")])
    assert run(bag, "-o", "out", *words).status == 0
    assert "mean" in [field.name for field in read("out", "regions")[0].fields]


def test_depth_that_is_not_aligned_is_refused_before_anything_is_written(run):
    ran = run(rgbd_bag(), "-o", "out", "--topic", COLOUR, "--depth-topic=/eye/depth/image_rect_raw")
    assert ran.status and "'infrared'" in ran.err and "'eye'" in ran.err
    assert not Path("out").exists()


@pytest.mark.parametrize("encoding", ["16UC1", "mono16", "png"])
def test_the_preset_finds_depth_whatever_its_topic_is_called(run, read, encoding):
    if encoding == "png":  # as cv_bridge compresses it
        data = cv2.imencode(".png", DEPTH)[1].ravel()
        stereo = stamped("/oak/stereo/compressed", 5, COMPRESSED_IMAGE, format="png", data=data)
    else:
        stereo = image_entry("/oak/stereo/image_raw", 5, DEPTH, encoding)
    bag = write_bag(Path("in"), [image_entry("/oak/rgb/image_raw", 5, IMAGE), stereo])
    assert run(bag, "-o", "out", "--preset=rgbd", "--n-segments=60").status == 0
    assert np.array_equal(read_labels(read("out")[0]), labels_with(depth=DEPTH))


@pytest.mark.parametrize(
    ("apart", "words", "cause"),
    [
        (0.0, [], ""),
        (0.015, [], "static transforms set them apart"),
        (None, [], "--depth-aligned"),
        (None, ["--depth-aligned"], ""),
    ],
)
def test_depth_of_another_frame_needs_the_same_pose_or_the_users_word(
    run, read, apart, words, cause
):
    depth = image_entry("/depth/image", 5, DEPTH, "16UC1")
    depth.message.header.frame_id = "twin"
    links = [
        ("base", "eye", (1, 0, 0), (0, 0, 0, 1)),
        ("base", "twin", (1, apart, 0), (0, 0, 0, 1)),
    ]
    static = [] if apart is None else tf_entries(9, links)
    bag = write_bag(Path("in"), [image_entry(COLOUR, 5, IMAGE), depth, *static])
    ran = run(bag, "-o", "out", "--preset=rgbd", "--n-segments=60", *words)
    assert ran.status == bool(cause) and cause in ran.err
    if not cause:
        assert np.array_equal(read_labels(read("out")[0]), labels_with(depth=DEPTH))
        assert run(bag, "--check", "out").status == 0


def test_float_millimetres_cost_the_depth_until_depth_scale_is_set(run, read):
    depth = image_entry(ALIGNED, 5, DEPTH.astype(np.float32), "32FC1")
    bag = write_bag(Path("in"), [image_entry(COLOUR, 5, IMAGE), depth])
    assert "depth_scale" in run(bag, "-o", "a", "--preset=rgbd", "--n-segments=60").err
    assert np.array_equal(read_labels(read("a")[0]), labels_with())
    assert "1 with depth" in run(bag, "-o", "b", "--preset=rgbd", "--depth-scale=0.001").out


def test_attention_comes_from_the_file_until_its_topic_begins(run, read):
    cv2.imwrite("look.png", WEIGHTS)
    entries = [image_entry("/image", 1, IMAGE), image_entry("/attention", 2, WEIGHTS.T)]
    bag = write_bag(Path("in"), [*entries, image_entry("/image", 3, IMAGE)])
    assert run(bag, "-o", "out", "--n-segments=60", "--attention-file=look.png").status == 0
    expected = labels_with(attention=WEIGHTS), labels_with(attention=WEIGHTS.T)
    assert np.array_equal([read_labels(each) for each in read("out")], expected)
    assert run("in", "--check", "out").status == 0
    Path("look.png").unlink()
    assert "--attention-file" in run("in", "--check", "out").err


def test_the_camera_plays_a_bags_depth():
    frames = list(source_frames(rgbd_bag(), False, topic=COLOUR, depth_topic=ALIGNED))
    assert np.array_equal([each.planes["depth"] for each in frames], [DEPTH] * len(STAMPS))


def test_evaluate_finds_depth_as_bag_does(capsys):
    def scores(*words):
        assert main(["evaluate", "in", "--json", "--n-segments=60", *words]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out)["mean"], "colour alone" in printed.err

    rgbd_bag()
    Path("strict.yaml").write_text("use_depth: true\ndepth_tolerance_ms: 6.0")
    named, plain = scores("--topic", COLOUR, "--depth-topic", ALIGNED), scores("--topic", COLOUR)
    assert scores("--preset=rgbd") == scores("--preset=rgbd", "--topic", COLOUR) == named != plain
    assert scores("--params-file=strict.yaml") == (plain[0], True)


@pytest.mark.parametrize("command", ["evaluate", "camera", "demo"])
def test_found_depth_that_is_not_aligned_is_refused_by_every_command(capsys, command):
    depth = image_entry("/depth/image", 5, DEPTH, "16UC1")
    depth.message.header.frame_id = "twin"
    write_bag(Path("in"), [image_entry(COLOUR, 5, IMAGE), depth])
    assert main([command, "in", "--use-depth"]) == 1
    assert "--depth-aligned" in capsys.readouterr().err


def test_images_take_the_depth_of_their_name(capsys):
    Path("colour").mkdir(), Path("depth").mkdir()
    metres = DEPTH.astype(np.float32) / 1000
    depths = {"a.png": DEPTH, "B.TIFF": metres, "cut.png": DEPTH[:90], "grey.png": IMAGE[..., 0]}
    for name, depth in depths.items():
        cv2.imwrite(f"depth/{name}", depth)
    for name in "a", "b", "cut", "grey", "lone":
        cv2.imwrite(f"colour/{name}.bmp", IMAGE)
    cv2.imwrite("look.png", WEIGHTS)
    words = ["--depth=depth", "--attention-file=look.png", "--n-segments=60"]
    assert main(["image", "colour", "-o", "out", *words]) == 1
    said = capsys.readouterr().err
    assert "160x90" in said and "got mono8" in said and "no depth for lone.bmp" in said
    for name, depth in ("a", DEPTH), ("b", metres), ("lone", None):
        labels = cv2.imread(f"out/{name}_labels.png", cv2.IMREAD_UNCHANGED)
        assert np.array_equal(labels, labels_with(depth=depth, attention=WEIGHTS))


def test_the_nodes_compressed_outputs_are_not_cameras(run):
    outputs = [f"/superpixels/{name}/compressed" for name in ("labels", "overlay")]
    bag = write_bag(Path("in"), [image_entry(topic, 5, IMAGE) for topic in (COLOUR, *outputs)])
    assert run(bag, "-o", "out").out.startswith(f"{COLOUR}: 1 frames")
