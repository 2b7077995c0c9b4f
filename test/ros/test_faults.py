"""Bad frames, bad settings and signals, on the node in a process of its own."""

import re
import signal
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CompressedImage, Image

from superpixel_ros import segment
from superpixel_ros.io.messages import read_labels, read_stamp, read_values
from superpixel_ros.kernels.compiling import COMPILING
from superpixel_ros.ros.endpoints import with_data
from superpixel_ros.ros.node import outputs
from superpixel_ros.stream import processor
from testbed.process import NODE
from testbed.session import IS_FAST_DDS, Session, frame, header

# Not even root can make a folder below a file. The last line keeps numba from looking elsewhere.
NOWHERE_TO_WRITE = {
    "NUMBA_CACHE_DIR": f"{__file__}/cache",
    "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
}


def raw(width=8, height=4, step=24, size=96, encoding="bgr8"):
    layout = {"width": width, "height": height, "step": step, "encoding": encoding}
    return with_data(Image, header(), bytes(size), **layout)


def compressed(data, format="jpeg"):
    return with_data(CompressedImage, header(), data, format=format)


def png_claiming(width, height):
    stored = cv2.imencode(".png", np.zeros((2, 2), np.uint8))[1].tobytes()
    chunk = b"IHDR" + struct.pack(">II", width, height) + stored[24:29]
    return stored[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + stored[33:]


@pytest.fixture(scope="module")
def running(picture):
    """One node for all bad frames. Its simulated clock never ticks."""
    with Session() as session:
        process = session.start_ready(budget_ms=0, queue_depth=10, use_sim_time=True)
        labels, camera = session.output("labels"), session.publisher()
        session.connect(camera, frame(picture()), labels)
        yield SimpleNamespace(session=session, process=process, labels=labels, camera=camera)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (raw(size=50), "needs 96 bytes, got 50"),
        (raw(size=200, encoding="rgb8"), "needs 96 bytes, got 200"),
        (raw(step=8, size=32), "needs a step of at least 24"),
        (raw(width=0, height=0, step=0, size=0), "is empty"),
        (raw(encoding="hsv%s\n8"), "unknown encoding 'hsv%s\\n8'"),
        (raw(width=9000, height=9000, step=27_000), "is too large"),
    ],
    ids=["truncated", "oversized", "step", "empty", "encoding", "huge"],
)
def test_a_bad_frame_costs_one_warning_and_the_next_is_served(running, picture, bad, cause):
    for _ in range(3):
        running.camera.publish(bad)
    answer = running.session.ask(running.camera, frame(picture(), 77), running.labels)
    assert read_stamp(answer) == 77
    assert np.array_equal(read_labels(answer), segment(picture()).labels)
    (warning,) = running.process.lines_with(cause)
    assert "[WARN]" in warning
    assert f"{running.session.namespace}/image: " in warning


def test_zero_repeated_and_backward_stamps_are_all_answered(running, picture):
    for stamp in 0, 0, 5 * 10**9, 5 * 10**9, 10**9, -3, 0:
        answer = running.session.ask(running.camera, frame(picture(), stamp), running.labels)
        assert read_stamp(answer) == stamp


def test_diagnostics_go_on_when_simulated_time_stands_still(running, picture):
    session = running.session
    reports = session.collect("/diagnostics", DiagnosticArray)

    def busy_report():
        session.ask(running.camera, frame(picture(), 10**9), running.labels)
        ours = [read_values(each) for each in reports if session.namespace in str(each.status)]
        return next((each for each in ours if float(each["output_rate_hz"])), None)

    assert session.wait_for(busy_report)["input_age_ms"] == "unknown"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (compressed(cv2.imencode(".jpg", np.eye(64, dtype="u1"))[1][:-9]), "truncated or corrupt"),
        (compressed(b"\xff\xd8\xff\xda\x00\x02noise\xff\xd9"), "corrupt"),
        (compressed(b""), "neither JPEG"),
        (compressed(b"\0\0\0\1", "h264"), "format 'h264'"),
        (compressed(png_claiming(30_000, 30_000), "png"), "30000x30000 is too large"),
    ],
    ids=["truncated", "corrupt", "empty", "codec", "huge"],
)
def test_a_bad_compressed_frame_costs_one_warning(session, picture, capfd, bad, cause):
    session.node(image_transport="compressed", queue_depth=10)
    labels = session.output("labels")
    camera = session.publisher("image/compressed", CompressedImage)
    camera.publish(bad), camera.publish(bad)
    assert session.ask(camera, compressed(cv2.imencode(".jpg", picture())[1]), labels).width == 96
    (warning,) = [line for line in capfd.readouterr().err.splitlines() if "dropped" in line]
    assert f"{session.namespace}/image/compressed: " in warning
    assert cause in warning


