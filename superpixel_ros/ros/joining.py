"""Put labels, regions and edges that travelled apart back together.

A stamp alone cannot do that: cameras repeat stamps or leave them zero, and any message may be
lost. So the tables are also checked against the labels, for which they are exact: in full unless
the stamps have proved distinct, and otherwise on a sample.
"""

import math
from collections import deque
from functools import cached_property
from itertools import product

import numpy as np

from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Superpixels

AREA_AND_BOX = "area", "u_min", "u_max", "v_min", "v_max"
NEEDED_FIELDS = {
    "labels": set(),
    "regions": set(AREA_AND_BOX),
    "edges": {"source", "target", "length", "contrast"},
}

DISTRUST = 300  # messages after one whose stamp repeated


class StampHistory:
    """Tells whether a topic's stamps have lately been set, and have only risen."""

    def __init__(self) -> None:
        self._last = 0
        self._doubts = 2  # One message cannot show that stamps change.

    def add(self, stamp: int) -> None:
        self._doubts = max(self._doubts - 1, 0) if stamp > self._last else DISTRUST
        self._last = stamp

    @property
    def are_distinct(self) -> bool:
        return not self._doubts


class Labels:
    """A label image that waits for its tables."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels

    def fit(self, regions: np.ndarray, edges: np.ndarray) -> bool:
        return (
            contrasts_fit(regions, edges)
            and self._outline.fits_regions(regions)
            and self._outline.fits_edges(edges, Superpixels(self.labels, regions, edges).wraps)
        )

    def fit_on_a_sample(self, regions: np.ndarray, edges: np.ndarray) -> bool:
        """Check one edge and one region, in scalars, since NumPy's calls cost more."""
        if not len(edges):
            return False
        edge, names = edges[len(edges) // 2], mean_fields(regions)
        label, other = int(edge["source"]), int(edge["target"])
        if max(label, other) >= len(regions):
            return False
        ends = regions[label], regions[other]
        contrast = math.dist(*([float(end[name]) for name in names] for end in ends))
        area, left, right, top, bottom = (int(ends[0][name]) for name in AREA_AND_BOX)
        columns = slice(left, right + 1) if left <= right else slice(None)  # across the seam
        counted = np.count_nonzero(self.labels[top : bottom + 1, columns] == label)
        return counted == area and math.isclose(contrast, edge["contrast"], abs_tol=0.01)

    @cached_property
    def _outline(self) -> "Outline":
        return Outline(self.labels)


class Outline:
    """What tables must agree with, taken from the places where labels change."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels
        width, flat = labels.shape[1], labels.ravel()
        begins = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
        starts = np.flatnonzero(begins)
        lengths = np.diff(starts, append=flat.size)
        counted = flat[starts] != MASKED
        self._starts, self._lengths = starts[counted], lengths[counted]  # of each run in a row
        self._owners = flat[self._starts].astype(np.intp)
        self._rows = self._starts // width
        self._columns = self._starts - self._rows * width

    def fits_regions(self, regions: np.ndarray) -> bool:
        """Tell whether each region has its area, and touches the four sides of its box."""
        owners = self._owners
        if not np.array_equal(np.bincount(owners, self._lengths), regions["area"]):
            return False
        sides = {
            "u_min": self._columns,
            "u_max": self._columns + self._lengths - 1,
            "v_min": self._rows,
            "v_max": self._rows,
        }
        return all(
            np.bincount(owners[places == regions[side][owners]], minlength=len(regions)).all()
            for side, places in sides.items()
        )

    def fits_edges(self, edges: np.ndarray, wraps: bool) -> bool:
        """Tell whether the edges and their lengths sum up as the borders in the labels do."""
        seam = border_sum(self.labels[:, 0], self.labels[:, -1]) if wraps else 0
        listed = border_sum(edges["source"], edges["target"], edges["length"])
        return listed == self._inner_border_sum + seam

    @cached_property
    def _inner_border_sum(self) -> int:
        width, flat = self.labels.shape[1], self.labels.ravel()
        right = self._starts[self._columns > 0]
        upper = np.flatnonzero(flat[:-width] != flat[width:])
        across, down = (flat[right - 1], flat[right]), (flat[upper], flat[upper + width])
        return border_sum(*across) + border_sum(*down)


def border_sum(first: np.ndarray, second: np.ndarray, lengths: np.ndarray | int = 1) -> int:
    """Return a checksum of borders between regions that ignores their order and direction."""
    is_border = (first != second) & (first != MASKED) & (second != MASKED)
    return int(((first.astype(np.int64) + 1) * (second + np.uint16(1)) * lengths * is_border).sum())


def mean_fields(regions: np.ndarray) -> list[str]:
    return [name for name in regions.dtype.names or () if name.startswith("mean")]


def contrasts_fit(regions: np.ndarray, edges: np.ndarray) -> bool:
    """Tell whether the edges came from these regions' means, and not those of a similar frame."""
    if len(edges) and edges["target"].max() >= len(regions):
        return False
    names = mean_fields(regions)
    ends = np.array([edges["source"], edges["target"]], np.intp)
    first, second = np.array([regions[name][ends] for name in names], np.float64).swapaxes(0, 1)
    distance = np.sqrt(np.square(first - second).sum(axis=0))
    rounding = 1e-6 * (abs(first) + abs(second)).sum(axis=0)  # of float32
    return bool(np.all((abs(distance - edges["contrast"]) <= rounding) | (distance > 3e38)))


class Join:
    """Keeps the last `queue_depth` arrays of each part, until the three of one frame are there."""

    def __init__(self, queue_depth: int) -> None:
        self._waiting: dict[str, deque] = {
            part: deque(maxlen=queue_depth) for part in NEEDED_FIELDS
        }
        self._stamps = {part: StampHistory() for part in NEEDED_FIELDS}

    def add(
        self, part: str, stamp: int, array: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Add a part, in its topic's order. Return all three parts if it completes a frame."""
        if missing := NEEDED_FIELDS[part].difference(array.dtype.names or ()):
            raise ValueError(f"{part} lack the fields {', '.join(sorted(missing))}")
        queues = self._waiting
        queues[part].append((stamp, Labels(array) if part == "labels" else array))
        self._stamps[part].add(stamp)
        candidates = {
            name: [(place, item) for place, (other, item) in enumerate(queue) if other == stamp]
            for name, queue in queues.items()
        }
        candidates[part] = candidates[part][-1:]
        for chosen in product(*candidates.values()):
            places, (labels, regions, edges) = zip(*chosen, strict=True)
            are_distinct = all(each.are_distinct for each in self._stamps.values())
            is_evident = are_distinct and labels.fit_on_a_sample(regions, edges)
            if is_evident or labels.fit(regions, edges):
                for queue, place in zip(queues.values(), places, strict=True):
                    for _ in range(place + 1):  # What came before it has lost its partners.
                        queue.popleft()
                return labels.labels, regions, edges
        return None
