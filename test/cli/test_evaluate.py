"""`superpixels evaluate`."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.evaluation.tuning import CAPTION_HEIGHT
from superpixel_ros.io.overlay import BORDER_COLOUR
from testbed.camera_bag import STAMPS, image_entry, write_bag, write_camera_bag

ROOT = Path(__file__).parents[2]
SHEET = Path("out/evaluate.png")


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    scene = SCENES["soccer"](480, 120)
    for number in range(3):
        cv2.imwrite(f"frames/{number}.png", scene.draw(number))


@pytest.fixture
def evaluate(capsys):
    def as_json(*words):
        assert main(["evaluate", *map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return as_json


@pytest.fixture
def folder(tmp_path):
    """Two labelled images, dark on their left quarter and left half, and one unlabelled."""
    (tmp_path / "images").mkdir(), (tmp_path / "labels").mkdir()
    for name, columns in ("quarter", 16), ("half", 32), ("unlabelled", 8):
        truth = np.tile(np.uint8(np.arange(64) >= columns), (48, 1))
        cv2.imwrite(f"{tmp_path}/images/{name}.png", 200 * truth)
        if name != "unlabelled":
            cv2.imwrite(f"{tmp_path}/labels/{name}_0.png", truth)
    return str(tmp_path)


def test_a_preset_with_depth_reads_the_folders_depth(folder, evaluate):
    Path("depth").mkdir()
    truth = np.uint8(np.subtract(*np.indices((48, 64))) > 0)
    cv2.imwrite("images/half.png", np.zeros((48, 64, 3), np.uint8))
    cv2.imwrite("labels/half_0.png", truth)
    cv2.imwrite("depth/half.png", np.array([1000, 3000], np.uint16)[truth])
    plain, deep = (
        evaluate(folder, "--n-segments=12", *words)["images"]["half.png"]["asa"]
        for words in ([], ["--preset=rgbd"])
    )
    assert plain < 0.95 < deep


def test_one_region_scores_the_larger_parts_share(folder, capsys):
    assert main(["evaluate", folder, "--n-segments=1", "--json"]) == 0
    printed = capsys.readouterr()
    scores = json.loads(printed.out)
    accuracies = {name: each["asa"] for name, each in scores["images"].items()}
    assert accuracies == {"half.png": 0.5, "quarter.png": 0.75}
    assert (scores["mean"]["asa"], scores["mean"]["br"]) == (0.625, 0)
    assert "Leaving out 1 image" in printed.err


def test_the_table_has_a_row_for_each_image_if_asked(folder, capsys):
    assert main(["evaluate", folder, "--n-segments=2", "--each"]) == 0
    headings, *rows = map(str.split, capsys.readouterr().out.splitlines())
    assert [row[0] for row in rows] == ["half.png", "quarter.png", "Mean"]
    assert float(rows[-1][headings.index("ASA") - len(headings)]) == 1


def test_a_ground_truth_of_another_size_is_refused_by_name(folder, capsys):
    cv2.imwrite(f"{folder}/labels/half_1.png", np.zeros((5, 5), np.uint8))
    assert main(["evaluate", folder]) == 1
    assert "half.png: " in capsys.readouterr().err


def test_every_combination_has_its_scores_its_time_and_its_place_on_the_sheet(evaluate):
    runs = evaluate("--algorithm=plant,snic", "--n-segments", "10, 200", "frames")
    assert [tuple(run["options"].values()) for run in runs] == [
        (algorithm, count) for algorithm in ("plant", "snic") for count in (10, 200)
    ]
    assert (
        runs[3]["mean"]
        == evaluate("frames", "--algorithm=snic", "--n-segments=200", "-o=a.png")["mean"]
    )
    for run in runs:
        assert run["mean"]["br"] is None and list(run["images"]) == ["0.png", "1.png", "2.png"]
        assert 0 < run["p50_ms"] <= run["p90_ms"] < run["budget_ms"] / 2
    borders = (cv2.imread(str(SHEET)) == BORDER_COLOUR).all(axis=2)
    for few, many in borders.reshape(2, 120 + CAPTION_HEIGHT, 2, -1).sum(axis=(1, 3)):
        assert 0 < 2 * few < many


def test_frames_under_a_deadline_suggest_no_budget(evaluate):
    cut, free = evaluate("frames", "--budget-ms=0.001,0")
    assert cut["budget_ms"] is None and free["budget_ms"] > 0
    assert cut["mean"]["regions"] < free["mean"]["regions"]


def test_a_scene_an_image_a_video_and_a_bag_are_sources(evaluate):
    video = cv2.VideoWriter("a.avi", cv2.VideoWriter.fourcc(*"MJPG"), 8, (480, 120))
    video.write(cv2.imread("frames/0.png")), video.release()
    for words, count in [
        (["--scene=thermal", "--size=64x48"], 30),
        (["frames/0.png", "--frames=2"], 2),
        (["a.avi"], 1),
        ([write_camera_bag(Path("bag"))], len(STAMPS)),
    ]:
        assert len(evaluate(*words)["images"]) == count


def test_a_bags_mask_and_depth_and_a_mask_file_apply(evaluate):
    image, depth = SCENES["rgbd"](160, 120).draw_with_depth(0)
    mask = np.array([[0, 255]], np.uint8)
    entries = [image_entry("/mask", 1, mask), image_entry("/depth", 1, depth, "16UC1")]
    write_bag(Path("bag"), [*entries, image_entry("/image", 1, image)])
    cv2.imwrite("a.png", image), cv2.imwrite("mask.png", mask)
    Path("masked.yaml").write_text("mask_file: mask.png")
    masked = evaluate("a.png", "--frames=1", "--params-file=masked.yaml")["mean"]
    assert evaluate("a.png", "--frames=1")["mean"] != masked
    assert evaluate("bag", "--topic=/image")["mean"] == masked
    assert evaluate("bag", "--depth-topic=/depth")["mean"] != masked


def test_only_our_own_sheet_is_replaced(evaluate, capsys):
    evaluate("frames", "--n-segments=10")
    first = SHEET.read_bytes()
    evaluate("frames", "--n-segments=10,20")
    assert len(SHEET.read_bytes()) > len(first)
    cv2.imwrite(str(SHEET), cv2.imread(str(SHEET)))
    edited = SHEET.read_bytes()
    assert main(["evaluate", "frames"]) == 1
    assert "did not write" in capsys.readouterr().err and SHEET.read_bytes() == edited


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--n-segments=10,0", "n_segments must be from 1"),
        ("--algorithm=plant,slic", "algorithm must be one of"),
        ("--n-segments=" + ",".join(map(str, range(1, 66))), "65 settings"),
        ("-o=frames/sheet.png", "would change the source"),
        ("-o=sheet.jpg", "must be a .png"),
    ],
)
def test_a_bad_argument_costs_one_line_and_no_file(capsys, flag, cause):
    assert main(["evaluate", "frames", flag]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and len(list(Path().rglob("*"))) == 4


def test_the_walk_through_runs_as_written_and_without_ros():
    page = (ROOT / "docs/tuning.md").read_text("utf-8")
    Path("camera.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    code = "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    code += "sys.modules.update(rclpy=None, sensor_msgs=None); import superpixel_ros.__main__"
    compared, limited = (
        subprocess.check_output([sys.executable, "-c", code, ROOT, *shlex.split(words)], text=True)
        for words in re.findall(r"(?m)^superpixels (.*)", page)
    )
    headings, *rows = compared.splitlines()
    assert headings.split() == ["Regions", "CO", "EV", "p50_ms", "p90_ms", "budget_ms"]
    assert len(rows) == 4 and len(limited.splitlines()) == 4 and SHEET.exists()
