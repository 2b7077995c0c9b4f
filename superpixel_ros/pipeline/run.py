"""One frame, top to bottom. It reads the stream's state, and returns the next."""

from copy import copy
from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.algorithms.partition import Partition, Segmentation, Task
from superpixel_ros.graph.carrying import Past
from superpixel_ros.graph.tables import describe
from superpixel_ros.images.attention import Attention
from superpixel_ros.images.intensity import IntensityScale
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.options import Options
from superpixel_ros.pipeline.budget import Budget, Costs
from superpixel_ros.pipeline.frame import FrameInput, attention_of, build_frame, decode_frame
from superpixel_ros.pipeline.plan import (
    MOTION,
    Plan,
    Replay,
    decode_step,
    features_step,
    start_factor,
)
from superpixel_ros.pipeline.work import Work
from superpixel_ros.refine import Refinement
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.merging import merge_similar
from superpixel_ros.rigs.unstitched import FRAMES_PER_CHECK, warn_if_unstitched
from superpixel_ros.temporal.tracker import (
    Correction,
    Prediction,
    Recorded,
    TrackerState,
    aligned,
    predict,
    track,
    update,
)
from superpixel_ros.temporal.warping import Layer


class StreamState(NamedTuple):
    """What a stream knows of its frames so far."""

    tone: IntensityScale
    costs: Costs
    tracker: TrackerState
    frames: int = 0
    attention: Attention | None = None  # the last frame's, kept in case the next has the same


class Outcome(NamedTuple):
    labels: np.ndarray
    regions: np.ndarray | None
    edges: np.ndarray | None
    stopped_by: str
    work: Work
    past: Past | None


def run_frame(
    state: StreamState,
    given: FrameInput,
    options: Options,
    budget: Budget,
    buffers: BufferPool,
    threads: ThreadPool,
) -> tuple[StreamState, Outcome]:
    """Do what the budget allows, or what `given.replay` records, and book each step's time."""
    replay, tone = given.replay, copy(state.tone)
    decoded = decode_frame(given, options, tone)
    picture, masked = decoded.picture, decoded.valid is not None
    if options.projection == "equirectangular" and state.frames % FRAMES_PER_CHECK == 0:
        warn_if_unstitched(picture)
    costs = state.costs.for_frames((picture.shape, picture.dtype, type(picture.samples)))
    if options.budget_ms and not replay:
        budget.limit(options.budget_ms, costs)
        buffers.labels(picture.shape[:2])  # If it needs new memory, the plan must know.
    budget.done(decode_step(masked))

    frame = build_frame(decoded, given, options, buffers, threads)
    attention = attention_of(given, picture.shape[:2], state.attention)
    checksum = attention.checksum if attention else None
    if checksum is not None:
        frame = frame._replace(attention=attention)
    factor = start_factor(frame, options)
    frame.pyramid.level(factor)
    budget.done(features_step(frame), calibrates=True)

    if replay and not replay.is_current and replay.previous is not None:
        replay = None  # Its steps and passes are those of another way of tracking.
    prediction = None
    if options.temporal and frame.area:
        recorded = Recorded(replay.previous, replay.key) if replay else None
        prediction = predict(state.tracker, frame.pyramid, options, given.stamp, recorded)
        budget.done(MOTION)

    tracks = prediction is not None and prediction.previous is not None
    plan = Replay(frame, replay, budget, tracks) if replay else Plan(frame, options, budget, tracks)
    found, correction = label(plan, prediction) if frame.area else (nothing_found(plan), None)
    budget.done(plan.labels_step(found.finest))

    regions = edges = None
    if options.graph:
        regions, edges = describe(
            picture,
            found.labels,
            found.regions,
            options,
            None if decoded.lenses else given.camera,
            frame.intensity,
            buffers,
            threads,
            frame.depth,
        )
    tracker, record, past = state.tracker.forgotten(), Recorded(), None
    if prediction and correction:
        published = found.labels, found.regions, found.successors, regions
        tracker, record = update(prediction, correction, *published)
        if last := prediction.state.last:
            past = Past(last.labels, len(last.identities))
    if decoded.lenses and regions is not None and edges is not None:
        regions, edges = decoded.lenses.join(found.labels, regions, edges)
    budget.done(plan.graph_step(found.finest))

    work = Work(
        options,
        found.algorithm,
        found.factor,
        found.coarse.steps,
        found.passes,
        frame.intensity,
        record.previous,
        key=record.key,
        attention=checksum,
        depth=frame.depth is not None,
    )
    stopped_by = "deadline" if plan.degraded else found.coarse.stopped_by
    outcome = Outcome(found.labels, regions, edges, stopped_by, work, past)
    return StreamState(tone, costs, tracker, state.frames + 1, attention), outcome


