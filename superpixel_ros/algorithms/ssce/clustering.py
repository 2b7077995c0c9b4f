"""The clustering, by the distance of Eq 16. Distances are kept squared."""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, uint64

from superpixel_ros.images.attention import NO_ATTENTION, attention_near
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside, store_inside
from superpixel_ros.kernels.lanes import WIDTH, Flags, first, lesser, where
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import inner_shape
from superpixel_ros.regions.pieces import Pieces, boxes_of

# Limits that keep a distance, penalty included, within 15 bits.
GREATEST_STEP = 127  # grey levels
GREATEST_SPATIAL = 8000.0  # along each axis
GREATEST_DISTANCE = 19_000
GREATEST_COMPACTNESS = 64.0  # beyond which grey is scaled down instead
FAR = 32767


class EncodedLevel(NamedTuple):
    """The first three planes are padded."""

    luminance: np.ndarray
    across: np.ndarray  # the ray codes along rows
    down: np.ndarray  # and along columns
    attention: np.ndarray = NO_ATTENTION


class Distance(NamedTuple):
    spacing: float  # the paper's S, in cells
    compactness: float  # its m, in grey levels
    area_weight: float = 1 / 5  # Eq 13, for a seed among five others of the mean area
    crossing: int = 11  # sixteenths added across a contour: (1 + gamma)² − 1, for gamma = 0.3


def cluster(
    keys: np.ndarray, seeds: Pieces, cells: EncodedLevel, metric: Distance, buffers: BufferPool
) -> None:
    """Give every cell of padded `keys` the number of the nearest seed, if one is within reach."""
    distances = buffers.array("ssce distances", keys.shape, np.uint16)
    offsets = np.empty((2, max(keys.shape) + WIDTH), np.uint16)
    assign(seeds.means, boxes_of(seeds), cells, metric, offsets, distances, keys)


@kernel
def assign(
    seeds: np.ndarray,
    boxes: np.ndarray,
    cells: EncodedLevel,
    metric: Distance,
    offsets: np.ndarray,
    distances: np.ndarray,
    keys: np.ndarray,
) -> None:
    height, width = inner_shape(keys)
    for y in range(1, height + 1):
        for x in range(1, width + 1, WIDTH):  # Nothing is nearer than a masked cell's 0.
            store_inside(distances, (y, x), where(load_inside(keys, (y, x)) == MASKED, 0, FAR))
    compactness = min(metric.compactness, GREATEST_COMPACTNESS)
    gain = int(256 * GREATEST_COMPACTNESS / max(metric.compactness, GREATEST_COMPACTNESS))
    stiffness = compactness * compactness * (1 + metric.area_weight)
    for label, seed in enumerate(seeds):
        box, grey = boxes[label], int(seed.grey + 0.5)
        spacing = metric.spacing / np.sqrt(attention_near(cells.attention, seed.x, seed.y))
        weight = float32(stiffness / (metric.area_weight * seed.area + spacing * spacing))
        seed_x, seed_y = int(seed.x + 1.5), int(seed.y + 1.5)
        left, right = search_range(box.left + 1, box.right + 1, seed_x, spacing, width)
        top, bottom = search_range(box.top + 1, box.bottom + 1, seed_y, spacing, height)
        weigh_offsets(left - 1 - seed.x, right - left, weight, offsets[0])
        weigh_offsets(top - 1 - seed.y, bottom - top, weight, offsets[1])
        for x in range(left, right, WIDTH):
            sideways, searched = load_inside(offsets, (0, x - left)), first(right - x)
            for y in range(top, bottom):
                step = abs(load_inside(cells.luminance, (y, x)) - grey) * gain >> 8
                step = lesser(step, GREATEST_STEP)
                distance = step * step + sideways + offsets[1, uint64(y - top)]
                distance = lesser(distance, GREATEST_DISTANCE)
                penalised = distance + (distance >> 4) * metric.crossing
                distance = where(crosses(cells, seed_x, seed_y, x, y), penalised, distance)
                nearest = load_inside(distances, (y, x))
                wins = searched & (distance < nearest)
                store_inside(distances, (y, x), where(wins, distance, nearest))
                store_inside(keys, (y, x), where(wins, label, load_inside(keys, (y, x))))


@inline
def search_range(low: int, high: int, seed: int, spacing: float, size: int) -> tuple[int, int]:
    """Return a region's extent and a quarter spacing more, within two spacings of its seed."""
    margin, reach = int(spacing / 4) + 1, int(2 * spacing) + 1
    return max(low - margin, seed - reach, 1), min(high + margin, seed + reach, size) + 1


@inline
def weigh_offsets(start: float, count: int, weight: np.float32, terms: np.ndarray) -> None:
    """Write the spatial term of `count` or more cells in a line, from an offset of `start` on."""
    for block in range(0, count, WIDTH):
        for lane in range(WIDTH):
            offset = float32(start + block) + float32(lane)
            term = min(weight * offset * offset, float32(GREATEST_SPATIAL))
            terms[uint64(block + lane)] = int32(term)


@inline
def crosses(cells: EncodedLevel, seed_x: int, seed_y: int, x: int, y: int) -> Flags:
    """Flag the cells to which both paths with one corner meet a contour, as the ray codes tell."""
    across, down = cells.across, cells.down
    seed, corner = (uint64(seed_y), uint64(seed_x)), (uint64(y), uint64(seed_x))
    row_first = load_inside(across, (seed_y, x)) != across[seed]
    own_column = load_inside(down, (y, x))
    row_first = row_first | (own_column != load_inside(down, (seed_y, x)))
    column_first = (load_inside(across, (y, x)) - across[corner]) | (down[corner] ^ down[seed])
    return row_first & (column_first != 0)
