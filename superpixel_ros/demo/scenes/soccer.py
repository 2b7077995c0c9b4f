"""A robot soccer match, seen by a player who turns its head.

Points are in metres: right, up and ahead of the camera.
"""

import math
from dataclasses import dataclass, replace
from itertools import cycle

import cv2
import numpy as np

from superpixel_ros.demo.scenes.paint import (
    Colour,
    Points,
    arc,
    fill,
    mottle,
    panned,
    rectangle,
    stroke,
)

SHELL, JOINT, SHADOW = (232, 230, 226), (74, 68, 64), (36, 88, 36)
RED, BLUE, YELLOW = (46, 48, 218), (208, 110, 28), (30, 196, 250)
BALL_RADIUS = 0.12  # metres
OTHER, FIELD, LINE, BALL = range(4)  # classes

GOLDEN = (1 + math.sqrt(5)) / 2
# A ball's twelve black patches lie at the two ends of an icosahedron's six axes.
PATCH_AXES = np.array(
    [np.roll((0, side, GOLDEN), turn) for side in (-1, 1) for turn in range(3)]
) / math.hypot(1, GOLDEN)
EYE_HEIGHT = 0.85
GOAL_LINE, BOARDS = 5.2, 6.3  # metres ahead
FIELD_TURN = -0.2  # radians; the field is seen a little from the side
WHITE = (240, 244, 242)
BRIGHT = ((165, 88, 24), (236, 238, 240), (48, 52, 205), (40, 186, 246), (140, 136, 20))


@dataclass(frozen=True)
class Viewpoint:
    """A level pinhole camera, in pixels."""

    focal: float
    centre: float
    horizon: float

    def project(self, points: Points) -> np.ndarray:
        x, y, z = np.asarray(points, float).T
        x, z = x - FIELD_TURN * (3 - z), z + FIELD_TURN * x * -0.6
        return np.column_stack(
            (self.centre + self.focal * x / z, self.horizon + self.focal * (EYE_HEIGHT - y) / z)
        )

    def pixels_per_metre(self, point: Points) -> float:
        (_, low), (_, high) = self.project(np.add(point, [(0, 0, 0), (0, 1, 0)]))
        return float(low - high)

    def on_ground(self, points: np.ndarray) -> np.ndarray:
        return self.project(np.insert(points, 1, 0, axis=1))

    def on_wall(self, points: np.ndarray, ahead: float) -> np.ndarray:
        return self.project(np.insert(points, 2, ahead, axis=1))


class Soccer:
    def __init__(self, width: int = 640, height: int = 480) -> None:
        span = width + width // 4
        self._width = width
        self._view = Viewpoint(max(1.1 * height, 0.62 * width), span / 2, 0.25 * height)
        self.pinhole = self._view.focal, width / 2, self._view.horizon  # before the head turns
        self._stadium = draw_stadium(self._view, span, height)

    def draw(self, seconds: float) -> np.ndarray:
        image, view = self._panned(self._stadium, seconds)
        draw_players(image, view, seconds)
        draw_ball(image, view, seconds)
        return image

    def classes(self, seconds: float) -> np.ndarray:
        """Return what `draw` shows in each pixel, as uint8: OTHER, FIELD, LINE or BALL."""
        ground, view = self._panned(np.zeros_like(self._stadium), seconds)
        upright, ball = np.full((2, *ground.shape), SHADOW, np.uint8)  # Shadows are the field's.
        draw_field(ground, view)
        draw_boards(upright, view)
        draw_goal(upright, view)
        for own, draw in (upright, draw_players), (ball, draw_ball):
            draw(own, view, seconds)
            draw(ground, view, seconds)
        shown = [(each != SHADOW).any(axis=2) for each in (ball, upright)]
        shown += [ground[..., 0] > 150, ground.any(axis=2)]
        return np.select(shown, (BALL, OTHER, LINE, FIELD), OTHER).astype(np.uint8)

    def _panned(self, backdrop: np.ndarray, seconds: float) -> tuple[np.ndarray, Viewpoint]:
        image, left = panned(backdrop, self._width, math.sin(0.7 * seconds))
        return image, replace(self._view, centre=self._view.centre - left)


def draw_players(image: np.ndarray, view: Viewpoint, seconds: float) -> None:
    sway, step = math.sin(0.9 * seconds), 6 * seconds
    draw_robot(image, view, (0.45 + 0.3 * sway, 0, 4.8), YELLOW, step / 2)
    draw_robot(image, view, (1.0 - 0.2 * sway, 0, 2.8), BLUE, step + 2)
    draw_robot(image, view, (-0.55 + 0.1 * sway, 0, 1.85), RED, step + 1)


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


