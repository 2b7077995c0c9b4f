"""A robust plane through each region's depth.

On a plane, inverse depth is linear in a ray's x and y. So a fit is linear least squares, and its
residuals are in the unit in which a stereo or structured-light sensor's noise is even.
"""

import numpy as np
from numba import int64, uint64

from superpixel_ros.camera.ray_grid import pitch_at, ray_at
from superpixel_ros.depth.readings import (
    NO_READING,
    Readings,
    count_below,
    gather_readings,
    median_reading,
    pick_readings,
    place_of,
    reading_at,
)
from superpixel_ros.kernels.jit import inline, kernel

SAMPLES_PER_SIDE, FEWEST_SAMPLES = 1.5, 16  # A side is the square root of a region's area.
MOST_SAMPLES = 512
FINEST_PIXELS = 640 * 480  # A larger frame is sampled as if it were shrunk to so many.
OUTLIER = 3.0  # times a bound on the median residual, which is within twice that median
LEAST_NOISE = 0.0005  # metres: the rounding of millimetres
COLLINEAR = 1e-3  # the least ratio of the samples' variances, across and along
ROUNDS = 3
MARGIN = 1 / 12  # of a side, and at least a pixel: the rim, where strays gather
FEWEST_INNER = 6

SAMPLE = np.dtype(
    [(name, np.float64) for name in ("x", "y", "z", "inverse", "residual", "weight", "is_inner")]
)
VECTORS = ("point", "normal", "plane")
# It starts as the table's fields do.
# Inverse depth is `plane` · (x, y, 1), and its inliers' lies from `least` to `most`.
SURFACE = np.dtype(
    [
        (name, np.float64, (3,) if name in VECTORS else ())
        for name in ("depth", "share", "point", "normal", "error", "plane", "least", "most")
    ]
)


@kernel
def fit_regions(
    readings: Readings,
    labels: np.ndarray,
    regions: np.ndarray,
    order: np.ndarray,
    rays: np.ndarray,
    picks: np.ndarray,
    samples: np.ndarray,
    surfaces: np.ndarray,
) -> None:
    """Fill in `surfaces`, which start as NaN."""
    for label in order:
        region, surface = regions[label], surfaces[label]
        box = int64(region.u_min), int64(region.v_min), int64(region.u_max), int64(region.v_max)
        keys = readings.keys[: gather_readings(readings, labels, label, box)]
        area, known = int64(region.area), count_below(keys, NO_READING)
        surface.depth, surface.share = median_reading(readings, keys, known), known / area
        picked = picks[: pick_readings(keys, samples_wanted(area, labels.size) / known, picks)]
        size, u, v = take_samples(readings, picked, labels, area, rays, samples)
        fit_surface(samples[:size], surface)
        if size == len(picked) and known == area:  # The exact centroid shows the samples' bias.
            across, down = pitch_at(rays, int(region.u), int(region.v))
            slide_point(surface, (region.u - u) * across, (region.v - v) * down)


@inline
def samples_wanted(area: int, pixels: int) -> float:
    """Return how many a region gets, in a frame of so many pixels."""
    side = np.sqrt(area * min(FINEST_PIXELS / pixels, 1.0))
    return min(max(SAMPLES_PER_SIDE * side, FEWEST_SAMPLES), MOST_SAMPLES / 2)


@inline
def take_samples(
    readings: Readings,
    picks: np.ndarray,
    labels: np.ndarray,
    area: int,
    rays: np.ndarray,
    samples: np.ndarray,
) -> tuple[int, float, float]:
    """Return how many of the picked readings have a ray, and the mean u and v of all."""
    margin, size, sum_u, sum_v = max(int64(MARGIN * np.sqrt(area) + 0.5), 1), 0, 0, 0
    for index in picks:
        sample, (u, v) = samples[uint64(size)], place_of(readings, index)
        sample.x, sample.y = ray_at(rays, u, v)
        sample.is_inner, sample.z = is_inner(labels, u, v, margin), reading_at(readings, index)
        sample.inverse, sample.weight = 1 / sample.z, 0.0
        size, sum_u, sum_v = size + (sample.x == sample.x), sum_u + u, sum_v + v
    return size, sum_u / len(picks), sum_v / len(picks)


@inline
def is_inner(labels: np.ndarray, u: int, v: int, margin: int) -> bool:
    """Tell whether a pixel's region reaches so far on all four sides of it."""
    flat, width = labels.flat, labels.shape[1]
    here, is_inside = v * width + u, True
    for offset in margin, margin * width:
        before, after = uint64(max(here - offset, 0)), uint64(min(here + offset, labels.size - 1))
        is_inside &= (flat[before] == flat[uint64(here)]) & (flat[after] == flat[uint64(here)])
    return is_inside


