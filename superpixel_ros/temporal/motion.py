"""How the picture moved since the last frame, as a whole and block by block, and what changed."""

from typing import NamedTuple

import numpy as np
from numba import int64

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside, store_inside
from superpixel_ros.kernels.lanes import WIDTH, first, total, where
from superpixel_ros.temporal.thumbnail import COARSER, REACH, UNKNOWN, Thumbnail

BLOCK = WIDTH  # cells a side
SAMPLED_ROWS = 16  # at most, to compare whole frames
NOISE = 0.5  # grey levels of difference that are no evidence of motion
OWN_MOTION = 0.8  # A block moves on its own if that leaves less than this share of difference.
ROUNDING = 0.75  # cells; a block that is nearer to the whole frame's shift moves with that
STILL = 0.03  # cells; less motion than this is noise, which would add up to a drift
CHANGE = 6  # grey levels in Y, Cb and Cr together by which a cell may differ, besides its noise
PIXEL_NOISE = 16  # the same for one pixel; averaging lowers it
FEWEST_CHANGES = 3  # cells, for a block to count as changed
CUT = 0.29  # of two frames' summed contrast; more difference than this is another scene
LEAST_CUT = 5.0  # grey levels of difference; less may be the noise of an empty scene
NO_MATCH = 1e9

# Pixels from where a block is to where it was, beyond the motion of the whole frame.
BLOCK_MOTION = np.dtype(
    [("down", np.int32), ("right", np.int32), ("changed", np.bool_)], align=True
)


class Motion(NamedTuple):
    down: float  # pixels from where the whole picture is to where it was
    right: float
    blocks: np.ndarray  # a BLOCK_MOTION each, rows × columns
    block_size: int  # pixels

    def is_general(self) -> bool:
        """Tell whether most of the picture has changed, and not only moved as a whole."""
        return 2 * int(np.count_nonzero(self.blocks["changed"])) > self.blocks.size


class Pair(NamedTuple):
    """One level of two thumbnails."""

    now: np.ndarray
    before: np.ndarray
    height: int
    width: int
    brighter: int  # grey levels


Window = tuple[int, int, int, int, int]  # top, left, bottom, right, and the step between rows
Match = tuple[float, int, int]  # mean difference, cells down, cells right


