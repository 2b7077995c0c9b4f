"""Draw the README's pictures: three scenes under their presets, and the tutorial's result."""

from pathlib import Path

import cv2
import numpy as np

from superpixel_ros import CameraModel, segment
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.overlay import draw_overlay, tinted
from superpixel_ros.settings.parameter_files import read_preset

SHOWN, HEIGHT = ("soccer", "thermal", "panorama"), 360
MODEL = Path(__file__).parents[1] / "test" / "released" / "model_format_1.json"
PIXELS_PER_METRE = 62


def overlay(name: str) -> np.ndarray:
    frame = SCENES[name]().draw(2.0)
    result = segment(frame, **{**read_preset(name), "n_segments": 300, "budget_ms": 0})
    drawn = draw_overlay(decode(frame), result)
    return cv2.resize(drawn, None, None, *(HEIGHT / len(drawn),) * 2, cv2.INTER_AREA)


def classes_and_scan() -> np.ndarray:
    frame = SCENES["soccer"]().draw(0)
    result = segment(frame, classifier=MODEL)
    pose = {"translation": [0, 0, 0.85], "rpy_deg": [0, 0, 0], "axes": "body"}
    free = np.isin(result.regions["class_id"], (1, 2))
    ranges = result.scan(free, pose, CameraModel(528, 528, 320, 120))
    from_above, origin = np.full_like(frame, 40), np.array([320, 470])
    for beam in np.flatnonzero(np.isfinite(ranges)):
        angle = np.radians(beam - 180)
        end = origin - PIXELS_PER_METRE * ranges[beam] * np.array([np.sin(angle), np.cos(angle)])
        cv2.line(
            from_above, origin.tolist(), end.astype(int).tolist(), (90, 160, 90), 1, cv2.LINE_AA
        )
        cv2.circle(from_above, end.astype(int).tolist(), 3, (255, 255, 255), -1, cv2.LINE_AA)
    row = np.hstack((frame, tinted(frame, result.class_image()), from_above))
    return cv2.resize(row, None, None, 0.6, 0.6, cv2.INTER_AREA)


if __name__ == "__main__":
    pictures = {"scenes": np.hstack([*map(overlay, SHOWN)]), "classes": classes_and_scan()}
    for name, picture in pictures.items():
        path = Path(__file__).with_name(f"{name}.jpg")
        cv2.imwrite(str(path), picture, [cv2.IMWRITE_JPEG_QUALITY, 88])
