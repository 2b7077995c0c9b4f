"""A robust plane through each region's depth, and the steps between neighbours' planes.

On a plane, inverse depth is linear in a ray's x and y. So a fit is linear least squares, and its
residuals are in the unit in which a stereo or structured-light sensor's noise is even.
"""

import numpy as np
from numba import int64, uint64

from superpixel_ros.graph.ray_grid import SPACING, ray_at
from superpixel_ros.graph.readings import NO_READING, Readings, metres
from superpixel_ros.kernels.jit import inline, kernel

SAMPLES_PER_SIDE, FEWEST_SAMPLES = 1.5, 16  # A side is the square root of a region's area.
GOLDEN = 40503  # 2^16 over the golden ratio, whose multiples spread most evenly
OUTLIER = 3.0  # times a bound on the median residual, which is within twice that median
LEAST_NOISE = 0.0005  # metres: the rounding of millimetres
COLLINEAR = 1e-3  # the least ratio of the samples' variances, across and along
ROUNDS = 3
MARGIN = 1 / 12  # of a side, and at least a pixel: the rim, where strays gather
FEWEST_INNER = 6
# Planes whose gap varies by less than these shares of the depth and of itself, wherever their
# border may lie, need no search for that border.
PARALLEL, STEP_PRECISION = 0.004, 0.1

Box = tuple[int, int, int, int]  # left, top, right and bottom, inclusive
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


@inline
def sample_region(
    readings: Readings,
    labels: np.ndarray,
    runs: np.ndarray,
    area: int,
    known: int,
    rays: np.ndarray,
    samples: np.ndarray,
) -> int:
    """Spread samples evenly over the readings of a region, whose keys are set. Count them."""
    wanted = min(max(SAMPLES_PER_SIDE * np.sqrt(area), FEWEST_SAMPLES), len(samples) / 2)
    stride = known / wanted if known > 1.5 * wanted else 1.0  # pixels
    margin, last_row = max(int64(MARGIN * np.sqrt(area) + 0.5), 1), len(labels) - 1
    label = labels[runs[0].v, runs[0].start]
    size, first, rank, phase = 0, 0, stride / 2, 0
    for run in runs[: len(runs) * (known > 0)]:
        length = int64(run.end) - int64(run.start)
        while rank < first + length and size < len(samples):
            phase = (phase + GOLDEN) & 0xFFFF
            along = phase * length >> 16 if stride > 1 else int64(rank) - first
            key, sample = readings.keys[uint64(first + along)], samples[uint64(size)]
            rank += stride
            if key == NO_READING:
                continue
            u, v = uint64(run.start + along), int64(run.v)
            sample.x, sample.y = ray_at(rays, u, v)
            above, below = uint64(max(v - margin, 0)), uint64(min(v + margin, last_row))
            is_between = (labels[above, u] == label) & (labels[below, u] == label)
            sample.is_inner = is_between & (along >= margin) & (along < length - margin)
            sample.z = metres(readings, key)
            sample.inverse, sample.weight = 1 / sample.z, 0.0
            size += sample.x == sample.x
        first += length
    return size


@inline
def fit_surface(samples: np.ndarray, surface: np.record) -> None:
    """Fit the samples that are near the median depth, leave out what lies far off, and fit again.

    The first fit is of the inner samples alone if they suffice, and then one more is enough.
    """
    surface.plane[0], surface.plane[1], surface.plane[2] = 0.0, 0.0, 1 / surface.depth
    surface.least = surface.most = 1 / surface.depth
    surface.error = np.nan
    for axis in range(3):
        surface.point[axis] = surface.normal[axis] = np.nan
    if not len(samples):
        return
    choose_inliers(samples, surface)
    is_inner_plane = fit_plane(samples, surface, True)
    is_plane = is_inner_plane or fit_plane(samples, surface, False)
    for _ in range(1 if is_inner_plane else ROUNDS - 1):
        if choose_inliers(samples, surface) or is_inner_plane:
            is_plane |= fit_plane(samples, surface, False)
    summarise(samples, surface, is_plane)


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
def summarise(samples: np.ndarray, surface: np.record, is_plane: bool) -> None:
    """Set the inliers' centroid and range, and the plane's normal and its distance from them."""
    count = x = y = z = squares = 0.0
    least, most = surface.least, surface.most
    for sample in samples:
        depth = sample.z * sample.weight
        count, x, y, z = (
            count + sample.weight,
            x + sample.x * depth,
            y + sample.y * depth,
            z + depth,
        )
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


