import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray

from superpixel_ros.ros.node import camera, diagnostics
from testbed.session import Session


@pytest.fixture
def session():
    with Session() as opened:
        yield opened


@pytest.fixture(scope="session")
def picture():
    """Return a function that draws soft blobs of colour: other ones for each seed."""

    def draw(seed=0, width=96, height=64):
        blobs = np.random.default_rng(seed).integers(0, 256, (6, 9, 3), np.uint8)
        return cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC)

    return draw


@pytest.fixture
def report_saying(session, monkeypatch):
    """Return a function that waits for a report whose summary holds a text. Time runs faster."""
    monkeypatch.setattr(camera, "REPORT_S", 0.1)
    monkeypatch.setattr(diagnostics, "SILENCE_S", 0.25)
    reports = session.collect("/diagnostics", DiagnosticArray)

    def wait(text, meanwhile=lambda: None):
        def find():
            meanwhile()
            ours = [each for each in reports if session.namespace in each.status[0].hardware_id]
            return next((each for each in ours if text in each.status[0].message), None)

        reports.clear()
        return session.wait_for(find)

    return wait
