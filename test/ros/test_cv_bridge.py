"""Our images, read by the cv_bridge of the system's Python."""

import pickle
import subprocess

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.overlay import draw_overlay
from testbed.session import frame

SYSTEM_PYTHON = "/usr/bin/python3"
READ_IMAGES = """
import pickle, sys, types, cv_bridge
images = [types.SimpleNamespace(**fields) for fields in pickle.load(sys.stdin.buffer)]
read = cv_bridge.CvBridge().imgmsg_to_cv2
arrays = read(images[0]), read(images[0], "16UC1"), read(images[1], "rgb8")
pickle.dump([(array.dtype.name, array.tolist()) for array in arrays], sys.stdout.buffer)
"""


def test_cv_bridge_reads_the_labels_and_the_overlay(session, picture):
    if subprocess.run([SYSTEM_PYTHON, "-c", "import cv_bridge"], capture_output=True).returncode:
        pytest.skip("needs cv_bridge: apt install python3-cv-bridge")
    session.node(budget_ms=0)
    labels, overlays = session.output("labels"), session.output("overlay")
    image = picture(0, 97, 65)
    session.ask(session.publisher(), frame(image), overlays)
    names = "height", "width", "encoding", "is_bigendian", "step"
    published = [
        {"data": bytes(each.data), **{name: getattr(each, name) for name in names}}
        for each in (session.wait_for(lambda: labels)[0], overlays[0])
    ]
    read = subprocess.check_output(
        [SYSTEM_PYTHON, "-c", READ_IMAGES], input=pickle.dumps(published)
    )
    passed_through, converted, overlay = pickle.loads(read)

    expected = segment(image)
    assert expected.labels.max() > 255
    assert passed_through == converted == ("uint16", expected.labels.tolist())
    assert np.array_equal(overlay[1], draw_overlay(decode(image), expected)[..., ::-1])
