"""What `superpixels bag` replaces, and what it leaves alone however a run ends."""

import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import cv2
import pytest

from superpixel_ros.bags.writer import BagWriter
from testbed.camera_bag import (
    MASK,
    STAMPS,
    camera_entries,
    image_entry,
    write_bag,
    write_camera_bag,
)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "earlier"], "replace it with --overwrite"),
        (["-o", "in", "--overwrite"], "is being read"),
        (["-o", ".", "--overwrite"], "is being read"),
        (["-o", "earlier", "--check", "earlier", "--overwrite"], "is being read"),
        (["-o", "notes", "--overwrite"], "that this command did not write"),
        (["-o", "notes/film.mp4", "--overwrite"], "that this command did not write"),
        (["-o", "new", "--video", "earlier.mp4"], "replace it with --overwrite"),
        (["--video", "notes/film.mp4", "--overwrite"], "that this command did not write"),
        (["--video", "filmed.avi", "--overwrite"], "that this command did not write"),
        (["-o", "annotations", "--overwrite"], "that this command did not write"),
        (["--video", "caf\udce9/film.mp4"], "not valid UTF-8"),
        (["-o", "caf\udce9"], "not valid UTF-8"),
        (["-o", "caf\udce9/out", "--storage=sqlite3"], "not valid UTF-8"),
        (["-o", "new", "--video", "new/film.mp4"], "not inside the bag"),
        (["--video", "film.gif"], "must end in one of"),
        (["-o", "earlier", "--overwrite", "--mask-file=absent.png"], "cannot read absent.png"),
        (["-o", "notes/film.mp4#2", "--storage=sqlite3"], "cannot have # in its path"),
        (["-o", "camera", "--overwrite"], "that this command did not write"),
        (["-o", "camera"], "that this command did not write"),
        (["-o", "recordings", "--overwrite"], "that this command did not write"),
        (["-o", "annotated", "--overwrite"], "that this command did not write"),
        (["-o", "link", "--overwrite"], "is being read"),
        (["--video", "link.mp4", "--overwrite"], "is being read"),
        (["-o", "new.mp4", "--video", "new.mp4"], "put the video beside"),
        (["-o", "a", "--mask-topic=/eye/mask", "--mask-topic="], "once for each --topic"),
        ([], "nothing to do"),
    ],
)
def test_a_refused_run_changes_no_file(run, contents, camera_bag, words, cause):
    run(camera_bag, "-o", "earlier", "--video=earlier.mp4")
    write_bag(Path("annotations"), [image_entry("/annotations/labels", 1, MASK)])
    filmed = cv2.VideoWriter("filmed.avi", cv2.VideoWriter_fourcc(*"MJPG"), 30, MASK.shape[::-1])
    filmed.write(cv2.merge([MASK] * 3)), filmed.release()
    Path("notes").mkdir()
    Path("notes/film.mp4").write_text("precious")
    write_camera_bag(Path("camera"))
    Path("recordings").mkdir()
    Path("recordings/monday.bag").write_text("precious")
    shutil.copy("camera/camera_0.mcap", "recordings")
    shutil.copytree("earlier", "annotated")
    shutil.copy("camera/camera_0.mcap", "annotated")
    Path("link").symlink_to("in"), Path("link.mp4").symlink_to("in/in_0.mcap")
    before = contents()
    ran = run(camera_bag, *words)
    assert ran.status == 1 and cause in ran.err
    assert contents() == before


@pytest.mark.parametrize("flag", ["-o", "--check", "--video", "--replay-from"])
def test_a_second_file_is_refused_and_does_not_displace_the_first(run, capsys, camera_bag, flag):
    with pytest.raises(SystemExit):
        run(camera_bag, flag, "a.mp4", flag, "b.mp4")
    assert "given twice" in capsys.readouterr().err


def test_overwriting_replaces_the_bag_and_leaves_nothing_beside_it(run, read, camera_bag):
    run(camera_bag, "-o", "out", "--storage=sqlite3")
    assert run(camera_bag, "-o", "out", "--overwrite", "--n-segments=1").status == 0
    assert read("out", "regions")[0].width == 1
    assert sorted(map(str, Path().glob("[!i]*/*"))) == ["out/metadata.yaml", "out/out_0.mcap"]


