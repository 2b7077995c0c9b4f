"""The still part of the soccer scene. Points are in metres: right, up and ahead of the camera."""

from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np

from superpixel_ros.demo.scenes.paint import Points, arc, fill, mottle, rectangle, stroke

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
