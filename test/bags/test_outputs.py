"""What `superpixels bag` writes."""

import json
import signal
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from superpixel_ros import segment
from superpixel_ros.bags.records import stats_message
from superpixel_ros.bags.writer import BagWriter
from superpixel_ros.io.interruption import SIGNALS
from superpixel_ros.io.messages import read_labels, read_stamp, read_table, read_values
from superpixel_ros.io.overlay import BORDER_COLOUR
from superpixel_ros.pipeline.work import LABELS_VERSION
from testbed.camera_bag import (
    FRAMES,
    MASK,
    STAMPS,
    calibration_entry,
    camera_entries,
    image_entry,
    write_bag,
)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("words", [[], ["--compress"]])
def test_the_tables_are_the_librarys_in_every_storage(run, read, camera_bag, storage, words):
    run(camera_bag, "-o", "a/b", "--storage", storage, "--camera-info-topic=", *words)
    expected = segment(FRAMES[-1], "nv12", MASK)
    for name in "regions", "edges":
        clouds = read("a/b", name)
        assert [read_stamp(each) for each in clouds] == STAMPS
        assert clouds[-1].header.frame_id == "eye"
        assert read_table(clouds[-1]).tobytes() == getattr(expected, name).tobytes()


def test_flags_name_the_node_and_drop_the_graph(run, read, camera_bag):
    run(camera_bag, "-o", "out", "--node=front/cells", "--no-graph")
    assert len(read("out", node="/front/cells")) == 6
    assert not read("out", "regions", "/front/cells")


def test_a_presets_deadline_is_ignored_and_a_flags_is_recorded(run, read, camera_bag):
    Path("hasty.yaml").write_text("{budget_ms: 0.001, n_segments: 30}")
    run(camera_bag, "-o", "calm", "--preset=hasty.yaml")
    expected = segment(FRAMES[0], "nv12", MASK, n_segments=30)
    assert np.array_equal(read_labels(read("calm")[0]), expected.labels)
    assert not read("calm", "stats")
    assert "6 cut by the deadline" in run(camera_bag, "-o", "hasty", "--budget-ms=0.001").out
    assert {read_values(each)["overran"] for each in read("hasty", "stats")} == {"true"}


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_signal_between_a_frames_messages_leaves_whole_frames(
    run, read, camera_bag, monkeypatch, request, number, storage
):
    inherited = signal.signal(number, signal.SIG_DFL)  # The tests may run under nohup.
    request.addfinalizer(lambda: signal.signal(number, inherited))
    write = BagWriter.write

    def write_and_signal(writer, topic, time, message):
        write(writer, topic, time, message)
        if time == STAMPS[2]:
            signal.raise_signal(number)

    monkeypatch.setattr(BagWriter, "write", write_and_signal)
    ran = run(camera_bag, "-o", "out", "--storage", storage, "--video=out.mp4")
    assert ran.status == 128 + number and "interrupted" in ran.err
    assert [len(read("out", name)) for name in ("labels", "regions", "edges")] == [3, 3, 3]
    assert cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 3


@pytest.mark.parametrize("name", ["film.mp4", "film.mkv", "a folder/film.avi"])
def test_the_video_shows_borders_at_the_bags_rate_whatever_the_sizes(run, name):
    sizes = [(95, 127), (95, 127), (20, 30)]
    frames = [np.zeros(size, np.uint8) for size in sizes]
    write_bag(Path("in"), map(image_entry, ["/image"] * 3, STAMPS, frames))
    assert run("in", "--video", name, "--n-segments=4").status == 0
    video = cv2.VideoCapture(name)
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(25)
    pictures = [video.read()[1] for _ in range(4)]
    assert pictures.pop() is None
    for picture in pictures:
        assert picture.shape == (96, 128, 3)
        assert np.median(picture) < 10 and picture[..., 2].max() > BORDER_COLOUR[2] / 2


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_ten_times_the_frames_take_the_same_memory(run, storage):
    def peak_bytes(frames):
        entries = (image_entry("/image", n, np.zeros((480, 640), np.uint8)) for n in range(frames))
        bag = write_bag(Path(f"in{frames}"), entries, storage)
        tracemalloc.start()
        try:
            assert run(bag, "-o", f"out{frames}", "--storage", storage).status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(1)  # loads the kernels
    assert peak_bytes(120) < 1.25 * peak_bytes(12)


