"""The tracker's step from state to state: `predict`, `track` and `update`. None alters a state."""

import zlib
from functools import partial
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.refine import Refinement
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.options import Options
from superpixel_ros.temporal import key_frames
from superpixel_ros.temporal.ids import BORN, TRACK, Descent, assign_ids, inherit
from superpixel_ros.temporal.key_frames import Key, Tracked
from superpixel_ros.temporal.motion import Motion, find_motion, region_motion
from superpixel_ros.temporal.reconciling import (
    STRIKING_GAIN,
    compare,
    judge,
    reconcile,
    take_best,
    with_uncovered,
)
from superpixel_ros.temporal.thumbnails import Thumbnails, make_thumbnails
from superpixel_ros.temporal.warping import Layer, doubled, warp

FREE_OPTIONS = ("budget_ms", "graph", "threads")  # Changing any other one restarts tracking.
PASSES = 3, 1  # of refinement for fresh regions that only compete: where they are formed, and below
# Shares of the blocks that move on their own.
AS_A_WHOLE, BUSY = 0.03, 0.1
SHORTFALL = 0.02  # of the count; regions that have left the view are replaced from there on
SHORT = 0.05  # A still picture may lack this share of the fresh count, beyond the usual shortfall.
OVERFIT = 1.8  # times their error in one noisy frame, refitted borders may have in the next
SURPLUS = 1.05  # times the fresh count, which varies with noise, is no reason to merge


class Tuning(NamedTuple):
    """How firmly old regions hold."""

    inertia: int  # grey levels that a border's move must gain, or it would wander with noise
    tolerance: float  # their squared error, over that of the fresh regions
    passes: int  # of refinement


RIGID, CHANGING = Tuning(30, 2.0, passes=1), Tuning(6, 0.95, passes=3)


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
    key: Key | None  # the record's, in a replay

    @property
    def previous(self) -> int | None:
        """The checksum of the state that the frame starts from or, in a replay, once did."""
        if self.replay:
            return self.replay.previous
        return self.state.last.checksum if self.state.last else None

    def tracking_factor(self, finest: int) -> int:
        """Where much moves on its own, borders are too unsure for the `finest` level to pay."""
        if self.key:
            return self.key.tracked.layer.factor
        return 2 * finest if self.motion and self.motion.unrest > BUSY else finest

    def holds(self, fresh: int, is_degraded: bool) -> bool:
        """Tell whether the old regions are worth keeping, beside so many fresh ones."""
        if not (last := self.state.last):
            return False
        old, is_due = last.tracked.layer.regions, last.tracked.is_degraded and not is_degraded
        return not is_due and fresh <= 2 * old and old + fresh <= MASKED


class Correction(NamedTuple):
    tracked: Tracked
    descent: Descent | None = None  # from the last frame's tracked regions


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
    key = Key.from_bytes(replay.key, pyramid) if replay and replay.key else None
    return Prediction(state, kind, stamp, thumbnails, motion, replay, key)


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
    last, motion, level = prediction.state.last, prediction.motion, pyramid.level(fresh.factor)
    against_fresh = partial(compare, fresh=fresh, level=level, regions=options.n_segments)
    if prediction.key and not last:
        return Correction(prediction.key.tracked)
    if not (last and motion and prediction.holds(fresh.regions, is_degraded)):
        error = against_fresh(fresh).old_error
        tracked = Tracked(fresh, degraded=fresh.regions * is_degraded, error=error)
        if not (last and motion):
            return Correction(tracked)
        fits = against_fresh(warp(last.tracked.layer, last.tracked.lag, motion, level)[0]).fits
        descent = Descent(fits["host"].copy(), np.arange(len(fits)), fits["area"].copy())
        return Correction(tracked, descent)

    old, lag = warp(last.tracked.layer, last.tracked.lag, motion, level)
    keeps_count = is_degraded or old.regions <= SURPLUS * fresh.regions
    wanted = max(fresh.regions, old.regions) if keeps_count else fresh.regions
    gone = abs(motion.down) / pyramid.height + abs(motion.right) / pyramid.width * (not level.wraps)
    missing = round(fresh.regions * (1 - SHORTFALL) - old.regions * (1 - gone))
    old, error, attends = with_uncovered(old, fresh), 0, attention is not None
    if motion.is_still() and np.array_equal(old.labels, last.tracked.layer.labels):
        found = against_fresh(old)
        is_worse = found.old_error >= last.tracked.error + STRIKING_GAIN * found.usual_error
        is_short = missing > SHORT * fresh.regions
        if not (is_worse or is_short or judge(found, motion, old.factor, attends)[0].any()):
            each = np.arange(old.regions)
            return Correction(last.tracked, Descent(each, each, found.areas.copy()))
        error = found.old_error

    is_rigid = motion.unrest <= AS_A_WHOLE
    tuning = RIGID if is_rigid else CHANGING
    if old.factor < last.tracked.layer.factor:  # Its borders have far to go.
        tuning = tuning._replace(passes=CHANGING.passes)
    old = refitted(old, pyramid, options, tuning) if refits else old
    found = against_fresh(old)
    taken = np.logical_or(*judge(found, motion, old.factor, attends))
    take_best(found, tuning.tolerance, missing, taken)
    layer, descent = reconcile(
        old, fresh, level, found.fits, taken, wanted, pyramid.buffers, attention
    )
    error = error and min(error, int(OVERFIT * against_fresh(layer).old_error))
    degraded = last.tracked.degraded + int(np.count_nonzero(taken)) * is_degraded
    return Correction(Tracked(layer, lag, is_rigid, degraded, error), descent)


def refitted(old: Layer, pyramid: Pyramid, options: Options, tuning: Tuning) -> Layer:
    refinement = Refinement(pyramid, old.labels, old.factor, old.regions, options.compactness)
    refinement.refine(old.factor, tuning.passes, tuning.inertia)
    return old._replace(labels=refinement.labels.copy())


def aligned(tracked: Tracked, pyramid: Pyramid, options: Options) -> np.ndarray | None:
    """Return labels on the next finer level, if those of a rigid picture are behind by a lag."""
    layer, lag = tracked.layer, tracked.lag
    lags = tracked.is_rigid and max(map(abs, lag)) > layer.factor / 4
    if lags and options.refine and layer.factor > 1:
        return doubled(layer.labels, lag, pyramid.level(layer.factor // 2))
    return None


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
    (tracked, descent), key = correction, prediction.key
    groups = np.arange(tracked.layer.regions) if groups is None else groups.astype(np.int64)
    number, moves = last.number + 1 if last else 0, np.full((count, 2), np.nan, np.float32)
    if key and len(key.identities) != count:
        raise ValueError("replay: the record's key is of another frame")
    if key and not last:
        _, number, next_track, identities, moves = key
    else:
        identities = np.zeros((count, 2), np.int64)
        if last and descent:
            inherit(descent, last.groups, groups, last.identities, identities)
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
