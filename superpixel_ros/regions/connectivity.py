"""Make every region one 4-connected piece, working on runs of equal labels along the rows."""

from typing import NamedTuple

import numpy as np
from numba import boolean, uint32

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.regions.labels import MASKED, column_list, count_runs, list_run_ends
from superpixel_ros.regions.padding import paint_run
from superpixel_ros.regions.union_find import number_sets, root, unite

EVERY_LABEL = np.arange(MASKED + 1) != MASKED
USUAL_RUNS = 1 << 17  # There is room for these before they are counted.


class Runs(NamedTuple):
    """A frame's runs in reading order, masked ones included."""

    rows: np.ndarray  # the first run of each row, and then the number of runs
    ends: np.ndarray  # the column after each run
    labels: np.ndarray
    parents: np.ndarray  # disjoint sets of runs; -1 if masked
    areas: np.ndarray  # at a set's root, its pixels
    settled: np.ndarray  # at a set's root: it holds a piece that stays a region


def enforce_connectivity(labels: np.ndarray, count: int, wraps: bool) -> tuple[int, np.ndarray]:
    """Renumber in place. A label's lesser pieces join a neighbour, or else become regions.

    Return the new count, and the new label of each of the `count` old ones, or -1 if it is unused.
    """
    runs, largest = linked_runs(labels, wraps, EVERY_LABEL), np.full(count, -1, np.int32)
    join_strays(runs, wraps, largest)
    count = checked_count(number_sets(runs.parents))
    paint_runs(runs, labels)
    return count, np.where(largest < 0, -1, runs.parents[largest])


def linked_runs(labels: np.ndarray, wraps: bool, listed: np.ndarray) -> Runs:
    """Find the pieces of the labels that are flagged. All others count as masked."""
    (height, width), kinds = labels.shape, (np.uint16, np.uint16, np.int32, np.int32, np.bool_)
    rows, room = np.empty(height + 1, np.int64), min(labels.size, USUAL_RUNS) + width
    while True:
        runs = Runs(rows, *[np.empty(room, kind) for kind in kinds])
        if list_runs(labels, listed, runs, column_list(width)):
            break
        room = count_runs(read_only(labels)) + width
    runs = Runs(rows, *[each[: rows[-1]] for each in runs[1:]])
    join_touching(runs, wraps, False)
    return runs


def checked_count(count: int) -> int:
    if count > MASKED:
        raise ValueError(
            f"the valid pixels need {count} regions, and labels can hold {MASKED}; "
            "use a mask with fewer islands, or lower n_segments"
        )
    return count


@kernel
def list_runs(labels: np.ndarray, listed: np.ndarray, runs: Runs, columns: np.ndarray) -> bool:
    """Tell whether there was room. Masked runs in a row are one."""
    runs.rows[0] = count = 0
    for y in range(len(labels)):
        if count + labels.shape[1] > len(runs.ends):
            return False
        row, start, is_in_gap = labels[y], 0, False
        for end in columns[: list_run_ends(labels, y, columns)]:
            label = row[uint32(start)]
            is_gap = not listed[label]
            run = uint32(count - (is_gap & is_in_gap))
            runs.ends[run], runs.labels[run] = end, MASKED if is_gap else label
            runs.parents[run], runs.areas[run] = -1 if is_gap else run, end - start
            count, start, is_in_gap = run + 1, end, is_gap
        runs.rows[y + 1] = count
    runs.settled[:count] = False
    return True


@kernel
def join_touching(runs: Runs, wraps: bool, strays: bool) -> None:
    """Join runs that touch and share a label or, with `strays`, are not both settled."""
    for y in range(len(runs.rows) - 1):
        start, end = runs.rows[y], runs.rows[y + 1]
        if strays and runs.settled[runs.rows[max(y - 1, 0)] : end].all():
            continue
        if wraps:
            join(runs, start, end - 1, strays)
        if strays:
            for run in range(start + 1, end):
                join(runs, run - 1, run, strays)
        if y:
            upper, lower = runs.rows[y - 1], start
            while lower < end:
                join(runs, upper, lower, strays)
                upper_end, lower_end = runs.ends[np.uint64(upper)], runs.ends[np.uint64(lower)]
                upper += upper_end <= lower_end
                lower += lower_end <= upper_end


@inline
def join(runs: Runs, one: int, other: int, strays: bool) -> None:
    if strays and runs.settled[np.uint64(one)] & runs.settled[np.uint64(other)]:
        return
    label, other_label = runs.labels[np.uint64(one)], runs.labels[np.uint64(other)]
    if (label == other_label) == strays or max(label, other_label) == MASKED:
        return
    one, other = root(runs.parents, one), root(runs.parents, other)
    if one != other and not (runs.settled[one] and runs.settled[other]):
        kept, gone = unite(runs.parents, one, other)
        runs.areas[kept] += runs.areas[gone]
        runs.settled[kept] |= runs.settled[gone]


@kernel
def join_strays(runs: Runs, wraps: bool, largest: np.ndarray) -> bool:
    """Note each label's `largest` piece, join the others to neighbours, and tell if any exist."""
    for run, parent in enumerate(runs.parents):
        if parent == run:
            rival = largest[runs.labels[run]]
            if rival < 0 or runs.areas[run] > runs.areas[rival]:
                largest[runs.labels[run]] = run
                runs.settled[run] = True
                if rival >= 0:
                    runs.settled[rival] = False
    has_strays = False
    for run, parent in enumerate(runs.parents):  # Told this, most runs are spared a search.
        runs.settled[run] = parent < 0 or runs.settled[np.uint64(parent)]
        has_strays |= not runs.settled[run]
    if has_strays:
        join_touching(runs, wraps, boolean(True))
    return has_strays


@kernel
def paint_runs(runs: Runs, labels: np.ndarray) -> None:
    for y in range(len(labels)):
        start = 0
        for run in range(runs.rows[y], runs.rows[y + 1]):
            paint_run(labels, y, start, runs.ends[run], runs.parents[run])  # -1 becomes MASKED.
            start = runs.ends[run]
