"""A robot soccer match, seen by a player who turns its head."""

import math
from dataclasses import replace

import cv2
import numpy as np

from superpixel_ros.demo.scenes.paint import Colour, arc, fill, panned, stroke
from superpixel_ros.demo.scenes.stadium import Viewpoint, draw_stadium

SHELL, JOINT, SHADOW = (232, 230, 226), (74, 68, 64), (36, 88, 36)
RED, BLUE, YELLOW = (46, 48, 218), (208, 110, 28), (30, 196, 250)
BALL_RADIUS = 0.12  # metres

GOLDEN = (1 + math.sqrt(5)) / 2
# A ball's twelve black patches lie at the two ends of an icosahedron's six axes.
PATCH_AXES = np.array(
    [np.roll((0, side, GOLDEN), turn) for side in (-1, 1) for turn in range(3)]
) / math.hypot(1, GOLDEN)


class Soccer:
    encoding = "bgr8"

    def __init__(self, width: int = 640, height: int = 480) -> None:
        span = width + width // 4
        self._width = width
        self._view = Viewpoint(max(1.1 * height, 0.62 * width), span / 2, 0.25 * height)
        self._stadium = draw_stadium(self._view, span, height)

    def draw(self, seconds: float) -> np.ndarray:
        image, left = panned(self._stadium, self._width, math.sin(0.7 * seconds))
        view = replace(self._view, centre=self._view.centre - left)
        sway, step = math.sin(0.9 * seconds), 6 * seconds
        draw_robot(image, view, (0.45 + 0.3 * sway, 0, 4.8), YELLOW, step / 2)
        draw_robot(image, view, (1.0 - 0.2 * sway, 0, 2.8), BLUE, step + 2)
        draw_robot(image, view, (-0.55 + 0.1 * sway, 0, 1.85), RED, step + 1)
        draw_ball(image, view, 0.3 + 0.25 * math.sin(1.3 * seconds), 1.6)
        return image


def draw_robot(
    image: np.ndarray,
    view: Viewpoint,
    place: tuple[float, float, float],
    jersey: Colour,
    step: float,
) -> None:
    """Draw a walking humanoid. Its parts are in metres, right of and above its place."""
    scale, origin = view.pixels_per_metre([place]), view.project([place])

    def part(width: float, colour: Colour, *points: tuple[float, float]) -> None:
        pixels = origin + np.multiply(points, (scale, -scale))
        stroke(image, pixels, width * scale, np.multiply(colour, 0.74).tolist())
        lit = pixels - 0.11 * width * scale
        stroke(image, lit, 0.72 * width * scale, colour)

    fill(image, view.on_ground(arc(place[0] + 0.05, place[2], 0.24, 0.13)), SHADOW)
    for side in (-1, 1):
        swing = side * math.sin(step)
        lift = 0.05 * max(swing, 0)
        ankle, knee = (side * 0.08, 0.06 + lift), (side * (0.085 + lift / 2), 0.22 + lift)
        elbow, hand = (side * 0.22, 0.52), (side * 0.21, 0.41 - 0.04 * swing)
        part(0.095, SHELL, (side * 0.06, 0.38), knee, ankle)
        part(0.07, JOINT, knee, knee)
        part(0.06, JOINT, (side * 0.06, 0.025 + lift), (side * 0.125, 0.025 + lift))
        part(0.07, SHELL, (side * 0.16, 0.64), elbow, hand)
        part(0.065, JOINT, hand, hand)
    part(0.1, JOINT, (-0.05, 0.39), (0.05, 0.39))
    part(0.06, JOINT, (0, 0.66), (0, 0.75))
    part(0.1, jersey, (-0.14, 0.65), (0.14, 0.65))
    part(0.22, jersey, (0, 0.6), (0, 0.5))
    part(0.06, SHELL, (0, 0.59), (0, 0.59))
    part(0.16, SHELL, (-0.025, 0.81), (0.025, 0.81))
    part(0.065, (50, 38, 30), (-0.04, 0.81), (0.045, 0.81))
    for eye in (-0.03, 0.04):
        part(0.026, (255, 236, 110), (eye, 0.81), (eye, 0.81))


def draw_ball(image: np.ndarray, view: Viewpoint, right: float, ahead: float) -> None:
    """Draw a lit sphere whose patches have rolled as far as it has."""
    fill(image, view.on_ground(arc(right + 0.04, ahead, 0.135, 0.09)), SHADOW)
    centre = [(right, BALL_RADIUS, ahead)]
    (u, v), radius = view.project(centre)[0], BALL_RADIUS * view.pixels_per_metre(centre)
    top, left = max(0, int(v - radius)), max(0, int(u - radius))
    window = image[top : int(v + radius) + 2, left : int(u + radius) + 2]
    rows, columns = np.indices(window.shape[:2], np.float32)
    x, y = (columns + (left - u)) / radius, (rows + (top - v)) / radius
    distance = np.hypot(x, y)
    z = np.sqrt(np.maximum(0, 1 - distance**2))
    roll, _ = cv2.Rodrigues(np.array((0.3, 0.2, right / BALL_RADIUS)))
    nearness = np.max([abs(a * x + b * y + c * z) for a, b, c in PATCH_AXES @ roll.T], axis=0)
    leather = np.interp(nearness, (0.945, 0.955), (250, 36))
    lit = leather * np.clip(0.68 - 0.22 * x - 0.26 * y + 0.25 * z, 0, 1)
    cover = np.clip((1 - distance) * radius, 0, 1)[..., None]
    window[:] = window * (1 - cover) + lit[..., None] * cover
