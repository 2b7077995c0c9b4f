"""Joins the graphs that a rig's cameras have each made of their own frame."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from superpixel_ros.depth.fields import NORMAL, POINT
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.rigs import tables
from superpixel_ros.rigs.links import Side, find_links
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.seams import Seam, Survey, find_seam, survey_view
from superpixel_ros.rigs.views import Mount, View, surface_around, whole_view
from superpixel_ros.settings.user_text import concerning


class Joiner:
    """Holds what follows from a rig's calibration, and joins frame after frame with it.

    distance, ground_z: where the cameras' views are matched; see `surface_around`.
    n_segments: about how many regions a camera has, which sets how finely seams are sampled.
    """

    def __init__(
        self,
        mounts: dict[str, Mount],
        distance: float | None,
        ground_z: float | None,
        n_segments: int,
    ) -> None:
        self.mounts, self._n_segments = mounts, n_segments
        self.surface = surface_around(mounts, distance, ground_z)
        self._surveys: dict[str, Survey] = {}
        self._seams: dict[tuple[str, str], Seam | None] = {}
        self._types: dict[str, tuple[np.dtype, np.dtype]] = {}  # kept while a camera is away

    def view(self, name: str, shape: tuple[int, int]) -> View:
        """Get ready for a camera's frames of this height and width, or raise a ValueError.

        Its seams are found now, which takes many frames' time, and are kept for this size.
        """
        known = self._surveys.get(name)
        if known and known.view.shape == shape:
            return known.view
        with concerning(f"camera {name}"):
            if known and not all(self.mounts[name].camera.window[2:]):
                height, width = known.view.shape
                raise ValueError(
                    f"its frames were {width}x{height}, and this one is {shape[1]}x{shape[0]}; "
                    "to allow scaled copies, give the CameraModel its calibrated size as `window`"
                )
            view = whole_view(self.mounts[name], shape)
            self._surveys[name] = survey_view(view, self._n_segments)
        for a, b in combinations([each for each in self.mounts if each in self._surveys], 2):
            if name in (a, b):
                self._seams[a, b] = find_seam(self._surveys[a], self._surveys[b], self.surface)
        return view

    def __call__(self, graphs: Mapping[str, Any], units: Mapping[str, Hashable]) -> RigGraph:
        """Return one graph of the `labels`, `regions` and `edges` of one or more cameras.

        `units` says what each one's pixels measure, such as their dtype. `contrast` is NaN between
        cameras that differ in this, and between colour and grey.
        """
        parts = {name: graphs[name] for name in self.mounts if name in graphs}
        self._types |= {name: (x.regions.dtype, x.edges.dtype) for name, x in parts.items()}
        region, edge = tables.blank_rows(*(self._types[x] for x in self.mounts if x in self._types))
        regions = tables.stacked([part.regions for part in parts.values()], region)
        sides, rows, end = {}, {}, 0
        for name, part in parts.items():
            sides[name] = Side(read_only(part.labels), end, len(part.regions))
            rows[name] = slice(end, end := end + len(part.regions))
            self._place(name, part, sides[name].labels, regions[rows[name]])
        pairs = combinations(parts, 2)
        seams = [(seam, sides[a], sides[b]) for a, b in pairs if (seam := self._seams[a, b])]
        links = find_links(seams, regions)

        edges = tables.stacked([part.edges for part in parts.values()], edge, len(links))
        firsts = np.array([side.first_row for side in sides.values()], np.uint32)
        firsts = firsts.repeat([len(part.edges) for part in parts.values()])
        edges["source"][: len(firsts)] += firsts
        edges["target"][: len(firsts)] += firsts
        kind_of = {x: ("mean" in part.regions.dtype.names, units[x]) for x, part in parts.items()}
        listed = [kind_of.get(name) for name in self.mounts]
        kinds = np.array([listed.index(kind) for kind in listed])
        edges = tables.with_links(edges, links, regions, kinds)
        labels = {name: part.labels for name, part in parts.items()}
        return RigGraph(labels, regions, edges, tuple(self.mounts), rows, kinds, mounts=self.mounts)

    def _place(self, name: str, part: Any, labels: np.ndarray, rows: np.ndarray) -> None:
        """Put a camera's rows of the rig's table into the rig's frame and numbers."""
        index, fields = list(self.mounts).index(name), part.regions.dtype.names
        pose = self.view(name, labels.shape).mount.pose
        measures = tables.measure_bearings(self._surveys[name].grid, labels, rows)
        rows["x"], rows["y"], rows["z"], rows["solid_angle"] = measures
        for names, shift in (POINT, pose[:3, 3:]), (NORMAL, 0):
            if names[0] in fields:
                moved = pose[:3, :3] @ [rows[axis] for axis in names] + shift
                for axis, column in zip(names, moved, strict=True):
                    rows[axis] = column
        rows["camera"], rows["label"] = index, np.arange(len(rows), dtype=np.uint32)
        if "track" in fields:
            rows["track"] = rows["track"] * len(self.mounts) + index
