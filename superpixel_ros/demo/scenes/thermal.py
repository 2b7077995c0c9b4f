"""Farmland at night, seen from a drone by a radiometric camera that reports centikelvin."""

import math

import cv2
import numpy as np

from superpixel_ros.demo.scenes.paint import arc, fill, mottle, panned, rectangle, stroke

COLDEST = 28_000  # centikelvin; shapes are drawn in 8-bit steps above this
STEP = 10  # centikelvin
NOISE = 4  # centikelvin; that of a good uncooled sensor


class Thermal:
    def __init__(self, width: int = 640, height: int = 512) -> None:
        random = np.random.default_rng(11)
        self._width = width
        self._land = draw_land(random, width + width // 2, height)
        self._noise = random.normal(COLDEST, NOISE, (2 * height, width)).astype(np.uint16)

    def draw(self, seconds: float) -> np.ndarray:
        image, left = panned(self._land, self._width, math.sin(0.4 * seconds))
        height, span = self._land.shape
        along = 0.5 + 0.3 * math.sin(0.5 * seconds)
        car = road(np.array((along, along + 0.025))) * (span, height) - (left, 0)
        stroke(image, car, 0.028 * height, (150,))
        stroke(image, car[[1, 1]], 0.02 * height, (245,))
        for index in range(5):
            x = span * (0.35 + 0.07 * index + 0.02 * math.sin(0.6 * seconds + 2 * index))
            y = height * (0.8 + 0.05 * math.cos(0.4 * seconds + 4 * index))
            fill(image, arc(x - left, y, 0.007 * height, 0.009 * height), (220,))
        first_row = round(seconds * 7919) % height
        return image.astype(np.uint16) * STEP + self._noise[first_row : first_row + height]


def road(along: np.ndarray) -> np.ndarray:
    """Return points on the road, as fractions of the land's width and height."""
    return np.column_stack((along, 0.52 + 0.1 * np.sin(5 * along)))


def draw_land(random: np.random.Generator, width: int, height: int) -> np.ndarray:
    image = np.full((height, width), 40, np.uint8)
    size = np.array((width, height))
    for x, y in np.ndindex(6, 4):
        field = rectangle(x, y, x + 0.97, y + 0.97) @ ((1, 0.06), (-0.15, 1)) - (0.1, 0.3)
        fill(image, field / (5.2, 3.6) * size, (random.uniform(45, 85),))
    along = np.linspace(0, 1, 60)
    river = np.column_stack((0.74 + 0.04 * np.sin(8 * along), along))
    stroke(image, river * size, 0.07 * height, (98,))
    stroke(image, road(along) * size, 0.06 * height, (115,))
    for x, y in ((0.3, 0.4), (0.39, 0.38), (0.48, 0.33), (0.58, 0.6)):
        fill(image, rectangle(x, y, x + 0.06, y + 0.1) * size, (22,))
        fill(image, rectangle(x, y + 0.05, x + 0.06, y + 0.1) * size, (34,))
        fill(image, arc((x + 0.045) * width, (y + 0.03) * height, *[0.006 * height] * 2), (190,))
    for x, y in random.normal((0.33, 0.15), (0.12, 0.06), (45, 2)) * size:
        radius = random.uniform(0.02, 0.04) * height
        fill(image, arc(x, y, radius, radius), (random.uniform(88, 104),))
    uneven = 2 * mottle(random, width, height, 20) + mottle(random, width, height, 140)
    return cv2.convertScaleAbs(cv2.GaussianBlur(image, (3, 3), 0) + uneven)
