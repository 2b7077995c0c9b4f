"""Which frames of a rig's cameras go together.

While frames come in time, the choice follows from the stamps alone, so the node and a bag agree.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

MOST_FRAMES = 32  # kept of each camera
GAPS = 5  # between a camera's last frames; their median is its period


class Arrival(NamedTuple):
    """One camera's frame. Times are in nanoseconds."""

    frame: Any
    stamp: int
    time: int  # when it came
    reach: int  # it serves the stamps this near its own, without a wait for a nearer frame


class FrameSet(NamedTuple):
    """The frames that make one frame of the rig, which has the stamp of the `lead` camera's."""

    lead: str
    frames: dict[str, Any]


class Period:
    """The usual gap between a camera's frames on one clock, in nanoseconds; 0 until it is known."""

    def __init__(self) -> None:
        self.length = 0
        self._gaps: deque[int] = deque(maxlen=GAPS)

    def add(self, gap: int) -> None:
        self._gaps.append(gap)
        # The gap of a camera that has stalled must not pass for its period.
        self.length = median_low(self._gaps) if len(self._gaps) > 1 else 0


class CameraQueue:
    def __init__(self, tolerance_ns: int) -> None:
        self._tolerance = tolerance_ns
        self.arrivals: deque[Arrival] = deque(maxlen=MOST_FRAMES)
        self.newest: Arrival | None = None
        self.joined: Arrival | None = None  # the last that was in a set
        self.stamp_period, self.arrival_period = Period(), Period()  # A replay may set them apart.

    def add(self, frame: Any, stamp: int, now: int) -> None:
        if self.newest and stamp > self.newest.stamp:
            self.stamp_period.add(stamp - self.newest.stamp)
            self.arrival_period.add(now - self.newest.time)
        else:
            self.arrivals.clear()
        # The next frame may come early, so one that is too far to be joined settles nothing.
        reach = min(self.stamp_period.length // 2, self._tolerance)
        self.newest = Arrival(frame, stamp, now, reach)
        self.arrivals.append(self.newest)

    def first_after(self, stamp: int | None) -> Arrival | None:
        """Return the first frame that is too late to serve this stamp, and has not served it."""
        later = (x for x in self.arrivals if stamp is None or x.stamp - x.reach > stamp)
        return next((each for each in later if each is not self.joined), None)

    def nearest(self, stamp: int) -> Arrival | None:
        """Return the frame nearest to this stamp, or None if a nearer one is worth a wait."""
        for index, arrival in enumerate(self.arrivals):
            if arrival.stamp + arrival.reach >= stamp:
                before = self.arrivals[max(index - 1, 0)]
                return min(arrival, before, key=lambda each: abs(each.stamp - stamp))
        return None

    def forget_before(self, stamp: int) -> None:
        while len(self.arrivals) > 1 and self.arrivals[1].stamp <= stamp:
            self.arrivals.popleft()


class RigSynchronizer:
    """Each frame of the first camera that runs gets the nearest frame of every other.

    A camera is left out where that frame is more than `tolerance_ns` away. One whose next frame is
    overdue by `timeout_ns` is *silent*, and is not waited for.
    """

    def __init__(self, names: Iterable[str], tolerance_ns: int, timeout_ns: int) -> None:
        self._queues = {name: CameraQueue(tolerance_ns) for name in names}
        self._tolerance, self._timeout = tolerance_ns, timeout_ns
        self._began: int | None = None  # when a frame last ended the silence of every camera
        self._last: int | None = None  # the stamp of the last set
        self._lead = ""

    def add(self, name: str, frame: Any, stamp: int, now: int) -> None:
        """Note a frame. For a camera that leaves its stamps zero, the time stands in."""
        queue, stamp = self._queues[name], stamp or now
        if all(self.is_silent(each, now) for each in self._queues):
            self._began = now
        if self._last is not None and stamp < self._last - self._tolerance:
            has_looped = queue.newest and stamp < queue.newest.stamp
            names = list(self._queues)
            may_lead = names.index(name) < names.index(self._lead) or self.is_silent(
                self._lead, now
            )
            if has_looped or (may_lead and self._last - stamp > self._timeout):  # another clock
                self._last = None
                for each in self._queues.values():
                    each.arrivals.clear()
        queue.add(frame, stamp, now)

    def released(self, now: int | None) -> Iterator[FrameSet]:
        """Yield the sets that are decided by now or, for None, all that are left."""
        while lead := self._next_lead(now):
            name, anchor = lead
            chosen = {other: queue.nearest(anchor.stamp) for other, queue in self._queues.items()}
            chosen[name] = anchor
            if self._must_wait(name, anchor, [x for x in chosen if not chosen[x]], now):
                return
            frames = {}
            for other, queue in self._queues.items():
                arrival = chosen[other] or queue.newest
                if arrival and abs(arrival.stamp - anchor.stamp) <= self._tolerance:
                    frames[other], queue.joined = arrival.frame, arrival
                queue.forget_before(anchor.stamp)
            self._last, self._lead = anchor.stamp, name
            yield FrameSet(name, frames)

    def is_silent(self, name: str, now: int) -> bool:
        if self._began is None:
            return True
        queue = self._queues[name]
        due = queue.newest.time + queue.arrival_period.length if queue.newest else self._began
        return now - max(due, self._began) >= self._timeout

    def why_left_out(self, name: str, now: int) -> str:
        """Say why a camera is not in the sets."""
        if (newest := self._queues[name].newest) is None:
            return "no frame has come"
        if self.is_silent(name, now):
            return "it has stopped"
        apart_ms = (newest.stamp - (self._last or newest.stamp)) / 1e6
        if abs(apart_ms) * 1e6 <= self._tolerance:
            return (
                f"it has just begun, or is much slower than {self._lead}; for a slow camera, raise "
                "tolerance_ms"
            )
        return (
            f"no frame is within tolerance_ms, {self._tolerance / 1e6:g}, of {self._lead}'s; its "
            f"newest is {abs(apart_ms):.0f} ms {'ahead' if apart_ms > 0 else 'behind'}; "
            "check the clocks, or raise it"
        )

    def _next_lead(self, now: int | None) -> tuple[str, Arrival] | None:
        """Return the first camera that runs and its next frame, or None until that has come."""
        for name in self._queues:
            if arrival := self._fresh(name):
                return name, arrival
            if now is not None and not self.is_silent(name, now):
                break
        return None

    def _fresh(self, name: str) -> Arrival | None:
        queue = self._queues[name]
        if name == self._lead and self._last is not None:
            return next((each for each in queue.arrivals if each.stamp > self._last), None)
        return queue.first_after(self._last)

    def _must_wait(
        self, lead: str, anchor: Arrival, others: Sequence[str], now: int | None
    ) -> bool:
        if now is None or now - anchor.time >= self._timeout:
            return False
        if len(self._queues[lead].arrivals) == MOST_FRAMES:
            return False
        return any(self._may_deliver(name, anchor, now) for name in others)

    def _may_deliver(self, name: str, anchor: Arrival, now: int) -> bool:
        """Tell whether a camera may yet send a frame that can be joined to the anchor."""
        if self.is_silent(name, now):
            return False
        newest, period = self._queues[name].newest, self._queues[name].stamp_period.length
        if newest is None:
            return True
        if self._last and self._last - newest.stamp > period + self._timeout + self._tolerance:
            return False  # It has another clock, or lags too much.
        longest_gap = anchor.stamp + self._tolerance - newest.stamp
        if period <= longest_gap:
            return True
        # Only an early frame would do, so a slow camera holds the others up no longer than that.
        return now <= max(newest.time + longest_gap, anchor.time + self._tolerance)