def find_motion(now: Thumbnail, before: Thumbnail) -> Motion | None:
    """Return the motion between two frames of one size, or None if they show different scenes.

    Where a still camera saw no change, `now` takes on the older picture, so slow changes add up.
    """
    factor, height, width = now.factor, now.height, now.width
    brighter = round(now.mean - before.mean)
    coarse = Pair(now.coarse, before.coarse, -(-height // COARSER), -(-width // COARSER), brighter)
    fine = Pair(now.fine, before.fine, height, width, brighter)
    blocks = np.zeros((-(-height // BLOCK), -(-width // BLOCK)), BLOCK_MOTION)
    down, right = match_whole(coarse, fine)
    left_over = match_blocks(fine, down, right, factor, blocks)
    if left_over > max(CUT * (now.contrast + before.contrast), LEAST_CUT):
        return None
    if not (down or right or brighter):
        hold(fine, blocks)
    return Motion(down * factor, right * factor, blocks, BLOCK * factor)


@kernel
def match_whole(coarse: Pair, fine: Pair) -> tuple[float, float]:
    """Return the shift of the whole frame, to a fraction of a cell."""
    zero = int64(0)
    window = zero, zero, coarse.height, coarse.width, 1 + coarse.height // SAMPLED_ROWS
    best = mean_abs_difference(coarse, window, zero, zero) - NOISE / 2, zero, zero
    for y in range(-(coarse.height // REACH), coarse.height // REACH + 1, 2):
        for x in range(-(coarse.width // REACH), coarse.width // REACH + 1, 2):
            best = better(coarse, window, best, y, x)

    best = diamond_search(coarse, window, best)
    window = zero, zero, fine.height, fine.width, 1 + fine.height // SAMPLED_ROWS
    still = mean_abs_difference(fine, window, zero, zero), zero, zero
    guess = better(fine, window, (NO_MATCH, zero, zero), COARSER * best[1], COARSER * best[2])
    best = diamond_search(fine, window, guess)
    _, y, x = best if best[0] + NOISE / 4 < still[0] else still
    window = zero, zero, fine.height, fine.width, int64(1)
    here = mean_abs_difference(fine, window, y, x)
    lower = subpixel_offset(
        mean_abs_difference(fine, window, y - 1, x),
        here,
        mean_abs_difference(fine, window, y + 1, x),
    )
    further = subpixel_offset(
        mean_abs_difference(fine, window, y, x - 1),
        here,
        mean_abs_difference(fine, window, y, x + 1),
    )
    return y + lower, x + further


@kernel
def match_blocks(pair: Pair, down: float, right: float, factor: int, blocks: np.ndarray) -> float:
    """Fill in the blocks, given the whole frame's shift. Return the mean difference left."""
    summed, matched, y, x = 0.0, 0, round(down), round(right)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            block, top, left = blocks[row, column], row * BLOCK, column * BLOCK
            window = (
                top,
                left,
                min(top + BLOCK, pair.height),
                min(left + BLOCK, pair.width),
                int64(2),
            )
            best = along = mean_abs_difference(pair, window, y, x), y, x
            block.changed = has_changed(pair, window, y, x, CHANGE + PIXEL_NOISE // factor)
            if along[0] == NO_MATCH:
                continue
            if block.changed:
                for near in (blocks[max(row - 1, 0), column], blocks[row, max(column - 1, 0)]):
                    if near.down or near.right:
                        guess = round(down + near.down / factor), round(right + near.right / factor)
                        best = better(pair, window, best, guess[0], guess[1])
                best = diamond_search(pair, window, best)
            apart = max(abs(best[1] - down), abs(best[2] - right))
            if apart > ROUNDING and best[0] + NOISE < OWN_MOTION * along[0]:
                block.down = round((best[1] - down) * factor)
                block.right = round((best[2] - right) * factor)
            summed, matched = summed + best[0], matched + 1
    return summed / max(matched, 1)


@inline
def has_changed(pair: Pair, block: Window, down: int, right: int, tolerance: int) -> bool:
    """Tell whether a block's cells differ under a shift, or have come into view."""
    top, left, bottom, end, _ = block
    above, x, changes = pair.height // REACH, pair.width // REACH + left, 0
    for y in range(above + top, above + bottom):
        one = load_inside(pair.now, (0, y, x))
        other = load_inside(pair.before, (0, y + down, x + right))
        distance = where(other == UNKNOWN, 255, abs(one - other - pair.brighter))
        for plane in range(1, min(len(pair.now), len(pair.before))):
            chroma = load_inside(pair.before, (plane, y + down, x + right))
            distance = distance + abs(load_inside(pair.now, (plane, y, x)) - chroma)
        changes += total(where((one != UNKNOWN) & (distance > tolerance) & first(end - left), 1, 0))
        if changes >= FEWEST_CHANGES:
            return True
    return False


@kernel
def hold(pair: Pair, blocks: np.ndarray) -> None:
    """Copy the blocks that have not changed from the older picture to the newer."""
    above, beside = pair.height // REACH, pair.width // REACH
    for y in range(pair.height):
        for column, block in enumerate(blocks[y // BLOCK]):
            for plane in range(0 if block.changed else min(len(pair.now), len(pair.before))):
                place = plane, above + y, beside + column * BLOCK
                store_inside(pair.now, place, load_inside(pair.before, place))


@kernel
def diamond_search(pair: Pair, window: Window, best: Match) -> Match:
    """Step to the best of the four shifts next door, until none is better."""
    for _ in range(BLOCK // 2):
        lowest, y, x = best
        for down, right in ((-1, 0), (0, -1), (0, 1), (1, 0)):
            best = better(pair, window, best, y + down, x + right)
        if best[0] == lowest:
            break
    return best


@inline
def better(pair: Pair, window: Window, best: Match, down: int, right: int) -> Match:
    found = mean_abs_difference(pair, window, down, right)
    return (found, down, right) if found < best[0] else best


@inline
def subpixel_offset(before: float, here: float, after: float) -> float:
    """Return where the tip of a V through three evenly spaced values lies, from the middle one."""
    slope = max(before, after) - here
    if slope < NOISE / 4 or max(before, after) == NO_MATCH:
        return 0.0
    offset = min(max((before - after) / (2 * slope), -0.49), 0.49)
    return offset if abs(offset) > STILL else 0.0


@kernel
def mean_abs_difference(pair: Pair, window: Window, down: int, right: int) -> float:
    """Return the mean difference of Y in a window under a shift, a change of exposure aside."""
    above, beside = pair.height // REACH, pair.width // REACH
    if abs(down) > above or abs(right) > beside:
        return NO_MATCH
    top, left, bottom, end, step = window
    summed = known = 0
    for x in range(left, end, WIDTH):
        sums = counts = where(first(0), 0, 0)
        y = above + top
        while y < above + bottom:
            one = load_inside(pair.now, (0, y, beside + x))
            other = load_inside(pair.before, (0, y + down, beside + x + right))
            both = (one != UNKNOWN) & (other != UNKNOWN)
            sums = where(both, sums + abs(one - other - pair.brighter), sums)
            counts = where(both, counts + 1, counts)
            y += step
        summed += total(where(first(end - x), sums, 0))
        known += total(where(first(end - x), counts, 0))
    # Over a few cells, a wrong shift may match by chance.
    enough = min(bottom - top, BLOCK) * min(end - left, BLOCK) // 16
    return summed / known if known > enough else NO_MATCH
