"""How the picture moved since the last frame: as a whole, block by block, and region by region.

Every shift leads from where something is to where it was.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import (
    load,
    load_inside,
    load_pairs,
    load_quads,
    store_inside,
)
from superpixel_ros.kernels.lanes import WIDTH, first, greater, lesser, lowest, total, where
from superpixel_ros.temporal.matching import (
    MOST_SPANS,
    NO_MATCH,
    NOISE,
    Pair,
    better,
    diamond_search,
    difference,
    new_patch,
    take_span,
    width_of,
)
from superpixel_ros.temporal.thumbnails import MARGIN, UNKNOWN, Thumbnails

REACH = 4  # The largest motion is the frame's size over this.
BLOCK_ROWS = 8  # A block has so many rows of WIDTH cells.
REGION_SPANS = 8
NEAR = 6  # pixels; at least 3 cells
# The blocks, down and right from a region's own, whose motion it may have.
NEIGHBOURS = (-1, 0), (1, 0), (0, -1), (0, 1), (1, 1), (-1, -1), (1, -1), (-1, 1), (2, 0), (-2, 0)
NEAREST = 1  # cells; a search from one shift finds any other that is so near
OWN_MOTION = 0.95  # A part moves on its own if that leaves less than this share of its difference,
CLEARLY = 0.65  # and a block takes its labels along if it leaves less than this.
ROUNDING = 0.75  # cells; a block that is nearer to the whole frame's shift moves with that
STILL = 0.1  # cells; less motion than this is noise, which would add up to a drift
CUT = 0.29  # of two frames' summed contrast; a larger difference than this is another scene
LEAST_CUT = 5.0  # grey levels of difference; less may be the noise of an empty scene


class Motion(NamedTuple):
    down: float  # pixels, of the whole picture
    right: float
    blocks: np.ndarray  # int32, rows × columns × 3: pixels further down and right; 1 if clear
    factor: int  # of the blocks' cells
    fine: Pair
    unrest: float  # the share of the blocks that clearly move on their own

    def is_still(self) -> bool:
        return not (self.down or self.right or self.unrest)


def find_motion(now: Thumbnails, before: Thumbnails, wraps: bool) -> Motion | None:
    """Return the motion between two frames of one size, or None if they show different scenes."""
    brighter = round(now.mean - before.mean)
    fine, middle, coarse = (
        Pair(one.cells, other.cells, one.factor, wraps, brighter)
        for one, other in zip(now.levels, before.levels, strict=True)
    )
    patch = new_patch(MOST_SPANS)
    down, right = match_frame((coarse, middle, fine), patch)
    height, width = middle.now.shape
    blocks = np.zeros((-(-height // BLOCK_ROWS), -(-width // WIDTH) - 2, 3), np.int32)
    left_over = match_blocks(middle, down, right, patch, blocks)
    if left_over > max(CUT * (now.contrast + before.contrast), LEAST_CUT):
        return None
    unrest = 3 * np.count_nonzero(blocks[..., 2]) / blocks.size
    return Motion(down, right, blocks, middle.factor, fine, unrest)


@kernel
def match_frame(pairs: tuple[Pair, Pair, Pair], room: np.ndarray) -> tuple[float, float]:
    """Return the shift of the whole frame, from a full search at the coarsest level."""
    down = right = 0.0
    for pair in pairs:
        height, width, zero = len(pair.now), width_of(pair), int64(0)
        across = -(-width // WIDTH)
        spans = min(height * across, len(room) * pairs[2].factor // pair.factor)
        for span in range(spans):
            take_span(pair, span * height // spans, span % across * WIDTH, room, span)
        patch = room[:spans]
        best = still = difference(pair, patch, zero, zero, spans), zero, zero
        y, x = in_cells(pair, down, right)
        best = better(pair, patch, best, y, x, spans)
        if pair.factor == pairs[0].factor:
            for y in range(-(height // REACH), height // REACH + 1, 2):
                for x in range(-(width // REACH), width // REACH + 1, 2):
                    best = better(pair, patch, best, y, x, spans)
        best, down, right = diamond_search(pair, patch, best, spans)
        if max(abs(down), abs(right)) > ROUNDING and best[0] + NOISE / 4 > still[0]:
            down = right = 0.0
        elif pair.factor == pairs[2].factor:  # So few spans are lopsided even against themselves.
            _, lower, further = diamond_search(at_rest(pair), patch, (0.0, zero, zero), spans)
            down, right = down - lower, right - further
        down = pair.factor * (down if abs(down) > STILL else 0.0)
        right = pair.factor * (right if abs(right) > STILL else 0.0)
    return down, right


@kernel
def match_blocks(
    pair: Pair, down: float, right: float, room: np.ndarray, blocks: np.ndarray
) -> float:
    """Fill in the blocks, given the whole frame's shift. Return the mean difference left over."""
    summed, matched, factor, zero = 0.0, 0, pair.factor, int64(0)
    y, x = in_cells(pair, down, right)
    for row, column in np.ndindex(blocks.shape[:2]):
        patch = room[: min(BLOCK_ROWS, len(pair.now) - row * BLOCK_ROWS)]
        for span in range(len(patch)):
            take_span(pair, row * BLOCK_ROWS + span, column * WIDTH, patch, span)
        fewest = 2 * len(patch)
        along = difference(pair, patch, y, x, fewest)
        if along == NO_MATCH:
            continue
        best = better(pair, patch, (along, y, x), zero, zero, fewest)
        for near in (blocks[max(row - 1, 0), column], blocks[row, max(column - 1, 0)]):
            if near[0] or near[1]:
                guess = in_cells(pair, down + near[0], right + near[1])
                best = better(pair, patch, best, guess[0], guess[1], fewest)
        best, lower, further = diamond_search(pair, patch, best, fewest)
        summed, matched = summed + best[0], matched + 1
        lower, further = lower * factor - down, further * factor - right
        if max(abs(lower), abs(further)) > ROUNDING * factor:
            along -= rounding_difference(pair, patch, down / factor - y, right / factor - x)
            if is_own(best[0], along):
                blocks[row, column, 0], blocks[row, column, 1] = round(lower), round(further)
                blocks[row, column, 2] = best[0] + NOISE < CLEARLY * along
    return summed / max(matched, 1)


