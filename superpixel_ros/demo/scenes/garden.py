"""A lawn before a wall, in colour and depth. Its rocks have the colour of the grass."""

import numpy as np

from superpixel_ros.demo.scenes.paint import mottle

CAMERA_HEIGHT, WALL_DISTANCE = 0.8, 7.0  # metres
PITCH = np.radians(15)  # downwards
GRASS, BRICK, BALL = (50, 125, 70), (85, 105, 160), (30, 120, 240)
# Spheres, in metres: to the right, ahead, the centre's height, the radius, and how far they sway.
ROCKS = (-0.8, 2.6, 0.08, 0.34, 0.25), (0.5, 4.2, 0.1, 0.45, 0.25), (-2.0, 5.0, 0.1, 0.4, 0.25)
ROLLING = 0.45, 1.9, 0.14, 0.14, -0.4


class Garden:
    """An ideal pinhole camera, whose centre is the picture's."""

    def __init__(self, width: int = 640, height: int = 480) -> None:
        self.focal = 0.82 * max(width, height)  # pixels
        self.pinhole = self.focal, (width - 1) / 2, (height - 1) / 2
        self._x, self._y = (
            ((np.arange(side) - (side - 1) / 2) / self.focal).astype(np.float32)
            for side in (width, height)
        )
        descent = self._y * np.cos(PITCH) + np.sin(PITCH)
        to_lawn = CAMERA_HEIGHT / np.maximum(descent, 1e-6)
        to_wall = WALL_DISTANCE / (np.cos(PITCH) - self._y * np.sin(PITCH))
        millimetres = np.rint(1000 * np.minimum(to_lawn, to_wall)).astype(np.uint16)
        self._depth = np.repeat(millimetres[:, None], width, axis=1)
        random = np.random.default_rng(0)
        grain = 4 * mottle(random, width, height, 14) + 3 * mottle(random, width, height, 160)
        rows = np.where((to_lawn < to_wall)[:, None], GRASS, BRICK)
        self._backdrop, self._grass, self._ball = (
            np.clip(np.add(colour, grain[..., None]), 0, 255).astype(np.uint8)
            for colour in (rows[:, None], GRASS, BALL)
        )

    def draw(self, seconds: float) -> np.ndarray:
        return self.draw_with_depth(seconds)[0]

    def draw_with_depth(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the picture, and uint16 millimetres along the optical axis."""
        image, depth = self._backdrop.copy(), self._depth.copy()
        for right, ahead, up, radius, sway in *ROCKS, ROLLING:
            below = CAMERA_HEIGHT - up
            x = right + sway * np.sin(0.9 * seconds)
            y = below * np.cos(PITCH) - ahead * np.sin(PITCH)
            z = below * np.sin(PITCH) + ahead * np.cos(PITCH)
            reach = 1.3 * radius / z  # a sphere off the axis looks wider than on it
            rows = slice(*np.searchsorted(self._y, (y / z - reach, y / z + reach)))
            columns = slice(*np.searchsorted(self._x, (x / z - reach, x / z + reach)))
            across, down = self._x[columns], self._y[rows, None]
            squared, along = across**2 + down**2 + 1, across * x + down * y + z
            discriminant = along**2 - squared * (x * x + y * y + z * z - radius**2)
            hit = np.rint(1000 * (along - np.sqrt(np.abs(discriminant))) / squared)
            seen = (discriminant > 0) & (hit < depth[rows, columns])
            np.copyto(depth[rows, columns], hit, "unsafe", seen)
            surface = self._ball if radius == ROLLING[3] else self._grass
            np.copyto(image[rows, columns], surface[rows, columns], where=seen[..., None])
        return image, depth
