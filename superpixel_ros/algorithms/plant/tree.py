"""The leaves of PLANT's tree, and the search for each one's best cut."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from superpixel_ros.algorithms.plant.sums import (
    Box,
    between,
    four_between,
    rectangle,
    weight_and_error,
)
from superpixel_ros.images.level import COLOUR_PLANES, EQUATOR, MOST_PLANES
from superpixel_ros.kernels.clock import expired
from superpixel_ros.kernels.heap import pop, push
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import load, store
from superpixel_ros.kernels.lanes import WIDTH, first, where
from superpixel_ros.kernels.quads import Quad, quad_of, where_greater

# `bottom` and `right` are exclusive. `cut` is a column if `upright`, and otherwise a row.
LEAF = np.dtype(
    [(name, np.int32) for name in ("top", "left", "bottom", "right", "cut", "upright")]
    + [("attention", np.float64)]  # its cells' mean
)
STOPS = ("count", "priority", "deadline")
COUNT, PRIORITY, DEADLINE = range(3)

FEWEST_LEAVES = 64  # These take microseconds, so even a frame that is late gets them.
ERROR_SHARE = 0.5  # of a leaf's error in its priority: no single cut explains a ball or a line
STEP_WEIGHT = 1.0  # At this, a step of half a leaf's mean attention is as good a cut as its middle.
GOLDEN = 0.6180339887498949


class Shape(NamedTuple):
    spread_weight: float  # squared grey levels that a squared cell of distance is worth
    ring_height: float  # cells; a higher band around a panorama is only cut along its length
    width: int  # cells
    wraps: bool
    weight: float  # of the whole frame
    attention: np.ndarray  # see `integrate_attention`


class Tree(NamedTuple):
    sums: np.ndarray  # see `integrate`
    shape: Shape
    leaves: np.ndarray
    queue: np.ndarray


class SplitLimits(NamedTuple):
    min_priority: float
    deadline_ns: int
    splits: int


@inline
def grow(tree: Tree, limits: SplitLimits) -> tuple[int, int]:
    """Split the most valuable leaf until a limit is reached. Return the count and the limit."""
    if tree.sums.shape[2] == COLOUR_PLANES + 2:
        return split_leaves(tree, COLOUR_PLANES, limits)
    return split_leaves(tree, MOST_PLANES, limits)


@inline
def split_leaves(tree: Tree, planes: int, limits: SplitLimits) -> tuple[int, int]:
    sums, shape, leaves, queue = tree
    root = leaves[0]
    root.top, root.left, root.bottom, root.right = 0, 0, len(sums) - 1, shape.width
    queue[0] = 0
    count, too_dull = 1, offer(tree, planes, limits, 0)
    while count < len(leaves):
        if not queue[0]:
            return count, PRIORITY if too_dull else COUNT
        late = count % FEWEST_LEAVES == 0 and expired(limits.deadline_ns)
        if late or count > limits.splits:
            return count, DEADLINE
        parent = pop(queue)
        split(leaves[parent], leaves[count])
        for half in (parent, count):
            too_dull |= offer(tree, planes, limits, half)
        count += 1
    return count, COUNT


@inline
def box_of(leaf: Any) -> Box:
    return int64(leaf.top), int64(leaf.left), int64(leaf.bottom), int64(leaf.right)


@inline
def split(leaf: Any, sibling: Any) -> None:
    top, left, bottom, right = box_of(leaf)
    cut, upright = int64(leaf.cut), leaf.upright
    sibling.top, sibling.left = top if upright else cut, cut if upright else left
    sibling.bottom, sibling.right = bottom, right
    leaf.bottom, leaf.right = bottom if upright else cut, cut if upright else right


@inline
def offer(tree: Tree, planes: int, limits: SplitLimits, index: int) -> bool:
    """Find a leaf's best cut and queue it. Return True if it falls short of `min_priority`."""
    sums, shape, leaf = tree.sums, tree.shape, tree.leaves[index]
    top, left, bottom, right = box = box_of(leaf)
    height, width = bottom - top, right - left
    weight, error = weight_and_error(sums, planes, box)
    leaf.attention = 1.0
    if shape.attention.size:
        leaf.attention = rectangle(shape.attention, box, 1) / weight
    spread_weight = shape.spread_weight * leaf.attention
    near, far = sums[:, uint64(left)], sums[:, uint64(right)]
    gain, leaf.cut = best_cut(near, far, top, bottom, spread_weight * height * height, planes)
    leaf.upright = False

    is_ring = width == shape.width and shape.wraps
    stays_ring = is_ring and height * np.sqrt(leaf.attention) > shape.ring_height and gain >= 0
    span = 0.0
    if not stays_ring:
        if is_ring:  # Each opens at its own longitude, so that no meridian is one long border.
            luma = rectangle(sums, box, 1) / weight
            leaf.left = int((top + bottom + luma) * GOLDEN % 1 * width)
            leaf.right = leaf.left + width
        span = float(width)
        if shape.wraps:
            span = weight / (EQUATOR * height)  # Its true width, on average.
        upper, lower, spread = sums[uint64(top)], sums[uint64(bottom)], spread_weight * span * span
        across, column = best_cut(upper, lower, int64(leaf.left), int64(leaf.right), spread, planes)
        leaf.upright = upright = across > gain
        gain, leaf.cut = across if upright else gain, column if upright else int64(leaf.cut)
    if gain < 0:
        return False

    # The root of the area evens the regions out, which would otherwise crowd into textures.
    # Under attention, a leaf is valued as if it were enlarged to that many times its area.
    share = leaf.attention * weight / shape.weight
    scale = leaf.attention * np.sqrt(share) / (shape.weight * 255 * 255)
    error *= ERROR_SHARE
    if (
        limits.min_priority
        and (colour_gain(sums, planes, leaf) + error) * scale < limits.min_priority
    ):
        return True
    if shape.attention.size:
        for_size = gain - colour_gain(sums, planes, leaf)
        cut_at_step(shape.attention, leaf, gain / spread_weight, span)
        # Squares and oblongs take turns as plain ground is halved, and must count alike.
        squareness = max(min(span, height) / max(span, height), 0.5)
        gain += for_size * (dither(box) * squareness * np.sqrt(2.0) - 1)
    push(tree.queue, (gain + error) * scale, index)
    return False


