"""Frames wait here for their side inputs, in the node and in bags."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.stream.pairing import MOST_VALUES, ByStamp, Latest, Nearest
from superpixel_ros.stream.side_inputs import SIDE_INPUTS

Recorded = Mapping[str, str]  # the values of one `~/stats` message
MOST_LIVE = 30  # frames that wait for their depth, or depth images for their frames


class Stamped(NamedTuple):
    """What a side input's message held. The defaults stand for no message."""

    stamp: str = ""  # in nanoseconds, as `~/stats` gives it
    value: Any = None
    topic: str = ""

    @property
    def nbytes(self) -> int:
        """The size of an array, or of an image message that is yet to be decoded."""
        return getattr(self.value, "nbytes", 0) or len(getattr(self.value, "data", ""))


class PairedFrame(NamedTuple):
    """A camera's message with what belongs to it."""

    message: Any  # an `Image` or `CompressedImage`
    time: int  # of its arrival: nanoseconds in a bag, and polls in the node
    recorded: Recorded | None  # empty unless a run is replayed; None if that run dropped it
    sides: Mapping[str, Stamped] = {}  # by the names of `SIDE_INPUTS`
    arrived_ns: int = 0  # in the node, as `time.monotonic_ns()`


class SideTopic:
    """One topic of a side input. A subclass knows its source, and so how long to wait for it."""

    def __init__(
        self, name: str, topic: str, by_stamp: bool, most_bytes: int, tolerance_ms: float
    ) -> None:
        self.name, self.topic, self.kind = name, topic, SIDE_INPUTS[name]
        self.exists = False  # whether it has had a message or a publisher
        self._by_stamp, self._most_bytes = by_stamp, most_bytes
        self._tolerance_ns = round(tolerance_ms * 1e6)
        self.values = self._new_values(MOST_VALUES)

    def add(self, message: Any) -> None:
        """Add the next message, or raise if it cannot be read."""
        stamp = read_stamp(message)
        stamped = Stamped(str(stamp), self.kind.read(message), self.topic)
        if self._most_bytes and not self.values.count:  # The first tells how large they are.
            fitting = self._most_bytes // max(stamped.nbytes, 1)
            self.values = self._new_values(min(max(fitting, 2), MOST_VALUES))
        self.values.add(stamp, stamped)

    def _new_values(self, capacity: int) -> ByStamp[Stamped] | Latest[Stamped] | Nearest[Stamped]:
        if not self.kind.is_named_only:
            return ByStamp(self.kind.is_calibration, capacity) if self._by_stamp else Latest()
        if self._by_stamp:
            return Nearest(self._tolerance_ns, False, capacity)
        return Nearest(self._tolerance_ns, True, min(capacity, MOST_LIVE))

    def is_awaited(self, frame: PairedFrame, count: int, now: int) -> bool:
        """Tell whether a message that may yet come would change what this frame takes."""
        stamp = self._stamp_for(frame)
        if stamp is None or self.values.is_settled(stamp, count):
            return False
        return self.may_deliver(frame, now)

    def may_deliver(self, frame: PairedFrame, now: int) -> bool:
        """Tell whether a frame that has waited until now can still hope for a message."""
        raise NotImplementedError

    def take(self, frame: PairedFrame, count: int) -> Stamped:
        """Return the next frame's value. `count` values had arrived before that frame."""
        stamp = self._stamp_for(frame)
        if not isinstance(self.values, Nearest):
            return (None if stamp is None else self.values.take(stamp, count)) or Stamped()
        is_recorded = f"{self.name}_stamp" in (frame.recorded or {})
        taken = None if stamp is None else self.values.take(stamp, count, is_recorded)
        return taken or Stamped(topic=self.topic)

    def _stamp_for(self, frame: PairedFrame) -> int | None:
        if frame.recorded is None:
            return None
        stamp = frame.recorded.get(f"{self.name}_stamp", read_stamp(frame.message))
        return None if stamp == "" else int(stamp)


class Synchronizer:
    """Releases frames in order, each once its side inputs are known or too many frames wait.

    Of several topics for one side input, the first that exists is used.
    """

    def __init__(self, topics: Sequence[SideTopic], most_frames: int, most_bytes: int) -> None:
        self.waiting_bytes = 0
        self._topics, self._most_frames, self._most_bytes = topics, most_frames, most_bytes
        self._waiting: deque[tuple[PairedFrame, dict[SideTopic, int]]] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, frame: PairedFrame) -> None:
        """Add a frame that has yet to get its `sides`."""
        self._waiting.append((frame, {topic: topic.values.count for topic in self._topics}))
        self.waiting_bytes += len(frame.message.data)

    def released(self, now: int | None) -> Iterator[PairedFrame]:
        """Yield the frames that need wait no longer. With no time, that is all of them."""
        while self._waiting and (now is None or not self._must_wait(now)):
            frame, counts = self._waiting.popleft()
            self.waiting_bytes -= len(frame.message.data)
            sides = {each.name: each.take(frame, counts[each]) for each in self._in_use()}
            yield frame._replace(sides=sides)

    def _must_wait(self, now: int) -> bool:
        if len(self._waiting) > self._most_frames or self.waiting_bytes > self._most_bytes:
            return False
        frame, counts = self._waiting[0]
        return any(each.is_awaited(frame, counts[each], now) for each in self._in_use())

    def _in_use(self) -> list[SideTopic]:
        chosen: dict[str, SideTopic] = {}
        for topic in self._topics:
            if topic.name not in chosen or (topic.exists and not chosen[topic.name].exists):
                chosen[topic.name] = topic
        return list(chosen.values())
