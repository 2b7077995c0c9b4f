"""Make regions one piece again where a mask has cut them. The others are never looked at."""

import numpy as np
from numba import int64, uint64

from superpixel_ros.images.halving import has_gaps
from superpixel_ros.images.level import Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_pairs
from superpixel_ros.kernels.lanes import WIDTH, any_of
from superpixel_ros.regions.connectivity import Runs, checked_count, join_strays, linked_runs
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.union_find import root

NONE = -1
CELLS_PER_PASS = 2  # that a border can move up or down: one with even rows, and one with odd


@kernel
def mark_rim(labels: np.ndarray, shift: int, level: Level, at_rim: np.ndarray) -> None:
    """Flag the labels on both sides of the rim of a level's mask. They are `shift` levels coarser.

    A row's ends count as neighbours, as on a panorama.
    """
    valid, (height, width) = level.valid, level.valid.shape
    for y in range(height):
        lower = min(y + 1, height - 1)
        if not (has_gaps(level, y) or has_gaps(level, lower)):
            continue
        here, below = valid[y], valid[lower]
        owners, owners_below = labels[y >> shift], labels[lower >> shift]
        for left in range(0, width, 2 * WIDTH):
            even, odd = load_pairs(valid, (y, left))
            even_below, odd_below = load_pairs(valid, (lower, left))
            after = valid[y, left + 2 * WIDTH if left + 2 * WIDTH < width else 0]
            if any_of((even != after) | (odd != after) | (even != even_below) | (odd != odd_below)):
                for x in range(uint64(left), uint64(min(left + 2 * WIDTH, width))):
                    right = x + uint64(1) if x + uint64(1) < uint64(width) else uint64(0)
                    if here[x] != here[right]:
                        at_rim[owners[x >> shift]] = at_rim[owners[right >> shift]] = True
                    if here[x] != below[x]:
                        at_rim[owners[x >> shift]] = at_rim[owners_below[x >> shift]] = True
    at_rim[MASKED] = False


@kernel
def flagged_rows(labels: np.ndarray, at_rim: np.ndarray) -> tuple[int, int]:
    """Return the first row that has a flagged label, and the row after the last."""
    cells, width, first, end = labels.flat, labels.shape[1], 0, labels.size
    while first < end and not at_rim[cells[first]]:
        first += 1
    while first < end and not at_rim[cells[end - 1]]:
        end -= 1
    return first // width, -(-end // width)


def reconnect(labels: np.ndarray, count: int, at_rim: np.ndarray, wraps: bool) -> int:
    """Do in place what `enforce_connectivity` does, for the flagged labels, and renumber none.

    Every label must be in use. Return the new count.
    """
    runs, largest = linked_runs(labels, wraps, at_rim), np.full(count, NONE, np.int32)
    if not join_strays(runs, wraps, largest):
        return count
    new_labels = np.full(len(runs.ends), NONE, np.int32)
    return checked_count(paint_strays(runs, largest, at_rim, wraps, new_labels, labels))


@kernel
def paint_strays(
    runs: Runs,
    largest: np.ndarray,
    at_rim: np.ndarray,
    wraps: bool,
    new_labels: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Give each set of runs its settled piece's label, an unlisted neighbour's, or a new one."""
    for label, run in enumerate(largest):
        if run != NONE:
            new_labels[root(runs.parents, run)] = label
    count = len(largest)
    for painting in (False, True):
        for y in range(len(labels)):
            start = 0
            for run in range(runs.rows[y], runs.rows[y + 1]):
                end = int64(runs.ends[run])
                if runs.parents[run] != NONE:
                    piece = root(runs.parents, run)
                    if new_labels[piece] == NONE and painting:
                        new_labels[piece], count = count, count + 1
                    elif new_labels[piece] == NONE:
                        new_labels[piece] = unlisted_neighbour(labels, y, start, end, at_rim, wraps)
                    if painting and new_labels[piece] != runs.labels[run]:
                        for x in range(start, end):
                            labels[y, x] = new_labels[piece]
                start = end
    return count


@inline
def unlisted_neighbour(
    labels: np.ndarray, y: int, start: int, end: int, at_rim: np.ndarray, wraps: bool
) -> int:
    """Return a label beside a run that is not flagged, and so is one piece; or NONE."""
    height, width = labels.shape
    for row in range(max(y - 1, 0), min(y + 2, height)):
        for x in range(start - (row == y), end + (row == y)):
            label = labels[row, x % width]
            if (wraps or 0 <= x < width) and label != MASKED and not at_rim[label]:
                return int64(label)
    return NONE


class RimWatch:
    """Flags each region that touches the mask's rim, at the start or on reaching a finer level."""

    def __init__(self, labels: np.ndarray, factor: int, pyramid: Pyramid) -> None:
        self._pyramid, self._at_rim = pyramid, np.zeros(MASKED + 1, bool)
        self._coarse: np.ndarray | None = None  # the labels as they left their first level
        self._factor, self._reach = factor, 1  # pixels that borders have moved since, and one more
        mark_rim(labels, 0, pyramid.level(factor), self._at_rim)

    def before_step(self, labels: np.ndarray, factor: int, finer: int, passes: int) -> None:
        """Take note that labels are to go to a level, which may be their own, for some passes."""
        if finer < factor:
            shift = (factor // finer).bit_length() - 1
            mark_rim(labels, shift, self._pyramid.level(finer), self._at_rim)
            if self._coarse is None:
                self._coarse = labels
        if self._coarse is not None:
            self._reach += CELLS_PER_PASS * passes * finer

    def reconnect(self, labels: np.ndarray, count: int) -> int:
        """Repair full-size labels in place, and return their new count."""
        if self._coarse is not None:
            top, bottom = (row * self._factor for row in flagged_rows(self._coarse, self._at_rim))
            labels = labels[max(top - self._reach, 0) : bottom + self._reach]
        return reconnect(labels, count, self._at_rim, self._pyramid.level(1).wraps)
