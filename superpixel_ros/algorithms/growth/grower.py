"""Non-iterative clustering: regions grow from seeds, and the cheapest cell on offer joins next.

Achanta and Süsstrunk, "Superpixels and polygons using simple non-iterative clustering", 2017.
The queue is a list of cells per cost. Cells of one cost join as a batch, in four short loops
whose branches the CPU can predict.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import float32, int64, uint32, uint64

from superpixel_ros.algorithms.growth.grid import Space, cells_per_row, seed_spacing, space_of
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.images.attention import NO_ATTENTION
from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, Level
from superpixel_ros.kernels.clock import NEVER, now_ns
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import MASKED

GROWTH_CHROMA = 1.5 * CHROMA_WEIGHT  # in the distance by which regions grow
BATCH = 256  # cells that join between two looks at the clock
SWEEP_SHARE = 0.15  # what filling the gaps costs per cell, as a share of what growing does
COST_BITS = 3  # the cost rises by 2 ** COST_BITS when the squared distance doubles
NO_CELLS = read_only(np.empty((0, 0), np.uint8))

FEATURES = ("luma", "blue", "red", "x", "y", "z")
MOST_EXTRAS = 2  # planes besides colour: a level's fourth, and texture
REGION = np.dtype(
    [(name, np.float32) for name in (*FEATURES, "area", "deviation", "tightness", "attention")]
    + [("extras", np.float32, MOST_EXTRAS)]
)
CELL = np.dtype([(name, np.uint8) for name in ("luma", "blue", "red", "barrier")])
ENTRY = np.dtype([("u", np.uint16), ("v", np.uint16), ("next", np.uint32)])
OFFER = np.dtype([("u", np.uint16), ("v", np.uint16), ("claim", np.uint32)])

# The best claim on each cell is packed into a uint32, so that the lower number wins.
# From the top: 11 bits of cost (0 once the cell has joined), 5 of barrier, 16 of label.
COST_SHIFT = 21
COSTS = 1 << 11
BARRIER_SHIFT = 16
MAX_BARRIER = 31
LABEL_BITS = 0xFFFF
JOINED = (1 << COST_SHIFT) - 1  # the highest claim with no cost
UNCLAIMED = 0xFFFFFFFF

STEP = 1 << 16  # one cell of distance, above the label, while the gaps are filled


class Metric(NamedTuple):
    """What the distance from a cell to a region counts besides colour. Empty arrays are off."""

    compactness: float  # the luma difference that costs as much as lying one seed spacing away
    texture: np.ndarray = NO_CELLS  # uint8 per cell, in units of luma
    barriers: np.ndarray = NO_CELLS  # uint8 per cell: cost added from there on, to MAX_BARRIER
    tightness: np.ndarray = np.empty(0, np.float32)  # space's weight, by colour's mean deviation


class Cells(NamedTuple):
    """A level as the grower reads it, and the claims that it writes."""

    packed: np.ndarray  # CELL: an offer reads one place in memory, not four
    extras: np.ndarray  # further planes, which count as luma does
    row_scale: np.ndarray
    wraps: bool
    space: Space
    tightness: np.ndarray
    attention: np.ndarray  # Distances count in seed spacings, which shrink as this grows.
    claims: np.ndarray


class Queue(NamedTuple):
    """A linked list of cells for each cost. Entry 0 ends a list."""

    heads: np.ndarray
    entries: np.ndarray


class GrowthLimits(NamedTuple):
    cells: int  # that can join at all
    steps: int
    deadline_ns: int


def grow(task: Task, seeds: np.ndarray, metric: Metric) -> tuple[Partition, np.ndarray]:
    """Grow one region from each seed, a distinct valid cell (u, v). A step is one cell joining.

    Also return each REGION.
    """
    level = task.level
    height, width = level.colour.shape[1:]
    cell_height = metric.compactness / seed_spacing(level, len(seeds))
    extras = level.colour[COLOUR_PLANES:]
    if metric.texture.size:
        extras = np.concatenate([extras, metric.texture[None]])
    barriers = metric.barriers if metric.barriers.size else np.zeros((height, width), np.uint8)
    cells = Cells(
        cv2.merge([*level.colour[:COLOUR_PLANES], barriers]).view(CELL).reshape(height, width),
        read_only(extras),
        read_only(level.row_scale),
        bool(level.wraps),
        space_of(level, task.options, cell_height),
        metric.tightness,
        NO_ATTENTION if task.attention is None else read_only(task.attention),
        open_claims(level.valid, height, width),
    )
    limits = GrowthLimits(int(cells_per_row(level).sum()), task.max_steps, task.deadline_ns)
    # Each side between two cells carries at most one offer.
    queue = Queue(np.zeros(COSTS, np.uint32), np.empty(2 * limits.cells + len(seeds) + 2, ENTRY))
    regions = np.zeros(len(seeds), REGION)
    regions["attention"] = 1 if task.attention is None else task.attention[seeds[:, 1], seeds[:, 0]]
    batch, offers = np.empty(BATCH, OFFER), np.empty(4 * BATCH + 1, OFFER)
    steps, cut = run(cells, seeds, regions, queue, batch, offers, limits)
    labels = settled_labels(cells.claims, level, complete=steps == limits.cells)
    if cut:
        return Partition(labels, len(seeds), steps, "deadline"), regions
    # Islands that had no seed count as grown.
    return Partition(labels, len(seeds), limits.cells, "count"), regions


@kernel
def run(
    cells: Cells,
    seeds: np.ndarray,
    regions: np.ndarray,
    queue: Queue,
    batch: np.ndarray,
    offers: np.ndarray,
    limits: GrowthLimits,
) -> tuple[int, bool]:
    """Grow until nothing is on offer or a limit is reached. Return the steps, and if it was cut."""
    started_ns: int = now_ns()
    used = 1
    for label in range(len(seeds)):
        u, v = seeds[label, 0], seeds[label, 1]
        cells.claims[v, u] = 1 << COST_SHIFT | label
        used = push(queue, used, u, v, 1, True)
    steps, cost, next_look = 0, 1, 0
    while cost < COSTS and steps < limits.cells:
        if not queue.heads[cost]:
            cost += 1
            continue
        if steps >= limits.steps:
            return steps, True
        if steps >= next_look:
            if out_of_time(limits, started_ns, steps, cells.claims.size):
                return steps, True
            next_look = steps + BATCH // 2
        size = pop_batch(queue, cost, cells.claims, batch, min(BATCH, limits.steps - steps))
        offered = 0
        for i in range(size):
            join(cells, regions, batch[i])
            offered = list_neighbours(cells, batch[i], offers, offered)
        for i in range(offered):
            price(cells, regions, offers[i])
        for i in range(offered):
            used = bid(cells.claims, queue, used, offers[i], cost)
        steps += size
    return steps, False


@inline
def out_of_time(limits: GrowthLimits, started_ns: int, steps: int, swept: int) -> bool:
    """Tell whether filling the gaps must start now, judging its cost by the pace so far."""
    sweep = SWEEP_SHARE * swept
    if limits.deadline_ns == NEVER or limits.cells - steps < sweep:
        return False
    now: int = now_ns()
    return now + int(sweep * (now - started_ns) / (steps + 4 * BATCH)) >= limits.deadline_ns


@inline
def push(queue: Queue, used: int, u: int, v: int, cost: int, wanted: bool) -> int:
    """List a cell if it is wanted, and return the entries now used. Cost 0 takes the unwanted."""
    entry, head = queue.entries[uint64(used)], uint64(cost * wanted)
    entry.u, entry.v, entry.next = u, v, queue.heads[head]
    queue.heads[head] = used
    return used + wanted


@inline
def pop_batch(queue: Queue, cost: int, claims: np.ndarray, batch: np.ndarray, most: int) -> int:
    """Move cells of one cost into the batch, marked as joined, and return how many."""
    size, head = 0, queue.heads[cost]
    while head and size < most:
        entry, cell = queue.entries[head], batch[uint64(size)]
        claim = claims[entry.v, entry.u]
        claims[entry.v, entry.u] = claim & JOINED
        cell.u, cell.v, cell.claim = entry.u, entry.v, claim & JOINED
        size += claim > JOINED  # Otherwise a cheaper entry came first.
        head = entry.next
    queue.heads[cost] = head
    return size


@inline
def differences(cells: Cells, region: np.record, u: int, v: int) -> tuple:
    """Return a cell's FEATURES less a region's means."""
    colour, space = cells.packed[v, u], cells.space
    return (
        float32(colour.luma) - region.luma,
        float32(colour.blue) - region.blue,
        float32(colour.red) - region.red,
        space.radius[v] * space.x[u] - region.x,
        space.y[v] - region.y,
        space.radius[v] * space.z[u] - region.z,
    )


@inline
def squared_colour(luma: np.float32, blue: np.float32, red: np.float32) -> np.float32:
    return luma * luma + float32(GROWTH_CHROMA**2) * (blue * blue + red * red)


@inline
def join(cells: Cells, regions: np.ndarray, cell: np.record) -> None:
    """Move a region's means towards its new cell."""
    region = regions[uint64(cell.claim & LABEL_BITS)]
    luma, blue, red, x, y, z = differences(cells, region, cell.u, cell.v)
    first, area = region.area == 0, float32(cells.row_scale[cell.v])
    region.area += area
    share = area / region.area
    region.luma += share * luma
    region.blue += share * blue
    region.red += share * red
    region.x += share * x
    region.y += share * y
    region.z += share * z
    for plane in range(min(len(cells.extras), MOST_EXTRAS)):
        region.extras[plane] += share * (cells.extras[plane, cell.v, cell.u] - region.extras[plane])
    tightness = cells.tightness
    if tightness.size:
        deviation = float32(0) if first else np.sqrt(squared_colour(luma, blue, red))
        region.deviation += share * (deviation - region.deviation)
        region.tightness = tightness[min(int(region.deviation), len(tightness) - 1)]


