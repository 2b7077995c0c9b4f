"""The tracker's step from state to state: `predict`, `track` and `update`. None alters a state."""

import zlib
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.refine import Refinement
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.options import Options
from superpixel_ros.temporal import key_frames
from superpixel_ros.temporal.ids import BORN, TRACK, Grouped, assign_ids, inherit
from superpixel_ros.temporal.key_frames import Key, Tracked
from superpixel_ros.temporal.motion import Motion, find_motion, region_motion
from superpixel_ros.temporal.reconciling import STRIKING_GAIN, Comparison, compare, reconcile
from superpixel_ros.temporal.thumbnails import Thumbnails, make_thumbnails
from superpixel_ros.temporal.warping import Layer, doubled, warp

FREE_OPTIONS = ("budget_ms", "graph", "threads")  # Changing any other one restarts tracking.
PASSES = 3  # of refinement on the tracked level, for the old regions and for the fresh ones
SHORT = 0.05  # A still picture may lack this share of the fresh count, beyond the usual shortfall.
OVERFIT = 1.8  # times their error in one noisy frame, refitted borders may have in the next
SURPLUS = 1.05  # times the fresh count, which varies with noise, is no reason to merge


class Tuning(NamedTuple):
    """How firmly old regions hold."""

    inertia: int  # grey levels that a border's move must gain, or it would wander with noise
    tolerance: float  # their squared error, over that of the fresh regions


RIGID, CHANGING = Tuning(inertia=30, tolerance=2.0), Tuning(inertia=6, tolerance=0.95)


class MissingPredecessorError(ValueError):
    """A frame cannot be replayed, since the one that it followed has not been."""


class Recorded(NamedTuple):
    """What a frame's work record holds of tracking."""

    previous: int | None = None
    key: bytes = b""


class LastFrame(NamedTuple):
    kind: tuple[object, ...]  # its shape and options
    number: int  # counted from the last restart
    stamp: int | None
    thumbnails: Thumbnails
    tracked: Tracked
    groups: np.ndarray  # the published region that each tracked one is part of
    identities: np.ndarray  # per published region
    labels: np.ndarray  # as published
    last_key: tuple[int, int | None]  # the latest key frame's number and stamp
    checksum: int


class TrackerState(NamedTuple):
    last: LastFrame | None = None
    next_track: int = 1

    def forgotten(self) -> "TrackerState":
        return TrackerState(None, self.next_track)


class Prediction(NamedTuple):
    """How a frame relates to the last. `state.last` and `motion` are None if it does not."""

    state: TrackerState
    kind: tuple[object, ...]
    stamp: int | None
    thumbnails: Thumbnails
    motion: Motion | None
    replay: Recorded | None

    @property
    def previous(self) -> int | None:
        """The checksum of the state that the frame starts from or, in a replay, once did."""
        if self.replay:
            return self.replay.previous
        return self.state.last.checksum if self.state.last else None

    @property
    def most_passes(self) -> int:
        """How far to refine the fresh regions: fully, if they are likely to replace all others."""
        last = self.state.last
        return NEVER if self.previous is None or (last and last.tracked.is_degraded) else PASSES


class Correction(NamedTuple):
    tracked: Tracked
    warped: np.ndarray | None = None  # the last frame's labels, moved to this one
    key: Key | None = None  # the record's, in a replay


def predict(
    state: TrackerState,
    pyramid: Pyramid,
    options: Options,
    stamp: int | None,
    replay: Recorded | None,
) -> Prediction:
    """Find the motion since the last frame, or raise a ValueError if a replay lacks that frame."""
    shaping = [value for name, value in vars(options).items() if name not in FREE_OPTIONS]
    kind, last = (pyramid.shape(1), repr(shaping)), state.last
    thumbnails, motion = make_thumbnails(pyramid), None
    if last and last.kind == kind:
        steps_back = stamp is not None and last.stamp is not None and stamp < last.stamp
        if replay.previous == last.checksum if replay else not steps_back:
            motion = find_motion(thumbnails, last.thumbnails, pyramid.level(1).wraps)
    if replay and replay.previous is not None and not (motion or replay.key):
        raise MissingPredecessorError(
            "this frame started from the one before it; replay every frame in order on one "
            "Segmenter, from one whose record has a `key`"
        )
    state = state if motion else state.forgotten()
    return Prediction(state, kind, stamp, thumbnails, motion, replay)


