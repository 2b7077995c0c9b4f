"""Where lines of sight meet level ground or a depth reading: for regions, and as a range scan."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.ray_grid import SOLID_ANGLE, SPACING, sample_rays
from superpixel_ros.images.encodings import MILLIMETRE, SATURATED
from superpixel_ros.images.projection import latitudes, longitudes
from superpixel_ros.kernels.jit import inline, kernel, read_only, wrapped
from superpixel_ros.kernels.quads import Quad, load_quad
from superpixel_ros.regions.labels import RegionRuns, changes, column_list
from superpixel_ros.settings.options import is_number

Lens = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from u and v to N × 3 bearings
MOST_BEAMS = 1_000_000
SAMPLES, FEWEST_SAMPLES = 32, 2**14  # pixels for each beam and in all, besides those on borders
NEARER = 0.98  # of the depth across a border; less is the edge of a thing
SIDEWAYS = 0.1  # cosine; so far off the axis, a depth along it says little of the range
AT_ORIGIN = 0.25  # A sample this wide, in square radians, stands for the origin and all beams.
GOLDEN = 0.618034  # staggers the rows of samples, so that every column has some
UNKNOWN = 1e30  # metres; any true range comes before it, and it keeps a beam from being free
HALF_PIXEL = 0.6  # of a square pixel's side; a little more, as few are quite square


class Panorama(NamedTuple):
    field: float  # vertical, in radians

    def bearings(self, u: np.ndarray, v: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return N × 3 unit vectors, as a `CameraModel` does."""
        down, right = latitudes(v, height, self.field), longitudes(u, width)
        level = np.cos(down)
        return np.column_stack((level * np.sin(right), np.sin(down), level * np.cos(right)))


class Sight(NamedTuple):
    """What one lens adds to a scan. Kernels get its `ray_nodes`, and an empty depth for none."""

    free: np.ndarray  # a bool per label
    labels: np.ndarray
    lens: Any  # a CameraModel, a Panorama or a Lens
    pose: np.ndarray
    depth: Any  # from `checked_depth`


