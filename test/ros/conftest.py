import cv2
import numpy as np
import pytest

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
