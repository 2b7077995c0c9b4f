"""From a frame's pyramid to its labels, as far as the plan allows."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.partition import Partition, Task, run_algorithm
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.pipeline.plan import Plan
from superpixel_ros.refine import Refinement
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.mask_repair import RimWatch
from superpixel_ros.regions.merging import merge_similar
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.temporal.tracker import PASSES, Correction, Prediction, aligned, track
from superpixel_ros.temporal.warping import Layer


class Segmentation(NamedTuple):
    """Labels at full size, and how they came about."""

    labels: np.ndarray
    regions: int
    algorithm: str
    factor: int  # of the level that was partitioned
    coarse: Partition
    passes: tuple[int, ...] = (0,)  # of refinement at full size, at half size, and so on
    finest: int = 0  # the factor of the last level that was refined
    successors: np.ndarray | None = None  # each coarse region's label at full size, if another


class CoarseToFine:
    """Refines level after level, until there is no time for one."""

    def __init__(self, plan: Plan, coarse: Partition, factor: int, rim: RimWatch | None) -> None:
        self.plan, self._next = plan, factor if plan.options.refine else 0
        self._rim, self.finest = rim, 0
        self.passes = [0] * factor.bit_length()  # at full size, at half size, and so on
        self.resume(coarse.labels, coarse.count, factor)
        self._wanted_passes = self.refinement.wanted_passes

    def resume(self, labels: np.ndarray, count: int, factor: int) -> None:
        """Go on from these labels."""
        pyramid, compactness = self.plan.frame.pyramid, self.plan.options.compactness
        self.refinement, self.count = Refinement(pyramid, labels, factor, count, compactness), count

    def refine_to(self, finest: int, most_passes: int = NEVER) -> None:
        while (factor := self._next) >= finest:
            passes = self.plan.passes(factor, min(self._wanted_passes(factor), most_passes))
            self.passes[factor.bit_length() - 1], self._next = passes, factor // 2 if passes else 0
            if passes:
                self.finest = factor
                self._before_step(factor, passes)
                self.refinement.refine(factor, passes)
                self.plan.budget.done(self.plan.refine_step(factor, passes))

    def full_size(self) -> np.ndarray:
        self._before_step(1, 0)
        return self.refinement.full_size()

    def _before_step(self, factor: int, passes: int) -> None:
        if self._rim:
            self._rim.before_step(self.refinement.labels, self.refinement.factor, factor, passes)


def find_labels(
    plan: Plan, prediction: Prediction | None
) -> tuple[Segmentation, Correction | None]:
    """Partition a coarse level, track, refine towards full size, then connect and merge."""
    frame, options = plan.frame, plan.options
    if not frame.area:
        labels = np.full(frame.pyramid.shape(1), MASKED, np.uint16)
        return Segmentation(labels, 0, options.algorithm, 1, Partition(labels, 0, 0, "count")), None
    if prediction:
        plan.tracking_factor = prediction.tracking_factor(plan.tracking_factor)
    algorithm, factor = plan.start()
    coarse = partition(plan, algorithm, factor)
    is_masked = frame.pyramid.is_masked
    rim = RimWatch(coarse.labels, factor, frame.pyramid) if is_masked and not prediction else None
    levels, correction = CoarseToFine(plan, coarse, factor, rim), None
    if prediction:
        is_degraded = algorithm != options.algorithm or coarse.stopped_by == "deadline"
        correction = take_up_tracked(levels, prediction, is_degraded)
    levels.refine_to(1)

    labels, count, successors = levels.full_size(), levels.count, None
    if rim:
        count = rim.reconnect(labels, count)
    elif is_masked:  # Tracked regions move against the mask, and some may have gone.
        count, successors = enforce_connectivity(labels, count, frame.pyramid.level(1).wraps)
    if threshold := options.merge_threshold:
        has_band = frame.picture.band is not None
        count, merged = merge_similar(labels, count, frame.pyramid, threshold, has_band)
        successors = merged if successors is None else np.append(merged, -1)[successors]
    refined = tuple(levels.passes), levels.finest
    return Segmentation(labels, count, algorithm, factor, coarse, *refined, successors), correction


def partition(plan: Plan, algorithm: str, factor: int) -> Partition:
    pyramid = plan.frame.pyramid
    limits = plan.partition_deadline_ns(algorithm, factor), plan.max_steps
    contours = plan.frame.contours_at(factor)
    attention = plan.frame.attention_at(factor, plan.options.n_segments)
    task = Task(pyramid.level(factor), plan.options, *limits, contours, pyramid.buffers, attention)
    coarse = run_algorithm(algorithm, task)
    plan.budget.done(plan.partition_step(algorithm, factor), coarse.stopped_by == "deadline")
    return coarse


def take_up_tracked(levels: CoarseToFine, prediction: Prediction, is_degraded: bool) -> Correction:
    """Put the last frame's regions, corrected by the fresh ones, in their place."""
    plan, refinement = levels.plan, levels.refinement
    pyramid, options = plan.frame.pyramid, plan.options
    first, further = PASSES if prediction.holds(levels.count, is_degraded) else (NEVER, NEVER)
    levels.refine_to(refinement.factor, first)
    levels.refine_to(plan.tracking_factor, further)
    fresh = Layer(refinement.labels.copy(), levels.count, refinement.factor)
    refits = any(levels.passes) if options.refine else ALGORITHMS[options.algorithm].follows_edges
    is_degraded |= options.refine and not refits  # Plain rectangles must not last either.
    attention = plan.frame.attention_at(fresh.factor, options.n_segments)
    correction = track(prediction, fresh, pyramid, options, refits, is_degraded, attention)
    if plan.tracks:
        levels.resume(*correction.tracked.layer)
        if (finer := aligned(correction.tracked, pyramid, options)) is not None:
            levels.refinement.skip_to(finer)
        plan.budget.done(plan.tracking_step(fresh.factor))
    return correction
