"""From a frame to its labels: partition a coarse level, then refine towards full size."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.algorithms.connect import mend
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.refine import Refinement
from superpixel_ros.graph.merging import merge_similar
from superpixel_ros.labels import MASKED
from superpixel_ros.planning import Plan
from superpixel_ros.temporal.tracking import Tracking
from superpixel_ros.work import Work


class Labelling(NamedTuple):
    labels: np.ndarray
    regions: int
    stopped_by: str
    work: Work
    finest: int  # the factor of the last level that was refined, or 0


def label(plan: Plan, tracking: Tracking | None = None) -> Labelling:
    """Do what the plan allows, and book each step with its budget."""
    frame, options = plan.frame, plan.options
    full = frame.pyramid.level(1)
    if not frame.area:
        work = Work(options, options.algorithm, 1, 0, (0,), frame.intensity)
        return Labelling(np.full(full.valid.shape, MASKED, np.uint16), 0, "count", work, 0)

    previous = tracking.previous if tracking else None
    if tracking and previous is not None:
        plan.follows_at = tracking.factor
    algorithm, factor = plan.start()
    coarse = partition(plan, algorithm, factor, tracking)
    if tracking:  # Followed regions are still those of the algorithm that formed them.
        algorithm = tracking.origin.algorithm
        plan.hurried |= tracking.origin.is_makeshift
    refinement = Refinement(frame.pyramid, coarse.labels, factor, coarse.count, options.compactness)
    passes, finest = [0] * factor.bit_length(), 0
    depths = len(passes) - bool(plan.follows_at)  # Following has refined its own level.
    for depth in reversed(range(depths)) if options.refine else ():
        passes[depth] = plan.passes(2**depth, refinement.wanted_passes(2**depth))
        if not passes[depth]:
            break
        finest = 2**depth
        refinement.refine(finest, passes[depth])
        if tracking:
            tracking.keep(refinement.labels, finest)
        plan.budget.done(plan.refine_step(finest, passes[depth]))

    labels, count = refinement.full_size(), coarse.count
    successors = None  # the label that each region has now
    if frame.masked:
        count, successors = mend(labels, count, full.wraps)
    if threshold := options.merge_threshold:
        count, merged = merge_similar(labels, count, full, threshold, frame.pyramid.workshop)
        successors = merged if successors is None else np.append(merged, -1)[successors]
    if tracking:
        tracking.finish(successors, count)
    plan.budget.done(plan.labels_step(finest))
    work = Work(options, algorithm, factor, coarse.steps, tuple(passes), frame.intensity, previous)
    return Labelling(labels, count, "deadline" if plan.hurried else coarse.stopped_by, work, finest)


def partition(plan: Plan, algorithm: str, factor: int, tracking: Tracking | None) -> Partition:
    frame = plan.frame
    task = Task(
        frame.pyramid.level(factor),
        plan.options,
        plan.partition_deadline_ns(),
        plan.max_steps,
        frame.contours_at(factor),
        frame.pyramid.workshop,
    )
    coarse = (
        tracking.partition(task, algorithm) if tracking else ALGORITHMS[algorithm].partition(task)
    )
    plan.budget.done(plan.partition_step(algorithm, factor), coarse.stopped_by == "deadline")
    return coarse
