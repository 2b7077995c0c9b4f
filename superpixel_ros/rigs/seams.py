"""Which pixels of two views see the same directions. That depends only on the calibration.

The directions form a lattice of latitudes and longitudes, seen from midway between the two
cameras. Its equator runs along the seam.
"""

import math
from typing import NamedTuple

import numpy as np

from superpixel_ros.camera.lenses import normalised
from superpixel_ros.camera.ray_grid import SOLID_ANGLE, RayGrid, sample_rays
from superpixel_ros.rigs.views import FARTHEST_RIM, UNSEEN, MatchingSurface, View

SAMPLES = 2500  # rays in a frame
REACH = math.radians(0.65)  # Each view is widened by this, so that a gap of a degree closes.
LEAP = math.radians(1.2)  # the same for a gap between masks, which only a frame shows
COARSEST_STEP, FINEST_STEP = math.radians(0.6), math.radians(0.05)
STEPS_PER_REGION = 6  # along the side of a region of the mean size; some are far thinner
STAGGER = (3 - math.sqrt(5)) / 2  # the golden section, which spreads offsets most evenly
FEW_POINTS = 7  # A region with fewer has its own pixels followed into the other view.
BLOCK = 8  # steps; blocks that a camera cannot see are dropped whole


class Survey(NamedTuple):
    """A view, with what is worked out once for it."""

    view: View
    grid: RayGrid
    half_angle: float  # of a cone about the optical axis that holds the view
    step: float  # radians; the lattice that its regions need


class Warp(NamedTuple):
    """Where one view's pixels fall in the other, for regions that the lattice may miss."""

    nodes: np.ndarray  # float32 rows × columns × 2: u and v there, or NaN; on its `RayGrid`
    stride: int
    box: tuple[int, int, int, int]  # left, top, right and bottom of its part in the seam


class Seam(NamedTuple):
    """Points of the lattice, row by row."""

    pixels: np.ndarray  # uint32 2 × N: each view's pixel as a flat index
    neighbours: np.ndarray  # uint32 3 × N: later points, or itself where there is none
    totals: np.ndarray  # N + 1 running sums of steradians; a point that is only near adds none
    warps: tuple[Warp, Warp]
    small: float  # steradians; a smaller region gets only a few points


def survey_view(view: View, n_segments: int) -> Survey:
    stride = max(round(math.sqrt(math.prod(view.shape) / SAMPLES)), 1)
    grid = sample_rays(view.rays, view.shape, stride)
    nodes = grid.nodes[np.isfinite(grid.nodes[..., SOLID_ANGLE])]
    if not len(nodes):
        raise ValueError("its calibration gives no pixel a direction; check K and D")
    widest = np.arccos((normalised(nodes[:, :3]) @ view.rotation[:, 2]).min().clip(-1, 1))
    half_angle = float(widest) + stride * math.sqrt(abs(nodes[:, SOLID_ANGLE]).max())
    solid_angle = float(nodes[:, SOLID_ANGLE].clip(0).sum() * stride**2)
    side = math.sqrt(solid_angle / min(n_segments, math.prod(view.shape) / STEPS_PER_REGION**2))
    step = min(max(side / STEPS_PER_REGION, FINEST_STEP), COARSEST_STEP)
    return Survey(view, grid, half_angle, step)


