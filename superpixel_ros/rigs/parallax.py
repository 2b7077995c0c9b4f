"""The surface on which cameras at different places are taken to see the same things."""

import math
from dataclasses import dataclass

import numpy as np

from superpixel_ros.settings.options import is_number

FARTHEST = 1e7  # metres; stands in for infinity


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
    origins: dict[str, np.ndarray], distance: float, ground_z: float | None
) -> MatchingSurface:
    """Return the surface for cameras at these places, or raise a ValueError."""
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