@inline
def list_neighbours(cells: Cells, cell: np.record, offers: np.ndarray, offered: int) -> int:
    """Add to the offers those of a cell's four neighbours that are still open."""
    height, width = cells.claims.shape
    u, v = int64(cell.u), int64(cell.v)
    # Off the frame, a cell's neighbour is the cell itself, which has joined.
    left = u - 1 if u > 0 else (width - 1 if cells.wraps else u)
    right = u + 1 if u < width - 1 else (0 if cells.wraps else u)
    for x, y in ((left, v), (right, v), (u, max(v - 1, 0)), (u, min(v + 1, height - 1))):
        offer = offers[uint64(offered)]
        offer.u, offer.v, offer.claim = x, y, cell.claim
        offered += cells.claims[uint64(y), uint64(x)] > JOINED
    return offered


@inline
def price(cells: Cells, regions: np.ndarray, offer: np.record) -> None:
    """Add the cost, and any barrier that is met, to an offer's claim."""
    u, v, label = offer.u, offer.v, offer.claim & LABEL_BITS
    region = regions[uint64(label)]
    luma, blue, red, x, y, z = differences(cells, region, u, v)
    space = x * x + y * y + z * z
    if cells.tightness.size:
        space *= region.tightness
    if cells.attention.size:
        space *= max(cells.attention[v, u], region.attention)
    squared = squared_colour(luma, blue, red)
    for plane in range(min(len(cells.extras), MOST_EXTRAS)):
        gap = cells.extras[plane, v, u] - region.extras[plane]
        squared += gap * gap
    barrier = max(offer.claim >> BARRIER_SHIFT & MAX_BARRIER, cells.packed[v, u].barrier)
    cost = logarithm(squared + space) + barrier
    offer.claim = cost << COST_SHIFT | barrier << BARRIER_SHIFT | label