def draw_ball(image: np.ndarray, view: Viewpoint, seconds: float) -> None:
    """Draw a lit sphere whose patches have rolled as far as it has."""
    right, ahead = 0.3 + 0.25 * math.sin(1.3 * seconds), 1.6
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


def draw_stadium(view: Viewpoint, width: int, height: int) -> np.ndarray:
    random = np.random.default_rng(7)
    image = np.full((height, width, 3), (58, 42, 34), np.uint8)
    draw_crowd(image, view, random)
    draw_field(image, view)
    draw_boards(image, view)
    draw_goal(image, view)
    light = (
        1 + 0.025 * mottle(random, width, height, 9) + 0.014 * mottle(random, width, height, 500)
    )
    return cv2.convertScaleAbs(image * light[..., None])


def draw_crowd(image: np.ndarray, view: Viewpoint, random: np.random.Generator) -> None:
    for tier in range(7, -1, -1):
        ahead, seat = BOARDS + 0.7 + 0.45 * tier, 0.3 + 0.42 * tier
        fill(image, view.on_wall(rectangle(-12, 0, 12, seat), ahead), (84 - 4 * tier, 64, 54))
        for x in np.arange(-12, 12, 0.42) + random.uniform(0, 0.4):
            if random.random() < 0.3:
                continue
            dim = random.uniform(0.5, 0.8)
            top = seat + random.uniform(0.2, 0.28)
            shirt = np.multiply(BRIGHT[random.integers(len(BRIGHT))], dim)
            skin = np.multiply((150, 185, 230), random.uniform(0.45, 0.9))
            fill(image, view.on_wall(arc(x, seat + 0.04, 0.16, 0.19), ahead), shirt.tolist())
            fill(image, view.on_wall(arc(x, top + 0.05, 0.08, 0.09), ahead), skin.tolist())
    fill(image, view.on_wall(rectangle(-12, 0, 12, 0.3), BOARDS + 0.6), (84, 64, 54))


def draw_field(image: np.ndarray, view: Viewpoint) -> None:
    greens = cycle(((62, 148, 66), (54, 130, 54)))
    for far, green in zip(np.arange(BOARDS, 1.2, -0.55), greens, strict=False):
        reach = 1.6 * far
        fill(image, view.on_ground(rectangle(-reach, far, reach, far - 0.6)), green)
    half = 0.03
    lines = [(-7, GOAL_LINE, 7, GOAL_LINE), (-1.9, 3.9, 1.9, 3.9), (-3, 1.75, 3, 1.75)]
    lines += [(x, 3.9, x, GOAL_LINE) for x in (-1.9, 1.9)]
    for left, near, right, far in lines:
        strip = rectangle(left - half, near - half, right + half, far + half)
        fill(image, view.on_ground(strip), WHITE)
    outer, inner = (arc(0, 1.75, radius, radius) for radius in (0.85 + half, 0.85 - half))
    fill(image, view.on_ground(np.vstack((outer, inner[::-1]))), WHITE)
    fill(image, view.on_ground(arc(0, 3.35, 0.07, 0.07)), WHITE)


def draw_boards(image: np.ndarray, view: Viewpoint) -> None:
    for index, left in enumerate(np.arange(-10, 10, 1.5)):
        ground, emblem = BRIGHT[index % len(BRIGHT)], BRIGHT[(index + 1) % len(BRIGHT)]
        fill(image, view.on_wall(rectangle(left, 0, left + 1.48, 0.46), BOARDS), ground)
        fill(image, view.on_wall(arc(left + 0.3, 0.23, 0.14, 0.14), BOARDS), emblem)
        fill(image, view.on_wall(rectangle(left + 0.56, 0.17, left + 1.3, 0.29), BOARDS), emblem)


def draw_goal(image: np.ndarray, view: Viewpoint) -> None:
    side, top, back = 1.05, 1.05, GOAL_LINE + 0.6
    netted = image.copy()
    for x in np.linspace(-side, side, 22):
        cord = [(x, top, GOAL_LINE), (x, top, back), (x, 0, back)]
        stroke(netted, view.project(cord), 1, WHITE)
    for y in np.linspace(0, top, 11):
        cord = [(-side, y, GOAL_LINE), (-side, y, back), (side, y, back), (side, y, GOAL_LINE)]
        stroke(netted, view.project(cord), 1, WHITE)
    cv2.addWeighted(netted, 0.4, image, 0.6, 0, image)
    frame = view.on_wall(np.array([(-side, 0), (-side, top), (side, top), (side, 0)]), GOAL_LINE)
    stroke(image, frame, 0.085 * view.focal / GOAL_LINE, WHITE)
