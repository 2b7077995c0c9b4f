"""Where a level's cells lie, on a plane or on the sphere, and how much area they cover."""

import math
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.images.projection import latitudes, longitudes
from superpixel_ros.settings.options import Options


class Space(NamedTuple):
    """Cell (u, v) is the point (radius[v] × x[u], y[v], radius[v] × z[u]). All are float32."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    radius: np.ndarray


def space_of(level: Level, options: Options, cell_height: float) -> Space:
    """Lay out a level's cells so that rows are `cell_height` apart."""
    height, width = level.colour.shape[1:]
    u, v = np.arange(width), np.arange(height)
    if level.wraps:
        field = math.radians(options.vertical_fov_deg or 180)
        longitude, latitude = longitudes(u, width), latitudes(v, height, field)
        x, z, y, radius = (
            np.rint(wave(angle) * 2**20) / 2**20  # The last bits differ between CPUs.
            for angle in (longitude, latitude)
            for wave in (np.sin, np.cos)
        )
        unit = cell_height * height / field
    else:
        x, z, y, radius, unit = u, np.zeros(width), v, np.ones(height), cell_height
    return Space(*(axis.astype(np.float32) for axis in (x, y * unit, z, radius * unit)))


def cells_per_row(level: Level) -> np.ndarray:
    """Count the valid cells of each row."""
    height, width = level.colour.shape[1:]
    return np.count_nonzero(level.valid, axis=1) if level.valid.size else np.full(height, width)


def seed_spacing(level: Level, count: int) -> float:
    """Return the side of a square that is one of `count` equal shares of the level, in rows."""
    return math.sqrt(int(cells_per_row(level) @ level.row_scale) / EQUATOR / count)
