"""The clustering, by the distance of Eq 16. Distances are kept squared."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.attention import NO_ATTENTION, attention_near
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, Flags, Lanes, first, where
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.moments import centroid, mean, region_moments

# Limits that keep a distance, penalty included, within 15 bits.
GREATEST_STEP = 127  # grey levels
GREATEST_SPATIAL = 8000.0  # along each axis
GREATEST_DISTANCE = 19_000
GREATEST_COMPACTNESS = 64.0  # beyond which grey is scaled down instead
FAR = 32767


class EncodedLevel(NamedTuple):
    luminance: np.ndarray
    across: np.ndarray  # the ray codes along rows
    down: np.ndarray  # and along columns
    attention: np.ndarray = NO_ATTENTION


class Distance(NamedTuple):
    spacing: float  # the paper's S, in cells
    compactness: float  # its m, in grey levels
    area_weight: float = 1 / 3  # Eq 13, for a seed among three others of the mean area
    crossing: int = 11  # sixteenths added across a contour: (1 + gamma)² − 1, for gamma = 0.3


def cluster(labels: np.ndarray, count: int, cells: EncodedLevel, metric: Distance) -> None:
    """Put a seed at each region's centroid and give every cell to the nearest, in place."""
    totals = region_moments(cells.luminance[None], labels, count)
    distances = (labels != MASKED) * np.uint16(FAR)  # Nothing is nearer than a masked cell's 0.
    assign(totals, cells, metric, np.empty(WIDTH, np.uint16), distances, labels)


@kernel
def assign(
    totals: np.ndarray,
    cells: EncodedLevel,
    metric: Distance,
    lanes: np.ndarray,
    distances: np.ndarray,
    labels: np.ndarray,
) -> None:
    height, width = labels.shape
    compactness = min(metric.compactness, GREATEST_COMPACTNESS)
    gain = int(256 * GREATEST_COMPACTNESS / max(metric.compactness, GREATEST_COMPACTNESS))
    stiffness = compactness * compactness * (1 + metric.area_weight)
    for label, total in enumerate(totals):
        if not total.area:
            continue
        u, v = centroid(total)
        grey = int(mean(total, 0) + 0.5)
        spacing = metric.spacing / np.sqrt(attention_near(cells.attention, u, v))
        weight = stiffness / (metric.area_weight * total.area + spacing * spacing)
        seed_x, seed_y = int(u + 0.5), int(v + 0.5)
        left, right = search_range(total.u_min, total.u_max, seed_x, spacing, width)
        top, bottom = search_range(total.v_min, total.v_max, seed_y, spacing, height)
        for x in range(left, right, WIDTH):
            for lane in range(WIDTH):
                lanes[lane] = spatial(x + lane - u, weight)
            sideways, searched = load(lanes, (0,)), first(right - x)
            for y in range(top, bottom):
                step = abs(load(cells.luminance, (y, x)) - grey) * gain >> 8
                step = at_most(step, GREATEST_STEP)
                distance = step * step + sideways + spatial(y - v, weight)
                distance = at_most(distance, GREATEST_DISTANCE)
                penalised = distance + (distance >> 4) * metric.crossing
                distance = where(crosses(cells, seed_x, seed_y, x, y), penalised, distance)
                nearest = load(distances, (y, x))
                wins = searched & (distance < nearest)
                store(distances, (y, x), where(wins, distance, nearest))
                store(labels, (y, x), where(wins, label, load(labels, (y, x))))


@inline
def search_range(low: int, high: int, seed: int, spacing: float, size: int) -> tuple[int, int]:
    """Return a region's extent and a quarter spacing more, within two spacings of its seed."""
    margin, reach = int(spacing / 4) + 1, int(2 * spacing) + 1
    return max(low - margin, seed - reach, 0), min(high + margin, seed + reach, size - 1) + 1


@inline
def crosses(cells: EncodedLevel, seed_x: int, seed_y: int, x: int, y: int) -> Flags:
    """Flag the cells to which both paths with one corner meet a contour, as the ray codes tell."""
    across, down = cells.across, cells.down
    row_first = load(across, (seed_y, x)) != across[seed_y, seed_x]
    row_first = row_first | (load(down, (y, x)) != load(down, (seed_y, x)))
    if down[y, seed_x] != down[seed_y, seed_x]:
        return row_first
    return row_first & (load(across, (y, x)) != across[y, seed_x])


@inline
def spatial(offset: float, weight: float) -> int:
    return int(min(weight * offset * offset, GREATEST_SPATIAL))


@inline
def at_most(lanes: Lanes, limit: int) -> Lanes:
    return where(lanes > limit, limit, lanes)