def track(
    prediction: Prediction,
    fresh: Layer,
    pyramid: Pyramid,
    options: Options,
    refits: bool,
    is_degraded: bool,
    attention: np.ndarray | None = None,
) -> Correction:
    """Reconcile the last frame's regions with the `fresh` ones that the algorithm has formed.

    `refits` lets old borders move. `is_degraded` says that the algorithm was short of time.
    """
    last, motion, replay = prediction.state.last, prediction.motion, prediction.replay
    level = pyramid.level(fresh.factor)
    key = Key.from_bytes(replay.key, level) if replay and replay.key else None
    if not (last and motion):
        return Correction(key.tracked if key else all_fresh(fresh, level, is_degraded), None, key)

    old, lag = warp(last.tracked.layer, last.tracked.lag, motion, level)
    is_rigid = motion.is_rigid()
    is_poor = 2 * old.regions < fresh.regions or (last.tracked.is_degraded and not is_degraded)
    if is_poor or old.regions + fresh.regions > MASKED:
        return Correction(all_fresh(fresh, level, is_degraded), old.labels, key)

    error, attends = 0.0, attention is not None
    if motion.is_still() and np.array_equal(old.labels, last.tracked.layer.labels):
        found = compare(old, fresh, level, motion, attends)
        if still_fits(last.tracked, fresh, found):
            return Correction(last.tracked, old.labels, key)
        error = float(found.errors[0])

    tuning = RIGID if is_rigid else CHANGING
    old = refitted(old, pyramid, options, tuning) if refits else old
    fresh = with_islands(fresh, level) if level.valid.size else fresh
    keeps_count = is_degraded or old.regions <= SURPLUS * fresh.regions
    wanted = max(fresh.regions, old.regions) if keeps_count else fresh.regions
    found = compare(old, fresh, level, motion, attends)
    layer, taken = reconcile(
        old, fresh, level, found, tuning.tolerance, wanted, pyramid.buffers, attention
    )
    error = error and min(error, OVERFIT * error_of(layer, level))
    tracked = Tracked(layer, lag, is_rigid, last.tracked.degraded + taken * is_degraded, error)
    return Correction(tracked, old.labels, key)


def still_fits(tracked: Tracked, fresh: Layer, found: Comparison) -> bool:
    """Tell whether the regions of a picture at rest may stay just as they are."""
    error, usual = found.errors[0], found.errors[1] / fresh.regions
    return (
        error < tracked.error + STRIKING_GAIN * usual
        and not (found.novel.any() or found.crowded.any() or found.missing > SHORT * fresh.regions)
        and np.array_equal(tracked.layer.labels == MASKED, fresh.labels == MASKED)
    )


def refitted(old: Layer, pyramid: Pyramid, options: Options, tuning: Tuning) -> Layer:
    refinement = Refinement(pyramid, old.labels, old.factor, old.regions, options.compactness)
    refinement.refine(old.factor, PASSES, tuning.inertia)
    return old._replace(labels=refinement.labels.copy())


def with_islands(layer: Layer, level: Level) -> Layer:
    """Return the layer with a region for each island of the mask."""
    labels = layer.labels.copy()
    count, _ = enforce_connectivity(labels, layer.regions, level.wraps)
    return Layer(labels, count, layer.factor)


def all_fresh(fresh: Layer, level: Level, is_degraded: bool) -> Tracked:
    return Tracked(fresh, degraded=fresh.regions * is_degraded, error=error_of(fresh, level))


def error_of(layer: Layer, level: Level) -> float:
    return float(compare(layer, layer, level, None).errors[0])


def aligned(tracked: Tracked, pyramid: Pyramid, options: Options) -> Layer:
    """Return the labels to refine. Those of a rigid picture have not been refitted to their lag."""
    layer, lag = tracked.layer, tracked.lag
    lags = tracked.is_rigid and max(map(abs, lag)) > layer.factor / 4
    if lags and options.refine and layer.factor > 1:
        return doubled(layer, lag, pyramid.level(layer.factor // 2))
    return layer


def update(
    prediction: Prediction,
    correction: Correction,
    labels: np.ndarray,
    count: int,
    groups: np.ndarray | None,
    regions: np.ndarray | None,
) -> tuple[TrackerState, Recorded]:
    """Fill in the regions' `track`, `age`, `du` and `dv`, and return the next state.

    `groups` is the published label of each tracked one, if that is another.
    """
    (last, next_track), stamp = prediction.state, prediction.stamp
    tracked, warped, key = correction
    groups = np.arange(tracked.layer.regions) if groups is None else groups.astype(np.int64)
    number, moves = last.number + 1 if last else 0, np.full((count, 2), np.nan, np.float32)
    if key and len(key.identities) != count:
        raise ValueError("replay: the record's key is of another frame")
    if key and not last:
        _, number, next_track, identities, moves = key
    else:
        identities = np.zeros((count, 2), np.int64)
        if last and warped is not None:
            old, new = Grouped(warped, last.groups), Grouped(tracked.layer.labels, groups)
            inherit(old, last.identities, new, identities)
        next_track = assign_ids(identities, next_track, number)
    if regions is not None:
        if prediction.motion:
            moves = region_motion(prediction.motion, labels, regions)
        regions["track"], regions["age"] = identities[:, TRACK], number - identities[:, BORN]
        regions["du"], regions["dv"] = moves.T

    last_key, record = last.last_key if last else (number, stamp), b""
    is_due = not last or key_frames.is_due(number - last_key[0], stamp, last_key[1])
    if key if prediction.replay else is_due:
        last_key = number, stamp
        record = Key(tracked, number, next_track, identities, moves).to_bytes()
    checksum = zlib.crc32(prediction.thumbnails.levels[-1].cells.data, number % 2**32)
    checksum = zlib.crc32(tracked.layer.labels[::8].tobytes(), checksum)
    seen = prediction.kind, number, stamp, prediction.thumbnails
    last = LastFrame(*seen, tracked, groups, identities, labels, last_key, checksum)
    return TrackerState(last, next_track), Recorded(prediction.previous, record)