@inline
def rounding_difference(pair: Pair, patch: np.ndarray, down: float, right: float) -> float:
    """Return how much of a difference comes of a shift's being off by such parts of a cell."""
    itself, zero = at_rest(pair), int64(0)
    below = difference(itself, patch, zero + 1, zero, zero)
    return (abs(down) * below + abs(right) * difference(itself, patch, zero, zero + 1, zero)) / 2


@inline
def at_rest(pair: Pair) -> Pair:
    return Pair(pair.now, pair.now, pair.factor, pair.wraps, int64(0))


@inline
def is_own(found: float, along: float) -> bool:
    return found + NOISE < OWN_MOTION * along


@inline
def largest_change(motion: Motion, v: int, u: int) -> int:
    """Return by how many grey levels a cell near a pixel differs from all that it may stem from."""
    pair, largest = motion.fine, where(first(0), 0, 0)
    down, right = motion.down / pair.factor, motion.right / pair.factor
    (height, width), near = pair.now.shape, max(NEAR // pair.factor, 3)
    top, x = v // pair.factor - near, MARGIN + min(u // pair.factor, width_of(pair)) - near
    for y in range(max(top, 0), min(top + 2 * near + 1, height)):
        cells, darkest, brightest = load_inside(pair.now, (y, x)), largest * 0 + 255, largest * 0
        for row in (math.floor(y + down), math.ceil(y + down)):
            for column in (math.floor(x + right), math.ceil(x + right)):
                place = min(max(row, 0), height - 1), min(max(column, 0), width - WIDTH)
                was = load_inside(pair.before, place)
                darkest, brightest = lesser(darkest, was), greater(brightest, was)
        value, overshoot = cells - pair.brighter, brightest - darkest  # of an edge between cells
        outside = greater(darkest - value, value - brightest) - overshoot
        largest = greater(largest, where(first(2 * near + 1) & (cells != UNKNOWN), outside, 0))
    return ~lowest(~largest)


def region_motion(motion: Motion, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return regions × 2 float32: the pixels that each has moved right and down."""
    places = np.array([regions[name] for name in ("u", "v", "v_min", "v_max")], np.int64)
    moves = np.empty((len(regions), 2), np.float32)
    guesses = np.empty((*motion.blocks.shape[:2], len(NEIGHBOURS) + 3, 2), np.int64)
    match_regions(motion, labels, places, guesses, new_patch(REGION_SPANS), moves)
    return moves


@kernel
def match_regions(
    motion: Motion,
    labels: np.ndarray,
    places: np.ndarray,
    guesses: np.ndarray,
    room: np.ndarray,
    moves: np.ndarray,
) -> None:
    """Match each region's own pixels, starting from the motion of the blocks around it."""
    pair, factor = motion.fine, motion.fine.factor
    for row, column in np.ndindex(guesses.shape[:2]):
        list_guesses(motion, row, column, guesses[row, column])
    for label in range(len(moves)):
        u, v, top, bottom = places[:, label]
        patch, cells = take_region(pair, labels, label, u, top, bottom, room)
        row, column = int(v / (BLOCK_ROWS * motion.factor)), int(u / (WIDTH * motion.factor))
        (down, right), shifts = block_shift(motion, row, column), guesses[row, column]
        y, x = shifts[0, 0], shifts[0, 1]
        best = along = difference(pair, patch, y, x, cells // 2), y, x
        if NOISE < along[0] < NO_MATCH:
            for guess in range(1, shifts[-1, 0]):
                best = better(pair, patch, best, shifts[guess, 0], shifts[guess, 1], cells // 2)
            best, lower, further = diamond_search(pair, patch, best, cells // 2)
            if is_own(best[0], along[0]):
                down, right = lower * factor, further * factor
        moves[label, 0], moves[label, 1] = 0 - right, 0 - down


@inline
def list_guesses(motion: Motion, row: int, column: int, shifts: np.ndarray) -> None:
    """List the distinct shifts of a block, those near it and the frame. The last row counts."""
    shifts[0, 0], shifts[0, 1] = in_cells(motion.fine, *block_shift(motion, row, column))
    count = 1
    for guess in range(len(NEIGHBOURS) + 1):
        shift = motion.down, motion.right
        if guess < len(NEIGHBOURS):
            shift = block_shift(motion, row + NEIGHBOURS[guess][0], column + NEIGHBOURS[guess][1])
        y, x = shifts[count, 0], shifts[count, 1] = in_cells(motion.fine, *shift)
        is_new = True
        for known in shifts[:count]:
            is_new &= abs(known[0] - y) + abs(known[1] - x) > NEAREST
        count += is_new
    shifts[-1, 0] = count


@inline
def block_shift(motion: Motion, row: int, column: int) -> tuple[float, float]:
    """Return the whole shift of a block, or of the nearest one, in pixels."""
    rows, columns, _ = motion.blocks.shape
    block = motion.blocks[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)]
    return motion.down + block[0], motion.right + block[1]


@inline
def in_cells(pair: Pair, down: float, right: float) -> tuple[int, int]:
    scale = 1 / pair.factor
    return int64(np.rint(down * scale)), int64(np.rint(right * scale))


@inline
def take_region(
    pair: Pair, labels: np.ndarray, label: int, u: int, top: int, bottom: int, room: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return a patch of a region's cells around column `u`, and their number."""
    factor, cells = pair.factor, where(first(0), 0, 0)
    top, rows = top // factor, bottom // factor - top // factor + 1
    patch = room[: min(rows, len(room))]
    left = max(min(u // factor - WIDTH // 2, width_of(pair) - WIDTH), 0)
    step = rows / len(patch)
    for span in range(len(patch)):
        y = top + int((span + 0.5) * step)
        place = min(y * factor + factor // 2, len(labels) - 1), left * factor
        if factor == 1:
            owners = load(labels, place)
        else:
            owners = load_pairs(labels, place)[1] if factor == 2 else load_quads(labels, place)[2]
        take_span(pair, y, left, patch, span)
        values = where(owners == label, load_inside(patch, (span, 0)), UNKNOWN)
        store_inside(patch, (span, 0), values)
        cells = cells + where(values != UNKNOWN, 1, 0)
    return patch, total(cells)
