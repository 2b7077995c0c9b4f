"""Pair the messages of one frame, which travelled apart.

A stamp alone cannot do that: cameras repeat stamps, leave them zero or start them again, and any
message may be lost. So messages of one stamp must also agree in content. That is checked in full,
or on a sample while the stamps only rise.
"""

import math
from collections import deque
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.graph.contraction import MEANS, mean_colours
from superpixel_ros.images.encodings import MATRICES, decode
from superpixel_ros.io.messages import read_values
from superpixel_ros.pipeline.work import Work
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Stats, Superpixels

AREA_AND_BOX = "area", "u_min", "u_max", "v_min", "v_max"
NEEDED_FIELDS = {
    "labels": set(),
    "regions": set(AREA_AND_BOX),
    "edges": {"source", "target", "length", "contrast"},
}
DISTRUST = 300  # messages after one whose stamp did not rise


class Waiting:
    """The last `queue_depth` items of one topic, with their stamps, in the order they came."""

    def __init__(self, queue_depth: int, topic: str = "") -> None:
        self.topic, self.misses = topic, 0  # frames that went without it, since its last item
        self.items: deque[tuple[int, Any]] = deque(maxlen=queue_depth)
        self._lost, self._has_paired = 0, False
        self._last = 0
        self._doubts = 2  # One message cannot show that stamps change.

    @property
    def stamps_rise(self) -> bool:
        return not self._doubts

    def add(self, stamp: int, item: Any) -> None:
        self._doubts = max(self._doubts - 1, 0) if stamp > self._last else DISTRUST
        self._last, self.misses = stamp, 0
        self._lost += len(self.items) == self.items.maxlen
        self.items.append((stamp, item))

    def of_stamp(self, stamp: int) -> list[Any]:
        return [item for other, item in self.items if other == stamp]

    def skip_to(self, item: Any) -> None:
        """Drop what came before this item. Topics keep their order, so it has no partners left."""
        while self.items[0][1] is not item:
            self.items.popleft()
            self._lost += self._has_paired  # Subscriptions connect in turn, so the first are odd.
        self._has_paired = True

    def take(self, item: Any) -> None:
        self.skip_to(item)
        self.items.popleft()

    def take_lost(self) -> int:
        """Return how many items have left without partners, since the last call."""
        lost, self._lost = self._lost, 0
        return lost


class Record(NamedTuple):
    """A message of `~/stats`. Those of earlier releases have no checksums, and fit by stamp."""

    stats: Stats
    values: dict[str, str]
    depth_topic: str
    depth_stamp: int | None  # None if the frame had no depth

    @classmethod
    def read(cls, message: Any) -> "Record":
        values, prefix = read_values(message), "stages_ms."
        work = Work.from_json(values.get("work", ""))
        stages = {key.removeprefix(prefix): float(values[key]) for key in values if prefix in key}
        overran = values["overran"] == "true"
        stats = Stats(float(values["elapsed_ms"]), stages, values["stopped_by"], overran, work)
        depth_stamp = int(values["depth_stamp"]) if work.depth else None
        return cls(stats, values, values.get("depth_topic", ""), depth_stamp)

    def fits(self, name: str, checksum: str) -> bool:
        return self.values.get(f"{name}_checksum") in (None, checksum)


class GraphPairer:
    """Keeps labels, regions and edges until the three of one frame are there."""

    def __init__(self, queue_depth: int) -> None:
        self.parts = {part: Waiting(queue_depth) for part in NEEDED_FIELDS}

    def add(self, part: str, stamp: int, array: np.ndarray) -> tuple[Any, Any, Any] | None:
        """Add a part, in its topic's order. Return the frame that it completes, if any."""
        if missing := NEEDED_FIELDS[part].difference(array.dtype.names or ()):
            raise ValueError(f"{part} lack the fields {', '.join(sorted(missing))}")
        self.parts[part].add(stamp, array)
        candidates = {name: each.of_stamp(stamp) for name, each in self.parts.items()}
        stamps_rise = all(each.stamps_rise for each in self.parts.values())
        for arrays in product(*{**candidates, part: [array]}.values()):
            if (stamps_rise and sample_fits(*arrays)) or tables_fit(*arrays):
                for waiting, taken in zip(self.parts.values(), arrays, strict=True):
                    waiting.take(taken)
                return arrays  # type: ignore[return-value]
        return None


