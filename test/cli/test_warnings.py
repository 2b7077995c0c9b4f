"""The library's warnings reach a command's user as plain lines."""

import cv2
import numpy as np
import pytest

from superpixel_ros.cli.main import main


@pytest.mark.filterwarnings("always")
def test_a_warning_of_every_image_is_one_line(tmp_path, capsys):
    circle = cv2.circle(np.zeros((64, 64), np.uint8), (32, 32), 32, 200, -1)
    for name in "a.png", "b.png":
        cv2.imwrite(str(tmp_path / name), np.tile(circle, 2))
    assert main(["image", str(tmp_path), "-o", str(tmp_path / "out"), "--preset", "panorama"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("superpixels: this frame looks like two fisheye circles")
