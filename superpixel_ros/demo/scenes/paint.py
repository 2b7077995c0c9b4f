"""Brushes that the scenes share. Colours are blue, green, red."""

from collections.abc import Sequence

import cv2
import numpy as np

Colour = Sequence[float]
Points = np.ndarray | Sequence[Sequence[float]]

SHIFT = 4  # OpenCV draws at sub-pixel positions in fixed point, so that motion is smooth.


def fixed_point(values: object) -> np.ndarray:
    return np.rint(np.asarray(values) * (1 << SHIFT)).astype(np.int32)


def fill(image: np.ndarray, corners: Points, colour: Colour) -> None:
    cv2.fillPoly(image, [fixed_point(corners)], colour, cv2.LINE_AA, SHIFT)


def stroke(image: np.ndarray, points: Points, width: float, colour: Colour) -> None:
    """Draw a line with round ends through the points."""
    cv2.polylines(
        image, [fixed_point(points)], False, colour, max(1, round(width)), cv2.LINE_AA, SHIFT
    )


def arc(x: float, y: float, half_width: float, half_height: float) -> np.ndarray:
    """Return the points of a closed ellipse."""
    angles = np.linspace(0, 2 * np.pi, 65)
    return np.column_stack((x + half_width * np.cos(angles), y + half_height * np.sin(angles)))


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def mottle(random: np.random.Generator, width: int, height: int, across: int) -> np.ndarray:
    """Return smooth noise of about unit deviation, with about `across` blotches in a row."""
    coarse = random.standard_normal((max(2, across * height // width), across), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def panned(backdrop: np.ndarray, width: int, position: float) -> tuple[np.ndarray, int]:
    """Return a copy of a window, at -1 (far left) to 1 (far right), and its first column."""
    left = round((backdrop.shape[1] - width) * (1 + position) / 2)
    return backdrop[:, left : left + width].copy(), left
