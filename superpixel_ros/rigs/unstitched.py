"""Tells two fisheye circles from a stitched panorama, which has the same 2:1 shape."""

import numpy as np

FRAMES_PER_CHECK = 100  # A stream may start with black frames.
ROWS, COLUMNS = 24, 48  # of samples
OUTSIDE, INSIDE = 1.1, 0.9  # radii
DARKNESS = 0.3  # of the circles' brightness, above the frame's darkest sample
FEWEST_DARK = 0.75  # of the samples outside; flare lights some


class ProjectionWarning(UserWarning):
    """A frame does not look like its `projection`."""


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
