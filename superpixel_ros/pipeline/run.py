"""One frame, top to bottom. It reads the stream's state, and returns the next."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from superpixel_ros.classes import ModelWarning
from superpixel_ros.graph.carrying import Past
from superpixel_ros.graph.tables import describe, with_classes
from superpixel_ros.images.attention import Attention
from superpixel_ros.images.picture import Picture
from superpixel_ros.images.projection import FRAMES_PER_CHECK, ProjectionWarning, has_two_circles
from superpixel_ros.images.tone.intensity import IntensityScale
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.pipeline.budget import Budget, Costs
from superpixel_ros.pipeline.frame import FrameInput, prepare_frame
from superpixel_ros.pipeline.labelling import find_labels
from superpixel_ros.pipeline.plan import DECODE, MOTION, Plan, Replay, features_step, start_factor
from superpixel_ros.pipeline.work import LABELS_VERSION, VersionWarning, Work, version_note
from superpixel_ros.settings.options import Options
from superpixel_ros.temporal.tracker import Recorded, TrackerState, predict, update

NOT_TRACKED = Recorded()
OTHER_MODEL = (
    "replay: classifier {} is not the model that the frame was recorded with, so classes may "
    "differ; for equal ones, give that model"
)
UNSTITCHED = (
    "this frame looks like two fisheye circles, not a panorama, so its bearings are wrong; "
    "use the dual_fisheye preset"
)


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
    doubts: tuple[Warning, ...]


def run_frame(
    state: StreamState,
    given: FrameInput,
    options: Options,
    budget: Budget,
    buffers: BufferPool,
    threads: ThreadPool,
) -> tuple[StreamState, Outcome]:
    """Do what the budget allows, or what `given.replay` records, and book each step's time."""
    replay, costs, classifier = given.replay, state.costs, given.classifier
    frame, tone, attention = prepare_frame(
        given, options, state.tone, state.attention, buffers, threads
    )
    picture, doubts = frame.picture, doubts_about(frame.picture, given, options, state.frames)
    if classifier:
        classifier.check_frame(picture, frame.depth is not None)
    if options.budget_ms and not replay:
        costs = costs.for_frames((picture.shape, picture.dtype, type(picture.samples)))
        budget.limit(options.budget_ms, costs)
        buffers.labels(picture.shape[:2])  # If it needs new memory, the plan must know.
    budget.done(DECODE[frame.pyramid.is_masked])

    factor = start_factor(frame, options)
    frame.pyramid.level(factor)
    budget.done(features_step(frame, budget), calibrates=True)

    if replay and not replay.has_usable_tracking:  # A tracked frame's passes then do not fit.
        replay = replace(replay, key=b"") if replay.previous is None else None
    prediction = None
    if options.temporal and frame.area:
        recorded = Recorded(replay.previous, replay.key) if replay else None
        prediction = predict(state.tracker, frame.pyramid, options, given.stamp, recorded)
        budget.done(MOTION)

    tracks = prediction is not None and prediction.previous is not None
    plan = (
        Replay(frame, factor, replay, budget, tracks)
        if replay
        else Plan(frame, factor, options, budget, tracks)
    )
    found, correction = find_labels(plan, prediction)
    budget.done(plan.labels_step(found.finest))

    regions = edges = None
    if options.graph:
        regions, edges = describe(
            picture,
            found.labels,
            found.regions,
            options,
            camera=None if frame.lenses else given.camera,
            depth=frame.depth,
            intensity=frame.intensity,
            buffers=buffers,
            threads=threads,
            warn=doubts.append,
        )
    tracker, record, past = state.tracker.forgotten(), NOT_TRACKED, None
    if prediction and correction:
        published = found.labels, found.regions, found.successors, regions
        tracker, record = update(prediction, correction, *published)
        if last := prediction.state.last:
            past = Past(last.labels, len(last.identities))
    if frame.lenses and regions is not None and edges is not None:
        regions, edges = frame.lenses.join(found.labels, regions, edges)
    budget.done(plan.graph_step(found.finest))
    if classifier and regions is not None and edges is not None:
        regions = with_classes(regions, edges, found.labels.shape, classifier)
        budget.done(plan.classes_step())

    stopped_by = "deadline" if plan.degraded else found.coarse.stopped_by
    work = Work(
        options,
        found.algorithm,
        found.factor,
        found.coarse.steps,
        found.passes,
        frame.intensity,
        record.previous,
        key=record.key,
        attention=frame.attention.checksum if frame.attention else None,
        depth=frame.depth is not None,
        lens_mask=frame.has_lens_mask,
        classifier=classifier.checksum if classifier else None,
        inherited=bool(tracks and correction and not correction.tracked.is_degraded),
    )
    outcome = Outcome(found.labels, regions, edges, stopped_by, work, past, tuple(doubts))
    return StreamState(tone, costs, tracker, state.frames + 1, attention), outcome


def doubts_about(
    picture: Picture, given: FrameInput, options: Options, frames: int
) -> list[Warning]:
    replay, classifier = given.replay, given.classifier
    doubts: list[Warning] = []
    if replay and replay.version != LABELS_VERSION:
        doubts.append(VersionWarning(f"replay: {version_note(replay.version)}"))
    if replay and classifier and replay.classifier != classifier.checksum:
        doubts.append(ModelWarning(OTHER_MODEL.format(classifier.path)))
    is_due = options.projection == "equirectangular" and frames % FRAMES_PER_CHECK == 0
    if is_due and has_two_circles(picture.values):
        doubts.append(ProjectionWarning(UNSTITCHED))
    return doubts
