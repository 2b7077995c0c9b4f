"""Lens distortion, undone: from points on the normalised image plane to rays.

A point that the model does not reach gets NaN.
"""

from functools import lru_cache

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel

ANGLES = np.linspace(0, np.pi, 2049)  # from the optical axis; a fisheye may see behind itself
NEWTON_STEPS = 50
CONVERGED = 1e-9  # on the normalised plane
NUDGE = 1e-7  # for the Jacobian's finite differences
FOLD_DEGREES = 3  # A shorter fall is a rational model's pole, which a zero all but cancels.


def pinhole_rays(x: np.ndarray, y: np.ndarray, coefficients: tuple[float, ...]) -> np.ndarray:
    """Invert OpenCV's model of 14 coefficients. Its own inverse does not say when it fails."""
    rays = np.column_stack((x, y, np.ones(len(x))))
    if any(coefficients[12:]):
        rays = rays @ np.linalg.inv(sensor_tilt(*coefficients[12:])).T
        rays /= rays[:, 2:]
    if any(coefficients[:12]):
        undistort(rays, coefficients[:12], fold_radius(coefficients))
    return rays


def fisheye_rays(x: np.ndarray, y: np.ndarray, coefficients: tuple[float, ...]) -> np.ndarray:
    """Invert radius = θ (1 + k1 θ² + k2 θ⁴ + …). OpenCV's inverse ends at 90° from the axis."""
    radii = ANGLES * np.polyval([*coefficients[::-1], 1], ANGLES**2)
    rising = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
    angle = np.interp(np.hypot(x, y), radii[rising], ANGLES[rising], right=np.nan)
    sine, azimuth = np.sin(angle), np.arctan2(y, x)
    return np.column_stack((sine * np.cos(azimuth), sine * np.sin(azimuth), np.cos(angle)))


def sensor_tilt(about_x: float, about_y: float) -> np.ndarray:
    """Return the homography from an upright image plane to one tilted by these angles."""
    (cos_x, cos_y), (sin_x, sin_y) = np.cos([about_x, about_y]), np.sin([about_x, about_y])
    return np.array(
        [[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]]
    )


@lru_cache(maxsize=16)
def fold_radius(coefficients: tuple[float, ...]) -> float:
    """Return the undistorted radius at which the model turns back, and so stops being a lens."""
    k1, k2, _, _, k3, k4, k5, k6 = coefficients[:8]
    radii = np.tan(np.radians(np.arange(90)))
    with np.errstate(all="ignore"):
        scale = np.polyval([k3, k2, k1, 1], radii**2) / np.polyval([k6, k5, k4, 1], radii**2)
        falls = np.diff(radii * scale) < 0
    (folds,) = (np.convolve(falls, np.ones(FOLD_DEGREES), "valid") == FOLD_DEGREES).nonzero()
    return float(radii[folds[0]] if len(folds) else radii[-1])


@kernel
def undistort(rays: np.ndarray, coefficients: tuple[float, ...], fold: float) -> None:
    """Replace each distorted x and y, by Newton's method."""
    for ray in rays:
        x, y = seen_x, seen_y = ray[0], ray[1]
        ray[0] = ray[1] = np.nan
        for _ in range(NEWTON_STEPS):
            at_x, at_y = distorted(x, y, coefficients)
            error_x, error_y = seen_x - at_x, seen_y - at_y
            if abs(error_x) + abs(error_y) < CONVERGED:
                if x * x + y * y <= fold * fold:
                    ray[0], ray[1] = x, y
                break
            a, c = distorted(x + NUDGE, y, coefficients)
            b, d = distorted(x, y + NUDGE, coefficients)
            a, b, c, d = a - at_x, b - at_x, c - at_y, d - at_y
            scale = NUDGE / (a * d - b * c)
            x, y = x + scale * (d * error_x - b * error_y), y + scale * (a * error_y - c * error_x)


@inline
def distorted(x: float, y: float, coefficients: tuple[float, ...]) -> tuple[float, float]:
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = coefficients
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return (
        x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
        y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4),
    )
