"""What a stream remembers of its last frame, and whether the next frame builds on that."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.frame import Frame
from superpixel_ros.options import Options
from superpixel_ros.planning import unhurried_factor
from superpixel_ros.temporal.following import Layout, follow
from superpixel_ros.temporal.glimpse import Glimpse, glimpse
from superpixel_ros.temporal.ids import BORN, TRACK, christen, handed_on, heirs, no_identities
from superpixel_ros.temporal.motion import find_motion
from superpixel_ros.work import Work

CELLS = 40  # per region; with fewer, noise would decide too much at the finer levels
FINEST_IN_MOTION = 4  # On finer cells, borders would move too little in a frame to keep up.
ROOM = 2  # cells per region; a frame with fewer says nothing of the count that later ones need
GROWTH = 2  # times the valid area of the cold frame, from which tracking starts afresh
FREE_OPTIONS = ("budget_ms", "graph", "threads")  # Changing any other one starts afresh.


class Origin(NamedTuple):
    """The cold frame that the regions stem from."""

    algorithm: str  # that formed them
    is_makeshift: bool  # there was no time for the chosen one
    area: int  # valid pixels


class Memory(NamedTuple):
    """All that one frame hands on to the next."""

    kind: tuple[object, ...]
    stamp: int | None
    glimpse: Glimpse
    in_motion: bool
    origin: Origin
    layout: Layout
    number: int  # of the frame, counted from the last fresh start
    checksum: int


class Past(NamedTuple):
    """A stream's state, which no frame alters: each one that succeeds yields another."""

    memory: Memory | None = None
    next_track: int = 1

    def forgotten(self) -> "Past":
        return Past(None, self.next_track)


class Tracking:
    """One frame of a stream. The pipeline calls `partition`, `keep` and `finish`, in this order."""

    def __init__(
        self,
        past: Past,
        frame: Frame,
        options: Options,
        stamp: int | None,
        replay: Work | None,
        has_time: Callable[[], bool],
    ) -> None:
        self.past = past.forgotten()  # the state after this frame
        self.tracks = self.ages = np.empty(0, np.int64)  # per published region
        self._frame, self._options, self._stamp = frame, options, stamp
        shaping = [value for name, value in options.to_record().items() if name not in FREE_OPTIONS]
        self._kind = frame.picture.shape, shaping

        last = past.memory
        if last and (last.kind != self._kind or starts_afresh(last, stamp, replay)):
            last = None
        if last and not replay and is_outgrown(last.origin, frame, has_time):
            last = None
        # Chroma only helps to tell what has changed, which is needless while nearly all does.
        self._glimpse = glimpse(frame.pyramid, with_chroma=not (last and last.in_motion))
        self._motion = find_motion(self._glimpse, last.glimpse) if last else None
        if last and not self._motion:  # A cut starts just like a first frame, as its replay does.
            last, self._glimpse = None, glimpse(frame.pyramid, with_chroma=True)
        self._last = last
        self._number = self._last.number + 1 if self._last else 0
        self.previous = self._last.checksum if self._last else None
        if replay and replay.is_current and replay.previous != self.previous:
            raise ValueError(
                "this frame started from the one before it; replay every frame in order on one "
                "Segmenter, from one whose record has no `previous`"
            )

        self._start = unhurried_factor(frame, options)
        resting, moving = factors(frame, options, self._start)
        self.factor = self._kept_at = moving  # of the level to follow at, and the finest to keep
        self._in_motion = self._motion is not None and self._motion.is_general()
        if not self._in_motion:
            self._kept_at = resting
            if self._last:
                self.factor = min(max(min(self._last.layout.labels), resting), moving)

    def partition(self, task: Task, algorithm: str) -> Partition:
        """Follow the last frame's regions or, if there are none, take those of an algorithm."""
        if self._last and self._motion:
            self.origin = self._last.origin
            self._layout, found = follow(
                self._last.layout, self._motion, self._number, task, self._frame.pyramid
            )
            return found
        found, factor = ALGORITHMS[algorithm].partition(task), task.level.factor
        never_began = found.stopped_by == "deadline" and not found.steps
        is_makeshift = algorithm != task.options.algorithm or never_began
        self.origin = Origin(algorithm, is_makeshift, self._frame.area)
        whole = found.stopped_by == "count" and factor == self._start
        has_room = self._frame.cells(factor) >= ROOM * task.options.n_segments
        wanted = found.count if whole and has_room else task.options.n_segments
        self._layout = Layout({factor: found.labels.copy()}, no_identities(found.count), wanted)
        return found

    def keep(self, labels: np.ndarray, factor: int) -> None:
        """Note refined labels, if the next frame may work at their level."""
        if factor >= self._kept_at:
            self._layout.labels[factor] = labels.copy()

    def finish(self, successors: np.ndarray | None, count: int) -> None:
        """Give out ids. `successors` is the published region that each has become, if another."""
        layout, frame = self._layout, self._number
        labels, published = layout.labels[min(layout.labels)], layout.identities
        if successors is not None:
            winners = successors
            if self._options.merge_threshold:
                areas = np.bincount(labels.ravel(), minlength=len(successors))
                winners = heirs(published, areas, successors)
            published = handed_on(published, winners, count)
        next_track = christen(published, self.past.next_track, frame)
        if successors is not None:  # An id that is missing from one frame never comes back.
            identities = np.vstack([published, no_identities(1)])[successors]
            layout = layout._replace(identities=identities)
        self.tracks, self.ages = published[:, TRACK], frame - published[:, BORN]

        checksum = zlib.crc32(self._glimpse.coarse.data, self.previous or 0)
        checksum = zlib.crc32(labels[::8].tobytes(), checksum)
        seen = self._kind, self._stamp, self._glimpse, self._in_motion, self.origin
        self.past = Past(Memory(*seen, layout, frame, checksum), next_track)


def starts_afresh(last: Memory, stamp: int | None, replay: Work | None) -> bool:
    if replay:
        return replay.previous is None
    return stamp is not None and last.stamp is not None and stamp < last.stamp


def is_outgrown(origin: Origin, frame: Frame, has_time: Callable[[], bool]) -> bool:
    """Tell whether a cold start would now give much better regions than those being followed."""
    return frame.area > GROWTH * origin.area or (origin.is_makeshift and has_time())


def factors(frame: Frame, options: Options, start: int) -> tuple[int, int]:
    """Return the factor at which to follow regions when the picture is at rest, and in motion."""
    resting = start
    while options.refine and resting > 1 and frame.cells(resting) < CELLS * options.n_segments:
        resting //= 2
    return resting, max(resting, min(start, FINEST_IN_MOTION))
