"""The tracker's step: `predict` from the last state, and `update` to the next. Both are pure."""

import zlib
from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.partition import Segmentation
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.options import Options
from superpixel_ros.temporal.following import Prior, TrackedRegions, in_whole_cells
from superpixel_ros.temporal.ids import assign_ids, dominant_parts, handed_on, no_identities
from superpixel_ros.temporal.motion import find_motion
from superpixel_ros.temporal.thumbnail import Thumbnail, thumbnail

CELLS = 40  # per region; with fewer, noise would decide too much at the finer levels
FINEST_IN_MOTION = 4  # On finer cells, borders would move too little in a frame to keep up.
ROOM = 2  # cells per region; a frame with fewer says nothing of the count that later ones need
GROWTH = 2  # times the valid area of the cold frame, from which tracking starts afresh
FREE_OPTIONS = ("budget_ms", "graph", "threads")  # Changing any other one starts afresh.


class Observation(NamedTuple):
    """What the tracker is told of a frame."""

    pyramid: Pyramid
    options: Options
    shape: tuple[int, ...]  # of its pixels
    area: int  # valid pixels
    start_factor: int  # of the level at which a cold frame would be partitioned

    @property
    def kind(self) -> tuple[object, ...]:
        """What must be equal for one frame to follow another."""
        record = self.options.to_record()
        return self.shape, [value for name, value in record.items() if name not in FREE_OPTIONS]


class Origin(NamedTuple):
    """The cold frame that the regions stem from."""

    algorithm: str  # that formed them
    is_fallback: bool  # there was no time for the chosen one
    area: int  # valid pixels


class LastFrame(NamedTuple):
    """All that one frame hands on to the next."""

    kind: tuple[object, ...]
    thumbnail: Thumbnail
    in_motion: bool
    origin: Origin
    regions: TrackedRegions
    number: int  # of the frame, counted from the cold one
    checksum: int


class TrackerState(NamedTuple):
    last: LastFrame | None = None
    next_track: int = 1

    def forgotten(self) -> "TrackerState":
        return TrackerState(None, self.next_track)


class Prediction(NamedTuple):
    """How a frame stands to the last. In a cold frame, `prior` and `state.last` are None."""

    state: TrackerState
    thumbnail: Thumbnail
    prior: Prior | None
    in_motion: bool
    finest_kept: int  # the factor of the finest labels that the next frame may need


def predict(state: TrackerState, seen: Observation) -> Prediction:
    """Find the motion since the last frame, and the level at which to follow its regions."""
    resting, moving = factors(seen)
    last = state.last
    if last and last.kind == seen.kind and seen.area <= GROWTH * last.origin.area:
        # Chroma only helps to tell what has changed, which is needless while nearly all does.
        small = thumbnail(seen.pyramid, with_chroma=not last.in_motion)
        if motion := find_motion(small, last.thumbnail):
            in_motion = motion.is_general()
            finest = moving if in_motion else resting
            factor = min(max(min(last.regions.labels), finest), moving)
            prior = Prior(last.regions, motion, last.number + 1, factor)
            return Prediction(state, small, prior, in_motion, finest)
    small = thumbnail(seen.pyramid, with_chroma=True)
    return Prediction(state.forgotten(), small, None, False, resting)


def update(
    prediction: Prediction, seen: Observation, found: Segmentation
) -> tuple[TrackerState, np.ndarray]:
    """Return the state after this frame, and the identity of each published region."""
    last, prior, coarse = prediction.state.last, prediction.prior, found.coarse
    levels = {found.factor: coarse.labels, **found.levels}
    if last and prior:
        origin, number, checksum = last.origin, prior.number, last.checksum
        identities = handed_on(prior.regions.identities, coarse.successors, coarse.count)
        _, behind = in_whole_cells(prior.motion, prior.regions.behind, found.factor)
        regions = TrackedRegions(levels, identities, prior.regions.wanted, behind)
    else:
        never_began = coarse.stopped_by == "deadline" and not coarse.steps
        is_fallback = found.algorithm != seen.options.algorithm or never_began
        origin, number, checksum = Origin(found.algorithm, is_fallback, seen.area), 0, 0
        regions = TrackedRegions(levels, no_identities(coarse.count), wanted_count(seen, found))

    labels, published, successors = levels[min(levels)], regions.identities, found.successors
    if successors is not None:
        winners = successors
        if seen.options.merge_threshold:
            areas = np.bincount(labels.ravel(), minlength=len(successors))
            winners = dominant_parts(published, areas, successors)
        published = handed_on(published, winners, found.regions)
    next_track = assign_ids(published, prediction.state.next_track, number)
    if successors is not None:  # An id that is missing from one frame never comes back.
        regions = regions._replace(identities=np.vstack([published, no_identities(1)])[successors])

    checksum = zlib.crc32(prediction.thumbnail.coarse.data, checksum)
    checksum = zlib.crc32(labels[::8].tobytes(), checksum)
    view = seen.kind, prediction.thumbnail, prediction.in_motion
    return TrackerState(LastFrame(*view, origin, regions, number, checksum), next_track), published


def wanted_count(seen: Observation, found: Segmentation) -> int:
    """Keep the count that the algorithm chose, unless it was short of time or of room."""
    asked = seen.options.n_segments
    had_time = found.coarse.stopped_by == "count" and found.factor == seen.start_factor
    had_room = seen.area / found.factor**2 >= ROOM * asked
    return found.coarse.count if had_time and had_room else asked


def factors(seen: Observation) -> tuple[int, int]:
    """Return the factor at which to follow regions when the picture is at rest, and in motion."""
    resting, options = seen.start_factor, seen.options
    while options.refine and resting > 1 and seen.area / resting**2 < CELLS * options.n_segments:
        resting //= 2
    return resting, max(resting, min(seen.start_factor, FINEST_IN_MOTION))
