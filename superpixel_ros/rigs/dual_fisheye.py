"""A rig in one image: two fisheye lenses, back to back, with one label image between them."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.images.masks import inside_circles
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.rigs import tables
from superpixel_ros.rigs.links import Side, find_links
from superpixel_ros.rigs.seams import find_seam, survey_view
from superpixel_ros.rigs.views import MatchingSurface, Mount, Tile, View
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.user_text import concerning

BACK_TO_BACK = np.eye(4), np.diag([-1.0, 1, -1, 1])
SIDE_BY_SIDE, STACKED = (0.25, 0.5, 0.5, 0.75, 0.5, 0.5), (0.5, 0.25, 0.25, 0.5, 0.75, 0.25)
SIZE_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class LensPair:
    """A calibration of both lenses. Each camera's `window` has its calibrated size."""

    mounts: dict[str, Mount]
    corners: tuple[tuple[float, float], ...]  # each one's left and top, in calibrated pixels


class DualFisheye:
    """What follows from the lenses and the frame's size."""

    def __init__(
        self,
        shape: tuple[int, int],
        circles: tuple[float, ...],
        fov_deg: float,
        rolls_deg: tuple[float, ...],
        pair: LensPair | None,
        n_segments: int,
    ) -> None:
        half_angle = math.radians(fov_deg / 2)
        if pair:
            mounts, tiles = pair.mounts, calibrated_tiles(pair, shape, is_cropped=bool(circles))
        else:
            circles = circles or usual_circles(shape)
            mounts, tiles = equidistant_lenses(circles, shape, half_angle)
        self.views = {
            name: View(mounts[name], shape, tile._replace(roll=math.radians(roll)))
            for name, tile, roll in zip(mounts, tiles, rolls_deg, strict=True)
        }
        # Rounded, so that the last bit of a cosine cannot change the mask.
        self._centres = np.round([view.principal_point for view in self.views.values()], 3)
        v, u = np.ogrid[: shape[0], : shape[1]]
        in_second = self._is_nearer_second(u, v)
        allowed = inside_circles(circles, *shape).copy() if circles else np.ones(shape, bool)
        allowed[:, :-1] &= in_second[:, :-1] == in_second[:, 1:]  # No region may span both lenses.
        allowed[:-1] &= in_second[:-1] == in_second[1:]
        surveys, seen = [], np.zeros(shape, bool)
        for (name, view), own in zip(self.views.items(), (~in_second, in_second), strict=True):
            view.valid = allowed & own & (view.image_circle(half_angle) if pair else True)
            seen |= view.valid
            with concerning(f"camera {name}"):
                surveys.append(survey_view(view, math.ceil(n_segments / 2)))
        first, second = surveys
        self.valid, self._grids = read_only(seen), (first.grid, second.grid)
        middle = (first.view.origin + second.view.origin) / 2
        self._seam = find_seam(first, second, MatchingSurface(middle))

    def join(
        self, labels: np.ndarray, flat_regions: np.ndarray, flat_edges: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a frame's tables with a rig's fields, and with the edges between the lenses."""
        labels, count = read_only(labels), len(flat_regions)
        region, edge = tables.blank_rows((flat_regions.dtype, flat_edges.dtype))
        regions = tables.stacked([flat_regions], region)
        in_second = self._is_nearer_second(regions["u"], regions["v"])
        regions["camera"], regions["label"] = in_second, np.arange(count)
        first, second = (tables.measure_bearings(grid, labels, regions) for grid in self._grids)
        measures = np.where(in_second, second, first)
        regions["x"], regions["y"], regions["z"], regions["solid_angle"] = measures
        side = Side(labels, 0, count)
        links = find_links([(self._seam, side, side)] if self._seam else [], regions)
        edges = tables.stacked([flat_edges], edge, len(links))
        return regions, tables.with_links(edges, links, regions, np.zeros(2))

    def _is_nearer_second(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        first, second = self._centres
        (across, down), (middle_u, middle_v) = second - first, (first + second) / 2
        return (u - middle_u) * across > (middle_v - v) * down


built = lru_cache(maxsize=4)(DualFisheye)


def dual_fisheye(shape: tuple[int, ...], options: Options, pair: LensPair | None) -> DualFisheye:
    """Return the lenses of a frame of this shape, or raise a ValueError."""
    layout = options.image_circles, options.lens_fov_deg, options.lens_roll_deg or (0.0, 0.0)
    fineness = 4 ** math.ceil(math.log(options.n_segments / 400, 4)) * 400  # few values to cache
    return built((shape[0], shape[1]), *layout, pair, max(fineness, 400))


def usual_circles(shape: tuple[int, int]) -> tuple[float, ...]:
    height, width = shape
    if abs(max(shape) / min(shape) - 2) > 2 * SIZE_TOLERANCE:
        raise ValueError(
            f"two circles fill a 2:1 frame, got {width}x{height}; "
            "set image_circles to where the lenses are"
        )
    return SIDE_BY_SIDE if width > height else STACKED


def equidistant_lenses(
    circles: tuple[float, ...], shape: tuple[int, int], half_angle: float
) -> tuple[dict[str, Mount], list[Tile]]:
    """Give each circle a lens that sees `half_angle` at its rim. Its tile is its central pixel."""
    height, width = shape
    mounts, tiles = {}, []
    lenses = np.reshape(circles, (2, 3)) * (width, height, height)
    for name, pose, (x, y, radius) in zip(("front", "back"), BACK_TO_BACK, lenses, strict=True):
        focal = radius / half_angle
        mounts[name] = Mount(CameraModel(focal, focal, 0, 0, "equidistant"), pose)
        tiles.append(Tile(x - 0.5, y - 0.5, 1, 1))
    return mounts, tiles


def calibrated_tiles(pair: LensPair, shape: tuple[int, int], is_cropped: bool) -> list[Tile]:
    """Scale the calibration to the frame's width. With `is_cropped`, rows may be left below."""
    height, width = shape
    sizes = [mount.camera.window[2:] for mount in pair.mounts.values()]
    boxes = np.column_stack((pair.corners, sizes))
    full_width, full_height = (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    scale = width / full_width
    spare = height / (scale * full_height) - 1
    if spare < -SIZE_TOLERANCE or (spare > SIZE_TOLERANCE and not is_cropped):
        raise ValueError(
            f"lens_calibration is for {full_width:g}x{full_height:g}, and a frame of {width}x"
            f"{height} is no scaled copy of that; if it has spare rows below, set image_circles"
        )
    return [Tile(x, y, round(across), round(down)) for x, y, across, down in boxes * scale]
