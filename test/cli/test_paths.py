"""A path that no file can have costs one line, whichever command takes it."""

from pathlib import Path

import cv2
import pytest

from superpixel_ros.cli.main import main
from testbed.camera_bag import MASK, write_camera_bag

COMMANDS = [
    "bag {} -o out",
    "bag bag --video {}",
    *(f"bag bag {flag} {{}}" for flag in ("-o", "--check")),
    *(f"bag bag -o out {flag} {{}}" for flag in ("--replay-from", "--rig", "--params-file")),
    *(f"bag bag -o out {flag} {{}}" for flag in ("--preset", "--mask-file", "--attention-file")),
    "image {} -o out",
    "image a.png -o {}",
    *(f"image a.png -o out {flag} {{}}" for flag in ("--depth", "--mask-file", "--params-file")),
    "evaluate {}",
    "camera {}",
    "camera --calibration-file {}",
    "demo {}",
    "demo -o {}",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_camera_bag(Path("bag")), cv2.imwrite("a.png", MASK)
    Path("loop.mp4").symlink_to("loop.mp4")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("path", "cause"),
    [("loop.mp4", "loop;"), ("loop.mp4/a.mp4", "loop;"), ("a" * 300, "too long")],
    ids=["loop", "below a loop", "long"],
)
def test_an_impossible_path_is_refused(capsys, command, path, cause):
    assert main(command.format(path).split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("command", "link"),
    [
        ("image a.png -o . --overwrite", "a_labels.png"),
        ("image . -o out", "b.png"),
        ("bag bag -o out", "bag/bag_0.mcap"),
    ],
)
def test_a_loop_inside_a_folder_is_named(capsys, command, link):
    Path(link).unlink(missing_ok=True)
    Path(link).symlink_to(Path(link).name)
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert link in line


def test_a_video_is_not_opened_by_a_name_that_would_crash_opencv(capsys):
    Path("caf\udce9.avi").write_bytes(b"RIFF")
    assert main(["camera", "caf\udce9.avi"]) == 1
    assert "not valid UTF-8" in capsys.readouterr().err
