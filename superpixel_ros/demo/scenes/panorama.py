"""A town square under a balloon, seen by a 360° camera that turns on the spot."""

import math

import cv2
import numpy as np

from superpixel_ros.demo.scenes.paint import arc, fill, mottle, rectangle

EYE_HEIGHT, HALF_SQUARE = 1.6, 9.0  # metres
FACADES = ((96, 128, 214), (150, 206, 236), (188, 160, 112), (206, 216, 222), (120, 160, 132))


class Panorama:
    def __init__(self, width: int = 1024, height: int = 512) -> None:
        random = np.random.default_rng(3)
        self._square = draw_sky_and_ground(random, width, height)
        for quarter in range(4):
            draw_houses(self._square, random)
            self._square = np.roll(self._square, (width + quarter) // 4, axis=1)

    def draw(self, seconds: float) -> np.ndarray:
        image = self._square.copy()
        x, y = 3 * math.sin(0.6 * seconds), 8 + 0.5 * math.sin(seconds)
        fill(image, on_wall(image, arc(x, y, 1.3, 1.5), 6), (60, 60, 224))
        fill(image, on_wall(image, arc(x, y, 0.55, 1.5), 6), (90, 214, 250))
        fill(image, on_wall(image, rectangle(x - 0.3, y - 2.2, x + 0.3, y - 1.7), 6), (40, 70, 110))
        return np.roll(image, round(image.shape[1] * seconds / 20), axis=1)


def on_wall(image: np.ndarray, corners: np.ndarray, ahead: float = HALF_SQUARE) -> np.ndarray:
    """Return the pixels of an upright polygon, given in metres. Its straight sides curve."""
    height, width = image.shape[:2]
    sides = np.linspace(corners, np.roll(corners, -1, axis=0), 8, endpoint=False, axis=1)
    right, up = sides.reshape(-1, 2).T
    u = width * (0.5 + np.arctan2(right, ahead) / math.tau)
    v = height * (0.5 - np.arctan2(up - EYE_HEIGHT, np.hypot(right, ahead)) / np.pi)
    return np.column_stack((u, v))


def draw_sky_and_ground(random: np.random.Generator, width: int, height: int) -> np.ndarray:
    latitude = np.pi * (0.5 - (np.arange(height)[:, None] + 0.5) / height)
    longitude = math.tau * (np.arange(width) + 0.5) / width
    # Where each ray, or its opposite, meets a level plane one unit away.
    reach = 1 / np.maximum(np.tan(abs(latitude)), 0.05)
    x, z = ((reach * along(longitude)).astype(np.float32) for along in (np.sin, np.cos))
    clouds = cv2.remap(mottle(random, 256, 256, 24), 128 + 24 * x, 128 + 24 * z, cv2.INTER_LINEAR)
    haze = np.clip(3 * clouds - 2, 0, 0.9) + 0.1 * np.cos(latitude)
    sky = np.add((226, 160, 92), haze[..., None] * (28, 92, 158))
    light_slab = (np.floor(0.7 * x) + np.floor(0.7 * z)) % 2
    ground = np.add((124, 136, 150), light_slab[..., None] * (36, 42, 44))
    return np.where(latitude[..., None] > 0, sky, ground).astype(np.uint8)


def draw_houses(image: np.ndarray, random: np.random.Generator) -> None:
    """Draw the side of the square that lies straight ahead."""
    house = 2 * HALF_SQUARE / 4
    for left, facade in zip(
        np.arange(-HALF_SQUARE, HALF_SQUARE, house), random.permutation(FACADES), strict=False
    ):
        floors = random.integers(2, 4)
        eaves = 2.4 * floors
        gable = np.array([(left, eaves), (left + house / 2, eaves + 2), (left + house, eaves)])
        fill(image, on_wall(image, rectangle(left, 0, left + house, eaves)), facade.tolist())
        fill(image, on_wall(image, gable), (58, 72, 146))
        for floor, bay in np.ndindex(floors, 2):
            x, y = left + 0.8 + 1.9 * bay, 0.7 + 2.4 * floor
            fill(image, on_wall(image, rectangle(x, y, x + 1, y + 1.2)), (92, 68, 52))