@inline
def fit_surface(samples: np.ndarray, surface: np.record) -> None:
    """Fit the samples that are near the median depth, leave out what lies far off, and fit again.

    The first fit is of the inner samples alone if they suffice, and then one more is enough.
    """
    surface.plane[0], surface.plane[1], surface.plane[2] = 0.0, 0.0, 1 / surface.depth
    surface.least = surface.most = 1 / surface.depth
    if not len(samples):
        return
    choose_inliers(samples, surface)
    is_inner_plane = fit_plane(samples, surface, True)
    is_plane = is_inner_plane or fit_plane(samples, surface, False)
    for _ in range(1 if is_inner_plane else ROUNDS - 1):
        if choose_inliers(samples, surface) or is_inner_plane:
            is_plane |= fit_plane(samples, surface, False)
    summarise_inliers(samples, surface, is_plane)


@inline
def inverse_depth(surface: np.record, x: float, y: float) -> float:
    return surface.plane[0] * x + surface.plane[1] * y + surface.plane[2]


@inline
def choose_inliers(samples: np.ndarray, surface: np.record) -> bool:
    """Give each sample a weight of 1 or 0, and tell whether any has changed."""
    total, least = 0.0, LEAST_NOISE / (surface.depth * surface.depth)
    for sample in samples:
        sample.residual = abs(sample.inverse - inverse_depth(surface, sample.x, sample.y))
        total += sample.residual
    bound = 1.5 * total / len(samples)
    while bound > least:
        closer = 0
        for sample in samples:
            closer += sample.residual <= bound / 2
        if 2 * closer <= len(samples):
            break
        bound /= 2
    limit, changes = OUTLIER * max(bound, least), 0
    for sample in samples:
        weight = 1.0 if sample.residual <= limit else 0.0
        changes += weight != sample.weight
        sample.weight = weight
    return changes > 0


@inline
def fit_plane(samples: np.ndarray, surface: np.record, inner: bool) -> bool:
    """Fit the inliers, or only the `inner` ones, unless they lie along a line."""
    count = x = y = w = xx = xy = yy = xw = yw = 0.0
    origin = samples[0]  # Near the others, so that the sums lose no digits.
    for sample in samples:
        weight = sample.weight * (sample.is_inner if inner else 1.0)
        dx, dy = (sample.x - origin.x) * weight, (sample.y - origin.y) * weight
        count, x, y, w = count + weight, x + dx, y + dy, w + sample.inverse * weight
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
        xw, yw = xw + dx * sample.inverse, yw + dy * sample.inverse
    share = 1 / count
    xx, xy, yy = xx - x * x * share, xy - x * y * share, yy - y * y * share
    xw, yw = xw - x * w * share, yw - y * w * share
    determinant = xx * yy - xy * xy
    if count < (FEWEST_INNER if inner else 4) or not determinant > COLLINEAR * (xx + yy) ** 2:
        return False
    a, b = (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant
    surface.plane[0], surface.plane[1] = a, b
    surface.plane[2] = (w - a * x - b * y) * share - a * origin.x - b * origin.y
    return True


@inline
def summarise_inliers(samples: np.ndarray, surface: np.record, is_plane: bool) -> None:
    """Set the inliers' centroid and range, and the plane's normal and its distance from them."""
    count = x = y = z = squares = 0.0
    least, most = surface.least, surface.most
    for sample in samples:
        depth = sample.z * sample.weight
        count += sample.weight
        x, y, z = x + sample.x * depth, y + sample.y * depth, z + depth
        squares += (depth * inverse_depth(surface, sample.x, sample.y) - sample.weight) ** 2
        inverse = sample.inverse if sample.weight else least
        least, most = min(least, inverse), max(most, inverse)
    surface.point[0], surface.point[1], surface.point[2] = x / count, y / count, z / count
    surface.least, surface.most = least, most
    if is_plane:
        plane = surface.plane
        distance = 1 / np.sqrt(plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2)  # from the camera
        surface.error = distance * np.sqrt(squares / count)
        for axis in range(3):
            surface.normal[axis] = -distance * plane[axis]


@inline
def slide_point(surface: np.record, dx: float, dy: float) -> None:
    """Move the point along the plane, as its ray's x and y change by so much."""
    point = surface.point
    z = 1 / (1 / point[2] + surface.plane[0] * dx + surface.plane[1] * dy)
    if z > 0:
        point[0], point[1] = (point[0] / point[2] + dx) * z, (point[1] / point[2] + dy) * z
        point[2] = z
