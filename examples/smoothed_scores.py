"""Smooth a network's class scores over time, and find what moves.

    python examples/smoothed_scores.py film.mp4

`smoothed` and `moving` also take the frames of a `SuperpixelClient`, if the node has `temporal`.
"""

import argparse

import cv2
import numpy as np

from superpixel_ros import Segmenter

MEMORY = 0.8  # the weight of the past
MOVING = 2.0  # pixels a frame, against the rest of the picture


def smoothed(frame, scores: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """Blend each region's scores with those that its part of the scene had in the last frame."""
    past = scores if last is None else frame.carry(last)
    return np.where(np.isnan(past), scores, MEMORY * past + (1 - MEMORY) * scores)


def moving(frame) -> np.ndarray:
    """Flag the regions that move otherwise than most, which takes out a pan of the camera."""
    du, dv = frame.regions["du"], frame.regions["dv"]
    return np.hypot(du - np.median(du), dv - np.median(dv)) > MOVING


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", help="the film to read")
    path = parser.parse_args().video
    if not (video := cv2.VideoCapture(path)).isOpened():
        parser.error(f"{path} is not a video that OpenCV can read")
    segmenter, scores = Segmenter(temporal=True), None
    while (image := video.read()[1]) is not None:
        frame = segmenter(image)
        scores = smoothed(frame, frame.pool(image), scores)  # Your model's scores go here.
        blue, green, red = np.bincount(scores.argmax(axis=1), minlength=3)
        print(f"{red} red, {green} green and {blue} blue regions; {moving(frame).sum()} move")


if __name__ == "__main__":
    main()
