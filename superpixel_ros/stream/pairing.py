"""Which message of a side input belongs to a frame. One rule for the node and for bags."""

from collections import deque
from dataclasses import dataclass
from itertools import dropwhile
from typing import Generic, TypeVar

Value = TypeVar("Value")

SKEW_NS = 10**9  # Stamps this close are of one clock, whichever message arrived first.
FAR_NS = 3600 * 10**9  # No queue holds a message this long, so these are of two clocks.
MOST_VALUES = 1000  # of a topic, ahead of the frames


class Latest(Generic[Value]):
    """The live rule: a frame takes the last value that arrived, and waits for none."""

    def __init__(self) -> None:
        self.count = 0
        self._value: Value | None = None

    def add(self, stamp: int, value: Value | None) -> None:
        self.count += 1
        self._value = value

    def is_settled(self, stamp: int, count: int) -> bool:
        return True

    def take(self, stamp: int, count: int) -> Value | None:
        return self._value


@dataclass
class Entry(Generic[Value]):
    """One value of a topic."""

    stamp: int
    number: int  # of values that arrived before it
    value: Value | None


class ByStamp(Generic[Value]):
    """The replay rule: a frame takes the value of its own stamp, or else the newest earlier one.

    Frames that repeat a stamp take the values of that stamp in turn. Where the stamps are of two
    clocks, the live rule decides. So note `count` when a frame arrives, and pass it with its stamp.

    A calibration describes the camera, not one picture. It therefore also serves the frames just
    before it, and a smaller gap between stamps is taken for another clock.
    """

    def __init__(self, is_calibration: bool = False, capacity: int = MOST_VALUES) -> None:
        self.count = 0  # of values so far
        self._is_calibration = is_calibration
        self._waiting: deque[Entry[Value]] = deque(maxlen=capacity)
        self._current: list[Entry[Value]] = []
        self._clock_is_ahead = False
        self._last_stamp = 0  # of a frame

    def add(self, stamp: int, value: Value | None) -> None:
        """Add a topic's next value, in the order of publication."""
        self._waiting.append(Entry(stamp, self.count, value))
        self.count += 1

    def is_settled(self, stamp: int, count: int) -> bool:
        """Tell whether values yet to come can no longer change what this frame takes."""
        return any(
            each.stamp >= stamp or (each.number >= count and are_far(each.stamp, stamp))
            for each in self._waiting
        )

    def take(self, stamp: int, count: int) -> Value | None:
        """Return the value for the next frame, and forget those that came before that value."""
        is_stray = stamp == 0 and self._last_stamp != 0  # Later frames pair by their stamps again.
        self._last_stamp = stamp
        chosen = self._choose(stamp, count)
        if chosen is None:
            return None
        if chosen.stamp == stamp or not is_stray:
            self._clock_is_ahead = chosen.stamp > stamp + SKEW_NS or (
                self._clock_is_ahead and chosen.stamp != stamp
            )
            while self._waiting and self._waiting[0].number <= chosen.number:
                self._current = [self._waiting.popleft()]
        return chosen.value

    def _choose(self, stamp: int, count: int) -> Entry[Value] | None:
        known = [*self._current, *self._waiting]
        if not known:
            return None
        live = next((each for each in reversed(known) if each.number < count), known[0])
        if self._is_calibration and stamp == live.stamp == 0:
            return live
        if own := next((each for each in self._waiting if each.stamp == stamp), None):
            return own
        earlier = [each for each in known if self._precedes(each, stamp, count)]
        newest = max(reversed(earlier), key=lambda each: each.stamp, default=None)
        if newest and newest.stamp == stamp:
            return newest
        is_recent = newest and stamp - newest.stamp <= SKEW_NS
        if self._clock_is_ahead or (are_far(live.stamp, stamp) and not is_recent):
            return live
        if newest or not self._is_calibration:
            return newest
        if known[0].stamp <= stamp + SKEW_NS:
            return known[0]
        return live if live.number < count else None

    def _precedes(self, entry: Entry[Value], stamp: int, count: int) -> bool:
        """Tell whether a value is older than a frame, and not just stamped by an earlier clock."""
        if entry.stamp > stamp or entry.number < count:
            return entry.stamp <= stamp
        if self._is_calibration:
            return stamp - entry.stamp <= SKEW_NS
        return not are_far(entry.stamp, stamp)


class Nearest(Generic[Value]):
    """The rule for depth: a frame takes the value nearest to its stamp, within a tolerance.

    Frames that repeat a stamp each need a value of their own. With `is_live`, a frame does not
    wait for a value that, at the topic's rate, would be no nearer than one that it has.
    """

    def __init__(self, tolerance_ns: int, is_live: bool, capacity: int = MOST_VALUES) -> None:
        self.count = 0  # of values so far
        self._tolerance, self._is_live = tolerance_ns, is_live
        self._known: deque[Entry[Value]] = deque(maxlen=capacity)
        self._period = 2 * tolerance_ns  # between the last two values
        self._last_stamp = self._last_taken = -1  # of a frame, and a value's number

    def add(self, stamp: int, value: Value | None) -> None:
        """Add a topic's next value, in the order of publication."""
        if self._known:
            self._period = stamp - self._known[-1].stamp
        self._known.append(Entry(stamp, self.count, value))
        self.count += 1

    def is_settled(self, stamp: int, count: int) -> bool:
        """Tell whether values yet to come can no longer change what this frame takes."""
        early = min(self._tolerance, max(self._period // 2, 0)) if self._is_live else 0
        return any(each.stamp >= stamp - early for each in self._candidates(stamp, count))

    def take(self, stamp: int, count: int, is_recorded: bool = False) -> Value | None:
        """Return the next frame's value. A recorded stamp is the value's own, and may recur."""
        candidates = self._candidates(stamp, count)
        ordered = candidates[::-1] if self._is_live else candidates
        if is_recorded:
            ordered = [each for each in (*ordered, *self._known) if each.stamp == stamp]
        chosen = min(ordered, key=lambda each: abs(each.stamp - stamp), default=None)
        if chosen and abs(chosen.stamp - stamp) > self._tolerance:
            chosen = None
        if chosen or stamp:  # A frame that was never stamped says nothing of the clock.
            first = chosen or next(iter(candidates), None)
            while self._known and self._known[0] is not first:
                self._known.popleft()
        self._last_stamp = stamp
        if chosen is None:
            return None
        self._last_taken = chosen.number
        return chosen.value

    def _candidates(self, stamp: int, count: int) -> list[Entry[Value]]:
        if stamp == self._last_stamp:
            return [each for each in self._known if each.number > self._last_taken]
        if stamp > self._last_stamp:
            return list(self._known)
        latest = stamp + self._tolerance  # The clock went back, so leave out what came before.
        return list(
            dropwhile(lambda each: each.number < count and each.stamp > latest, self._known)
        )


def are_far(stamp: int, other: int) -> bool:
    """Tell whether two stamps cannot be compared. A stamp of 0 is one that was never set."""
    return abs(stamp - other) > (FAR_NS if stamp and other else SKEW_NS)
