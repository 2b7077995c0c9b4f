"""The leaves of PLANT's tree, and the search for each one's best cut."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from superpixel_ros.algorithms.plant.sums import ColourSums, between, rectangle, squared_error
from superpixel_ros.images.level import EQUATOR
from superpixel_ros.kernels.clock import expired
from superpixel_ros.kernels.heap import pop, push
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, first, where

# `bottom` and `right` are exclusive. `cut` is a column if `upright`, and otherwise a row.
LEAF = np.dtype([(name, np.int32) for name in ("top", "left", "bottom", "right", "cut", "upright")])
STOPS = ("count", "priority", "deadline")
COUNT, PRIORITY, DEADLINE = range(3)

FEWEST_LEAVES = 64  # These take microseconds, so even a frame that is late gets them.
ERROR_SHARE = 0.5  # of a leaf's error in its priority: no single cut explains a ball or a line
GOLDEN = 0.6180339887498949


class Shape(NamedTuple):
    spread_weight: float  # squared grey levels that a squared cell of distance is worth
    ring_height: float  # cells; a higher band around a panorama is only cut along its length
    width: int  # cells
    wraps: bool
    weight: float  # of the whole frame


class SplitLimits(NamedTuple):
    min_priority: float
    deadline_ns: int
    splits: int


@kernel
def grow(
    sums: np.ndarray, shape: Shape, limits: SplitLimits, leaves: np.ndarray, queue: np.ndarray
) -> tuple[int, int]:
    """Split the most valuable leaf until a limit is reached. Return the count and the limit."""
    root = leaves[0]
    root.top, root.left, root.bottom, root.right = 0, 0, len(sums) - 1, shape.width
    queue[0] = 0
    count, too_dull = 1, offer(sums, shape, limits, leaves, queue, int64(0))
    while count < len(leaves):
        if not queue[0]:
            return count, PRIORITY if too_dull else COUNT
        late = count % FEWEST_LEAVES == 0 and expired(limits.deadline_ns)
        if late or count > limits.splits:
            return count, DEADLINE
        parent = pop(queue)
        split(leaves[parent], leaves[count])
        for half in (parent, count):
            too_dull |= offer(sums, shape, limits, leaves, queue, half)
        count += 1
    return count, COUNT


@inline
def split(leaf: Any, sibling: Any) -> None:
    sibling.top, sibling.left = leaf.top, leaf.left
    sibling.bottom, sibling.right = leaf.bottom, leaf.right
    if leaf.upright:
        leaf.right = sibling.left = leaf.cut
    else:
        leaf.bottom = sibling.top = leaf.cut


@inline
def offer(
    sums: np.ndarray,
    shape: Shape,
    limits: SplitLimits,
    leaves: np.ndarray,
    queue: np.ndarray,
    index: int,
) -> bool:
    """Find a leaf's best cut and queue it. Return True if it falls short of `min_priority`."""
    leaf = leaves[index]
    height, width = leaf.bottom - leaf.top, leaf.right - leaf.left
    whole = rectangle(sums, leaf.top, leaf.left, leaf.bottom, leaf.right)
    gain, leaf.cut = best_cut(
        sums[:, leaf.left],
        sums[:, leaf.right],
        leaf.top,
        leaf.bottom,
        shape.spread_weight * height * height,
    )
    leaf.upright = False

    is_ring = width == shape.width and shape.wraps
    if not (is_ring and height > shape.ring_height and gain >= 0):
        if is_ring:  # Each opens at its own longitude, so that no meridian is one long border.
            leaf.left = int((leaf.top + leaf.bottom + whole[1] / whole[0]) * GOLDEN % 1 * width)
            leaf.right = leaf.left + width
        span = np.float64(width)
        if shape.wraps:
            span = whole[0] / (EQUATOR * height)  # Its true width, on average.
        across, column = best_cut(
            sums[leaf.top],
            sums[leaf.bottom],
            leaf.left,
            leaf.right,
            shape.spread_weight * span * span,
        )
        if across > gain:
            gain, leaf.cut, leaf.upright = across, column, True
    if gain < 0:
        return False

    # The root of the area evens the regions out, which would otherwise crowd into textures.
    scale = np.sqrt(whole[0] / shape.weight) / (shape.weight * 255 * 255)
    error = ERROR_SHARE * max(squared_error(whole), 0.0)
    if (
        limits.min_priority
        and (colour_gain(sums, leaf, whole) + error) * scale < limits.min_priority
    ):
        return True
    push(queue, (gain + error) * scale, index)
    return False


@inline
def best_cut(
    near: np.ndarray, far: np.ndarray, start: int, end: int, spread: float
) -> tuple[float, int]:
    """Return the largest drop in squared error and where it is, or -1 if no cut parts two cells.

    The region is as `between` takes it. `spread` is the weighted square of the side that is cut.
    The halves' centres lie half of that side apart, wherever the cut falls.
    """
    best, place, whole = -1.0, 0, between(near, far, start, end)
    for cut in range(start + 1, end):
        gain = drop(between(near, far, start, cut), whole, spread / 4)
        best, place = (gain, cut) if gain > best else (best, place)
    return best, place


@inline
def colour_gain(sums: np.ndarray, leaf: Any, whole: ColourSums) -> float:
    bottom, right = (leaf.bottom, leaf.cut) if leaf.upright else (leaf.cut, leaf.right)
    return drop(rectangle(sums, leaf.top, leaf.left, bottom, right), whole, 0.0)


@inline
def drop(part: ColourSums, whole: ColourSums, apart: float) -> float:
    """Return m (n − m) / n times the halves' squared distance, in colour plus `apart`."""
    m, n = part[0], whole[0]
    a, b, c = part[1] * n - whole[1] * m, part[2] * n - whole[2] * m, part[3] * n - whole[3] * m
    product = m * (n - m)
    gain = (a * a + b * b + c * c + apart * product * product) / (product * n)
    return gain if product > 0 else -1.0


@kernel
def paint(leaves: np.ndarray, labels: np.ndarray) -> None:
    """Give each cell the index of its leaf."""
    width = labels.shape[1]
    for index, leaf in enumerate(leaves):
        for turn in range(0, leaf.right, width):  # Across the seam a leaf has two parts.
            right = min(leaf.right - turn, width)
            for x in range(max(leaf.left - turn, 0), right, WIDTH):
                for y in range(leaf.top, leaf.bottom):
                    store(labels, (y, x), where(first(right - x), index, load(labels, (y, x))))
