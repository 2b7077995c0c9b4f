"""Seeded films whose motion is known, and how well track ids last in them."""

from collections.abc import Sequence

import cv2
import numpy as np

from superpixel_ros.result import Result


def mosaic(height: int, width: int, seed: int = 0) -> np.ndarray:
    """Return a bgr8 picture of overlapping discs, with a faint texture."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, 3), 110, np.uint8)
    for _ in range(height * width // 800 + 1):
        centre = int(rng.integers(width)), int(rng.integers(height))
        cv2.circle(picture, centre, int(rng.integers(6, 30)), rng.uniform(30, 220, 3).tolist(), -1)
    texture = cv2.GaussianBlur(rng.normal(0, 20, (height, width)), (0, 0), 2)
    return (picture + texture[..., None]).clip(0, 255).astype(np.uint8)


def noisy(frames: Sequence[np.ndarray], sigma: float = 3.0) -> list[np.ndarray]:
    """Add Gaussian noise of so many grey levels to each channel of each frame."""
    rng = np.random.default_rng(1)
    noises = (sigma * rng.standard_normal(frame.shape, np.float32) for frame in frames)
    sums = (np.rint(frame + noise) for frame, noise in zip(frames, noises, strict=True))
    return [each.clip(0, 255).astype(np.uint8) for each in sums]


def panned(picture: np.ndarray, down: int, right: int, frames: int = 11) -> list[np.ndarray]:
    """Return the views of a camera that moves so many pixels a frame, neither negative."""
    height, width = picture.shape[0] - down * (frames - 1), picture.shape[1] - right * (frames - 1)
    return [picture[down * at :, right * at :][:height, :width] for at in range(frames)]


def turned(panorama: np.ndarray, right: int, frames: int = 11) -> list[np.ndarray]:
    """Return the views of a panoramic camera that turns so many pixels a frame."""
    return [np.roll(panorama, -right * at, axis=1) for at in range(frames)]


def track_image(result: Result) -> np.ndarray:
    """Return each pixel's track id, or 0 where it is masked."""
    assert result.regions is not None
    return result.paint(result.regions["track"])


def kept_share(
    first: Result, last: Result, down: int = 0, right: int = 0, wraps: bool = False
) -> float:
    """Return the share of points in both frames that kept their id, given the camera's move."""
    before, after = np.roll(track_image(first), (-down, -right), (0, 1)), track_image(last)
    both = (before != 0) & (after != 0)
    both[len(both) - down :] = False
    both[:, both.shape[1] - right :] &= wraps
    return float((before == after)[both].mean())


def passing(seed: int = 0, frames: int = 9) -> list[np.ndarray]:
    """Return a still scene in which a square, at first [80:160, 20:100], moves 4 pixels right."""
    film = [mosaic(240, 360, seed) for _ in range(frames)]
    for at, frame in enumerate(film):
        frame[80:160, 20 + 4 * at : 100 + 4 * at] = mosaic(240, 360, seed + 5)[:80, :80]
    return film
