"""Exact sums over each region's pixels.

Every column keeps running totals of its values, to which whole rows are added at once. They are
handed to a region only where the column's label changes, so the work per pixel is one vector
addition. Geometry comes from the cracks alone, by Green's theorem.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import MOST_PLANES
from superpixel_ros.kernels.buffers import CACHE_LINE
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import prefetch_at
from superpixel_ros.kernels.quads import load_quad, quad_of, store_quad
from superpixel_ros.regions.labels import MASKED

# `u` and `v` are sums of coordinates, `v` doubled. A row is as long as a cache line.
MOMENTS = np.dtype(
    [("values", np.float64, MOST_PLANES)]
    + [(name, np.int64) for name in ("area", "u", "v")]
    + [(name, np.uint16) for name in ("u_min", "v_min", "u_max", "v_max")]
)
LOW, HIGH = 1, 2  # With one channel, these `values` are its extremes.
SUM_TYPES = {"B": np.uint16, "H": np.uint32, "f": np.float64}  # by dtype; narrow is quick
MOST_ROWS = 256  # fit those types


class Columns(NamedTuple):
    """What each column has gathered since its label last changed."""

    sums: np.ndarray  # per plane, and in it per column and channel; then one to spare
    low: np.ndarray  # per column with one channel, and otherwise empty
    high: np.ndarray


def new_columns(rows: np.ndarray, width: int) -> Columns:
    planes, _, length = rows.shape
    sums = np.zeros((planes, length + 1), SUM_TYPES[rows.dtype.char])
    extremes = width if planes * length == width else 0
    return Columns(sums, np.empty(extremes, rows.dtype), np.empty(extremes, rows.dtype))


@inline
def must_hand_over(y: int, bottom: int) -> bool:
    """Tell whether every column ends below row `y`, whatever its labels."""
    return (y + 1) % MOST_ROWS == 0 or y + 1 == bottom


@inline
def open_moments(columns: Columns, moments: np.ndarray) -> None:
    """Give each region the sums and the extremes of no pixel."""
    for region in moments:
        store_quad(region.values, (0,), quad_of(0.0, 0.0, 0.0, 0.0))
        region.area = region.u = region.v = region.u_max = region.v_max = 0
        region.u_min = region.v_min = MASKED
        if len(columns.low):
            region.values[LOW], region.values[HIGH] = np.inf, -np.inf


@inline
def begin(
    rows: np.ndarray, labels: np.ndarray, top: int, columns: Columns, moments: np.ndarray
) -> None:
    """Get ready for the rows from `top` on."""
    for label in labels[top]:
        region = region_of(label, moments)
        region.v_min = min(region.v_min, top)
    for x in range(len(columns.low)):
        columns.low[x] = columns.high[x] = rows[0, top, x]


@inline
def region_of(label: int, moments: np.ndarray) -> np.record:
    """The last of the moments takes the masked pixels."""
    return moments[min(np.uint64(label), np.uint64(len(moments) - 1))]


@inline
def add_geometry(cracks: np.ndarray, y: int, moments: np.ndarray) -> None:
    """Give all that lies over each crack to the region above it, and take it from that below."""
    for crack in cracks:
        above, below = region_of(crack.above, moments), region_of(crack.below, moments)
        start, last = np.int64(crack.start), np.int64(crack.end) - 1
        area = (last + 1 - start) * y
        u, v = area * (start + last) >> 1, area * (y - 1)
        above.area, above.u, above.v = above.area + area, above.u + u, above.v + v
        below.area, below.u, below.v = below.area - area, below.u - u, below.v - v
        above.u_min, above.u_max = min(above.u_min, start), max(above.u_max, last)
        above.v_max, below.v_min = y - 1, min(below.v_min, y)


@inline
def add_row(rows: np.ndarray, y: int, columns: Columns) -> None:
    for plane in range(len(rows)):
        row, total = rows[plane, y], columns.sums[plane]
        for index in range(len(row)):
            total[index] += row[index]
    row, low, high = rows[0, y], columns.low, columns.high
    zero = row.dtype.type(0)  # Without this added, LLVM stores floats under a mask, which is slow.
    for x in range(len(low)):
        low[x], high[x] = min(low[x], row[x]) + zero, max(high[x], row[x]) + zero


@inline
def add_values(
    rows: np.ndarray,
    y: int,
    owners: np.ndarray,
    ending: np.ndarray,
    columns: Columns,
    moments: np.ndarray,
) -> None:
    """Add a row to the columns, and hand the totals of those that end there to their owners."""
    add_row(rows, y, columns)
    (sums, low, high), first = columns, columns.sums[0]
    if len(low):
        below = rows[0, min(y + 1, rows.shape[1] - 1)]
        for x in ending:
            values = region_of(owners[x], moments).values
            values[0], first[x] = values[0] + first[x], 0
            values[LOW], values[HIGH] = min(values[LOW], low[x]), max(values[HIGH], high[x])
            low[x] = high[x] = below[x]
    elif len(rows) > 1:
        second, third, last, has_fourth = sums[1], sums[2], sums[-1], len(rows) == MOST_PLANES
        for x in ending:
            values = region_of(owners[x], moments).values
            fourth = float(last[x]) * has_fourth
            column = quad_of(float(first[x]), float(second[x]), float(third[x]), fourth)
            store_quad(values, (0,), load_quad(values, (0,)) + column)
            first[x] = second[x] = third[x] = last[x] = 0
    else:
        for index, x in enumerate(ending):
            prefetch_at(rows, (y + 1, CACHE_LINE * index))
            values = region_of(owners[x], moments).values  # The fourth gets what means nothing.
            store_quad(values, (0,), load_quad(values, (0,)) + load_quad(first, (3 * x,)))
            for channel in range(3):
                first[np.uint64(3 * x + channel)] = 0


@kernel
def add_moments(moments: np.ndarray, others: np.ndarray, is_grey: bool) -> None:
    """Add what other rows hold of each region."""
    for label, other in enumerate(others):
        region = moments[label]
        low = min(region.values[LOW], other.values[LOW])
        high = max(region.values[HIGH], other.values[HIGH])
        absorb(region, other)
        if is_grey:
            region.values[LOW], region.values[HIGH] = low, high
        region.u_min, region.u_max = min(region.u_min, other.u_min), max(region.u_max, other.u_max)
        region.v_min, region.v_max = min(region.v_min, other.v_min), max(region.v_max, other.v_max)


@inline
def centroid(region: np.record) -> tuple[float, float]:
    return region.u / region.area, region.v / region.area / 2


@inline
def absorb(kept: np.record, gone: np.record) -> None:
    """Add one region's sums to another's. Its box stays as it is, and extremes are lost."""
    kept.area, kept.u, kept.v = kept.area + gone.area, kept.u + gone.u, kept.v + gone.v
    for channel in range(MOST_PLANES):
        kept.values[channel] += gone.values[channel]
