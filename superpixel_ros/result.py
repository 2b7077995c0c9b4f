"""What a frame yields: labels, the two tables of the graph, and how the time was spent."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.classes import NO_CLASS
from superpixel_ros.graph import ground, pooling, shapes
from superpixel_ros.graph.carrying import Past, carry, moves_of, sources_of
from superpixel_ros.graph.contraction import place_on_panorama
from superpixel_ros.graph.outlines import outlines
from superpixel_ros.graph.region_graph import RegionGraph
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.projection import vertical_fov
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.pipeline.work import Work
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.region_runs import RegionRuns, region_runs
from superpixel_ros.rigs.calibration import read_lens_pair
from superpixel_ros.rigs.dual_fisheye import DualFisheye, dual_fisheye
from superpixel_ros.rigs.result import place_in_cameras
from superpixel_ros.settings.options import Options, is_number

DEFAULTS = Options()


@dataclass(frozen=True)
class Stats:
    """How one frame went."""

    elapsed_ms: float
    stages_ms: dict[str, float]
    stopped_by: str  # "count", "priority" or "deadline"
    overran: bool  # it took longer than `budget_ms`
    work: Work


@dataclass(frozen=True, eq=False, repr=False)
class Superpixels(RegionGraph["MergedSuperpixels"]):
    """Labels with their graph, and the ways to use them. `RegionGraph` has those of the graph."""

    labels: np.ndarray  # uint16, height × width; 0..N-1, and 65535 where masked
    regions: np.ndarray | None  # row i describes label i; None with `graph=False`
    edges: np.ndarray | None  # one row per adjacent pair; None with `graph=False`

    @cached_property
    def count(self) -> int:
        """The number of regions."""
        if self.regions is not None:
            return len(self.regions)
        return int((self.labels + np.uint16(1)).max())  # MASKED wraps to 0.

    @property
    def labels_int64(self) -> np.ndarray:
        """A copy of the labels in the type that PyTorch indexes with, and -1 where masked."""
        return self.paint(np.arange(self.count, dtype=np.int64), -1)

    def pool(self, values: np.ndarray, reduction: str = "mean") -> np.ndarray:
        """Reduce height × width (× channels) values to a float64 row per region.

        A map of another size than the frame counts as resized to it with `cv2.INTER_NEAREST`.
        `reduction` is mean, sum, min, max, median, mode, std or count. NaN and masked pixels are
        left out; a region with nothing left gets NaN, or a sum and count of 0.
        """
        return pooling.pool(self.labels, self.count, values, reduction)

    def paint(self, values: np.ndarray, fill: object = None) -> np.ndarray:
        """Spread a row per region over its pixels. Masked ones get `fill`: by default NaN or 0."""
        return pooling.paint(self.labels, self.count, values, fill)

    @property
    def has_classes(self) -> bool:
        """Whether the regions have a `class_id` and a `score`."""
        return self.regions is not None and "class_id" in (self.regions.dtype.names or ())

    def class_image(self) -> np.ndarray:
        """Return each pixel's `class_id` as uint8, and 255 where masked."""
        if not self.has_classes:
            raise ValueError("the regions have no class_id; segment with a classifier")
        return self.paint(self._tables[0]["class_id"].astype(np.uint8), NO_CLASS)

    def second_moments(self) -> np.ndarray:
        """Return regions × 2 × 2: the covariance of each one's u and v, in square pixels."""
        return shapes.second_moments(self._runs, self._tables[0], self.labels.shape[1])

    def outlines(self, tolerance: float = 0.0) -> list[np.ndarray]:
        """Return each region's outer border as float32 corners × 2: u and v, between the pixels.

        `tolerance` is how many pixels a polygon may stray, for the sake of fewer corners.
        """
        if not (is_number(tolerance) and 0 <= tolerance < np.inf):
            raise ValueError(f"tolerance must be 0 or more pixels, got {tolerance!r}")
        return outlines(self.labels, self._runs, self.wraps, float(tolerance))

    def interior_points(self) -> np.ndarray:
        """Return regions × 2 integers: the u and v of the pixel that lies deepest inside each."""
        return shapes.interior_points(self.labels, self._runs, self.wraps)

    def colour_spread(self, image: np.ndarray, encoding: str | None = None) -> np.ndarray:
        """Return the RMS distance of each region's pixels from its mean, in `contrast`'s units."""
        spread = self.pool(self._decoded(image, encoding), "std")
        return spread if spread.ndim == 1 else np.linalg.norm(spread, axis=1)

    def peaks(self, image: np.ndarray, encoding: str | None = None) -> np.ndarray:
        """Return regions × 2: the u and v of each one's highest value in a one-channel image."""
        values = self._decoded(image, encoding)
        if values.ndim != 2:
            raise ValueError(f"peaks needs an image of one channel, got shape {values.shape}")
        return shapes.peaks(self._runs, values)

    def ground_points(self, pose: np.ndarray) -> np.ndarray:
        """Return regions × 3: where each one's bearing meets the ground, or NaN if it never does.

        `pose` is 4×4, from the optical frame to a frame whose plane z = 0 is the ground.
        """
        regions, _ = self._tables
        bearings = np.column_stack([regions[name] for name in "xyz"])
        return ground.meet_ground(bearings, as_pose(pose))

    def foot_points(
        self, pose: np.ndarray, camera: CameraModel | None = None, vertical_fov_deg: float = 0.0
    ) -> np.ndarray:
        """Return `ground_points` for each region's lowest pixel: where an upright thing stands.

        It needs the frame's `camera` or, for a panorama that is not 2:1, its `vertical_fov_deg`.
        """
        pose, (height, width) = as_pose(pose), self.labels.shape
        if self.wraps:
            field = self._vertical_field(vertical_fov_deg)
            lens = partial(ground.panorama_bearings, width=width, height=height, field=field)
        elif isinstance(camera, CameraModel):
            lens = partial(camera.bearings, width=width, height=height)
        else:
            raise ValueError(f"camera must be the frame's CameraModel, got {camera!r}")
        return ground.meet_ground(ground.lowest_bearings(self._runs, lens, pose), pose)

    def scan(
        self,
        free: np.ndarray,
        pose: np.ndarray,
        camera: CameraModel | DualFisheye | None = None,
        beams: int = 360,
        depth: np.ndarray | None = None,
        *,
        vertical_fov_deg: float = 0.0,
    ) -> np.ndarray:
        """Return float32 metres to the first thing that is not free, in each direction.

        free: a bool per region.
        pose: 4×4, from the optical frame to the scan's. Without depth, z = 0 there is the ground.
        camera: the frame's. A panorama needs none, nor a dual fisheye that has `stats`.
        beams: beam i points at −π + 2πi / beams, from the origin of the scan's frame.
        depth: aligned readings, which then say where things are.

        A beam is infinite if all that it sees is free, and NaN if it sees nothing.
        """
        shape, free, options = self.labels.shape, self._checked_free(free), self._options
        if self.wraps:
            rays = ground.pixel_rays(self._vertical_field(vertical_fov_deg), *shape)
        elif isinstance(camera, DualFisheye) or options.projection == "dual_fisheye":
            rays = fisheye_rays(camera if isinstance(camera, DualFisheye) else options, shape)
        elif isinstance(camera, CameraModel) and "camera" not in (
            self._tables[0].dtype.names or ()
        ):
            rays = ground.pixel_rays(camera, *shape)
        else:
            wanted = "the frame's CameraModel, or for a dual fisheye a Segmenter's lenses(shape)"
            raise ValueError(f"camera must be {wanted}, got {camera!r}")
        metres = ground.depth_in_metres(depth, shape, options.depth_scale)
        return ground.scan([ground.Sight(free, self.labels, rays, as_pose(pose), metres)], beams)

    @property
    def wraps(self) -> bool:
        """Whether the last column touches the first, as on a panorama."""
        names = () if self.regions is None else self.regions.dtype.names or ()
        return "solid_angle" in names and "camera" not in names

    @cached_property
    def _runs(self) -> RegionRuns:
        return region_runs(self.labels, self.count)

    def _decoded(self, image: np.ndarray, encoding: str | None) -> np.ndarray:
        values = decode(image, encoding, self.yuv_range).values
        if values.shape[:2] != self.labels.shape:
            raise ValueError(f"image must have the labels' {self.labels.shape}, got {values.shape}")
        return values

    @property
    def yuv_range(self) -> str:
        """How YUV images are read."""
        return self._options.yuv_range

    @property
    def _options(self) -> Options:
        """The frame's own if it has `stats`, and otherwise the defaults."""
        stats = getattr(self, "stats", None)
        return stats.work.options if stats else DEFAULTS

    def _vertical_field(self, degrees: float) -> float:
        options = DEFAULTS.changed(vertical_fov_deg=degrees) if degrees else self._options
        return vertical_fov(self.labels.shape[0], self.labels.shape[1], options)

    def _frame_size(self) -> tuple[int, ...]:
        return self.labels.shape

    def _sources(self, previous: RegionGraph) -> np.ndarray:
        if not isinstance(previous, Superpixels):
            raise ValueError(f"previous must be one camera's merged result, got {previous!r}")
        moves = moves_of(self._tables[0])
        return sources_of(self.labels, moves, previous.labels, previous.count, self.wraps)

    def _summary(self) -> list[str]:
        return ["{1}x{0}".format(*self.labels.shape), *super()._summary()]

    def _relabelled(
        self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> "MergedSuperpixels":
        merged = MergedSuperpixels(self, parents, regions, edges)
        if self.wraps:
            place_on_panorama(regions, merged.labels)
        elif "camera" in (regions.dtype.names or ()):  # two fisheyes in one frame
            place_in_cameras(self._tables[0], parents, regions)
        return merged


class MergedSuperpixels(Superpixels):
    """What merging gives. Its labels are painted on first use, as many uses need only tables."""

    parents: np.ndarray  # int32; the new label of each region that went in
    _parts: Superpixels

    def __init__(
        self, parts: Superpixels, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> None:
        vars(self).update(_parts=parts, parents=parents, regions=regions, edges=edges)

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        """uint16, height × width; 0..N-1, and 65535 where masked."""
        return self._parts.paint(self.parents.astype(np.uint16), MASKED)

    @property
    def _options(self) -> Options:
        return self._parts._options

    def _frame_size(self) -> tuple[int, ...]:
        return self._parts._frame_size()


@dataclass(frozen=True, eq=False, repr=False)
class StreamSuperpixels(Superpixels):
    """The superpixels of a frame that may follow another."""

    past: Past | None = field(default=None, kw_only=True)

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Move a row per region of the last frame to this one's regions, as float64.

        Each gets the mean of the values under its pixels, followed back by its `du` and `dv`.
        NaN is left out, and a region that has no past gets NaN. It needs `temporal`.
        """
        return carry(self.labels, self._tables[0], self.past, values, self.wraps)


@dataclass(frozen=True, eq=False, repr=False)
class Result(StreamSuperpixels):
    """One segmented frame. It owns its arrays, so it stays valid after the next frame."""

    stats: Stats

    @property
    def wraps(self) -> bool:
        return self.stats.work.options.projection == "equirectangular"

    def _summary(self) -> list[str]:
        return [*super()._summary(), f"{self.stats.elapsed_ms:.1f} ms"]


@lru_cache(maxsize=2)
def fisheye_rays(given: DualFisheye | Options, shape: tuple[int, int]) -> np.ndarray:
    """Return `ground.pixel_rays` for two lenses, which count as lying at one place."""
    if isinstance(given, Options):
        path = given.lens_calibration
        given = dual_fisheye(shape, given, read_lens_pair(path) if path else None)
    first, second = given.views.values()
    if first.shape != shape:
        raise ValueError(f"camera has the lenses of a frame of {first.shape}, and this is {shape}")
    tables = (ground.ray_table(view.rays, *shape) for view in (first, second))
    return read_only(np.where(np.atleast_3d(np.asarray(first.valid)), *tables))
