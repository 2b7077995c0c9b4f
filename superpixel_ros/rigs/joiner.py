"""Joins the graphs that a rig's cameras have each made of their own frame."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.graph.tables import BOX, EDGE
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.rigs import tables
from superpixel_ros.rigs.bearings import measure_bearings
from superpixel_ros.rigs.links import Side, with_links
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.seams import Seam, Survey, find_seam, survey_view
from superpixel_ros.rigs.views import (
    Mount,
    View,
    as_mount,
    naming_camera,
    surface_around,
    whole_view,
)
from superpixel_ros.settings.options import OPTIONS

REGION_FIELDS, EDGE_FIELDS = {*"xyzuv", "area", *BOX}, set(EDGE.names or ())  # that a join needs


class CameraGraph(NamedTuple):
    """One camera's part. A `Result` serves as well."""

    labels: np.ndarray
    regions: np.ndarray
    edges: np.ndarray


class Joiner:
    """Holds what follows from a rig's calibration, and joins frame after frame with it.

    cameras: a (CameraModel, pose) for each name.
    distance, ground_z: where the cameras' views are matched; see `surface_around`.
    n_segments: about how many regions a camera has, which sets how finely seams are sampled.
    """

    def __init__(
        self,
        cameras: Mapping[str, Any],
        distance: float | None = None,
        ground_z: float | None = None,
        n_segments: int = OPTIONS["n_segments"].default,
    ) -> None:
        if not (isinstance(cameras, Mapping) and cameras):
            raise ValueError("a rig needs cameras, as {name: (CameraModel, pose)}")
        self.mounts: dict[str, Mount] = {}
        for name, given in cameras.items():
            with naming_camera(name):
                self.mounts[name] = as_mount(given)
        poses = {name: mount.pose for name, mount in self.mounts.items()}
        self.surface = surface_around(poses, distance, ground_z)
        self._n_segments = OPTIONS["n_segments"].checked(n_segments)
        self._indices = {name: index for index, name in enumerate(self.mounts)}
        self._surveys: dict[str, Survey] = {}
        self._seams: dict[tuple[str, str], Seam | None] = {}
        self._types: dict[str, tuple[np.dtype, np.dtype]] = {}  # kept while a camera is away

    def view(self, name: str, shape: tuple[int, int]) -> View:
        """Get ready for a camera's frames of this height and width, or raise a ValueError.

        Its seams are found now, which takes many frames' time, and are kept for this size.
        """
        self.require_known([name])
        known = self._surveys.get(name)
        if known and known.view.shape == shape:
            return known.view
        with naming_camera(name):
            if known and not all(self.mounts[name].camera.window[2:]):
                height, width = known.view.shape
                raise ValueError(
                    f"its frames were {width}x{height}, and this one is {shape[1]}x{shape[0]}; "
                    "to allow scaled copies, give the CameraModel its calibrated size as `window`"
                )
            self._surveys[name] = survey_view(
                whole_view(self.mounts[name], shape), self._n_segments
            )
        for a, b in combinations([each for each in self.mounts if each in self._surveys], 2):
            if name in (a, b):
                self._seams[a, b] = find_seam(self._surveys[a], self._surveys[b], self.surface)
        return self._surveys[name].view

    def require_known(self, names: Any) -> None:
        for name in (name for name in names if name not in self.mounts):
            known = ", ".join(map(str, self.mounts))
            raise ValueError(f"camera {name}: the rig has no such camera, only {known}")

    def __call__(
        self, graphs: Mapping[str, Any], units: Mapping[str, Hashable] | None = None
    ) -> RigGraph:
        """Return one graph, or raise a ValueError that names the camera at fault.

        graphs: each camera's `labels`, `regions` and `edges`. Any may be absent or None.
        units: for each camera, what its pixels measure, such as their dtype. `contrast` is NaN
            between cameras that differ in this, and between colour and grey.
        """
        self.require_known(graphs)
        parts = {
            name: self._checked(name, graphs[name])
            for name in self.mounts
            if graphs.get(name) is not None
        }
        if not parts:
            raise ValueError(f"no camera has a frame; the rig has {', '.join(self.mounts)}")
        regions, edges, rows = self._stacked(parts)
        sides = {
            name: Side(part.labels, part.labels.ravel(), rows[name].start, len(part.regions))
            for name, part in parts.items()
        }
        pairs = combinations(parts, 2)
        seams = [(seam, sides[a], sides[b]) for a, b in pairs if (seam := self._seams[a, b])]
        kinds = self._kinds(parts, units or {})
        looks = tables.looks_of(regions, kinds.take(regions["camera"]))
        edges = with_links(edges, seams, regions, looks)
        labels = {name: graphs[name].labels for name in parts}
        return RigGraph(labels, regions, edges, tuple(self.mounts), rows, kinds, mounts=self.mounts)

    def _stacked(
        self, parts: dict[str, CameraGraph]
    ) -> tuple[np.ndarray, np.ndarray, dict[str, slice]]:
        """Return the cameras' tables end to end, and the rows of each one's regions."""
        types = [self._types[name] for name in self.mounts if name in self._types]
        region_types, edge_types = zip(*types, strict=True)
        count = sum(len(part.regions) for part in parts.values())
        regions = np.empty(count, tables.rig_region_type(*region_types))
        edge_count = sum(len(part.edges) for part in parts.values())
        edges = np.empty(edge_count, tables.rig_edge_type(*edge_types))
        rows, first_row, first_edge = {}, 0, 0
        for name, part in parts.items():
            rows[name] = slice(first_row, first_row + len(part.regions))
            self._place(name, part, regions[rows[name]])
            own = edges[first_edge : first_edge + len(part.edges)]
            tables.copy_rows(part.edges, own)
            own["source"] += first_row
            own["target"] += first_row
            first_row, first_edge = rows[name].stop, first_edge + len(own)
        return regions, edges, rows

    def _kinds(self, parts: dict[str, CameraGraph], units: Mapping[str, Hashable]) -> np.ndarray:
        """Return a number for each camera, which is equal where their values compare."""
        numbers: dict[Hashable, int] = {}
        kinds = np.zeros(len(self.mounts), np.int32)
        for name, part in parts.items():
            kind = "mean" in (part.regions.dtype.names or ()), units.get(name)
            kinds[self._indices[name]] = numbers.setdefault(kind, len(numbers))
        return kinds

    def _checked(self, name: str, graph: Any) -> CameraGraph:
        labels, regions, edges = np.asarray(graph.labels), graph.regions, graph.edges
        fault = ""
        if labels.dtype != np.uint16 or labels.ndim != 2 or not labels.size:
            fault = f"labels must be a uint16 image, got {labels.dtype} {labels.shape}"
        elif regions is None or edges is None:
            fault = "a rig needs its regions and edges; segment with graph=True"
        elif lacking := missing(REGION_FIELDS, regions) | missing(EDGE_FIELDS, edges):
            fault = f"its tables lack {', '.join(sorted(lacking))}"
        elif len(edges) and max(edges["source"].max(), edges["target"].max()) >= len(regions):
            fault = f"its edges are not those of its {len(regions)} regions; pair them by stamp"
        if fault:
            raise ValueError(f"camera {name}: {fault}")
        self.view(name, (labels.shape[0], labels.shape[1]))
        self._types[name] = regions.dtype, edges.dtype
        return CameraGraph(read_only(labels), regions, edges)

    def _place(self, name: str, part: CameraGraph, rows: np.ndarray) -> None:
        """Write a camera's regions into its rows of the rig's table."""
        index = self._indices[name]
        tables.copy_rows(part.regions, rows)
        tables.write_measures(rows, measure_bearings(self._surveys[name].grid, part.labels, rows))
        tables.move_to_rig_frame(rows, self.mounts[name].pose)
        rows["camera"], rows["label"] = index, np.arange(len(rows), dtype=np.uint32)
        if "track" in (part.regions.dtype.names or ()):
            rows["track"] = rows["track"] * len(self.mounts) + index


def missing(names: set[str], table: np.ndarray) -> set[str]:
    return names.difference(table.dtype.names or ())
