"""Draw the README's picture from the built-in scenes, each under its preset."""

from pathlib import Path

import cv2
import numpy as np

from superpixel_ros import segment
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.settings.parameter_files import read_preset

HEIGHT = 360


def overlay(name: str) -> np.ndarray:
    frame = SCENES[name]().draw(2.0)
    result = segment(frame, **{**read_preset(name), "n_segments": 300, "budget_ms": 0})
    drawn = draw_overlay(decode(frame), result)
    return cv2.resize(drawn, None, None, *(HEIGHT / len(drawn),) * 2, cv2.INTER_AREA)


if __name__ == "__main__":
    picture = np.hstack([overlay(name) for name in SCENES])
    cv2.imwrite(
        str(Path(__file__).with_name("scenes.jpg")), picture, [cv2.IMWRITE_JPEG_QUALITY, 88]
    )
