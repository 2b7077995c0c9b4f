import numpy as np
import pytest

from superpixel_ros.bags.reader import Bag
from superpixel_ros.cli.main import main
from superpixel_ros.io.messages import read_stamp, read_table, read_values
from testbed import rig_files
from testbed.camera_bag import image_entry, write_bag
from testbed.rig_files import (
    IMAGES,
    MOUNTS,
    NAMES,
    assert_same_table,
    expected,
    rig_entries,
    tf_entries,
    write_camchain,
    write_rig,
)

MS = 1_000_000
STAMPS = {name: range((1000 + 7 * i) * MS, 1200 * MS, 40 * MS) for i, name in enumerate(NAMES)}


@pytest.fixture
def run(tmp_path):
    """Return a function that writes a bag, once, and runs the command on it."""

    def command(rig, entries=None, *words):
        if entries:
            write_bag(tmp_path / "in", entries)
        words = words or ("-o", tmp_path / "out")
        return main(["bag", *map(str, (tmp_path / "in", "--rig", rig, *words))])

    return command


def outputs(folder, name):
    with Bag(folder / "out") as bag:
        return [record.message() for record in bag.records([f"/rig/{name}"])]


@pytest.mark.parametrize("lenses", ["camera_info", "camchain"])
@pytest.mark.parametrize("poses", ["rig file", "tf_static"])
def test_every_kind_of_calibration_gives_the_librarys_graph(run, tmp_path, lenses, poses):
    is_chain = lenses == "camchain"
    join = {"frame": "base_link", "calibration_file": write_camchain(tmp_path) * is_chain}
    posed = () if poses == "tf_static" else NAMES[:1] if is_chain else NAMES
    entries = rig_entries(STAMPS, with_info=not is_chain) + tf_entries(2000 * MS) * (not posed)
    assert run(write_rig(tmp_path, join, posed), entries) == 0
    for name in "regions", "edges":
        clouds = outputs(tmp_path, name)
        assert [read_stamp(cloud) for cloud in clouds] == list(STAMPS["front"])
        assert clouds[0].header.frame_id == "base_link"
        assert_same_table(read_table(clouds[0]), getattr(expected(), name))
    stamps = {f"stamp.{name}": str(STAMPS[name][2]) for name in NAMES}
    assert read_values(outputs(tmp_path, "stats")[2]) == stamps


def test_a_bag_of_two_frames_a_second_is_joined(run, tmp_path):
    stamps = {name: range(own.start, 4000 * MS, 500 * MS) for name, own in STAMPS.items()}
    assert run(write_rig(tmp_path), rig_entries(stamps)) == 0
    joined = [tuple(read_values(each).values()) for each in outputs(tmp_path, "stats")]
    assert joined == list(zip(*(map(str, own) for own in stamps.values()), strict=True))


def test_a_camchain_alone_is_in_its_first_cameras_frame(run, tmp_path):
    rig = write_rig(tmp_path, {"calibration_file": write_camchain(tmp_path)}, posed=())
    assert run(rig, rig_entries(STAMPS)) == 0
    cloud = outputs(tmp_path, "regions")[0]
    ours, theirs = ([x[a] for a in "xyz"] for x in (read_table(cloud), expected().regions))
    assert cloud.header.frame_id == "front_optical"
    np.testing.assert_allclose(MOUNTS["front"].pose[:3, :3] @ ours, theirs, atol=1e-4)


def test_a_check_finds_a_changed_pose_though_all_labels_are_the_same(run, tmp_path, capsys):
    check = "--check", tmp_path / "out"
    assert run(write_rig(tmp_path), rig_entries(STAMPS)) == 0
    assert run(write_rig(tmp_path), None, *check) == 0
    assert run(write_rig(tmp_path), None, *check, "--n-segments=20") == 1
    capsys.readouterr()
    assert (
        run(
            write_rig(tmp_path, left={"pose": {"rpy_deg": [0, 0, 99], "axes": "body"}}),
            None,
            *check,
        )
        == 1
    )
    assert "/rig: frame 0 (stamp 1000000000 ns) differs: regions: x" in capsys.readouterr().err
    assert main(["bag", str(tmp_path / "in"), *map(str, check)]) == 0
    assert "Not checking the graph of /rig; see --rig" in capsys.readouterr().out


