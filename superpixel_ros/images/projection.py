"""Where a panorama's pixels lie on the sphere, how wide they really are, and if a frame is one."""

import numpy as np

from superpixel_ros.images.level import EQUATOR
from superpixel_ros.settings.options import Options

WIDEST = 8 * EQUATOR  # keeps the kernels' weighted sums in range, whatever the field of view

# For telling two fisheye circles from a stitched panorama, which has the same 2:1 shape.
FRAMES_PER_CHECK = 100  # A stream may start with black frames.
ROWS, COLUMNS = 24, 48  # of samples
OUTSIDE, INSIDE = 1.1, 0.9  # radii
DARKNESS = 0.3  # of the circles' brightness, above the frame's darkest sample
FEWEST_DARK = 0.75  # of the samples outside; flare lights some


class ProjectionWarning(UserWarning):
    """A frame does not look like its `projection`."""


def row_scales(height: int, width: int, factor: int, options: Options) -> np.ndarray:
    """Return `Level.row_scale` for a frame of this size in cells of `factor` pixels.

    Each is from 1 to WIDEST, and proportional to the solid angle of a cell in that row.
    """
    tops = np.arange(0, height, factor)
    if options.projection != "equirectangular":
        return np.full(len(tops), EQUATOR, np.int32)
    field = vertical_fov(height, width, options)
    centres = (tops + np.minimum(tops + factor, height) - 1) / 2
    aspect = (2 * np.pi / width) / (field / height)
    # Rounding to integers hides the last bit of the cosine, which differs between CPUs.
    scales = np.rint(EQUATOR * aspect * np.cos(latitudes(centres, height, field)))
    return scales.clip(1, WIDEST).astype(np.int32)


def vertical_fov(height: int, width: int, options: Options) -> float:
    """Return the angle from a panorama's top edge to its bottom edge, in radians."""
    if not options.vertical_fov_deg and abs(width - 2 * height) > 1:
        guess = f" ({360 * height / width:.4g} for square pixels)" if width > 2 * height else ""
        raise ValueError(
            f"a full equirectangular frame is 2:1, got {width}x{height}; "
            f"set vertical_fov_deg to what it covers{guess}, or projection to planar"
        )
    return float(np.radians(options.vertical_fov_deg or 180))


def latitudes(v: np.ndarray, height: int, field: float) -> np.ndarray:
    """Return the angle of pixel rows below the horizon, in radians, given the vertical field."""
    return ((v + 0.5) / height - 0.5) * field


def longitudes(u: np.ndarray, width: int) -> np.ndarray:
    """Return the angle of pixel columns to the right of the frame's centre, in radians."""
    return ((u + 0.5) / width - 0.5) * 2 * np.pi


def has_two_circles(pixels: np.ndarray) -> bool:
    """Compare the corners of each half with the circle in the same rows.

    A panorama's dark sky, floor or padding is dark all along its rows.
    """
    height, width = pixels.shape[:2]
    y, x = (np.mgrid[:ROWS, :COLUMNS] + 0.5) / ROWS
    samples = pixels[(y * height).astype(int), (x * width / 2).astype(int)]
    grey = np.nan_to_num(samples.reshape(ROWS, COLUMNS, -1).astype(float), posinf=0, neginf=0)
    grey = grey.mean(axis=2)
    grey -= grey.min()
    radii = 2 * np.hypot(x % 1 - 0.5, y - 0.5)
    rows = (radii > OUTSIDE).any(axis=1) & (radii < INSIDE).any(axis=1)
    for half in rows[:, None] & (y < 0.5), rows[:, None] & (y > 0.5):
        dark = DARKNESS * np.median(grey[half & (radii < INSIDE)])
        if np.mean(grey[half & (radii > OUTSIDE)] < dark) < FEWEST_DARK:
            return False
    return True
