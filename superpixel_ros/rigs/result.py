"""The graph of a whole rig, with a label image for each camera."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from superpixel_ros.graph import ground, pooling
from superpixel_ros.graph.contraction import contract_regions
from superpixel_ros.graph.region_graph import RegionGraph
from superpixel_ros.graph.tables import BOX
from superpixel_ros.images.encodings import checked_depth
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.rigs.tables import contrasts
from superpixel_ros.rigs.views import Mount, as_mount
from superpixel_ros.settings.user_text import concerning


@dataclass(frozen=True, eq=False, repr=False)
class RigGraph(RegionGraph["RigGraph"]):
    """Region i is label `regions["label"][i]` of camera `cameras[regions["camera"][i]]`.

    After a merge, a region may span cameras, and its label is its row in all of them.
    """

    labels: dict[str, np.ndarray]  # of the cameras that had a frame
    regions: np.ndarray
    edges: np.ndarray
    cameras: tuple[str, ...]  # all of the rig's, in the order given
    rows: dict[str, slice]  # `regions[rows[name]]` has a row for each of that camera's labels
    units: np.ndarray  # a number for each camera; means compare only where it is equal
    mounts: Mapping[str, Mount] = field(default_factory=dict, kw_only=True)
    parents: np.ndarray | None = field(default=None, kw_only=True)  # the new row of each old one

    def pool(self, values: Mapping[str, np.ndarray], reduction: str = "mean") -> np.ndarray:
        """Reduce an array for each camera to a row per region, as `Result.pool` does."""
        if not isinstance(values, Mapping):
            raise ValueError(f"values must map each of {', '.join(self.labels)} to an array")
        pooled = []
        for name, labels in self.labels.items():
            with concerning(f"camera {name}"):
                if values.get(name) is None:
                    raise ValueError("it has no values; give an array for each camera")
                count = len(self.regions[self.rows[name]])
                pooled.append(pooling.pool(labels, count, values[name], reduction))
                if (own := pooled[-1].shape[1:]) != (first := pooled[0].shape[1:]):
                    raise ValueError(f"its values have the channels {own}, and others {first}")
        if self.parents is None:
            return np.concatenate(pooled)
        labels, stacked = in_one_image([(self.labels[name], values[name]) for name in self.labels])
        return pooling.pool(labels, self.count, stacked, reduction)

    def paint(self, values: np.ndarray, fill: object = None) -> dict[str, np.ndarray]:
        """Spread a row per region over each camera's pixels, as `Result.paint` does."""
        values = self._per_region(values, "values")
        return {
            name: pooling.paint(self.labels[name], len(values[rows]), values[rows], fill)
            for name, rows in self.rows.items()
        }

    def _sights(self, free: np.ndarray, pose: np.ndarray, camera: Any, depth: Any) -> Iterator:
        """`camera` is as `Rig` takes its cameras, and by default the rig's own."""
        for given in camera, depth:
            if not (given is None or (isinstance(given, Mapping) and {*given} <= {*self.cameras})):
                raise ValueError(f"camera and depth must be dicts by name, of {self.cameras}")
        for name, labels in self.labels.items():
            with concerning(f"camera {name}"):
                own = (camera or self.mounts).get(name)
                lens, mount = as_mount(own[:2] if isinstance(own, tuple | list) else own)
                stats = self._of_frame("stats")
                scale = stats.cameras[name].work.options.depth_scale if stats else 0
                readings = checked_depth((depth or {}).get(name), labels.shape, scale)
            yield ground.Sight(free[self.rows[name]], labels, lens, pose @ mount, readings)

    def _frame_size(self) -> tuple[np.ndarray, ...]:
        sizes = [self.labels[name].shape if name in self.rows else (0, 0) for name in self.cameras]
        return tuple(np.array(sizes)[self.regions["camera"]].T)

    def _relabelled(
        self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> "RigGraph":
        if len(regions) > MASKED:
            raise ValueError(f"{len(regions)} regions do not fit 16-bit labels; merge more")
        place_in_cameras(self.regions, parents, regions)
        edges["contrast"] = contrasts(regions, self.units, edges["source"], edges["target"])
        labels = self.paint(parents.astype(np.uint16), MASKED)
        rows = dict.fromkeys(labels, slice(0, len(regions)))
        fields = labels, regions, edges, self.cameras, rows, self.units
        return RigGraph(*fields, mounts=self.mounts, parents=parents)


def place_in_cameras(parts: np.ndarray, parents: np.ndarray, merged: np.ndarray) -> None:
    """Give merged regions their labels, and a centroid and box in their largest part's camera."""
    merged["label"] = np.arange(len(merged))
    at_home = parts["camera"] == merged["camera"][parents]
    placed = contract_regions(parts[at_home], parents[at_home])
    for name in ("u", "v", *BOX):
        merged[name] = placed[name]


def in_one_image(pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Stack label images, padded with MASKED to the widest, and their values at the same size."""
    widest = max(labels.shape[1] for labels, _ in pairs)
    all_labels, all_values = [], []
    for labels, given in pairs:
        values, (height, width) = np.asarray(given), labels.shape
        padding = 0, widest - width
        columns = np.pad(pooling.nearest(values.shape[1], width), padding)
        all_values.append(values[pooling.nearest(values.shape[0], height)][:, columns])
        all_labels.append(np.pad(labels, ((0, 0), padding), constant_values=MASKED))
    return np.concatenate(all_labels), np.concatenate(all_values)
