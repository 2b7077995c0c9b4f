"""What a frame yields: labels, the two tables of the graph, and how the time was spent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.classes import NO_CLASS
from superpixel_ros.graph import ground, pooling, shapes
from superpixel_ros.graph.carrying import Past, carry
from superpixel_ros.graph.contraction import place_on_panorama
from superpixel_ros.graph.outlines import outlines
from superpixel_ros.graph.region_graph import RegionGraph
from superpixel_ros.images.encodings import checked_depth, decode
from superpixel_ros.images.projection import vertical_fov
from superpixel_ros.pipeline.work import Work, degradation
from superpixel_ros.regions.labels import MASKED, RegionRuns, region_runs
from superpixel_ros.rigs.calibration import current_lens_pair
from superpixel_ros.rigs.dual_fisheye import dual_fisheye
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

    @property
    def degraded(self) -> str:
        """How the deadline left regions of another kind than those asked for, or else ""."""
        return degradation(self.stopped_by, self.work)


@dataclass(frozen=True, eq=False, repr=False)
class Superpixels(RegionGraph["MergedSuperpixels"]):
    """Labels with their graph, and the ways to use them. `RegionGraph` has those of the graph."""

    labels: np.ndarray  # uint16, height × width; 0..N-1, and 65535 where masked
    regions: np.ndarray | None  # row i describes label i; None with `graph=False`
    edges: np.ndarray | None  # one row per adjacent pair; None with `graph=False`
    past: Past | None = field(default=None, kw_only=True)  # the frame that this one follows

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

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Move a row per region of the last frame, before any merging, to these, as float64.

        Each gets the mean of the values under its pixels, followed back by its `du` and `dv`.
        NaN is left out, and a region that has no past gets NaN. It needs `temporal`.
        """
        return carry(self.labels, self._tables[0], self._of_frame("past"), values, self.wraps)

    @property
    def has_classes(self) -> bool:
        """Whether the regions have a `class_id` and a `score`."""
        return self.regions is not None and "class_id" in (self.regions.dtype.names or ())

    def class_image(self) -> np.ndarray:
        """Return each pixel's `class_id` as uint8, and 255 where masked."""
        if not self.has_classes:
            raise ValueError(
                "the regions have no class_id; segment with a classifier and the graph"
            )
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
        return shapes.colour_spread(self.labels, self.count, self._decoded(image, encoding))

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
        lens = partial(self._lens(camera, vertical_fov_deg).bearings, width=width, height=height)
        return ground.meet_ground(ground.lowest_bearings(self._runs, lens, pose), pose)

    def _sights(self, free: np.ndarray, pose: np.ndarray, camera: Any, depth: Any) -> Iterator:
        labels, options = self.labels, self._options
        is_raw = self._of_frame("depth") is None  # A node's frames have theirs in the usual units.
        depth = checked_depth(depth, labels.shape, options.depth_scale * is_raw)
        if "camera" in (self._tables[0].dtype.names or ()):  # Both lenses count as at one place.
            if options is DEFAULTS:
                raise ValueError("a dual fisheye's scan needs the frame's stats, for its lenses")
            pair = current_lens_pair(path) if (path := options.lens_calibration) else None
            for view in dual_fisheye(labels.shape, options, pair).views.values():
                own = np.where(view.valid, labels, np.uint16(MASKED))  # type: ignore[arg-type]
                yield ground.Sight(free, own, view.rays, pose, depth)
        else:
            yield ground.Sight(free, labels, self._lens(camera), pose, depth)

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
        return stats.work.options if (stats := self._of_frame("stats")) else DEFAULTS

    def _lens(self, camera: Any, degrees: float = 0.0) -> CameraModel | ground.Panorama:
        if self.wraps:
            options = DEFAULTS.changed(vertical_fov_deg=degrees) if degrees else self._options
            height, width = self.labels.shape
            return ground.Panorama(vertical_fov(height, width, options))
        if not isinstance(camera, CameraModel):
            raise ValueError(f"camera must be the frame's CameraModel, got {camera!r}")
        return camera

    def _frame_size(self) -> tuple[int, ...]:
        return self.labels.shape

    def _summary(self) -> list[str]:
        return ["{1}x{0}".format(*self.labels.shape), *super()._summary()]

    def _relabelled(
        self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> "MergedSuperpixels":
        merged = MergedSuperpixels(_parts=self, parents=parents, regions=regions, edges=edges)
        if self.wraps:
            place_on_panorama(regions, merged.labels, merged._runs.runs)
        elif "camera" in (regions.dtype.names or ()):  # two fisheyes in one frame
            place_in_cameras(self._tables[0], parents, regions)
        return merged


class MergedSuperpixels(Superpixels):
    """What merging gives. Its labels are painted on first use, as many uses need only tables."""

    parents: np.ndarray  # int32; the new label of each region that went in

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        """uint16, height × width; 0..N-1, and 65535 where masked."""
        return self._parts.paint(self.parents.astype(np.uint16), MASKED)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Superpixels):
    """One segmented frame. It owns its arrays, so it stays valid after the next frame."""

    stats: Stats

    @property
    def wraps(self) -> bool:
        return self.stats.work.options.projection == "equirectangular"

    def _summary(self) -> list[str]:
        return [*super()._summary(), f"{self.stats.elapsed_ms:.1f} ms"]
