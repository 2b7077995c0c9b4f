"""Files stored with a released version open whole, each with one expected outcome."""

import shutil
from pathlib import Path

import pytest

from superpixel_ros.bags.reader import Bag
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.settings.parameter_files import read_parameter_file

RELEASED = Path(__file__).parents[1] / "released"
# Each folder is named for its commit. FIRST has labels version 1, and THIRD version 3.
FIRST, THIRD = RELEASED / "d291e76", RELEASED / "c03a4d1"
RECORDED = [FIRST / "recorded" / name for name in ("mcap_chunk_zstd", "split_zstd_mcap", "sqlite3")]
MID_RUN = THIRD / "recorded/temporal_mid_run"
GOLDEN = ("golden_mcap", "golden_sqlite3")
MARKED = {THIRD / name: 12 for name in GOLDEN} | {THIRD / "cut": 16, THIRD / "golden_rig": 36}
MESSAGES = {
    **{FIRST / "camera": 8, FIRST / "cut": 16, THIRD / "camera": 20, MID_RUN: 187},
    **{FIRST / name: 12 for name in GOLDEN},
    **dict.fromkeys(RECORDED, 180),
    **MARKED,
}
PARAMETERS = {
    FIRST: {"algorithm": "snic", "n_segments": 120, "compactness": 12, "temporal": True},
    THIRD: {"n_segments": 60, "line_width": 4, "temporal": True, "merge_threshold": 0.01},
}


def short(value):
    return str(value.relative_to(RELEASED)) if isinstance(value, Path) else None


def frames_for(bag):
    """A recording holds its own frames, and an output's are in its release's `camera`."""
    return bag if bag.parent.name == "recorded" else bag.with_name("camera")


def test_no_stored_file_is_left_out():
    listed = {bag / "metadata.yaml" for bag in MESSAGES}
    listed |= {THIRD / "rig.yaml", *(release / "robot.yaml" for release in PARAMETERS)}
    assert set(RELEASED.rglob("*.yaml")) == listed


@pytest.mark.parametrize("path", MESSAGES, ids=short)
def test_every_message_is_read(path):
    with Bag(path) as bag:
        assert len([record.message() for record in bag.records(bag.topics)]) == MESSAGES[path]
        assert not bag.damage


@pytest.mark.parametrize(
    ("bag", "frames"), [(FIRST / "cut", 4), *((bag, 30) for bag in RECORDED)], ids=short
)
def test_a_bag_checks_equal(run, bag, frames):
    ran = run(frames_for(bag), "--check", bag)
    assert ran.status == 0 and f"{frames} frames segmented, 0 skipped" in ran.out


@pytest.mark.parametrize("bag", [*(THIRD / name for name in GOLDEN), MID_RUN], ids=short)
def test_tracked_frames_of_version_3_differ_and_the_check_says_why(run, bag):
    ran = run(frames_for(bag), "--check", bag)
    assert ran.status == 1 and "differ" in ran.err and version_note(3) in ran.err


def test_depth_of_version_3_replays_its_untracked_labels_and_differs_in_its_steps(run, read):
    ran = run(THIRD / "camera", "--check", THIRD / "cut")
    assert ran.status == 1 and "edges: step differs" in ran.err and version_note(3) in ran.err
    run(THIRD / "camera", "--topic=/front/image_raw", "--replay-from", THIRD / "cut", "-o=a")
    ours, stored = ([bytes(each.data) for each in read(bag)] for bag in ("a", THIRD / "cut"))
    assert ours[0] == stored[0] and len(ours) == 4


def test_the_rig_file_gives_the_stored_graph(run):
    ran = run(THIRD / "camera", "--rig", THIRD / "rig.yaml", "--check", THIRD / "golden_rig")
    assert ran.status == 0 and "4 frames joined" in ran.out


@pytest.mark.parametrize("name", GOLDEN)
def test_snic_of_the_first_release_differs_and_the_check_says_why(run, name):
    ran = run(FIRST / "camera", "--check", FIRST / name, "--params-file", FIRST / "robot.yaml")
    assert ran.status == 1 and "25 of 19200 pixels differ" in ran.err
    assert "earlier version" in ran.err


@pytest.mark.parametrize("name", GOLDEN)
def test_a_difference_names_the_version(run, name):
    ran = run(THIRD / "camera", "--check", THIRD / name, "--n-segments=3")
    assert ran.status == 1 and version_note(3) in ran.err


@pytest.mark.parametrize(
    ("path", "version"),
    [*((bag, 1) for bag in (FIRST / "cut", *RECORDED)), (THIRD / "cut", 3), (MID_RUN, 3)],
    ids=short,
)
def test_a_replay_answers_every_frame_and_names_the_version_once(run, read, path, version):
    topic = ["--topic=/front/image_raw"] if path == THIRD / "cut" else []
    ran = run(frames_for(path), *topic, "--replay-from", path, "-o=a")
    (line,) = ran.err.splitlines()
    assert ran.status == 0 and version_note(version) in line
    with Bag(path) as bag:
        stamps = [read_stamp(each.message()) for each in bag.records(["/superpixels/labels"])]
    assert [read_stamp(each) for each in read("a")] == stamps


@pytest.mark.parametrize("release", PARAMETERS, ids=short)
def test_a_parameter_file_gives_all_its_values(release):
    assert read_parameter_file(release / "robot.yaml") == PARAMETERS[release]


def test_the_parameter_file_gives_the_stored_labels_until_tracking_begins(run, read):
    run(THIRD / "camera", "--topic=/front/image_raw", "--params-file", THIRD / "robot.yaml", "-o=a")
    assert bytes(read("a")[0].data) == bytes(read(THIRD / "golden_mcap")[0].data)


@pytest.mark.parametrize("bag", MESSAGES, ids=short)
def test_only_a_bag_with_our_mark_is_replaced(run, contents, camera_bag, bag):
    shutil.copytree(bag, "copy")
    ran = run(camera_bag, "-o", "copy", "--overwrite")
    is_kept = contents("copy") == contents(bag)
    assert (ran.status, is_kept) == ((0, False) if bag in MARKED else (1, True))


def test_an_output_that_rosbag2_wrote_again_is_not_replaced(run, camera_bag):
    shutil.copytree(THIRD / "golden_mcap", "copy")
    for file in Path("copy").iterdir():
        file.write_bytes(file.read_bytes().replace(b"distro: rosbags", b"distro: rolling"))
    assert "did not write" in run(camera_bag, "-o", "copy", "--overwrite").err
