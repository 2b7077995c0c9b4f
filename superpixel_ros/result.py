"""What a frame yields: labels, the two tables of the graph, and how the time was spent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from superpixel_ros.graph import pooling
from superpixel_ros.graph.contraction import place_on_panorama
from superpixel_ros.graph.region_graph import RegionGraph
from superpixel_ros.pipeline.work import Work
from superpixel_ros.regions.labels import MASKED


@dataclass(frozen=True)
class Stats:
    """How one frame went."""

    elapsed_ms: float
    stages_ms: dict[str, float]
    stopped_by: str  # "count", "priority" or "deadline"
    overran: bool  # it took longer than `budget_ms`
    work: Work


@dataclass(frozen=True, eq=False)
class Superpixels(RegionGraph["Superpixels"]):
    """Labels with their graph, and the ways to use them."""

    labels: np.ndarray  # uint16, height × width; 0..N-1, and 65535 where masked
    regions: np.ndarray | None  # row i describes label i; None with `graph=False`
    edges: np.ndarray | None  # one row per adjacent pair; None with `graph=False`

    @cached_property
    def count(self) -> int:
        """The number of regions."""
        if self.regions is not None:
            return len(self.regions)
        return int((self.labels + np.uint16(1)).max())  # MASKED wraps to 0.

    def pool(self, values: np.ndarray, reduction: str = "mean") -> np.ndarray:
        """Reduce height × width (× channels) values to a float64 row per region.

        `reduction` is mean, sum, min or max. NaN and masked pixels are left out; a region with
        nothing left gets NaN, or a sum of 0.
        """
        return pooling.pool(self.labels, self.count, values, reduction)

    def paint(self, values: np.ndarray, fill: object = None) -> np.ndarray:
        """Spread a row per region over its pixels. Masked ones get `fill`: by default NaN or 0."""
        return pooling.paint(self.labels, self.count, values, fill)

    def _relabelled(
        self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> "Superpixels":
        labels = self.paint(parents.astype(np.uint16), MASKED)
        if "solid_angle" in (regions.dtype.names or ()):
            place_on_panorama(regions, labels)
        return Superpixels(labels, regions, edges)


@dataclass(frozen=True, eq=False)
class Result(Superpixels):
    """One segmented frame. It owns its arrays, so it stays valid after the next frame."""

    stats: Stats
