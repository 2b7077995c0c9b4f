"""What can be done with the two tables alone, whichever label images they describe."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from numbers import Integral
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from superpixel_ros.camera.poses import as_pose
from superpixel_ros.classes.features import feature_names, features_of
from superpixel_ros.graph import ground
from superpixel_ros.graph.carrying import NEW, Past, origins_of, sources_of
from superpixel_ros.graph.contraction import contract_edges, contract_regions
from superpixel_ros.graph.hierarchy import agglomerate, border_lengths, differences
from superpixel_ros.graph.pooling import REDUCTIONS, Overlaps, pool_cells
from superpixel_ros.graph.tables import extended, widened
from superpixel_ros.regions.union_find import group_regions
from superpixel_ros.settings.options import is_number

if TYPE_CHECKING:
    import networkx
    import scipy.sparse

Merged = TypeVar("Merged")
TRACK_FIELDS = ("track", np.uint32), ("age", np.uint32)


class RegionGraph(ABC, Generic[Merged]):
    """A region adjacency graph. A subclass has the tables, and labels that it can merge."""

    regions: np.ndarray | None
    edges: np.ndarray | None
    _parts: Any = None  # the result that this one was merged from
    _classes: np.ndarray | None = None  # of merged regions; an id stays within its class
    _last_track = 0  # after `previous`: the highest id that any region has had

    @property
    def count(self) -> int:
        """The number of regions."""
        return len(self._tables[0])

    @property
    def wraps(self) -> bool:
        """Whether the last column touches the first, as on a panorama."""
        names = () if self.regions is None else self.regions.dtype.names or ()
        return "solid_angle" in names and "camera" not in names

    @property
    def edge_index(self) -> np.ndarray:
        """2 × twice the edges, in int64, for PyTorch Geometric: `edges`, then `edges` reversed."""
        return np.array(self._both_ways(), np.int64)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {', '.join(self._summary())}>"

    def neighbours(self, label: int) -> np.ndarray:
        """Return the labels of the regions that touch this one, in rising order."""
        if not (isinstance(label, Integral) and 0 <= label < self.count):
            raise ValueError(f"label must be one of the {self.count} regions', got {label!r}")
        starts, others = self._neighbourhoods
        return others[starts[label] : starts[label + 1]].copy()

    def pool_neighbours(self, values: np.ndarray, reduction: str = "mean") -> np.ndarray:
        """Reduce a row per region over each region's neighbours, to a float64 row per region.

        `reduction` is mean or std, both weighted by the length of the border, or min or max.
        NaN is left out, and a region with nothing left gets NaN.
        """
        if reduction not in ("mean", "std", "min", "max"):
            raise ValueError(f"reduction must be one of mean, std, min, max, got {reduction!r}")
        if (values := self._per_region(values, "values")).dtype.kind not in "buif":
            raise ValueError(f"values must be real numbers, got {values.dtype}")
        lengths = np.tile(border_lengths(*self._tables).astype(float), 2)
        borders, how = Overlaps(*self._both_ways(), lengths), REDUCTIONS.index(reduction)
        pooled = pool_cells(borders, self.count, values[None].astype(float), how)
        return pooled.reshape(values.shape)

    def features(self) -> np.ndarray:
        """Return a float32 row that describes each region and its surroundings, with no NaN."""
        return np.ascontiguousarray(features_of(*self._tables, *self._frame_size()).T)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each column of `features()`."""
        return feature_names(self._tables[0].dtype.names)

    def groups(self, joined: np.ndarray) -> np.ndarray:
        """Return each region's group, from 0 up, given a bool per edge that joins its two ends."""
        _, edges = self._tables
        if (joined := self._per_edge(joined, "joined")).dtype != bool:
            raise ValueError(f"joined must be true or false for each edge, got {joined.dtype}")
        return group_regions(self.count, edges["source"], edges["target"], joined)

    def coarsen(
        self,
        n: int,
        features: np.ndarray | None = None,
        classes: np.ndarray | None = None,
        *,
        previous: Merged | EllipsisType | None = ...,
    ) -> Merged:
        """Return `n` regions, by merging the cheapest pair of neighbours again and again.

        features: a row per region to compare, in place of its colour and band. NaN is left out.
        classes: a value per region. Regions of different classes never merge.
        previous: the last frame's merged result, or None in the first frame. Each region then takes
            the `track` of the one that it overlaps most, and `age` counts the frames of that id.

        Only neighbours merge, so each island of a mask, and each patch of a class, keeps a region
        even if that makes more than `n`. With `n` regions or fewer, all stay.
        """
        if not (isinstance(n, Integral) or (is_number(n) and float(n).is_integer())) or n < 1:
            raise ValueError(f"n must be a whole number of regions, at least 1, got {n!r}")
        regions, edges = self._tables
        if features is not None:
            features = self._per_region(features, "features")
            if features.dtype.kind not in "buif" or np.isinf(features).any():
                raise ValueError("features must be finite real numbers, or NaN where unknown")
            features = features.reshape(self.count, math.prod(features.shape[1:]))
        if classes is not None:
            edges = edges[self._within_class(classes)]
        unlike = np.isnan(edges["contrast"]) if features is None else np.zeros(0, bool)
        parents = agglomerate(regions, edges[~unlike] if unlike.any() else edges, int(n), features)
        if unlike.any():  # Cameras whose values do not compare merge only once nothing else can.
            merged = contract_regions(regions, parents)
            further = agglomerate(merged, contract_edges(edges, parents, merged), int(n), None)
            parents = further[parents]
        return self._contracted(parents, previous, classes)

    def merge_by_class(
        self, classes: np.ndarray, *, previous: Merged | EllipsisType | None = ...
    ) -> Merged:
        """Return a region for each patch of touching regions that have the same class.

        `previous` is as for `coarsen`.
        """
        return self._contracted(self.groups(self._within_class(classes)), previous, classes)

    def merge(
        self,
        threshold: float,
        costs: str | np.ndarray | None = None,
        *,
        previous: Merged | EllipsisType | None = ...,
    ) -> Merged:
        """Return new labels and tables, with each edge that costs less than `threshold` contracted.

        `costs` is a field of `edges`, or a number per edge. By default it is `contrast`, with any
        `band_mean` as a further channel. `previous` is as for `coarsen`.
        """
        if not is_number(threshold) or np.isnan(threshold):
            raise ValueError(f"threshold must be a number, got {threshold!r}")
        costs = differences(*self._tables) if costs is None else self._per_edge(costs, "costs")
        return self._contracted(self.groups(costs < threshold), previous)

    def scan(
        self,
        free: np.ndarray,
        pose: np.ndarray,
        camera: Any = None,
        beams: int = 360,
        depth: Any = None,
    ) -> np.ndarray:
        """Return float32 metres to the first thing that is not free, in each direction.

        free: a bool per region.
        pose: 4×4, from the optical frame, or a rig's frame, to the scan's.
        camera: the frame's `CameraModel`. A panorama, a dual fisheye and a rig need none.
        beams: beam i points at −π + 2πi / beams, from the origin of the scan's frame.
        depth: aligned readings; for a rig, by camera. Things that have none stand on z = 0.

        A beam is infinite if all that it sees is free. It is NaN if it sees nothing or, with
        `depth`, if no thing in it has either a reading or a place on the ground.
        """
        if (free := self._per_region(free, "free")).dtype != bool or free.ndim != 1:
            raise ValueError(
                f"free must be true or false for each region, got {free.dtype} {free.shape}; "
                'compare first, as in regions["class_id"] == 1'
            )
        return ground.scan(self._sights(free, as_pose(pose), camera, depth), beams)

    def to_scipy(self, weights: str | np.ndarray = "length") -> "scipy.sparse.csr_array":
        """Return the symmetric adjacency matrix, of a field of `edges` or a number per edge."""
        from scipy.sparse import csr_array  # Imported late, as it takes longer than many frames.

        entries = np.tile(self._per_edge(weights, "weights").astype(float), 2)
        return csr_array((entries, self._both_ways()), shape=(self.count, self.count))

    def to_networkx(self, weights: str | np.ndarray = "contrast") -> "networkx.Graph":
        """Return a graph whose nodes are labels, with the tables' fields as attributes.

        For the cuts of `skimage.graph`, each node also has `labels`, and each edge a `weight`.
        """
        import networkx

        regions, edges = self._tables
        graph = networkx.Graph()
        for label, row in enumerate(as_dicts(regions)):
            graph.add_node(label, labels=[label], **row)
        listed = self._per_edge(weights, "weights").tolist()
        for row, weight in zip(as_dicts(edges), listed, strict=True):
            graph.add_edge(row["source"], row["target"], weight=weight, **row)
        return graph

    @abstractmethod
    def _relabelled(self, parents: np.ndarray, regions: np.ndarray, edges: np.ndarray) -> Merged:
        """Return the result in which region i is part of `parents[i]`, given its new tables."""

    @abstractmethod
    def _frame_size(self) -> tuple[int | np.ndarray, ...]:
        """Return the height and the width of the frame: for a rig, of each region's."""

    @abstractmethod
    def _sights(self, free: np.ndarray, pose: np.ndarray, camera: Any, depth: Any) -> Iterator:
        """Yield a `ground.Sight` for each lens."""

    def _summary(self) -> list[str]:
        if self.edges is None:
            return [f"{self.count} regions", "no graph"]
        return [f"{self.count} regions", f"{len(self.edges)} edges"]

    def _contracted(
        self, parents: np.ndarray, previous: Any, classes: np.ndarray | None = None
    ) -> Merged:
        regions, edges = self._tables
        rows = contract_regions(regions, parents)
        if previous is not ... and "track" not in (rows.dtype.names or ()):
            rows = widened(rows, extended(rows.dtype, TRACK_FIELDS))
        merged: Any = self._relabelled(parents, rows, contract_edges(edges, parents, rows))
        vars(merged)["_parts"] = self
        if classes is not None:
            vars(merged)["_classes"] = np.empty(len(rows), np.asarray(classes).dtype)
            merged._classes[parents] = classes
        if previous is not ...:
            merged._follow(previous)
        return merged

    def _follow(self, previous: Any) -> None:
        """Take up the ids of an earlier result. An id that has ended is not given out again."""
        (regions, _), is_new, last = self._tables, np.ones(self.count, bool), 0
        if not (previous is None or (isinstance(previous, type(self)) and previous._parts)):
            raise ValueError(f"previous must be a merged result or None, got {previous!r:.60}")
        if previous and "track" in ((old := previous._tables[0]).dtype.names or ()):
            origins = origins_of(self._sources(previous), regions["area"], old["area"])
            is_new, last = origins == NEW, previous._last_track or int(old["track"].max(initial=0))
            regions["track"][~is_new] = old["track"][origins[~is_new]]
            regions["age"][~is_new] = old["age"][origins[~is_new]] + 1
        regions["track"][is_new], regions["age"][is_new] = last + 1 + np.arange(is_new.sum()), 0
        vars(self)["_last_track"] = last + int(is_new.sum())

    def _sources(self: Any, previous: Any) -> np.ndarray:
        """Return the rows of `Overlaps` with an earlier result, in all cameras that both have."""
        now, before = self.labels, previous.labels
        if not isinstance(now, dict):
            now, before = {"": now}, {"": before}
        found = np.zeros((3, 0), np.int64)
        for name in now.keys() & before.keys():
            past = Past(before[name], previous.count)
            found = np.hstack((found, sources_of(now[name], self.regions, past, self.wraps)))
        if self._classes is None or previous._classes is None:
            return found
        return found[:, alike(self._classes[found[0]], previous._classes[found[1]])]

    def _of_frame(self, name: str, default: Any = None) -> Any:
        """Return an attribute that only some frames have, of the frame before any merging."""
        return self._parts._of_frame(name, default) if self._parts else getattr(self, name, default)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        if self.regions is None or self.edges is None:
            raise ValueError("this needs the regions and edges; segment with graph=True")
        highest = np.maximum(self.edges["source"], self.edges["target"])
        if (highest >= len(self.regions)).any():  # The kernels check no index.
            raise ValueError(f"the edges are not those of these {len(self.regions)} regions")
        return self.regions, self.edges

    @cached_property
    def _neighbourhoods(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each region's neighbours start, and all of them end to end."""
        own, others = self._both_ways()
        order = np.lexsort((others, own))
        return np.searchsorted(own[order], np.arange(self.count + 1)), others[order]

    def _both_ways(self) -> tuple[np.ndarray, np.ndarray]:
        _, edges = self._tables
        ends = np.array([edges["source"], edges["target"]], np.int32)
        return ends.ravel(), ends[::-1].ravel()

    def _within_class(self, classes: np.ndarray) -> np.ndarray:
        """Tell for each edge whether its ends have one class."""
        _, edges = self._tables
        if (classes := self._per_region(classes, "classes")).ndim != 1:
            raise ValueError(
                f"classes must be one value per region, got {classes.shape}; use argmax"
            )
        return alike(classes[edges["source"]], classes[edges["target"]])

    def _per_region(self, values: np.ndarray, name: str) -> np.ndarray:
        values = np.asarray(values)
        if values.shape[:1] != (self.count,):
            raise ValueError(
                f"{name} need a row for each of {self.count} regions, got {values.shape}; "
                "`pool` makes those from a map"
            )
        return values

    def _per_edge(self, values: str | np.ndarray, name: str) -> np.ndarray:
        _, edges = self._tables
        column = edges[values] if isinstance(values, str) else np.asarray(values)
        if column.shape != edges.shape:
            raise ValueError(f"{name} must have the edges' shape {edges.shape}, got {column.shape}")
        return column


def alike(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Compare classes. NaN is a class like any other."""
    return (one == other) | ((one != one) & (other != other))


def as_dicts(table: np.ndarray) -> Iterator[dict[str, float]]:
    """Yield each row by field name; networkx wants a Python object per node and per edge."""
    return (dict(zip(table.dtype.names or (), row, strict=True)) for row in table.tolist())