@inline
def bid(claims: np.ndarray, queue: Queue, used: int, offer: np.record, floor: int) -> int:
    """Queue a priced cell if no claim on it is cheaper."""
    u, v, claim = offer.u, offer.v, int64(offer.claim)
    cost, rival = claim >> COST_SHIFT, int64(claims[v, u])
    claims[v, u] = min(claim, rival)
    return push(queue, used, u, v, max(cost, floor), cost < rival >> COST_SHIFT)


@inline
def logarithm(squared_distance: np.float32) -> int:
    """Return a cost from 2 up, read off the float's exponent and leading bits."""
    bits = int(np.float32(squared_distance + float32(1)).view(np.uint32))
    return (bits >> (23 - COST_BITS)) - (127 << COST_BITS) + 2


def open_claims(valid: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the claims before growth. Masked cells have joined, so nothing grows into them."""
    if valid.size:
        return np.where(valid, np.uint32(UNCLAIMED), np.uint32(MASKED))
    return np.full((height, width), UNCLAIMED, np.uint32)


def settled_labels(claims: np.ndarray, level: Level, complete: bool) -> np.ndarray:
    """Turn claims into labels. Unless all cells have joined, the rest take the nearest claim."""
    if complete:
        return claims.astype(np.uint16)
    fill_gaps(claims, bool(level.wraps))
    labels = claims.astype(np.uint16)
    if level.valid.size:
        labels[level.valid == 0] = MASKED
    return labels


@kernel
def fill_gaps(claims: np.ndarray, wraps: bool) -> None:
    """Spread labels by city-block distance, which keeps each region in one piece."""
    height, width = claims.shape
    for v in range(height):
        row = claims[v]
        for u in range(width):
            label = row[u] & LABEL_BITS
            row[u] = UNCLAIMED if label == MASKED else label
        carry_along(row, wraps)
        carry_along(row[::-1], wraps)
    for turn in range(1, 2 * height - 1):  # down the rows, then up again
        row = claims[min(turn, 2 * height - 2 - turn)]
        before = claims[min(turn - 1, 2 * height - 1 - turn)]
        for u in range(width):
            farther = uint32(min(before[u], uint32(UNCLAIMED - STEP - 1)) + STEP)
            row[u] = min(row[u], farther)


@inline
def carry_along(row: np.ndarray, wraps: bool) -> None:
    """Carry the nearest label along a row, and on over the seam for as long as it is nearest."""
    reach = uint64(UNCLAIMED)
    for u in range(len(row)):
        reach = min(reach + uint64(STEP), uint64(row[u]))
        row[u] = reach
    for u in range(len(row) if wraps else 0):
        reach += uint64(STEP)
        if reach >= row[u]:
            break
        row[u] = reach