def test_a_rig_file_without_join_segments_its_cameras_and_is_no_golden_rig(run, tmp_path, capsys):
    assert run(write_rig(tmp_path, join=False), rig_entries(STAMPS)) == 0
    with Bag(tmp_path / "out") as bag:
        assert {topic.split("/")[1] for topic in bag.topics} == set(NAMES)
    assert run(write_rig(tmp_path), None, "--check", tmp_path / "out") == 1
    assert "has no /rig/regions" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("left", "cause"),
    [
        ([], "has no Image or CompressedImage on left/image"),
        (rig_entries({"left": STAMPS["left"]}, with_info=False), "no camera info has come"),
        (
            [x._replace(time=1001 * MS) for x in rig_entries({"left": [9000 * MS]})],
            "8000 ms ahead; check the clocks",
        ),
        (
            rig_entries({"left": [0]})[:1]
            + [image_entry("/left/image", x, IMAGES["left"][:30]) for x in STAMPS["left"]],
            "96x30 is no scaled copy",
        ),
    ],
)
def test_a_camera_that_cannot_be_joined_is_named_and_the_others_go_on(
    run, tmp_path, capsys, left, cause
):
    entries = rig_entries({name: STAMPS[name] for name in ("front", "back")}) + left
    assert run(write_rig(tmp_path), sorted(entries, key=lambda entry: entry.time)) == 0
    lines = capsys.readouterr().err.splitlines()
    assert sum("camera left: " in line and cause in line for line in lines) == 1
    assert_same_table(read_table(outputs(tmp_path, "edges")[0]), expected("front", "back").edges)


@pytest.mark.parametrize(
    ("rig", "cause"),
    [
        ({"left": {"pose": np.diag([1, 1, -1, 1]).tolist()}}, "camera left: the pose's 3×3 part"),
        ({"posed": ["front", "back"]}, "camera left: it has no pose in the rig file, and "),
        ({"left": {"calibrated_as": "cam1"}}, "camera left: calibrated_as needs"),
        ({"join": {"calibration_file": "camchain.yaml"}}, "camera left: the camchain places it"),
        ({"join": {"calibration_file": "odd.yaml"}}, "camera cam0 of "),
        (
            {
                "join": {"calibration_file": "camchain.yaml"},
                "posed": (),
                "left": {"calibrated_as": "cam7"},
            },
            "has no cam7; set calibrated_as to one of cam0, cam1, cam2",
        ),
    ],
)
def test_a_faulty_rig_costs_one_line_and_no_output(run, tmp_path, capsys, rig, cause):
    chain = (tmp_path / write_camchain(tmp_path)).read_text()
    (tmp_path / "odd.yaml").write_text(chain.replace("pinhole", "fov"))
    assert run(write_rig(tmp_path, **rig), rig_entries(STAMPS)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()


def test_contrast_is_nan_between_8_and_16_bits(run, tmp_path, monkeypatch):
    for name in NAMES:
        grey = IMAGES[name][..., 1].copy()
        monkeypatch.setitem(
            rig_files.IMAGES, name, grey.astype(np.uint16) * 99 if name == "left" else grey
        )
    assert run(write_rig(tmp_path), rig_entries(STAMPS)) == 0
    edges = read_table(outputs(tmp_path, "edges")[0])
    assert 0 < np.isnan(edges["contrast"]).sum() < (edges["overlap"] > 0).sum()
    assert_same_table(edges, expected().edges)


@pytest.mark.parametrize("period", [0, 1000 * MS], ids=["unset", "whole seconds"])
def test_every_frame_is_joined_whatever_the_stamps(run, tmp_path, period):
    entries = rig_entries(
        {name: range(own.start, 2200 * MS, 40 * MS) for name, own in STAMPS.items()}
    )
    for entry in entries:
        stamp = entry.message.header.stamp
        stamp.sec, stamp.nanosec = stamp.sec * bool(period), 0
    assert run(write_rig(tmp_path), entries) == 0
    joined = [read_values(each) for each in outputs(tmp_path, "stats")]
    assert len(joined) == 30 and all(all(values.values()) for values in joined)