def sample_fits(labels: np.ndarray, regions: np.ndarray, edges: np.ndarray) -> bool:
    """Check one edge and one region, in scalars, since NumPy's calls cost more."""
    if not len(edges):
        return False
    edge, names = edges[len(edges) // 2], regions.dtype.names or ()
    label, other = int(edge["source"]), int(edge["target"])
    if max(label, other) >= len(regions):
        return False
    ends = regions[label], regions[other]
    contrast = math.dist(*([float(end[name]) for name in MEANS if name in names] for end in ends))
    area, left, right, top, bottom = (int(ends[0][name]) for name in AREA_AND_BOX)
    columns = slice(left, right + 1) if left <= right else slice(None)  # across the seam
    counted = np.count_nonzero(labels[top : bottom + 1, columns] == label)
    return counted == area and math.isclose(contrast, edge["contrast"], abs_tol=0.01)


def tables_fit(labels: np.ndarray, regions: np.ndarray, edges: np.ndarray) -> bool:
    """Tell whether both tables were measured on these labels, and not on a similar frame's."""
    if len(edges) and max(edges["source"].max(), edges["target"].max()) >= len(regions):
        return False
    if "camera" in (regions.dtype.names or ()):  # An edge between two lenses is no border.
        edges = edges[regions["camera"][edges["source"]] == regions["camera"][edges["target"]]]
    return (
        contrasts_fit(regions, edges)
        and shapes_fit(labels, regions)
        and borders_fit(labels, edges, Superpixels(labels, regions, edges).wraps)
    )


def contrasts_fit(regions: np.ndarray, edges: np.ndarray) -> bool:
    first, second = (mean_colours(regions)[:, edges[end]] for end in ("source", "target"))
    distance = np.sqrt(np.square(first - second).sum(axis=0))
    rounding = 1e-6 * (abs(first) + abs(second)).sum(axis=0)  # of float32
    return bool(np.all((abs(distance - edges["contrast"]) <= rounding) | (distance > 3e38)))


def shapes_fit(labels: np.ndarray, regions: np.ndarray) -> bool:
    """Tell whether each region has its area, and touches the four sides of its box."""
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)  # of each run of one label in a row
    runs = np.array([starts, np.diff(starts, append=labels.size), labels.ravel()[starts]])
    starts, lengths, owners = runs[:, runs[2] != MASKED]
    rows, columns = np.divmod(starts, labels.shape[1])
    sides = {"u_min": columns, "u_max": columns + lengths - 1, "v_min": rows, "v_max": rows}
    return np.array_equal(np.bincount(owners, lengths), regions["area"]) and all(
        np.bincount(owners[places == regions[side][owners]], minlength=len(regions)).all()
        for side, places in sides.items()
    )


def borders_fit(labels: np.ndarray, edges: np.ndarray, wraps: bool) -> bool:
    """Tell whether the edges and their lengths sum up as the borders in the labels do."""
    pairs = [(labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])]
    pairs += [(labels[:, 0], labels[:, -1])] * wraps
    counted = 0
    for first, second in pairs:
        differ = first != second
        counted += border_sum(first[differ], second[differ])
    return counted == border_sum(edges["source"], edges["target"], edges["length"])


def border_sum(first: np.ndarray, second: np.ndarray, lengths: np.ndarray | int = 1) -> int:
    """Return a checksum of borders between regions that ignores their order and direction."""
    # MASKED wraps to 0, so a border with the mask adds nothing.
    return int(((first + np.uint16(1)).astype(np.int64) * (second + np.uint16(1)) * lengths).sum())


def image_fits(frame: Superpixels, image: np.ndarray, encoding: str) -> bool:
    """Tell whether a frame's regions were measured on this image, and not on a similar one."""
    assert frame.regions is not None
    listed = np.sort(mean_colours(frame.regions).T)  # in any channel order
    for yuv_range in MATRICES:
        values = np.atleast_3d(decode(image, encoding, yuv_range).values)
        if values.shape != (*frame.labels.shape, listed.shape[1]):
            return False
        if np.allclose(np.sort(frame.pool(values)), listed, rtol=1e-6, atol=1e-6):
            return True
    return False
