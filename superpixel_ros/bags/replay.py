"""The `~/stats` that a node left in a bag, from which its frames are done again exactly.

A stamp does not identify a message: it may be 0, repeat, or come again when a bag loops. So each
record names its frame and side inputs by checksum. Those of labels version 3 and earlier do not.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from posixpath import basename
from typing import Any, NamedTuple

from superpixel_ros.bags.provenance import MOVABLE, Origin, differences
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import DIAGNOSTICS
from superpixel_ros.bags.topics import named, readable, the_only, topics_of
from superpixel_ros.io.messages import message_checksum, read_stamp, read_values
from superpixel_ros.pipeline.work import Work
from superpixel_ros.settings.topics import without_transport
from superpixel_ros.stream.camera import read_side
from superpixel_ros.stream.processor import RECORDED_SETTINGS, PairedFrame, Side

OVERRULABLE = ("threads", "calibration")  # A replay may have others.

Recorded = Mapping[str, str]  # the values of one `~/stats` message


class Mark(NamedTuple):
    """What is kept in memory of one message."""

    number: int  # in its topic
    time: int  # when it was recorded
    stamp: int
    checksum: str


class IndexedTopic:
    """A mark for each message of a topic, and any message by its number: quickest in order."""

    def __init__(self, bag: Bag, topic: str, checksum: Callable[[Any], str]) -> None:
        self._bag, self._topic, self._checksum = bag, topic, checksum
        self._unread, self._number = readable(bag, topic), -1
        self._message: Any = None  # of that number

    @cached_property
    def marks(self) -> list[Mark]:
        return [
            Mark(number, time, read_stamp(message), self._checksum(message))
            for number, (time, message) in enumerate(readable(self._bag, self._topic))
        ]

    @cached_property
    def by_stamp(self) -> dict[int, list[Mark]]:
        return grouped(self.marks, lambda mark: mark.stamp)

    @cached_property
    def by_checksum(self) -> dict[str, list[Mark]]:
        return grouped(self.marks, lambda mark: mark.checksum)

    def message(self, number: int) -> Any:
        """Return a message, or None beyond the last."""
        if number < self._number:
            self._unread, self._number = readable(self._bag, self._topic), -1
        while self._number < number:
            self._number, self._message = self._number + 1, next(self._unread, (0, None))[1]
        return self._message


def grouped(marks: Iterable[Mark], key: Callable[[Mark], Hashable]) -> dict[Any, list[Mark]]:
    groups = defaultdict(list)
    for mark in marks:
        groups[key(mark)].append(mark)
    return groups


def matched_in_time(few: list[Mark], many: list[Mark]) -> Iterator[tuple[Mark, Mark]]:
    """Give each mark of the shorter list the nearest in time of the other, keeping their order."""
    if len(few) > len(many):
        yield from ((one, other) for other, one in matched_in_time(many, few))
        return
    first = 0
    for spare_until, mark in enumerate(few, len(many) - len(few)):
        later = bisect_left(many, mark.time, first, spare_until, key=lambda each: each.time)
        nearest = min(max(later - 1, first), later, key=lambda at: abs(many[at].time - mark.time))
        yield mark, many[nearest]
        first = nearest + 1


class RecordedRun:
    """A node's `~/stats`, matched to the frames of a bag. Either may have gaps.

    A run that `has_every_frame` dropped none, so a frame that it lacks is segmented afresh.
    """

    def __init__(self, bag: Bag, topic: str, has_every_frame: bool = False) -> None:
        self.topic, self.has_every_frame = topic, has_every_frame
        self.first = first = first_values(bag, topic)
        self.first_work = work = Work.from_json(first.get("work", ""))
        names = "image_topic", *RECORDED_SETTINGS
        self.origin: Origin = {name: first[name] for name in names if name in first}
        self.origin |= {"labels_version": work.version, "model_checksum": work.classifier}
        self.origin["options"] = work.options.to_record()
        self.answered = range(0)  # from the first frame that has a record to the last
        self.without_frame = 0  # records whose frame the bag lacks
        self.guessed: set[int] = set()  # frames whose record, or side input, a stamp leaves open
        self._stats = IndexedTopic(bag, topic, lambda x: read_values(x).get("image_checksum", ""))
        self._records: dict[int, int] = {}  # by the number of their frame
        self._sides: dict[str, IndexedTopic] = {}
        self._last_sides: dict[str, Side] = {}

    def contradictions(self, given: Mapping[str, Any]) -> list[str]:
        """Name what the user asks for and the run began without."""
        began = {**dict.fromkeys(MOVABLE), **self.first, **vars(self.first_work.options)}
        return [name for name in differences(began, given) if name not in OVERRULABLE]

    def find_frames(self, bag: Bag, image_topic: str) -> None:
        """Find each record's frame: by its content, or else by its stamp alone."""
        self._bag, frames = bag, IndexedTopic(bag, image_topic, message_checksum)
        by_content = grouped(frames.marks, lambda mark: (mark.stamp, mark.checksum))
        for key, records in grouped(self._stats.marks, lambda x: (x.stamp, x.checksum)).items():
            self._match(records, by_content[key])
        # The bag may hold another transport of the frames. Else a repeated stamp's frame was lost.
        knows_content, found = bool(self._records), set(self._records.values())
        left = (mark for mark in self._stats.marks if mark.number not in found)
        for stamp, records in grouped(left, lambda mark: mark.stamp).items():
            alike = frames.by_stamp[stamp]
            if not knows_content or (len(alike) == 1 and alike[0].number not in self._records):
                self._match(records, alike)
                if len(records) != len(alike) and len({each.checksum for each in alike}) > 1:
                    self.guessed |= {each.number for each in alike} & self._records.keys()
        self.without_frame = len(self._stats.marks) - len(self._records)
        self.answered = range(min(self._records, default=0), max(self._records, default=-1) + 1)

    def record_of(self, number: int) -> Recorded | None:
        """Return the record of a frame, or None if there is none."""
        if number not in self._records:
            return None
        return read_values(self._stats.message(self._records[number]))

    def side_of(self, name: str, number: int, frame: PairedFrame, record: Recorded) -> Side | None:
        """Return the side input that the node used, or None if the bag lacks it."""
        paired = frame.side(name)
        stamp, wanted = record.get(f"{name}_stamp"), record.get(f"{name}_checksum")
        if not stamp:
            return paired if stamp is None else Side(paired.topic)
        for side in paired, self._last_sides.get(name, paired):
            if side.identity[1] == wanted:
                return side
        if name not in self._sides and paired.topic:
            self._sides[name] = IndexedTopic(self._bag, paired.topic, message_checksum)
        if not (topic := self._sides.get(name)):
            return None
        if not (marks := topic.by_checksum[wanted] if wanted else topic.by_stamp[int(stamp)]):
            return None
        later = bisect_left(marks, frame.time + 1, key=lambda mark: mark.time)
        around = marks[max(later - 1, 0) : later + 1]
        if around[0].checksum != around[-1].checksum:
            self.guessed.add(number)
        if paired.identity[0] == stamp and not wanted:
            return paired
        self._last_sides[name] = read_side(name, paired.topic, topic.message(around[0].number))
        return self._last_sides[name]

    def _match(self, records: list[Mark], frames: list[Mark]) -> None:
        for record, frame in matched_in_time(records, frames):
            self._records[frame.number] = record.number


def stats_topic(bag: Bag, image_topic: str, given: str | None) -> str:
    """Return the `~/stats` of the node that read this image topic, or "" if the bag has none."""
    if given:
        return named(bag, given, [DIAGNOSTICS])
    sources = {name: each.get("image_topic", image_topic) for name, each in all_stats(bag).items()}
    ours = [name for name in sources if is_same_camera(sources[name], image_topic)]
    return the_only(bag, ours, "~/stats", "choose one with --stats-topic") if ours else ""


def is_same_camera(one_topic: str, other: str) -> bool:
    return without_transport(one_topic).strip("/") == without_transport(other).strip("/")


def all_stats(bag: Bag) -> dict[str, Recorded]:
    """Return the first record of each `~/stats` that a camera's node wrote."""
    topics = [name for name in topics_of(bag, [DIAGNOSTICS]) if basename(name) == "stats"]
    return {name: first for name in topics if "work" in (first := first_values(bag, name))}


def first_values(bag: Bag, topic: str) -> Recorded:
    return next((read_values(message) for _, message in readable(bag, topic)), {})