def meet_ground(bearings: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return N × 3 points with z = 0, and NaN for bearings that do not point downwards."""
    check_height(pose)
    rays = bearings @ pose[:3, :3].T
    descent = np.where(rays[:, 2:] < 0, -rays[:, 2:], np.nan)
    return (pose[:3, 3] + rays * (pose[2, 3] / descent)) * (1, 1, 0)


def check_height(pose: np.ndarray) -> None:
    if pose[2, 3] <= 0:
        raise ValueError(
            f"pose puts the camera at a height of {pose[2, 3]:g}; it goes from the camera's "
            "optical frame to a frame whose plane z = 0 is the ground"
        )


def lowest_bearings(runs: RegionRuns, lens: Lens, pose: np.ndarray) -> np.ndarray:
    """Return each region's most downward bearing, of the ends and the middles of its runs."""
    start, last = runs.runs["start"].astype(float), runs.runs["end"] - 1.0
    u = np.column_stack([(start + last) / 2, start, last]).ravel()
    bearings = lens(u, runs.runs["v"].repeat(3))
    heights = np.nan_to_num(bearings @ pose[2, :3], nan=np.inf)
    firsts = 3 * runs.firsts[:-1].astype(np.intp)
    lowest = np.minimum.reduceat(heights, firsts)[runs.runs["label"].repeat(3)]
    candidates = np.flatnonzero(heights == lowest)
    return bearings[candidates[np.searchsorted(candidates, firsts)]]


@lru_cache(maxsize=16)
def ray_nodes(lens: CameraModel | Lens | Panorama, height: int, width: int) -> np.ndarray:
    """Return a grid of rays, each with the angle that half a pixel spans there."""
    if isinstance(lens, CameraModel):
        if misfit := lens.misfit(width, height):
            raise ValueError(misfit)
        lens = partial(lens.rays, width=width, height=height)
    elif isinstance(lens, Panorama):
        lens = partial(lens.bearings, width=width, height=height)
    nodes = sample_rays(lens, (height, width), SPACING).nodes.astype(float)
    nodes[..., SOLID_ANGLE] = HALF_PIXEL * np.sqrt(abs(nodes[..., SOLID_ANGLE]))
    return nodes


def scan(sights: Iterable[Sight], beams: int) -> np.ndarray:
    """Return the range of the nearest pixel that is not free, in each beam's sector."""
    if not (is_number(beams) and 1 <= beams <= MOST_BEAMS and beams % 1 == 0):
        raise ValueError(f"beams must be a whole number from 1 to {MOST_BEAMS}, got {beams!r}")
    ranges = np.full(int(beams), np.nan)
    for free, labels, lens, pose, depth in sights:
        if depth is None:
            check_height(pose)
            depth = np.empty((0, 0), np.float32)
        # The last row gives a ray's depth: 1, or for a camera its part along the image's axis.
        axes = np.vstack((pose[:3], (0, 0, 0, 1)))
        if isinstance(lens, CameraModel):
            axes[3] = *(lens.rectification[6:] or (0, 0, 1)), 0
        arrays = free, labels, ray_nodes(lens, *labels.shape), axes, depth
        add_sight(Sight(*map(read_only, arrays)), column_list(labels.shape[1]), ranges)
    return np.where(ranges == UNKNOWN, np.nan, ranges).astype(np.float32)


@kernel
def add_sight(sight: Sight, columns: np.ndarray, ranges: np.ndarray) -> None:
    """The nearest point that is not free lies on a border, or on a surface that samples find."""
    labels, (height, width) = sight.labels, sight.labels.shape
    stride = max(labels.size // max(SAMPLES * len(ranges), FEWEST_SAMPLES), 1)
    for v in range(height):
        step = stride if 0 < v < height - 1 else 1
        for u in range(int(v * GOLDEN % 1 * step) - step, width + step, step):  # and both ends
            add_pixel(sight, min(max(u, 0), width - 1), v, 0.0, 0.0, stride, ranges)
        for down in range(min(2, height - v)):
            right = 1 - down
            for u in columns[: changes(labels, v, down, right, columns)]:
                here, there = blocked_at(sight, u - right, v), blocked_at(sight, u, v + down)
                if min(here, there) < NEARER * max(here, there):
                    x, y, half = (u - right, v, 0.5) if here < there else (u, v + down, -0.5)
                    add_pixel(sight, x, y, right * half, down * half, stride, ranges)


@inline
def blocked_at(sight: Sight, u: int, v: int) -> float:
    """Return infinity for a pixel that is in nobody's way, and else its reading."""
    is_blocked = sight.labels[v, u] < len(sight.free) and not sight.free[sight.labels[v, u]]
    return reading_at(sight.depth, u, v) if is_blocked else np.inf


@inline
def reading_at(depth: np.ndarray, u: int, v: int) -> float:
    """Return it in metres, or UNKNOWN."""
    unit = MILLIMETRE if depth.itemsize == 2 else 1.0
    return depth[v, u] * unit if depth.size and 0 < depth[v, u] < SATURATED else UNKNOWN


@inline
def add_pixel(
    sight: Sight, u: int, v: int, right: float, down: float, stride: int, ranges: np.ndarray
) -> None:
    """Give the range of a point, so far from a pixel's centre, to every beam that it covers.

    With depth, only a reading shows that the way is free, but a thing needs none to block it.
    """
    if sight.labels[v, u] >= len(sight.free):
        return
    is_free, reading = sight.free[sight.labels[v, u]], reading_at(sight.depth, u, v)
    if reading != UNKNOWN:  # It is that of the pixel's centre.
        right = down = 0.0
    ray, pose = ray_between(sight.lens, (u + right) / SPACING, (v + down) / SPACING), sight.pose
    along, descent = turned(pose, 3, ray) + pose[3, 3], -turned(pose, 2, ray)
    if reading != UNKNOWN and along > SIDEWAYS:
        reach = reading / along
    elif descent > 0 and pose[2, 3] > 0 and not (is_free and sight.depth.size):
        reach = pose[2, 3] / descent
    elif sight.depth.size and not is_free and descent == descent:  # A ray may be NaN.
        reach = UNKNOWN
    else:
        return
    x, y = pose[0, 3] + reach * turned(pose, 0, ray), pose[1, 3] + reach * turned(pose, 1, ray)
    distance, beams = math.sqrt(x * x + y * y), len(ranges)
    answer = np.inf if is_free else UNKNOWN if reach == UNKNOWN else distance
    half, per_radian = ray[SOLID_ANGLE] * reach / distance, beams / (2 * math.pi)
    half = half if half * half * stride < AT_ORIGIN else math.pi
    middle, half = (angle_of(x, y) + math.pi) * per_radian + 0.5, half * per_radian
    for turn in range(math.floor(middle - half), math.floor(middle + half) + 1):
        beam = wrapped(turn, beams)
        ranges[beam] = ranges[beam] if ranges[beam] <= answer else answer


@inline
def ray_between(nodes: np.ndarray, u: float, v: float) -> Quad:
    left, top = int(u), int(v)
    a, b = load_quad(nodes, (top, left, 0)), load_quad(nodes, (top, left + 1, 0))
    c, d = load_quad(nodes, (top + 1, left, 0)), load_quad(nodes, (top + 1, left + 1, 0))
    upper, lower = a + (b - a) * (u - left), c + (d - c) * (u - left)
    return upper + (lower - upper) * (v - top)


@inline
def turned(pose: np.ndarray, axis: int, ray: Quad) -> float:
    return pose[axis, 0] * ray[0] + pose[axis, 1] * ray[1] + pose[axis, 2] * ray[2]


@inline
def angle_of(x: float, y: float) -> float:
    """Return atan2(y, x) within 2e-5, in a fraction of its time, by Hastings' polynomial."""
    t = (abs(y) - abs(x)) / (abs(y) + abs(x) + 1e-300)  # the tangent, from the diagonal
    s = t * t
    terms = 0.999866 - s * (0.3302995 - s * (0.180141 - s * (0.085133 - s * 0.0208351)))
    angle = math.pi / 4 + t * terms
    return math.copysign(angle if x > 0 else math.pi - angle, y)