class Lattice:
    def __init__(self, first: Survey, second: Survey, surface: MatchingSurface) -> None:
        self.rows = BLOCK * math.ceil(math.pi / min(first.step, second.step) / BLOCK)
        self.columns, self.step = 2 * self.rows, math.pi / self.rows
        self._surface, self._origin = surface, (first.view.origin + second.view.origin) / 2
        apart = first.view.rotation[:, 2] - second.view.rotation[:, 2]
        pole = apart if np.linalg.norm(apart) > 0.01 else first.view.rotation[:, 0]
        pole = normalised(pole)
        across = normalised(np.cross(pole, np.eye(3)[abs(pole).round(6).argmin()]))
        self._axes = np.array([across, np.cross(pole, across), pole])

    def directions(self, rows: np.ndarray, columns: np.ndarray, view: View) -> np.ndarray:
        """Return unit vectors from a camera to these points on the surface."""
        down, around = (rows + 0.5) * self.step, columns * self.step
        x, y = np.sin(down) * [np.cos(around), np.sin(around)]
        rays = np.column_stack((x, y, np.cos(down))) @ self._axes
        return normalised(self._surface.points(self._origin, rays) - view.origin)

    def candidates(self, *surveys: Survey) -> np.ndarray:
        """Return the flat indices, in rising order, of the blocks that all views may see."""
        rows, columns = np.mgrid[: self.rows : BLOCK, : self.columns : BLOCK].reshape(2, -1)
        for view, _, half_angle, _ in surveys:
            centres = self.directions(rows + BLOCK / 2, columns + BLOCK / 2, view)
            corners = self.directions(rows, columns, view)  # Parallax may enlarge a block.
            margin = 2 * np.linalg.norm(centres - corners, axis=1) + 2 * REACH
            kept = np.arccos((centres @ view.rotation[:, 2]).clip(-1, 1)) <= half_angle + margin
            rows, columns = rows[kept], columns[kept]
        within = (np.arange(BLOCK)[:, None] * self.columns + np.arange(BLOCK)).ravel()
        return np.sort(np.add.outer(rows * self.columns + columns, within), axis=None)

    def pixels(self, points: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Return a pixel at or near each point, and whether it is at the point."""
        row, column = np.divmod(points, self.columns)
        rows, columns = row + stagger(column), column + stagger(row)
        pixels = view.indices(self.directions(rows, columns, view))
        is_exact, reach = pixels != UNSEEN, REACH / self.step
        for down, across in (reach, 0), (-reach, 0), (0, reach), (0, -reach):
            missing = pixels == UNSEEN
            nearby = self.directions(rows[missing] + down, columns[missing] + across, view)
            pixels[missing] = view.indices(nearby)
        return pixels, is_exact

    def neighbours(self, points: np.ndarray) -> np.ndarray:
        """Return places in `points`: the next in each one's row and column, and one a LEAP on."""
        along = points - points % self.columns + (points + 1) % self.columns
        leap = math.ceil(LEAP / self.step) * self.columns
        wanted = np.column_stack((along, points + self.columns, points + leap))
        places = np.searchsorted(points, wanted).clip(max=len(points) - 1)
        return np.where(points[places] == wanted, places, np.arange(len(points))[:, None])


def stagger(index: np.ndarray) -> np.ndarray:
    """Return offsets within half a step, so that no thin, straight region hides between rows."""
    return index * STAGGER % 1 - 0.5


def find_seam(first: Survey, second: Survey, surface: MatchingSurface) -> Seam | None:
    """Return what two views share, or None if they are more than about a degree apart."""
    lattice = Lattice(first, second, surface)
    points = lattice.candidates(first, second)
    pixels, is_exact = np.empty((0, len(points)), np.int32), np.ones(len(points), bool)
    for view in first.view, second.view:
        own, is_at_point = lattice.pixels(points, view)
        seen = own != UNSEEN
        points, is_exact = points[seen], (is_exact & is_at_point)[seen]
        pixels = np.vstack((pixels, own))[:, seen]
    if not len(points):
        return None
    weights = is_exact * np.sin((points // lattice.columns + 0.5) * lattice.step) * lattice.step**2
    neighbours = lattice.neighbours(points).T.astype(np.uint32, order="C")
    warps = warp(first, second, surface, pixels[0]), warp(second, first, surface, pixels[1])
    totals, small = np.append(0, weights.cumsum()), FEW_POINTS * lattice.step**2
    return Seam(pixels.astype(np.uint32, order="C"), neighbours, totals, warps, small)


def warp(own: Survey, other: Survey, surface: MatchingSurface, pixels: np.ndarray) -> Warp:
    """`pixels` are those of `own` on the lattice."""
    nodes = own.grid.nodes.reshape(-1, 4).astype(float)
    rays = normalised(nodes[:, :3])
    directions = surface.points(own.view.origin, rays) - other.view.origin
    targets = np.column_stack(other.view.pixels(directions)).clip(-FARTHEST_RIM, FARTHEST_RIM)
    targets[~(nodes[:, SOLID_ANGLE] > 0)] = np.nan
    for view, towards in (own.view, rays), (other.view, directions):
        if view.valid is not None:  # The rest of its frame may be another lens's.
            targets[view.indices(towards) == UNSEEN] = np.nan
    v, u = np.divmod(pixels, own.view.shape[1])
    box = int(u.min()), int(v.min()), int(u.max()), int(v.max())
    return Warp(targets.reshape(*own.grid.nodes.shape[:2], 2).astype("f4"), own.grid.stride, box)
