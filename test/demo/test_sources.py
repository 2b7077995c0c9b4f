from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from superpixel_ros.bags.records import COMPRESSED_IMAGE
from superpixel_ros.cli.main import main
from superpixel_ros.demo import sources as pacing
from superpixel_ros.demo.sources import SourceFrame, source_frames
from testbed.camera_bag import image_entry, stamped, write_bag


def greys(shots, most=9):
    return [round(shot.image.mean()) for shot in islice(shots, most)]


@pytest.fixture
def folder(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame {number}.PNG"), np.full((4, 6), number, np.uint16))
    (tmp_path / "notes.txt").write_text("not a frame")
    return tmp_path


def test_a_folder_plays_once_in_natural_order_at_full_depth(folder):
    assert greys(source_frames(folder, loop=False)) == [1, 2, 10]
    assert next(source_frames(folder, loop=False)).encoding == "mono16"


def test_a_bad_image_in_a_loop_costs_one_warning(folder):
    (folder / "frame 3.jpg").write_bytes(b"\xff\xd8 cut short")
    with pytest.warns(UserWarning, match="frame 3.jpg") as warned:
        assert greys(source_frames(folder, loop=True)) == [1, 2, 10] * 3
    assert len(warned) == 1


def test_a_lone_image_repeats(folder):
    assert greys(source_frames(folder / "frame 2.PNG", loop=False)) == [2] * 9


def test_a_video_plays_at_its_own_rate_and_loops(tmp_path):
    path = tmp_path / "100% a film.avi"
    writer = cv2.VideoWriter(
        str(tmp_path / "film.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 8, (32, 16)
    )
    for grey in (40, 120, 200):
        writer.write(np.full((16, 32, 3), grey, np.uint8))
    writer.release()
    (tmp_path / "film.avi").rename(path)
    assert greys(source_frames(path, loop=True)) == pytest.approx([40, 120, 200] * 3, abs=3)
    assert [shot.gap for shot in source_frames(path, loop=False)] == [1 / 8] * 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent"], "absent does not exist"),
        (["empty"], "empty holds no images"),
        (["notes.txt"], "it is not an image, a video or a bag"),
        (["/dev/null"], "it is not a V4L2 camera"),
        (["bad", "--loop"], "bad holds no frame that can be read"),
        ([".", "--size", "64x48"], "files keep their size"),
        ([".", "--topic", "/rgb"], "is no bag"),
        (["--topic", "/rgb"], "-r image:=NAME"),
        ([".", "--scene", "thermal"], "not both"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(folder, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(folder)
    Path("empty").mkdir()
    Path("bad").mkdir()
    Path("bad/frame.png").touch()
    assert main(["camera", *words]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    "flag", ["--rate=0", "--rate=nan", "--frames=-1", "--size=640", "--size=9000x9000"]
)
def test_a_bad_flag_is_refused_by_name(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["camera", flag])
    assert f"argument {flag.partition('=')[0]}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rate", "times"), [(None, [0, 2, 12, 14, 16]), (0.25, [0, 4, 14, 18, 22])]
)
def test_pacing_neither_drifts_nor_bursts_after_a_stall(monkeypatch, rate, times):
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    monkeypatch.setattr(pacing, "time", clock)
    shots, seen = pacing.paced([SourceFrame(np.zeros(1), "mono8", gap=2)] * 5, rate), []
    for _, work in zip(shots, (1, 10, 1, 1, 1), strict=True):
        seen.append(clock.monotonic())
        clock.sleep(work)
    assert seen == times


def test_a_bags_depth_stays_16uc1_so_that_its_zeros_stay_no_reading(tmp_path):
    depth = np.arange(24, dtype=np.uint16).reshape(4, 6) * 500
    data = np.concatenate((np.zeros(12, np.uint8), cv2.imencode(".png", depth)[1].ravel()))
    packed = {"format": "16UC1; compressedDepth png", "data": data}
    entries = [
        image_entry("/raw/image", 1, depth, "16UC1"),
        stamped("/packed/image/compressedDepth", 1, COMPRESSED_IMAGE, **packed),
    ]
    bag = write_bag(tmp_path / "bag", entries)
    for entry in entries:
        (shot,) = source_frames(bag, loop=False, topic=entry.topic)
        assert shot.encoding == "16UC1" and np.array_equal(shot.image, depth)


def test_a_bags_float_depth_goes_out_as_recorded_whatever_its_unit(tmp_path):
    millimetres = np.full((4, 6), 1500, np.float32)
    entries = [
        image_entry("/depth", 1, millimetres, "32FC1"),
        image_entry("/image", 1, np.zeros((4, 6), np.uint8)),
    ]
    bag = write_bag(tmp_path / "bag", entries)
    (shot,) = source_frames(bag, loop=False, topic="/image", depth_topic="/depth")
    assert np.array_equal(shot.planes["depth"], millimetres)
