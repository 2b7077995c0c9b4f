"""Rooms with something very hot in them, in degrees Celsius, with the truth known exactly."""

import cv2
import numpy as np

SHAPE = (512, 640)
PATCH = 20  # pixels
PATCH_RISE = 15.0  # kelvin


def texture(random: np.random.Generator, grain: float) -> np.ndarray:
    """Return smooth blobs from 0 to 1, about `grain` pixels across."""
    coarse = random.random([int(size / grain) + 2 for size in SHAPE], np.float32)
    return cv2.resize(coarse, SHAPE[::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)


def draw_room(random: np.random.Generator) -> np.ndarray:
    """Return walls and up to 40 pieces of furniture, from 20 to 28 °C."""
    room = texture(random, random.uniform(20, 160))
    for _ in range(random.integers(0, 41)):
        y, x = random.integers(0, SHAPE)
        height, width = random.integers(15, 160, 2)
        room[y : y + height, x : x + width] = random.random()
    return 20 + 7 * room + texture(random, random.uniform(6, 40))


def with_hot_patch(room: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Add a surface of 65 to 100 °C with a warmer patch on it. Return the patch's pixels too."""
    height, width = (40 + 260 * random.random() ** 3 * random.uniform(0.6, 1, 2)).astype(int)
    top, left = random.integers(0, np.subtract(SHAPE, (height, width)))
    surface = np.s_[top : top + height, left : left + width]
    scene, patch = room.copy(), np.zeros(SHAPE, bool)
    uneven = random.uniform(0, 4) * texture(random, random.uniform(20, 100))
    scene[surface] = random.uniform(65, 100) + uneven[surface]
    y, x = random.integers(8, (height - PATCH - 8, width - PATCH - 8))
    patch[surface][y : y + PATCH, x : x + PATCH] = True
    scene[patch] += PATCH_RISE
    return scene, patch


def with_fire(room: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Add flames of 150 to 600 °C over a tenth of the frame. Return their pixels too."""
    y, x = random.integers(140, np.subtract(SHAPE, 140))
    rows, columns = np.indices(SHAPE)
    distance = np.hypot(rows - y, columns - x) + random.uniform(0, 40) * texture(random, 30)
    fire = distance < np.quantile(distance, 0.1)
    flames = random.uniform(150, 300) + random.uniform(20, 300) * texture(
        random, random.uniform(4, 60)
    )
    return np.where(fire, flames, room), fire


def photographed(celsius: np.ndarray, seed: int) -> np.ndarray:
    """Return centikelvin, through a lens that may be soft and a sensor of 20 to 100 mK noise."""
    random = np.random.default_rng(seed)
    seen = cv2.GaussianBlur(celsius, (5, 5), random.uniform(0.1, 1.0))
    noise = random.normal(0, random.uniform(0.02, 0.1), SHAPE)
    return np.rint(100 * (seen + noise + 273.15)).clip(0, 65_535).astype(np.uint16)
