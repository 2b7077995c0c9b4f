"""Files stored with a released version open whole. Their labels need not equal today's."""

import shutil
from pathlib import Path

import pytest

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.replay import RecordedRun
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.settings.parameter_files import read_parameter_file

RELEASED = Path(__file__).parents[1] / "released" / "d291e76"
OUTPUTS = {"golden_mcap": 12, "golden_sqlite3": 12, "cut": 16}  # with their counts of messages
RECORDINGS = {f"recorded/{name}": 180 for name in ("mcap_chunk_zstd", "split_zstd_mcap", "sqlite3")}
BAGS = {"camera": 8, **OUTPUTS, **RECORDINGS}
CAMERA = RELEASED / "camera"


def test_no_stored_bag_is_left_out():
    assert {file.parent for file in RELEASED.rglob("metadata.yaml")} == {
        RELEASED / name for name in BAGS
    }


@pytest.mark.parametrize("name", BAGS)
def test_every_message_is_read(name):
    with Bag(RELEASED / name) as bag:
        assert len([record.message() for record in bag.records(bag.topics)]) == BAGS[name]
        assert not bag.damage


@pytest.mark.parametrize("name", [*OUTPUTS, *RECORDINGS])
def test_a_check_passes_or_names_the_version_and_the_upgrade_step(run, name):
    ran = run(RELEASED / name if name in RECORDINGS else CAMERA, "--check", RELEASED / name)
    if ran.status:
        assert "differs: " in ran.err and f"{RELEASED / name}: {version_note(1)}" in ran.err
    else:
        assert "Every frame equals" in ran.out
    assert "0 skipped" in ran.out


@pytest.mark.parametrize("name", ["golden_mcap", "golden_sqlite3"])
def test_a_difference_names_the_version(run, name):
    ran = run(CAMERA, "--check", RELEASED / name, "--n-segments=3")
    assert ran.status == 1 and version_note(1) in ran.err


@pytest.mark.parametrize("name", ["cut", *RECORDINGS])
def test_a_replay_answers_every_recorded_frame_and_names_the_version_once(run, read, name):
    ran = run(
        CAMERA if name == "cut" else RELEASED / name, "--replay-from", RELEASED / name, "-o=a"
    )
    (line,) = ran.err.splitlines()
    assert ran.status == 0 and version_note(1) in line
    with Bag(RELEASED / name) as bag:
        assert RecordedRun(bag, "/superpixels/stats").first_work.version == 1
        stamps = [read_stamp(each.message()) for each in bag.records(["/superpixels/labels"])]
    assert [read_stamp(each) for each in read("a")] == stamps


def test_the_parameter_file_gives_all_its_values(run):
    values = {"algorithm": "snic", "n_segments": 120, "compactness": 12, "temporal": True}
    assert read_parameter_file(RELEASED / "robot.yaml") == values
    assert run(CAMERA, "-o", "out", "--params-file", RELEASED / "robot.yaml").status == 0
    flags = "--algorithm=snic", "--n-segments=120", "--compactness=12", "--temporal"
    assert run(CAMERA, "--check=out", *flags).status == 0


@pytest.mark.parametrize("name", BAGS)
def test_an_output_may_be_replaced_and_a_recording_may_not(run, contents, camera_bag, name):
    shutil.copytree(RELEASED / name, "copy")
    ran = run(camera_bag, "-o", "copy", "--overwrite")
    is_kept = contents("copy") == contents(RELEASED / name)
    assert (ran.status, is_kept) == ((0, False) if name in OUTPUTS else (1, True))


def test_a_recording_of_the_outputs_alone_may_not_be_replaced(run, camera_bag):
    shutil.copytree(RELEASED / "golden_mcap", "copy")
    for file in Path("copy").iterdir():
        file.write_bytes(file.read_bytes().replace(b"distro: rosbags", b"distro: rolling"))
    assert "did not write" in run(camera_bag, "-o", "copy", "--overwrite").err
