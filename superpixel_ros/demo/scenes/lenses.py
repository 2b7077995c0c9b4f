"""A panorama as other cameras see it: a ring of them, or two fisheye lenses in one frame."""

import cv2
import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.rigs.views import Mount

LENS_FOV_DEG = 195.0  # as in the dual_fisheye preset


class FisheyePair:
    """The town square through two equidistant lenses, back to back."""

    def __init__(self, width: int = 1280, height: int = 640) -> None:
        self._panorama = Panorama()
        v, u = np.indices((height, width)) + 0.5
        is_back = u > width / 2
        right, down = 4 * u / width - np.where(is_back, 3, 1), 2 * v / height - 1
        radius, around = np.hypot(right, down), np.arctan2(down, right)
        angle, facing = radius * np.radians(LENS_FOV_DEG / 2), np.where(is_back, -1, 1)
        ahead, left = facing * np.cos(angle), -facing * np.sin(angle) * np.cos(around)
        rays = np.dstack((ahead, left, -np.sin(angle) * np.sin(around)))
        self._places = places_in_panorama(rays, self._panorama.draw(0).shape)
        self._inside = (radius <= 1).view(np.uint8)

    def draw(self, seconds: float) -> np.ndarray:
        image = sampled(self._panorama.draw(seconds), self._places)
        return cv2.bitwise_and(image, image, mask=self._inside)


def pinhole(fov_deg: float, width: int, height: int) -> CameraModel:
    focal = width / 2 / np.tan(np.radians(fov_deg / 2))
    return CameraModel(
        focal, focal, (width - 1) / 2, (height - 1) / 2, window=(0, 0, width, height)
    )


def pixel_rays(mount: Mount) -> np.ndarray:
    """Return height × width × 3 directions in the rig's frame."""
    width, height = mount.camera.window[2:]
    v, u = np.indices((height, width)).reshape(2, -1)
    rays = mount.camera.rays(u, v, width, height) @ mount.pose[:3, :3].T
    return rays.reshape(height, width, 3)


def places_in_panorama(rays: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return u and v in a panorama whose centre is +x and whose top is +z."""
    height, width = shape[:2]
    x, y, z = np.moveaxis(np.nan_to_num(rays), -1, 0)
    u = (0.5 - np.arctan2(y, x) / (2 * np.pi)) * width - 0.5
    v = (np.arctan2(np.hypot(x, y), z) / np.pi * height - 0.5).clip(0, height - 1)
    return np.array((u, v), np.float32)


def sampled(panorama: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(panorama, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