@kernel
def measure_steps(
    labels: np.ndarray,
    regions: np.ndarray,
    edges: np.ndarray,
    rays: np.ndarray,
    surfaces: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Compare each edge's two planes on their border, where neither slopes nor strays count."""
    middle = rays[len(rays) // 2, rays.shape[1] // 2 - 1 :]
    pitch = abs(middle[1, 0] - middle[0, 0]) / SPACING  # of a pixel, at a depth of 1
    for edge in range(len(steps)):
        one, other = edges[edge].source, edges[edge].target
        a, b, box = surfaces[one], surfaces[other], common_box(regions[one], regions[other])
        left, top, right, bottom = box
        x, y = ray_at(rays, (left + right) >> 1, (top + bottom) >> 1)
        inverse_a, inverse_b = inverse_depth(a, x, y), inverse_depth(b, x, y)
        drift = abs(a.plane[0] - b.plane[0]) * (right - left) + abs(a.plane[1] - b.plane[1]) * (
            bottom - top
        )
        gap = abs(inverse_a - inverse_b)
        if left > right or np.isnan(inverse_a + inverse_b):  # over a seam, or unknown
            steps[edge] = abs(a.depth - b.depth)
        elif drift * pitch < PARALLEL * min(inverse_a, inverse_b) + STEP_PRECISION * gap:
            steps[edge] = gap / (inverse_a * inverse_b)
        else:
            u, v = border_pixel(labels, box, one, other)
            x, y = ray_at(rays, u, v) if u >= 0 else (np.nan, np.nan)
            steps[edge] = abs(depth_at(a, x, y) - depth_at(b, x, y))


@inline
def common_box(one: np.record, other: np.record) -> Box:
    """Return the box of all pixels that may have the two regions' border right of or below them."""
    left = max(int64(max(one.u_min, other.u_min)) - 1, 0)
    top = max(int64(max(one.v_min, other.v_min)) - 1, 0)
    right, bottom = min(one.u_max, other.u_max), min(one.v_max, other.v_max)
    return left, top, int64(right), int64(bottom)


@inline
def depth_at(surface: np.record, x: float, y: float) -> float:
    """Follow a plane, but not far beyond its readings. Without a ray, return the median."""
    if x != x:
        return surface.depth
    reach = (surface.most - surface.least) / 2
    least = max(surface.least - reach, surface.least / 2)
    return 1 / min(max(inverse_depth(surface, x, y), least), surface.most + reach)


@inline
def border_pixel(labels: np.ndarray, box: Box, one: int, other: int) -> tuple[int, int]:
    """Return u and v near the middle of a border, or -1 if there is only a panorama's seam.

    The search goes outwards from the middle of what the two boxes have in common.
    """
    (height, width), (left, top, right, bottom) = labels.shape, box
    for row in range(bottom + 1 - top):
        v = outwards(top, bottom, row)
        here, below = labels[uint64(v)], labels[uint64(min(v + 1, height - 1))]
        for column in range(right + 1 - left):
            u = outwards(left, right, column)
            label, beside = here[uint64(u)], here[uint64(min(u + 1, width - 1))]
            partner = one ^ other ^ label
            is_either = (label == one) | (label == other)
            if is_either & ((beside == partner) | (below[uint64(u)] == partner)):
                return u, v
    return -1, -1


@inline
def outwards(first: int, last: int, turn: int) -> int:
    """Count through a range from its middle, to either side in turn."""
    return ((first + last) >> 1) + ((turn + 1) >> 1) * (2 * (turn & 1) - 1)
