"""The compressed outputs."""

from threading import Event

import cv2
import numpy as np

from superpixel_ros import segment
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.node import outputs
from superpixel_ros.ros.node.outputs import compressed_message
from testbed.session import frame


def decoded(message):
    return cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_UNCHANGED)


def test_they_hold_the_raw_outputs_under_image_transports_formats(session, picture):
    session.node(budget_ms=0, n_segments=300)
    pngs, jpegs = session.output("labels/compressed"), session.output("overlay/compressed")
    image, camera = picture(0, 640, 480), session.publisher()
    jpeg = session.ask(camera, frame(image), jpegs)
    (png,) = session.wait_for(lambda: pngs)
    assert (png.format, jpeg.format) == ("16UC1; png compressed ", "bgr8; jpeg compressed bgr8")
    assert np.array_equal(decoded(png), segment(image, n_segments=300).labels)
    assert len(png.data) < decoded(png).nbytes / 10
    overlay = session.ask(camera, frame(image), session.output("overlay"))
    pair = decoded(jpeg), np.reshape(overlay.data, image.shape)
    assert cv2.PSNR(*(cv2.blur(each, (5, 5)) for each in pair)) > 30  # JPEG halves the chroma.


def test_the_client_reads_them(session, picture):
    session.node(budget_ms=0)
    frames = []
    SuperpixelClient(session.probe, frames.append, compressed=True)
    got = session.ask(session.publisher(), frame(picture()), frames)
    assert np.array_equal(got.labels, segment(picture()).labels)
    assert not session.probe.count_subscribers(f"{session.namespace}/superpixels/labels")


def test_a_slow_encoder_holds_back_no_frame_and_goes_on_with_the_newest(
    session, picture, monkeypatch
):
    go = Event()
    monkeypatch.setattr(
        outputs, "compressed_message", lambda *given: go.wait(30) and compressed_message(*given)
    )
    session.node()
    pngs, stats = session.output("labels/compressed"), session.output("stats")
    camera = session.publisher()
    for stamp in range(6):
        session.ask(camera, frame(picture(), stamp), stats)
    assert not pngs
    go.set()
    session.wait_for(lambda: pngs and read_stamp(pngs[-1]) == 5)
    assert len(pngs) <= 2


def test_a_replay_compresses_every_frame(session, picture):
    session.node(preset="replay")
    pngs, jpegs = session.output("labels/compressed"), session.output("overlay/compressed")
    player = session.publisher()
    for stamp in range(20):
        player.publish(frame(picture(), stamp))
    session.wait_for(lambda: len(pngs) == len(jpegs) == 20)
