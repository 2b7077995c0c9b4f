"""Find where a patch of one thumbnail lies in another, by the least mean absolute difference.

A *patch* has a row for each span of WIDTH cells: their values, and then the span's row and column.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside, store_inside
from superpixel_ros.kernels.lanes import WIDTH, Lanes, first, lesser, total, where
from superpixel_ros.temporal.thumbnails import MARGIN, UNKNOWN

ROW, COLUMN = WIDTH, WIDTH + 1
MOST_SPANS = 256  # More would overflow the sums.
MOST_STEPS = 8  # of a diamond search
NOISE = 0.5  # grey levels of difference that are no evidence of motion
NO_MATCH = 1e9

Match = tuple[float, int, int]  # the difference, cells down, cells right
Tally = tuple[Lanes, Lanes]  # absolute differences, and how many there are


class Pair(NamedTuple):
    """Two frames' thumbnails of one size."""

    now: np.ndarray
    before: np.ndarray
    factor: int
    wraps: bool
    brighter: int  # grey levels, by a change of exposure


def new_patch(spans: int) -> np.ndarray:
    return np.empty((spans, WIDTH + 2), np.uint16)


@inline
def width_of(pair: Pair) -> int:
    return int(pair.now.shape[1] - 2 * MARGIN)


@inline
def take_span(pair: Pair, y: int, x: int, patch: np.ndarray, span: int) -> None:
    store_inside(patch, (span, 0), load_inside(pair.now, (y, MARGIN + x)))
    patch[span, ROW], patch[span, COLUMN] = y, MARGIN + x


@kernel
def difference(pair: Pair, patch: np.ndarray, down: int, right: int, fewest: int) -> float:
    """Return the mean absolute difference under a shift. Over `fewest` cells, it may be chance."""
    tally = no_tally()
    for span in range(len(patch)):
        tally = tallied(tally, pair, *shifted_span(pair, patch, span, down, right))
    return mean_of(tally, fewest)


@inline
def differences_around(
    pair: Pair, patch: np.ndarray, down: int, right: int, fewest: int
) -> tuple[float, float, float, float]:
    """Return `difference` one cell above, below, left and right of a shift, in one pass."""
    a = b = c = d = no_tally()
    for span in range(len(patch)):
        cells, y, x = shifted_span(pair, patch, span, down, right)
        a, b = tallied(a, pair, cells, y - 1, x), tallied(b, pair, cells, y + 1, x)
        c, d = tallied(c, pair, cells, y, x - 1), tallied(d, pair, cells, y, x + 1)
    return mean_of(a, fewest), mean_of(b, fewest), mean_of(c, fewest), mean_of(d, fewest)


@inline
def shifted_span(
    pair: Pair, patch: np.ndarray, span: int, down: int, right: int
) -> tuple[Lanes, int, int]:
    y, x = int64(patch[span, ROW]) + down, int64(patch[span, COLUMN]) + right
    return load_inside(patch, (span, 0)), y, (x - 1) % width_of(pair) + 1 if pair.wraps else x


@inline
def no_tally() -> Tally:
    return where(first(0), 0, 0), where(first(0), 0, 0)


@inline
def tallied(tally: Tally, pair: Pair, cells: Lanes, y: int, x: int) -> Tally:
    """Compare cells with those at a place in the frame before."""
    if uint64(y) >= uint64(len(pair.before)) or uint64(x) > uint64(width_of(pair) + MARGIN):
        return tally
    before = load_inside(pair.before, (y, x))
    both = lesser(cells, before) != UNKNOWN
    gaps = where(both, abs(cells - pair.brighter - before), 0)
    return tally[0] + gaps, tally[1] - where(both, -1, 0)


@inline
def mean_of(tally: Tally, fewest: int) -> float:
    known = total(tally[1])
    return total(tally[0]) / known if known > fewest else NO_MATCH


@inline
def better(pair: Pair, patch: np.ndarray, best: Match, down: int, right: int, fewest: int) -> Match:
    if down == best[1] and right == best[2]:
        return best
    found = difference(pair, patch, down, right, fewest)
    return (found, down, right) if found < best[0] else best


@kernel
def diamond_search(
    pair: Pair, patch: np.ndarray, best: Match, fewest: int
) -> tuple[Match, float, float]:
    """Step to the best shift next door until none is better. Return it, and to a fraction too."""
    for _ in range(MOST_STEPS):
        here, y, x = best
        up, down, left, right = differences_around(pair, patch, y, x, fewest)
        for each in ((up, y - 1, x), (down, y + 1, x), (left, y, x - 1), (right, y, x + 1)):
            best = each if each[0] < best[0] else best
        if best[0] == here:
            return best, y + subpixel_offset(up, here, down), x + subpixel_offset(left, here, right)
    return best, float(best[1]), float(best[2])


@inline
def subpixel_offset(before: float, here: float, after: float) -> float:
    """Return where the tip of a V through three evenly spaced values lies, from the middle one."""
    slope = max(before, after) - here
    if slope < NOISE / 4 or max(before, after) == NO_MATCH:
        return 0.0
    return (before - after) / (2 * slope)