@pytest.mark.parametrize("video", ["a.mp4", "a.mkv", "a.avi", "caf\udce9.avi"])
def test_a_marked_video_plays_whole_and_may_be_replaced(run, camera_bag, video):
    assert run(camera_bag, "--video", video).status == 0
    before = Path(video).read_bytes()
    assert run(camera_bag, "--video", video, "--overwrite", "--n-segments=1").status == 0
    assert Path(video).read_bytes() != before
    capture = cv2.VideoCapture(shutil.copy(video, f"copy{video[-4:]}"))
    assert sum(1 for _ in iter(capture.grab, False)) == len(STAMPS)


@pytest.fixture
def at_the_third_frame(monkeypatch):
    """Return a function that takes something to do in the middle of the runs to come."""
    write = BagWriter.write

    def arrange(action):
        def write_and_act(writer, topic, time, message):
            write(writer, topic, time, message)
            if time == STAMPS[2]:
                action()

        monkeypatch.setattr(BagWriter, "write", write_and_act)

    return arrange


@pytest.mark.parametrize("ending", ["signal", "difference", "damage"])
def test_a_run_that_ends_badly_keeps_its_frames_beside_the_earlier_outputs(
    run, read, contents, camera_bag, at_the_third_frame, ending
):
    words = [camera_bag, "-o", "out", "--video=out.avi", "--overwrite"]
    run(*words)
    if ending == "signal":
        at_the_third_frame(lambda: signal.raise_signal(signal.SIGINT))
    elif ending == "difference":
        run(write_bag(Path("short"), camera_entries()[:6]), "-o", "golden")
        words.append("--check=golden")
    else:
        metadata = camera_bag / "metadata.yaml"
        listed = "  - in_0.mcap\n"
        metadata.write_text(metadata.read_text().replace(listed, listed + "  - in_1.mcap\n"))
    before = contents()
    for spare in "out.partial", "out.partial2":
        ran = run(*words)
        assert ran.status and f"{spare}\n" in ran.err and f"{spare}.avi\n" in ran.err
        frames = cv2.VideoCapture(f"{spare}.avi").get(cv2.CAP_PROP_FRAME_COUNT)
        assert len(read(spare)) == frames == (6 if ending == "damage" else 3)
        assert contents().items() > before.items()


def test_a_file_that_joins_the_earlier_bag_during_the_run_stays(
    run, read, camera_bag, at_the_third_frame
):
    run(camera_bag, "-o", "out")
    at_the_third_frame(lambda: Path("out/notes.txt").write_text("precious"))
    assert run(camera_bag, "-o", "out", "--overwrite").status == 1
    assert Path("out/notes.txt").exists() and len(read("out.partial")) == 6


def test_a_users_video_that_appears_during_the_run_stays(run, camera_bag, at_the_third_frame):
    at_the_third_frame(lambda: Path("a.avi").write_text("precious"))
    assert run(camera_bag, "-o", "out", "--video=a.avi", "--overwrite").status == 1
    assert Path("a.avi").read_text() == "precious" and Path("a.partial.avi").exists()


def test_an_empty_folder_and_a_link_to_an_output_take_a_bag(run, read, camera_bag):
    Path("out").mkdir(), Path("link").symlink_to("out")
    assert run(camera_bag, "-o", "out").status == 0
    assert run(camera_bag, "-o", "link", "--overwrite", "--n-segments=1").err == ""
    assert Path("link").is_symlink() and read("out", "regions")[0].width == 1


def test_only_replacing_a_bag_waits_for_the_disk(run, camera_bag, monkeypatch):
    flushed = []
    monkeypatch.setattr("os.fsync", flushed.append)
    Path("out").mkdir()
    assert run(camera_bag, "-o", "out").status == 0 and not flushed
    assert run(camera_bag, "-o", "out", "--overwrite").status == 0 and flushed


@contextmanager
def room_for(size):
    """Make writes past this many bytes of a file fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("share", [0.3, 0.999])
@pytest.mark.parametrize(
    "words",
    ["-o out", "-o out --storage=sqlite3", "--video=a.mp4", "--video=a.mkv", "--video=a.avi"],
)
def test_a_full_disk_costs_one_line_and_changes_no_file(run, contents, camera_bag, words, share):
    run(camera_bag, *words.split())
    before = contents()
    size = max(len(data or b"") for path, data in before.items() if path.parts[0] != "in")
    with room_for(int(share * size)):
        ran = run(camera_bag, *words.split(), "--overwrite")
    (line,) = ran.err.splitlines()
    assert ran.status == 1 and "free some space" in line
    assert contents() == before
