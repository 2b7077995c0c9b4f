"""The surface on which cameras at different places are taken to see the same things."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from superpixel_ros.settings.options import is_number

FARTHEST = 1e7  # metres; stands in for infinity
CLEAR_HEIGHT = 0.25  # metres; a lower z = 0 may as well be an axle's or an IMU's as the ground


@dataclass(frozen=True)
class MatchingSurface:
    """A sphere around the cameras, cut off below by the ground if there is one."""

    centre: np.ndarray
    distance: float = math.inf  # metres
    ground_z: float | None = None  # metres, in the rig's frame, whose z is then up

    def points(self, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return where unit rays from a point inside the surface meet it."""
        offset = origin - self.centre
        along = directions @ offset
        ranges = np.sqrt(along**2 + min(self.distance, FARTHEST) ** 2 - offset @ offset) - along
        if self.ground_z is not None:
            descent = np.maximum(-directions[:, 2], 1e-12)
            ranges = np.minimum(ranges, (origin[2] - self.ground_z) / descent)
        return origin + ranges[:, None] * directions


def surface_around(
    poses: Mapping[str, np.ndarray], distance: float | None, ground_z: float | None
) -> MatchingSurface:
    """Return the surface for cameras at these poses, or raise a ValueError. NaN is as None."""
    origins = {name: pose[:3, 3] for name, pose in poses.items()}
    distance, ground_z = (None if is_nan(each) else each for each in (distance, ground_z))
    if distance is None and ground_z is None and is_above_ground(np.array([*poses.values()])):
        ground_z = 0.0
    distance = math.inf if distance is None else distance
    if not (is_number(distance) and distance > 0):
        raise ValueError(f"distance must be metres above 0, or infinity, got {distance!r}")
    if ground_z is not None and not (is_number(ground_z) and math.isfinite(ground_z)):
        raise ValueError(f"ground_z must be the ground's height in metres, got {ground_z!r}")
    centre = np.mean(list(origins.values()), axis=0)
    for name, origin in origins.items():
        if (radius := np.linalg.norm(origin - centre)) >= min(distance, FARTHEST):
            raise ValueError(
                f"camera {name}: it is {radius:.3g} m from the middle of the cameras, so distance "
                f"must be more than that, got {distance:g}; translations are in metres"
            )
        if ground_z is not None and origin[2] <= ground_z:
            raise ValueError(
                f"camera {name}: at z = {origin[2]:.3g} m it is not above ground_z = {ground_z:g}; "
                "the ground needs a rig frame whose z is up"
            )
    return MatchingSurface(centre, float(distance), ground_z)


def is_above_ground(poses: np.ndarray) -> bool:
    """Tell whether z is up and z = 0 is well below the cameras.

    Where z is up, most cameras have the bottom of the picture, or else their axis, towards -z.
    """
    is_z_up = np.median(poses[:, 2, 1] + poses[:, 2, 2]) < -0.5
    return bool(is_z_up and poses[:, 2, 3].min() >= CLEAR_HEIGHT)


def is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)