def test_a_bad_mask_leaves_the_last_good_one(session, picture, capfd):
    session.node()
    labels, camera = session.output("labels"), session.publisher()
    masks = session.publisher("mask")
    masks.publish(frame(np.array([[0, 1]], np.uint8)))
    session.ask(camera, frame(picture()), labels)
    masks.publish(raw(size=1))
    assert (read_labels(session.ask(camera, frame(picture()), labels))[:, :48] == 65535).all()
    assert f"{session.namespace}/mask: bgr8 8x4" in capfd.readouterr().err


def test_an_error_in_any_callback_leaves_the_node_running(session, picture):
    program = (
        "from superpixel_ros.ros.node import camera, lifecycle; "
        "camera.CameraLoop._report = lambda self: {}['key']; lifecycle.main()"
    )
    process = session.start_ready([NODE[0], "-c", program])
    session.wait_for(lambda: process.has_said("KeyError: 'key'; carrying on"))
    session.connect(session.publisher(), frame(picture()), session.output("labels"))
    assert process.stop() == 0


@pytest.mark.parametrize(
    ("function", "survivor"),
    [("draw_overlay", "markers"), ("graph_markers", "overlay")],
)
def test_a_view_that_fails_costs_only_itself(
    session, picture, monkeypatch, capfd, function, survivor
):
    monkeypatch.setattr(
        processor if function == "draw_overlay" else outputs, function, lambda *_: [][0]
    )
    session.node()
    views = {name: session.output(name) for name in outputs.VIEWS}
    camera = session.publisher()
    for stamp in 1, 2:
        session.ask(camera, frame(picture(), stamp), views[survivor])
    assert capfd.readouterr().err.count("IndexError: list index out of range; not drawn") == 1


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"mask_file": "no such.png"}, "mask_file: cannot read no such.png"),
        ({"preset": "socer"}, "preset must be one of"),
    ],
    ids=["mask", "preset"],
)
def test_a_bad_configuration_stops_start_up_with_one_line(session, parameters, cause):
    process = session.start(**parameters)
    assert process.popen.wait(60) == 1
    (line,) = process.own_lines()
    assert cause in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_mid_frame_ends_the_node_cleanly(session, picture, number):
    process = session.start_ready(queue_depth=20, budget_ms=0, algorithm="snic", downscale=1)
    labels, camera = session.output("labels"), session.publisher()
    session.connect(camera, frame(picture()), labels)
    for _ in range(20):
        camera.publish(frame(picture(0, 800, 600)))
    session.wait_for(lambda: labels)
    assert process.stop(number) == 0
    assert "Traceback" not in process.log


def test_without_a_writable_cache_the_node_compiles_and_then_answers(session, picture):
    process = session.start_ready(NODE, NOWHERE_TO_WRITE, budget_ms=0)
    labels, camera = session.output("labels"), session.publisher()
    session.connect(camera, frame(picture()), labels)
    answer = session.ask(camera, frame(picture()), labels)
    assert np.array_equal(read_labels(answer), segment(picture()).labels)
    assert len(process.lines_with(COMPILING)) == 1


def test_compiling_can_be_interrupted(session):
    process = session.start(NODE, NOWHERE_TO_WRITE)
    session.wait_for(lambda: process.has_said(COMPILING))
    assert process.stop() == 0
    assert "Traceback" not in process.log


def test_the_node_takes_its_shared_memory_with_it(session):
    process = session.start_ready()
    mapped = Path(f"/proc/{process.popen.pid}/maps").read_text()
    segments = set(re.findall(r"/dev/shm/fast\w+_[0-9a-f]{16}\b", mapped))
    # It also maps the segments of those that it listens to, but holds the lock of its own.
    segments = {name for name in segments if holds(f"{name}_el", process.popen.pid)}
    assert bool(segments) == IS_FAST_DDS and process.stop() == 0
    assert not [name for name in segments if Path(name).exists()]


def holds(lock_file, pid):
    return any(str(each.resolve()) == lock_file for each in Path(f"/proc/{pid}/fd").iterdir())
