"""The graph of a whole rig, with a label image for each camera."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from superpixel_ros.graph import pooling
from superpixel_ros.graph.carrying import moves_of, sources_of
from superpixel_ros.graph.contraction import contract_regions
from superpixel_ros.graph.overlaps import nearest
from superpixel_ros.graph.region_graph import RegionGraph
from superpixel_ros.graph.tables import BOX
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.rigs.tables import looks_of
from superpixel_ros.rigs.views import naming_camera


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
    parents: np.ndarray | None = field(default=None, kw_only=True)  # the new row of each old one

    def pool(self, values: Mapping[str, np.ndarray], reduction: str = "mean") -> np.ndarray:
        """Reduce an array for each camera to a row per region, as `Result.pool` does."""
        if not isinstance(values, Mapping):
            raise ValueError(f"values must map each of {', '.join(self.labels)} to an array")
        pooled = []
        for name, labels in self.labels.items():
            with naming_camera(name):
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
        values = np.asarray(values)
        if values.shape[:1] != (self.count,):
            raise ValueError(
                f"values need one row for each of {self.count} regions, got {values.shape}"
            )
        return {
            name: pooling.paint(self.labels[name], len(values[rows]), values[rows], fill)
            for name, rows in self.rows.items()
        }

    def _frame_size(self) -> tuple[np.ndarray, ...]:
        sizes = [
            self.labels[name].shape if name in self.labels else (0, 0) for name in self.cameras
        ]
        return tuple(np.array(sizes)[self.regions["camera"]].T)

    def _sources(self, previous: RegionGraph) -> np.ndarray:
        if not isinstance(previous, RigGraph):
            raise ValueError(f"previous must be a rig's merged result, got {previous!r}")
        moves, found = moves_of(self.regions), [np.zeros((0, 3), np.int64)]
        for name in (name for name in self.labels if name in previous.labels):
            before, rows = previous.labels[name], previous.rows[name]
            own = sources_of(self.labels[name], moves, before, rows.stop - rows.start, False)
            found.append(own + np.array([0, rows.start, 0]))
        return np.concatenate(found)

    def _relabelled(
        self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray
    ) -> "RigGraph":
        if len(regions) > MASKED:
            raise ValueError(f"{len(regions)} regions do not fit 16-bit labels; merge more")
        place_in_cameras(self.regions, parents, regions)
        means, units, _ = looks_of(regions, self.units[regions["camera"]])
        source, target = edges["source"], edges["target"]
        contrast = np.linalg.norm(means[source] - means[target], axis=1)
        edges["contrast"] = np.where(units[source] == units[target], contrast, np.nan)
        labels = self.paint(parents.astype(np.uint16), MASKED)
        rows = dict.fromkeys(labels, slice(0, len(regions)))
        return RigGraph(labels, regions, edges, self.cameras, rows, self.units, parents=parents)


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
        columns = np.pad(nearest(values.shape[1], width), padding)
        all_values.append(values[nearest(values.shape[0], height)][:, columns])
        all_labels.append(np.pad(labels, ((0, 0), padding), constant_values=MASKED))
    return np.concatenate(all_labels), np.concatenate(all_values)