def label(plan: Plan, prediction: Prediction | None) -> tuple[Segmentation, Correction | None]:
    """Partition a coarse level, track, refine towards full size, then connect and merge."""
    frame, options, pyramid = plan.frame, plan.options, plan.frame.pyramid
    algorithm, factor = plan.start()
    coarse = partition(plan, algorithm, factor)
    count, passes, correction = coarse.count, [0] * factor.bit_length(), None
    refinement = Refinement(pyramid, coarse.labels, factor, count, options.compactness)
    wanted = [refinement.wanted_passes(2**depth) * options.refine for depth in range(len(passes))]

    def refine(depths: range, most: int = NEVER) -> bool:
        """Tell whether there was time for each level."""
        for depth in reversed(depths) if options.refine else ():
            passes[depth] = plan.passes(2**depth, min(wanted[depth], most))
            if not passes[depth]:
                return False
            refinement.refine(2**depth, passes[depth])
            plan.budget.done(plan.refine_step(2**depth, passes[depth]))
        return True

    finer, has_time = len(passes), True
    if prediction:
        finer = min(plan.tracking_factor, factor).bit_length() - 1
        has_time = refine(range(finer, len(passes)), prediction.most_passes)
        reached = next((2**depth for depth, made in enumerate(passes) if made), factor)
        fresh = Layer(refinement.labels.copy(), count, reached)
        refits = any(passes) if options.refine else ALGORITHMS[options.algorithm].follows_edges
        is_makeshift = algorithm != options.algorithm or coarse.stopped_by == "deadline"
        attention = frame.attention_at(reached, options.n_segments)
        correction = track(prediction, fresh, pyramid, options, refits, is_makeshift, attention)
        if plan.tracks:
            labels, count, start = aligned(correction.tracked, pyramid, options)
            refinement = Refinement(pyramid, labels, start, count, options.compactness)
            plan.budget.done(plan.tracking_step(reached))
    if has_time:
        refine(range(finer))

    full = pyramid.level(1)
    labels, successors = refinement.full_size(), None
    if frame.masked:
        count, successors = enforce_connectivity(labels, count, full.wraps)
    if threshold := options.merge_threshold:
        count, merged = merge_similar(labels, count, full, threshold, frame.pyramid.buffers)
        successors = merged if successors is None else np.append(merged, -1)[successors]
    found = Segmentation(labels, count, algorithm, factor, coarse, tuple(passes), successors)
    return found, correction


def partition(plan: Plan, algorithm: str, factor: int) -> Partition:
    pyramid = plan.frame.pyramid
    limits = plan.partition_deadline_ns(factor), plan.max_steps
    contours = plan.frame.contours_at(factor)
    attention = plan.frame.attention_at(factor, plan.options.n_segments)
    task = Task(pyramid.level(factor), plan.options, *limits, contours, pyramid.buffers, attention)
    coarse = ALGORITHMS[algorithm].partition(task)
    plan.budget.done(plan.partition_step(algorithm, factor), coarse.stopped_by == "deadline")
    return coarse


def nothing_found(plan: Plan) -> Segmentation:
    labels = np.full(plan.frame.pyramid.shape(1), MASKED, np.uint16)
    coarse = Partition(labels, 0, 0, "count")
    return Segmentation(labels, 0, plan.options.algorithm, 1, coarse, (0,), None)
