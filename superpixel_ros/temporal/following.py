"""Form a frame's regions from those of the frame before, in place of an algorithm's partition."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.plant import SPREAD_WEIGHT
from superpixel_ros.algorithms.plant.tree import STOPS, SplitLimits
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.options import Options
from superpixel_ros.refine import Refinement
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.temporal.motion import Motion
from superpixel_ros.temporal.region_table import measured
from superpixel_ros.temporal.split_and_merge import split_and_merge
from superpixel_ros.temporal.warping import resampled, warp_labels

REFIT_EVERY = 12  # frames, while the camera moves: changes too slow to notice would add up
PRIORITY_SCALE = 1.8  # gives about the count that plant reaches with the same `min_priority`
LEAST_SPREAD = 1e-3  # Even on a flat frame, large regions split first.
MOSTLY = 0.9  # If this share of the regions has changed, holding the rest still is not worth it.

Shift = tuple[float, float]  # pixels down and right


class TrackedRegions(NamedTuple):
    """The regions that one frame hands on to the next."""

    labels: dict[int, np.ndarray]  # at coarse levels, by their factor
    identities: np.ndarray  # per label
    wanted: int  # regions
    behind: Shift = (0.0, 0.0)  # motion, under a cell, still to be made


class Prior(NamedTuple):
    """The last frame's regions, and how the picture has moved since."""

    regions: TrackedRegions
    motion: Motion
    number: int  # of this frame, counted from the cold one
    factor: int  # of the level to follow at, if there is time


def follow(prior: Prior, task: Task, pyramid: Pyramid) -> Partition:
    """Move the regions with the picture. Where that has changed, split, merge and refine them."""
    last, motion, number, _ = prior
    level, options = task.level, task.options
    if number % REFIT_EVERY == 0 and (motion.down or motion.right):
        motion.blocks["changed"] = True
    before = last.labels.get(level.factor)
    if before is None:
        before = resampled(last.labels[min(last.labels)], min(last.labels), level)
        motion.blocks["changed"] = True
    motion, _ = in_whole_cells(motion, last.behind, level.factor)

    known = len(last.identities)
    labels, used = np.empty_like(before), min(known + 1, MASKED)
    warp_labels(before, motion, level, used - 1, labels)
    regions = measured(level, labels, min(used + last.wanted, MASKED), spread(options))
    limits = SplitLimits(threshold(options), task.deadline_ns, task.max_steps)
    changed, steps, stop = split_and_merge(regions, used, motion, last.wanted, limits)

    count, successors = enforce_connectivity(labels, len(changed), level.wraps)
    if options.refine or ALGORITHMS[options.algorithm].follows_edges:
        labels = refitted(labels, count, successors[changed], task, pyramid)
    return Partition(labels, count, steps, STOPS[stop], successors[:known])


def in_whole_cells(motion: Motion, behind: Shift, factor: int) -> tuple[Motion, Shift]:
    """Add the motion still to be made, round the sum to cells, and return the rest as well."""
    lower, further = motion.down + behind[0], motion.right + behind[1]
    down, right = float(round(lower / factor) * factor), float(round(further / factor) * factor)
    return Motion(down, right, motion.blocks, motion.block_size), (lower - down, further - right)


def refitted(
    labels: np.ndarray, count: int, changed: np.ndarray, task: Task, pyramid: Pyramid
) -> np.ndarray:
    """Refine the borders between the changed regions. The others would only wander with noise."""
    if not len(changed):
        return labels
    loose, factor, tuning = labels, task.level.factor, ALGORITHMS[task.options.algorithm].tracking
    if len(changed) < MOSTLY * count:
        shown = np.full(count + 1, MASKED, np.uint16)
        shown[changed[changed >= 0]] = changed[changed >= 0]
        loose = shown.take(labels, mode="clip")
    refinement = Refinement(
        pyramid, loose, factor, count, tuning.firmness * task.options.compactness
    )
    refinement.refine(factor, tuning.passes, tuning.inertia)
    if loose is labels:
        return refinement.labels.copy()
    return np.where(loose == MASKED, labels, refinement.labels)


def threshold(options: Options) -> float:
    return PRIORITY_SCALE * options.min_priority * ALGORITHMS[options.algorithm].has_priority


def spread(options: Options) -> float:
    """Return how much size counts against colour, so that an algorithm keeps its character."""
    if threshold(options):  # which is one of colour alone
        return LEAST_SPREAD
    weight = SPREAD_WEIGHT * ALGORITHMS[options.algorithm].tracking.evenness
    return weight * options.compactness * options.compactness * options.n_segments + LEAST_SPREAD
