"""One camera's stream: messages go in, and answers come out.

A *side input* is an optional topic whose messages go with the frames, such as `mask`.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from superpixel_ros.images.stream import read_attention_message, read_mask_message
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.settings.parameters import queue_bytes
from superpixel_ros.settings.user_text import cause_line
from superpixel_ros.stream.pairing import Arrival, InForce, Nearest
from superpixel_ros.stream.processor import Answer, Fault, FrameProcessor, PairedFrame, Side

PATIENCE_NS = 2 * 10**9  # With `pair_by_stamp`, how long a frame waits on a silent topic.
MOST_MESSAGES = 1000  # of a side input, ahead of the frames
MOST_LIVE = 30  # live frames that wait for their depth, or depth images for their frames
# A `camera_info` that is neither named nor beside the image. It may be another camera's.
FALLBACK_INFO = "fallback_info"
# Read on arrival, so that a bad message leaves the last good one in force. Depth is read with its
# frame: the budget covers that, and a skipped frame's costs nothing.
READERS = {"mask": read_mask_message, "attention": read_attention_message}


def read_side(name: str, topic: str, message: Any) -> Side:
    return Side(topic, message, READERS[name](message) if name in READERS else message)


class ArrivalClock:
    """Turns the caller's times into ones that only rise, so that they also give the order."""

    def __init__(self) -> None:
        self._given: int | None = None
        self._time = 0

    def __call__(self, now: int) -> int:
        self._time += 1 if self._given is None else max(now - self._given, 1)
        self._given = now
        return self._time


class SideInput:
    """One topic's messages, and whether a frame should wait for another."""

    def __init__(self, name: str, topic: str, settings: Mapping[str, Any]) -> None:
        self.name, self.topic = name, topic
        self.is_expected = False  # It has had a publisher or a message, or the bag has more.
        self.latest = Side(topic)
        self._settings, self._is_live = settings, not settings["pair_by_stamp"]
        self._pairing: InForce | Nearest | None = None  # Without one, a frame takes the latest.
        if name == "depth":
            tolerance_ns = round(settings["depth_tolerance_ms"] * 1e6)
            self._pairing = Nearest(tolerance_ns, is_eager=self._is_live)
            self._pairing.period = 2 * tolerance_ns  # until it is known
        elif not self._is_live:
            self._pairing = InForce(is_calibration=name not in READERS)
        self._advanced_at = 0  # when its stamp last changed
        self._is_silent = False

    def add(self, message: Any, now: int) -> None:
        self.latest, self._is_silent = read_side(self.name, self.topic, message), False
        self.is_expected = True
        if pairing := self._pairing:
            arrival = Arrival(self.latest, read_stamp(message), now)
            if not pairing.newest or pairing.newest.stamp != arrival.stamp:
                self._advanced_at = now
            fitting = queue_bytes(self._settings) // 4 // max(self.latest.nbytes, 1)
            most = MOST_LIVE if self._is_live else MOST_MESSAGES
            pairing.add(arrival, capacity=min(max(fitting, 2), most))

    def is_awaited(self, frame: Arrival, now: int) -> bool:
        pairing = self._pairing
        if not (pairing and self.is_expected) or self._is_silent or pairing.is_settled(frame):
            return False
        if not self._is_live:  # A topic that lags is awaited for as long as it advances.
            return now - max(frame.time, self._advanced_at) < PATIENCE_NS
        if now - frame.time < self._settings["depth_wait_ms"] * 1e6:
            return True
        # One wait in vain is enough, until the topic is heard again.
        self._is_silent = not pairing.newest or pairing.newest.time < frame.time
        return False

    def take(self, frame: Arrival) -> Side:
        if self._pairing is None:
            return self.latest
        chosen = self._pairing.take(frame)
        return chosen.value if chosen else Side(self.topic)


