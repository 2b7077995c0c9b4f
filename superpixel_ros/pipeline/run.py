"""One frame, top to bottom. It reads the stream's state, and returns the next."""

from copy import copy
from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.algorithms.partition import Partition, Segmentation, Task
from superpixel_ros.graph.tables import describe
from superpixel_ros.images.attention import Attention
from superpixel_ros.images.intensity import IntensityScale
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.options import Options
from superpixel_ros.pipeline.budget import Budget, Costs
from superpixel_ros.pipeline.frame import Frame, FrameInput, attention_of, build_frame, decode_frame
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
from superpixel_ros.temporal.following import Prior, follow
from superpixel_ros.temporal.ids import BORN, TRACK
from superpixel_ros.temporal.tracker import Observation, Prediction, TrackerState, predict, update


class StreamState(NamedTuple):
    """What a stream knows of its frames so far."""

    tone: IntensityScale
    costs: Costs
    tracker: TrackerState
    stamp: int | None = None
    frames: int = 0
    attention: Attention | None = None  # the last frame's, kept in case the next has the same


class Outcome(NamedTuple):
    labels: np.ndarray
    regions: np.ndarray | None
    edges: np.ndarray | None
    stopped_by: str
    work: Work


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

    seen = Observation(frame.pyramid, options, picture.shape, frame.area, factor)
    prediction = prior = last = None
    if options.temporal:
        cold = starts_cold(state, given, Plan(frame, options, budget))
        prediction = predict(state.tracker.forgotten() if cold else state.tracker, seen)
        prior, last = prediction.prior, prediction.state.last
        check_predecessor(replay, last.checksum if last else None)
        budget.done(MOTION)

    follows_at = prior.factor if prior else 0
    plan = (
        Replay(frame, replay, budget, follows_at)
        if replay
        else Plan(frame, options, budget, follows_at)
    )
    found = label(plan, prediction) if frame.area else nothing_found(frame, options)
    tracker, identities = state.tracker.forgotten(), None
    if prediction and frame.area:
        tracker, identities = update(prediction, seen, found)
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
        if tracker.last and identities is not None:
            regions["track"] = identities[:, TRACK]
            regions["age"] = tracker.last.number - identities[:, BORN]
        if decoded.lenses:
            regions, edges = decoded.lenses.join(found.labels, regions, edges)
    budget.done(plan.graph_step(found.finest))

    # Followed regions are still those of the algorithm that formed them.
    origin = tracker.last.origin if tracker.last else None
    algorithm = origin.algorithm if origin else found.algorithm
    degraded = plan.degraded or (origin and origin.is_fallback)
    done = found.factor, found.coarse.steps, found.passes
    previous = last.checksum if last and frame.area else None
    work = Work(
        options,
        algorithm,
        *done,
        frame.intensity,
        previous,
        attention=checksum,
        depth=frame.depth is not None,
    )
    outcome = Outcome(
        found.labels, regions, edges, "deadline" if degraded else found.coarse.stopped_by, work
    )
    return StreamState(tone, costs, tracker, given.stamp, state.frames + 1, attention), outcome


def label(plan: Plan, prediction: Prediction | None) -> Segmentation:
    """Partition a coarse level, refine towards full size, then connect and merge."""
    frame, options = plan.frame, plan.options
    algorithm, factor = plan.start()
    coarse = partition(plan, algorithm, factor, prediction.prior if prediction else None)

    refinement = Refinement(frame.pyramid, coarse.labels, factor, coarse.count, options.compactness)
    passes, levels = [0] * factor.bit_length(), {}
    depths = len(passes) - bool(plan.follows_at)  # Following has refined its own level.
    for depth in reversed(range(depths)) if options.refine else ():
        passes[depth] = plan.passes(2**depth, refinement.wanted_passes(2**depth))
        if not passes[depth]:
            break
        refinement.refine(2**depth, passes[depth])
        if prediction and 2**depth >= prediction.finest_kept:
            levels[2**depth] = refinement.labels.copy()
        plan.budget.done(plan.refine_step(2**depth, passes[depth]))

    full = frame.pyramid.level(1)
    labels, count, successors = refinement.full_size(), coarse.count, None
    if frame.masked:
        count, successors = enforce_connectivity(labels, count, full.wraps)
    if threshold := options.merge_threshold:
        count, merged = merge_similar(labels, count, full, threshold, frame.pyramid.buffers)
        successors = merged if successors is None else np.append(merged, -1)[successors]
    return Segmentation(labels, count, algorithm, factor, coarse, tuple(passes), levels, successors)


def partition(plan: Plan, algorithm: str, factor: int, prior: Prior | None) -> Partition:
    pyramid = plan.frame.pyramid
    limits = plan.partition_deadline_ns(), plan.max_steps
    contours = plan.frame.contours_at(factor)
    attention = plan.frame.attention_at(factor, plan.options.n_segments)
    task = Task(pyramid.level(factor), plan.options, *limits, contours, pyramid.buffers, attention)
    coarse = follow(prior, task, pyramid) if prior else ALGORITHMS[algorithm].partition(task)
    plan.budget.done(plan.partition_step(algorithm, factor), coarse.stopped_by == "deadline")
    return coarse


def nothing_found(frame: Frame, options: Options) -> Segmentation:
    labels = np.full(frame.pyramid.shape(1), MASKED, np.uint16)
    coarse = Partition(labels, 0, 0, "count")
    return Segmentation(labels, 0, options.algorithm, 1, coarse, (0,), {}, None)


def starts_cold(state: StreamState, given: FrameInput, cold: Plan) -> bool:
    """Tell whether a record, a stamp or time to spare calls for tracking to start afresh."""
    if given.replay:
        return given.replay.previous is None
    if given.stamp is not None and state.stamp is not None and given.stamp < state.stamp:
        return True
    last = state.tracker.last
    return bool(last and last.origin.is_fallback and cold.has_time_for_algorithm())


def check_predecessor(replay: Work | None, checksum: int | None) -> None:
    if replay and replay.is_current and replay.previous != checksum:
        raise ValueError(
            "this frame started from the one before it; replay every frame in order on one "
            "Segmenter, from one whose record has no `previous`"
        )