@inline
def cut_at_step(attention: np.ndarray, leaf: Any, to_beat: float, span: float) -> None:
    """Move a leaf's cut to a step in attention, if that is clearer. `span` is its true width."""
    top, left, bottom, right = box_of(leaf)
    scale = STEP_WEIGHT / (leaf.attention * leaf.attention)
    near, far = attention[:, left], attention[:, right]
    gain, row = best_cut(near, far, top, bottom, 0.0, COLOUR_PLANES)
    gain *= scale * (bottom - top) ** 2
    if gain > to_beat:
        to_beat, leaf.cut, leaf.upright = gain, row, False
    gain, column = best_cut(attention[top], attention[bottom], left, right, 0.0, COLOUR_PLANES)
    if gain * scale * span * span > to_beat:
        leaf.cut, leaf.upright = column, True


@inline
def dither(box: Box) -> float:
    """Return a factor for what a leaf's size adds to its priority, which goes as area to the 2.5.

    Plain ground is halved evenly, so without this its density could only be a power of two.
    """
    place = ((box[0] + box[2]) * 7919 + box[1] + box[3]) % 65521
    area = np.sqrt(2.0) / (1 + place * place * GOLDEN % 1)
    return area * area * np.sqrt(area)


@inline
def best_cut(
    near: np.ndarray, far: np.ndarray, start: int, end: int, spread: float, planes: int
) -> tuple[float, int]:
    """Return the largest drop in squared error and where it is, or -1 if no cut parts two cells.

    The region is as `between` takes it. `spread` is the weighted square of the side that is cut.
    The halves' centres lie half of that side apart, wherever the cut falls.
    """
    best, places = quad_of(-1.0, -1.0, -1.0, -1.0), quad_of(0.0, 0.0, 0.0, 0.0)
    for cut in range(start + 1, end, 4):
        gains = drops(near, far, planes, (start, cut, end), spread / 4)
        places = where_greater(gains, best, quad_of(0.0, 1.0, 2.0, 3.0) + float(cut), places)
        best = where_greater(gains, best, gains, best)
    most = max(max(best[0], best[1]), max(best[2], best[3]))
    top = quad_of(most, most, most, most)
    places = where_greater(top, best, top * 0.0 + float(end), places)  # Of equals, the first wins.
    return most, int64(min(min(places[0], places[1]), min(places[2], places[3])))


@inline
def colour_gain(sums: np.ndarray, planes: int, leaf: Any) -> float:
    top, left, bottom, right = box_of(leaf)
    if leaf.upright:
        return drops(sums[top], sums[bottom], planes, (left, int64(leaf.cut), right), 0.0)[0]
    return drops(sums[:, left], sums[:, right], planes, (top, int64(leaf.cut), bottom), 0.0)[0]


@inline
def drops(near: np.ndarray, far: np.ndarray, planes: int, places: tuple, apart: float) -> Quad:
    """Return m (n − m) / n times the halves' squared distance, in the planes plus `apart`.

    That is for a cut and the three after it. It is NaN where a half is empty.
    """
    start, cut, end = places
    cuts = cut, min(cut + 1, end), min(cut + 2, end), min(cut + 3, end)
    a, b = four_between(near, far, start, cuts[0]), four_between(near, far, start, cuts[1])
    c, d = four_between(near, far, start, cuts[2]), four_between(near, far, start, cuts[3])
    whole = four_between(near, far, start, end)
    m, n = quad_of(a[0], b[0], c[0], d[0]), whole[0]
    luma = quad_of(a[1], b[1], c[1], d[1]) * n - m * whole[1]
    cb = quad_of(a[2], b[2], c[2], d[2]) * n - m * whole[2]
    cr = quad_of(a[3], b[3], c[3], d[3]) * n - m * whole[3]
    squared, product = luma * luma + cb * cb + cr * cr, m * (quad_of(n, n, n, n) - m)
    if planes > COLOUR_PLANES:
        relief = quad_of(
            between(near, far, start, cuts[0], planes),
            between(near, far, start, cuts[1], planes),
            between(near, far, start, cuts[2], planes),
            between(near, far, start, cuts[3], planes),
        )
        relief = relief * n - m * between(near, far, start, end, planes)
        squared = squared + relief * relief
    return (squared + product * apart * product) / (product * n)


@inline
def paint_leaves(leaves: np.ndarray, labels: np.ndarray) -> None:
    """Give each cell the index of its leaf."""
    width = labels.shape[1]
    for index, leaf in enumerate(leaves):
        for turn in range(0, leaf.right, width):  # Across the seam a leaf has two parts.
            right = min(leaf.right - turn, width)
            for x in range(max(leaf.left - turn, 0), right, WIDTH):
                for y in range(leaf.top, leaf.bottom):
                    store(labels, (y, x), where(first(right - x), index, load(labels, (y, x))))