@pytest.mark.parametrize(("storage", "file"), [("mcap", "out_0.mcap"), ("sqlite3", "out_0.db3")])
def test_equal_runs_write_equal_bags_that_say_what_made_them(
    run, contents, camera_bag, storage, file
):
    run(camera_bag, "-o", "a/out", "--storage", storage, "--n-segments=30")
    run(camera_bag, "-o", "b/out", "--storage", storage, "--n-segments=30", "--threads=2")
    assert contents("a") == contents("b")
    metadata = yaml.safe_load(Path("a/out/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    assert (metadata["version"], metadata["relative_file_paths"]) == (8, [file])
    origin = json.loads(metadata["custom_data"]["superpixel_ros"])["/superpixels"]
    assert (origin["labels_version"], origin["options"]["n_segments"]) == (LABELS_VERSION, 30)


def bearings(read, bag):
    return read_table(read(bag, "regions")[0])["x"]


def test_the_calibration_parameter_comes_from_a_flag_or_a_file(run, read):
    info = calibration_entry("/eye/camera_info", STAMPS[0])
    info.message.p[:] = [90, 0, 32, 0, 0, 90, 24, 0, 0, 0, 1, 0]
    write_bag(Path("in"), [info, image_entry("/eye/image", STAMPS[0], FRAMES[0], "nv12")])
    Path("rectified.yaml").write_text("calibration: rectified")
    run("in", "-o", "raw"), run("in", "-o", "flag", "--calibration=rectified")
    run("in", "-o", "file", "--params-file=rectified.yaml")
    assert np.array_equal(bearings(read, "flag"), bearings(read, "file"))
    assert np.ptp(bearings(read, "flag")) < 0.7 * np.ptp(bearings(read, "raw"))
    assert run("in", "--check=flag").status == 0


@pytest.mark.parametrize(
    ("flags", "focals"), [([], [90, 50, 90]), (["--calibration=raw"], [50, 50, 50])]
)
def test_a_replay_follows_the_nodes_calibration_unless_overruled(run, read, flags, focals):
    info = calibration_entry("/camera_info", STAMPS[0])
    info.message.p[:], info.message.d[:] = [90, 0, 32, 0, 0, 90, 24, 0, 0, 0, 1, 0], 0
    entries, stats = [info], segment(FRAMES[0], "nv12").stats
    for stamp, calibration in zip(STAMPS, ("rectified", "raw", "rectified"), strict=False):
        frame = image_entry("/image", stamp, FRAMES[0], "nv12")
        record = stats_message(stats, {"calibration": calibration}, frame.message.header)
        entries += [frame, frame._replace(topic="/superpixels/stats", message=record)]
    assert run(write_bag(Path("in"), entries), "-o", "out", *flags).status == 0
    firsts = [read_table(regions)[0] for regions in read("out", "regions")]
    assert [round((row["u"] - 32) * row["z"] / row["x"]) for row in firsts] == focals


@pytest.mark.parametrize(("field", "value"), [("height", 20), ("k", np.full(9, np.nan))])
def test_a_calibration_that_gives_no_bearings_is_named_once_and_counted(run, read, field, value):
    entries = camera_entries()
    for entry in entries[::3]:
        setattr(entry.message, field, value)
    ran = run(write_bag(Path("in"), entries), "-o", "out")
    (warning,) = ran.err.splitlines()
    assert ran.status == 0 and "/eye/camera_info" in warning
    assert "6 with NaN bearings" in ran.out and "with camera info" not in ran.out
    assert np.isnan(bearings(read, "out")).all()


def test_a_calibration_that_no_camera_claims_is_offered_and_not_used(run, read):
    info = calibration_entry("/front/camera_info", STAMPS[0])
    write_bag(Path("in"), [info, image_entry("/ir/image_raw", STAMPS[0], FRAMES[0], "nv12")])
    assert "if /front/camera_info is this camera's, give --camera" in run("in", "-o", "out").err
    assert np.isnan(bearings(read, "out")).all()
    assert run("in", "--check=out", "--camera-info-topic=").err == ""
