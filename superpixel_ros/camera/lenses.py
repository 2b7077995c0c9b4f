"""Lens models, both ways: between points on the normalised image plane and rays.

A point or a ray that the model does not reach gets NaN. Rays that are given have unit length.
"""

from functools import lru_cache
from typing import Any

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


def pinhole_points(rays: np.ndarray, coefficients: tuple[float, ...]) -> np.ndarray:
    """Apply OpenCV's model of 14 coefficients, and return x and y as two rows."""
    x, y = rays.T[:2] / np.where(rays[:, 2] > 0, rays[:, 2], np.nan)
    if any(coefficients[:12]):
        x = np.where(np.hypot(x, y) <= fold_radius(coefficients), x, np.nan)
        x, y = distort(x, y, coefficients[:12])
    if any(coefficients[12:]):
        tilted = sensor_tilt(*coefficients[12:]) @ [x, y, np.ones(len(x))]
        return tilted[:2] / tilted[2]
    return np.array([x, y])


def fisheye_rays(x: np.ndarray, y: np.ndarray, coefficients: tuple[float, ...]) -> np.ndarray:
    """Invert radius = θ (1 + k1 θ² + k2 θ⁴ + …). OpenCV's inverse ends at 90° from the axis."""
    angles, radii = fisheye_profile(coefficients)
    angle = np.interp(np.hypot(x, y), radii, angles, right=np.nan)
    sine, azimuth = np.sin(angle), np.arctan2(y, x)
    return np.column_stack((sine * np.cos(azimuth), sine * np.sin(azimuth), np.cos(angle)))


def fisheye_points(rays: np.ndarray, coefficients: tuple[float, ...]) -> np.ndarray:
    x, y, z = rays.T
    radius = np.interp(np.arctan2(np.hypot(x, y), z), *fisheye_profile(coefficients), right=np.nan)
    azimuth = np.arctan2(y, x)
    return radius * np.array([np.cos(azimuth), np.sin(azimuth)])


def fisheye_profile(coefficients: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return angles from the axis and their radii, as far as the radius rises."""
    radii = ANGLES * np.polyval([*coefficients[::-1], 1], ANGLES**2)
    rising = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
    return ANGLES[rising], radii[rising]


def onto_sphere(rays: np.ndarray, xi: float) -> np.ndarray:
    """Return where rays from `xi` behind the unit sphere's centre leave it.

    This step is common to the omni (Mei and Rives, 2007) and double-sphere models.
    """
    rays = normalised(rays)
    along = xi * rays[:, 2:]
    return (along + root(along**2 + 1 - xi**2)) * rays - (0, 0, xi)


def off_sphere(rays: np.ndarray, xi: float) -> np.ndarray:
    """Undo `onto_sphere`. With xi above 1, the sphere hides its own near side."""
    is_seen = 1 + xi * rays[:, 2:] > 0
    return np.where(is_seen, normalised(np.add(rays, (0, 0, xi))), np.nan)


def unified_rays(x: np.ndarray, y: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """Invert the extended unified model (Khomutenko et al., 2016).

    With a beta of 1, it is the second step of the double-sphere model (Usenko et al., 2018).
    """
    r2 = beta * (x * x + y * y)
    z = (1 - alpha**2 * r2) / (alpha * root(1 - (2 * alpha - 1) * r2) + 1 - alpha)
    return np.column_stack((x, y, z))


def unified_points(rays: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    x, y, z = rays.T
    length = np.sqrt(beta * (x * x + y * y) + z * z)
    is_seen = z > -length * min(alpha, 1 - alpha) / max(alpha, 1 - alpha)
    return rays.T[:2] / np.where(is_seen, alpha * length + (1 - alpha) * z, np.nan)


def normalised(rays: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        x, y, z = rays[..., 0], rays[..., 1], rays[..., 2]  # A sum over so short an axis is slow.
        return rays / np.sqrt(x * x + y * y + z * z)[..., None]


def root(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(squares >= 0, squares, np.nan))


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


def distort(x: Any, y: Any, coefficients: tuple[float, ...]) -> tuple[Any, Any]:
    """Take numbers or arrays."""
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = coefficients
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return (
        x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
        y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4),
    )


distorted = inline(distort)
