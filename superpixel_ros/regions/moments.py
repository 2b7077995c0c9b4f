"""Exact sums over each region's pixels.

Every column keeps running totals, to which whole rows are added at once. They are handed to a
region only where the column's label changes, so the work per pixel is one vector addition.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.runs import changes, column_list

MOST_PLANES = 4

# `u` and `v` are sums of coordinates, `v` doubled. A row is as long as a cache line.
MOMENTS = np.dtype(
    [(name, np.int64) for name in ("area", "u", "v")]
    + [("values", np.float64, MOST_PLANES)]
    + [(name, np.uint16) for name in ("u_min", "v_min", "u_max", "v_max")]
)
LOW, HIGH = 1, 2  # With one channel, these `values` are its extremes.
SUM_TYPES = {"B": np.uint16, "H": np.uint32, "f": np.float64}  # by dtype; narrow is quick
MOST_ROWS = 256  # fit those types. Then every column hands over, whatever its labels.


class Columns(NamedTuple):
    """What each column has gathered since its label last changed."""

    top: np.ndarray
    sums: np.ndarray  # per plane, and in it per column and channel
    low: np.ndarray
    high: np.ndarray
    ending: np.ndarray  # those whose label changes below the current row


def region_moments(planes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return MOMENTS for each region, of planes × height × width, or 1 × height × width × 3."""
    height, width = labels.shape
    rows = read_only(planes).reshape(len(planes), height, -1)
    columns = Columns(
        np.zeros(width, np.uint16),
        np.zeros(rows.shape[::2], SUM_TYPES[planes.dtype.char]),
        rows[0, 0].copy(),
        rows[0, 0].copy(),
        column_list(width),
    )
    moments = np.zeros(count + 1, MOMENTS)  # The last takes the masked pixels.
    add_up(rows, labels, columns, moments)
    return moments[:count]


@kernel
def add_up(rows: np.ndarray, labels: np.ndarray, columns: Columns, moments: np.ndarray) -> None:
    height, width = labels.shape
    sums, low, high, ending = columns.sums, columns.low, columns.high, columns.ending
    is_grey, is_interleaved = sums.size == width, sums.shape[1] > width
    for region in moments:
        region.u_min = region.v_min = MASKED
        if is_grey:
            region.values[LOW], region.values[HIGH] = np.inf, -np.inf
    for y in range(height):
        for plane in range(len(rows)):
            row, total = rows[plane, y], sums[plane]
            for index in range(len(row)):
                total[index] += row[index]
        row, below = rows[0, y], rows[0, min(y + 1, height - 1)]
        for x in range(width * is_grey):
            low[x] = row[x] if row[x] < low[x] else low[x]
            high[x] = row[x] if row[x] > high[x] else high[x]
        if y + 1 < height and (y + 1) % MOST_ROWS:
            count = changes(labels, y, 1, 0, ending)
        else:
            count = width
            for x in range(width):
                ending[x] = x
        owners, first = labels[y], sums[0]
        if is_interleaved:  # The usual case has a loop of its own, whose values fit the registers.
            for x in ending[:count]:
                region = end_column(owners, x, y, columns.top, moments)
                for channel in range(3):
                    hand_over(first, 3 * x + channel, region, channel)
            continue
        for x in ending[:count]:
            region = end_column(owners, x, y, columns.top, moments)
            if is_grey:
                hand_over(first, x, region, 0)
                region.values[LOW] = min(region.values[LOW], low[x])
                region.values[HIGH] = max(region.values[HIGH], high[x])
                low[x] = high[x] = below[x]
            else:
                for plane in range(len(rows)):
                    hand_over(sums[plane], x, region, plane)


@inline
def hand_over(sums: np.ndarray, index: int, region: np.record, channel: int) -> None:
    region.values[channel] += sums[np.uint64(index)]
    sums[np.uint64(index)] = 0


@inline
def end_column(
    owners: np.ndarray, x: int, bottom: int, tops: np.ndarray, moments: np.ndarray
) -> np.record:
    """Add a column's pixels since its top to their region's geometry, and return that region."""
    region, top = moments[min(owners[x], np.uint16(len(moments) - 1))], tops[x]
    tops[x], length = bottom + 1, bottom + 1 - top
    region.area += length
    region.u += length * x
    region.v += length * (top + bottom)
    region.u_min, region.u_max = min(region.u_min, x), max(region.u_max, x)
    region.v_min, region.v_max = min(region.v_min, top), bottom
    return region


@inline
def centroid(region: np.record) -> tuple[float, float]:
    return region.u / region.area, region.v / region.area / 2


@inline
def mean(region: np.record, channel: int) -> float:
    return region.values[channel] / region.area


@inline
def absorb(kept: np.record, gone: np.record) -> None:
    """Add one region's sums to another's. Its box stays as it is, and extremes are lost."""
    kept.area, kept.u, kept.v = kept.area + gone.area, kept.u + gone.u, kept.v + gone.v
    for channel in range(MOST_PLANES):
        kept.values[channel] += gone.values[channel]