class Stream:
    """Holds each frame until its side inputs are known, and then answers it.

    `settings` are the node's parameters. `topics` has the `image` and any side inputs, by name.
    Times are nanoseconds on any one clock: the node's own, or a bag's.
    """

    def __init__(self, settings: Mapping[str, Any], topics: Mapping[str, str]) -> None:
        self.processor, self.topic = FrameProcessor(settings), topics["image"]
        self.sides = {
            name: SideInput(name, topic, settings)
            for name, topic in topics.items()
            if topic and name != "image"
        }
        self._clock = ArrivalClock()
        self._waiting: deque[Arrival] = deque()
        self._paired: deque[tuple[PairedFrame, int]] = deque()  # each frame, and its bytes
        self._waiting_bytes = self._paired_bytes = 0
        self._most_bytes, queue_depth = queue_bytes(settings), settings["queue_depth"]
        self._most_waiting = max(queue_depth, MOST_LIVE if "depth" in self.sides else 0)
        # A side input that comes late releases a whole queue of frames at once.
        self._most_paired = queue_depth * (2 if settings["pair_by_stamp"] else 1)
        self._last_sides: Mapping[str, Side] = {}
        self.room: int | None = None  # how many frames fit in memory, once some have not

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_ready(self) -> bool:
        return bool(self._paired)

    def add(self, name: str, message: Any, now: int) -> Fault | None:
        """Add the next message of the `image` or of a side input, or say why it is of no use."""
        time = self._clock(now)
        if name == "image":
            self._waiting.append(Arrival(PairedFrame(message, now), read_stamp(message), time))
            self._waiting_bytes += len(message.data)
        else:
            try:
                self.sides[name].add(message, time)
            except Exception as error:  # Whatever a message holds, the next is read.
                return Fault(self.sides[name].topic, cause_line(error), "message ignored")
        self._pair(now=0)  # Nothing times out, since the caller may hold further messages.
        return None

    def ready(self, now: int | None) -> Iterator[Answer | Fault]:
        """Answer the frames that need wait no longer. With no time, that is all of them."""
        return (self.processor.process(frame, self.topic) for frame in self.paired(now))

    def paired(self, now: int | None) -> Iterator[PairedFrame]:
        """Yield the frames that `ready` would answer."""
        self._pair(None if now is None else self._clock(now))
        while self._paired:
            yield self._pop()

    def drop_overflow(self) -> int:
        """Drop the oldest frames beyond `queue_depth` and `queue_mb`, and count them."""
        count = len(self._paired)
        while len(self._paired) > 1:
            if self._paired_bytes + self._waiting_bytes > self._most_bytes:
                self.room = self._most_bytes // self._paired[-1][1]
            elif len(self._paired) <= self._most_paired:
                break
            self._pop()
        return count - len(self._paired)

    def _pair(self, now: int | None) -> None:
        while self._waiting and (now is None or not self._must_wait(now)):
            frame = self._waiting.popleft()
            sides = {side.name: side.take(frame) for side in self._in_use()}
            message = frame.value.message
            if info := sides.pop(FALLBACK_INFO, None):
                sides["camera_info"] = info if may_share_frame(info.message, message) else Side()
            own = (side for name, side in sides.items() if side is not self._last_sides.get(name))
            size = len(message.data) + sum(side.nbytes for side in own)
            self._paired.append((frame.value._replace(sides=sides), size))
            self._waiting_bytes -= len(message.data)
            self._paired_bytes += size
            self._last_sides = sides

    def _must_wait(self, now: int) -> bool:
        if len(self._waiting) > self._most_waiting or self._waiting_bytes > self._most_bytes // 2:
            return False
        return any(side.is_awaited(self._waiting[0], now) for side in self._in_use())

    def _in_use(self) -> list[SideInput]:
        has_info = FALLBACK_INFO in self.sides and self.sides["camera_info"].is_expected
        return [side for side in self.sides.values() if side.name != FALLBACK_INFO or not has_info]

    def _pop(self) -> PairedFrame:
        frame, size = self._paired.popleft()
        self._paired_bytes -= size
        return frame


def may_share_frame(info: Any, image: Any) -> bool:
    frame_ids = {each.header.frame_id.strip("/") for each in (info, image) if each is not None}
    return len(frame_ids - {""}) <= 1
