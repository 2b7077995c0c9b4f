"""Which message of a topic belongs to a frame: for side inputs and rigs, live and in bags.

The stamps decide as far as they can. Where they cannot, because they are 0, repeat, or come from
two clocks, the times of arrival do. All times are in nanoseconds.
"""

from collections import deque
from dataclasses import dataclass
from statistics import median_low
from typing import Any

SKEW_NS = 10**9  # Stamps this close are of one clock, whichever message arrived first.
FAR_NS = 3600 * 10**9  # No queue holds a message this long, so such stamps are of two clocks.
JITTER_NS = 20 * 10**6  # Messages of one instant may arrive this far apart, in either order.
GAPS = 5  # between a topic's last messages; their median is its period


@dataclass(eq=False)
class Arrival:
    """One message."""

    value: Any
    stamp: int
    time: int  # on an `ArrivalClock`
    reach: int = 0  # It serves stamps this near its own without a wait for a nearer message.


class Pairing:
    """A topic's messages from the last one that a frame took. Frames take theirs in order.

    An eager pairing trusts the topic's rate, and so does not wait to see the next stamp.
    """

    def __init__(self, tolerance_ns: int = JITTER_NS, is_eager: bool = False) -> None:
        self.known: deque[Arrival] = deque()
        self.taken: Arrival | None = None
        self.newest: Arrival | None = None
        self.period = self.arrival_period = 0  # until known; a replay may set the two apart
        self._tolerance, self._is_eager = tolerance_ns, is_eager
        self._gaps: deque[tuple[int, int]] = deque(maxlen=GAPS)
        self._last_stamp: int | None = None  # of a frame

    def add(self, message: Arrival, capacity: int) -> None:
        """Add the topic's next message, and keep at most `capacity`."""
        if self.newest:
            self._gaps.append((message.stamp - self.newest.stamp, message.time - self.newest.time))
        if len(self._gaps) > 1:  # The gap of a stall must not pass for the period.
            self.period, self.arrival_period = map(median_low, zip(*self._gaps, strict=True))
        if self._is_eager:
            message.reach = min(max(self.period // 2, 0), self._tolerance)
        self.newest = message
        self.known.append(message)
        while len(self.known) > capacity:
            self.known.popleft()

    def is_settled(self, frame: Arrival) -> bool:
        """Tell whether no message that is yet to come can suit this frame better."""
        if any(self._is_own(each, frame) for each in self.known):
            return True
        if (newest := self.newest) is None or newest.stamp == frame.stamp:
            return False
        last = frame.stamp if self._last_stamp is None else self._last_stamp
        is_as_before = abs(newest.stamp - last) < min(abs(newest.stamp - frame.stamp), SKEW_NS)
        if frame.stamp < last and is_as_before:
            return False  # The frames' clock has gone back, and the topic's has yet to.
        if (
            newest.time > frame.time
            and self.taken
            and newest.stamp < self.taken.stamp <= frame.stamp
        ):
            return True  # The topic's clock has gone back, and the frames' has yet to.
        # One message of another clock, if it comes after the frame, shows that stamps cannot tell.
        return newest.stamp > frame.stamp if are_near(newest, frame) else newest.time > frame.time

    def take(self, frame: Arrival) -> Arrival | None:
        """Return the frame's message, and forget those that came before that one."""
        chosen = self._choose(frame)
        self._last_stamp = frame.stamp
        if chosen:
            self.skip_to(chosen)
        return chosen

    def skip_to(self, message: Arrival) -> None:
        while self.known[0] is not message:
            self.known.popleft()
        self.taken = message

    def _choose(self, frame: Arrival) -> Arrival | None:
        raise NotImplementedError

    def _is_own(self, message: Arrival, frame: Arrival) -> bool:
        if abs(message.stamp - frame.stamp) > message.reach:
            return False
        # Frames that repeat a stamp each expect a fresh message.
        is_fresh = message is not self.taken and message.time >= frame.time - self._tolerance
        return is_fresh or frame.stamp != self._last_stamp

    def _nearest(self, messages: list[Arrival], frame: Arrival) -> Arrival | None:
        """Return the nearest by stamp; of equals, by arrival; and of those, the next in turn."""

        def distance(message: Arrival) -> tuple[int, int, int, bool]:
            apart = max(abs(message.time - frame.time), self._tolerance)
            return abs(message.stamp - frame.stamp), message.stamp, apart, message is self.taken

        return min(messages, key=distance, default=None)


class Nearest(Pairing):
    """For what holds at one instant, as depth does: the nearest message within the tolerance."""

    def _choose(self, frame: Arrival) -> Arrival | None:
        within, repeats = [], frame.stamp == self._last_stamp
        for each in self.known:
            gap = abs(each.stamp - frame.stamp)
            is_spent = repeats and each is self.taken and frame.time - each.time > self._tolerance
            if gap <= self._tolerance and not is_spent:
                within.append(each)
                if 0 < gap <= each.reach and not repeats:
                    break  # The choice must not depend on whether a later one has come yet.
        return self._nearest(within, frame)


class InForce(Pairing):
    """For what holds until the next message, as a mask does: the newest that is not later.

    A calibration describes the camera, not one picture, so it also serves the frames before it.
    """

    def __init__(self, is_calibration: bool = False) -> None:
        super().__init__()
        self._is_calibration = is_calibration
        self._is_ahead = False  # The topic's clock has been seen to be ahead of the frames'.

    def _choose(self, frame: Arrival) -> Arrival | None:
        chosen = self._of_own_stamp(frame) or self._last_due(frame) or self._first(frame)
        if chosen and chosen is not self.taken:
            self._is_ahead = chosen.stamp > frame.stamp + SKEW_NS
        return chosen

    def _of_own_stamp(self, frame: Arrival) -> Arrival | None:
        own = [each for each in self.known if each.stamp == frame.stamp]
        until = frame.time + (self._tolerance if frame.stamp else 0)
        in_time = [each for each in own if each.time < until]
        if not frame.stamp:
            return in_time[-1] if in_time else None
        return self._nearest(in_time or own, frame)

    def _last_due(self, frame: Arrival) -> Arrival | None:
        arrived = [each for each in self.known if each.time < frame.time]
        due = next((each for each in reversed(arrived) if each.stamp < frame.stamp), None)
        for each in self.known:
            is_late = each.time > frame.time and each.stamp < frame.stamp and are_near(each, frame)
            if is_late and (due is None or each.stamp >= due.stamp):
                due = each
        # A later stamp is a backlog's if the clocks are known to agree, and else another clock's.
        lead = FAR_NS if due and not self._is_ahead else SKEW_NS
        if arrived and arrived[-1].stamp > frame.stamp + lead:
            return arrived[-1]
        return due or (self.taken if self.taken in self.known else None)

    def _first(self, frame: Arrival) -> Arrival | None:
        """Return the topic's first message, if it only arrived too late."""
        if not self.known:
            return None
        first = self.known[0]
        if self._is_calibration:
            return None if SKEW_NS < first.stamp - frame.stamp < FAR_NS else first
        return first if 0 < first.stamp <= frame.stamp or first.stamp == frame.stamp else None


def are_near(message: Arrival, frame: Arrival) -> bool:
    """Tell whether two stamps are evidently of one clock. A stamp of 0 was never set."""
    return message.stamp != 0 and abs(message.stamp - frame.stamp) <= SKEW_NS
