"""The `~/stats` that a node left in a bag, from which its frames are done again exactly."""

from collections.abc import Iterator, Mapping
from posixpath import basename
from typing import Any

from superpixel_ros.bags.provenance import OutputOrigin
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import DIAGNOSTICS
from superpixel_ros.bags.topics import named, the_only, topics_of
from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.pipeline.work import Work
from superpixel_ros.settings.topics import SIDE_FILES, without_transport
from superpixel_ros.stream.synchronizer import Recorded

Place = tuple[int, int]  # how often a stream's stamps have jumped back, and the stamp
START: Place = (0, -1)


def stats_topic(bag: Bag, image_topic: str, given: str | None) -> str:
    """Return the `~/stats` of the node that read this image topic, or "" if the bag has none."""
    if given:
        return named(bag, given, [DIAGNOSTICS])
    sources = {
        name: values.get("image_topic", image_topic)
        for name in topics_of(bag, [DIAGNOSTICS])
        if basename(name) == "stats" and "work" in (values := first_values(bag, name))
    }
    ours = [name for name in sources if is_same_camera(sources[name], image_topic)]
    return the_only(bag, ours, "~/stats", "choose one with --stats-topic") if ours else ""


def is_same_camera(one_topic: str, other: str) -> bool:
    return without_transport(one_topic).strip("/") == without_transport(other).strip("/")


def recorded_origin(bag: Bag, topic: str) -> OutputOrigin | None:
    """Return what a `~/stats` topic says of its first frame, or None if there is no such topic."""
    values = first_values(bag, topic) if topic in topics_of(bag, [DIAGNOSTICS]) else {}
    if "work" not in values:
        return None
    work = Work.from_json(values["work"])
    return OutputOrigin(
        values.get("image_topic", ""),
        work.options.to_record(),
        values.get("mask_file", ""),
        values.get("calibration", "auto"),
        labels_version=work.version,
        attention_file=values.get("attention_file", ""),
    )


def first_values(bag: Bag, topic: str) -> Recorded:
    return next((values for _, values in stamped_values(bag, topic)), {})


def stamped_values(bag: Bag, topic: str) -> Iterator[tuple[int, Recorded]]:
    for record in bag.records([topic]):
        try:
            message = record.message()
        except ValueError:
            bag.note(f"{bag.path} has a damaged message on {topic}")
        else:
            yield read_stamp(message), read_values(message)


class RecordedRun:
    """Matches a node's `~/stats` to the frames of a bag. Either may have gaps.

    A run that `has_every_frame` dropped none, so a frame that it lacks is segmented afresh.
    """

    def __init__(self, bag: Bag, topic: str, has_every_frame: bool = False) -> None:
        self.topic = topic
        self.first = first_values(bag, topic)
        self.first_work = Work.from_json(self.first.get("work", ""))
        self._lacking: Recorded | None = {} if has_every_frame else None
        self._unread = stamped_values(bag, topic)
        self._frame = START
        self._place = START
        self._values: Recorded | None = None

    def contradictions(self, options: Mapping[str, Any], inputs: Mapping[str, Any]) -> list[str]:
        """Name what the user asks for and the run began without. A file may have moved."""
        recorded = vars(self.first_work.options)
        names = [name for name, value in options.items() if repr(value) != repr(recorded[name])]
        for name in *SIDE_FILES, "depth_topic":
            # Early records name no mask file, whether or not there was one.
            if inputs.get(name) and not self.first.get(name, name == "mask_file"):
                names.append(name)
        return [name for name in names if name != "threads"]

    def values_for(self, stamp: int) -> Recorded | None:
        """Return the record of the next frame, or None if the node did not answer it."""
        self._frame = after(self._frame, stamp)
        while self._values is None or self._place < self._frame:
            if not (entry := next(self._unread, None)):
                return self._lacking
            self._place, self._values = after(self._place, entry[0]), entry[1]
        if self._place > self._frame:
            return self._lacking
        values, self._values = self._values, None
        return values


def after(last: Place, stamp: int) -> Place:
    return last[0] + (stamp < last[1]), stamp
