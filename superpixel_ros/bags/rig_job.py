"""Join the graphs of a bag's cameras as the joining node would."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from posixpath import join
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import DIAGNOSTICS, POINT_CLOUD, build
from superpixel_ros.bags.replay import stamped_values
from superpixel_ros.bags.topics import topics_of
from superpixel_ros.io.messages import cloud_fields, read_stamp
from superpixel_ros.settings.join import JoinSettings
from superpixel_ros.stream.processor import ProcessedFrame
from superpixel_ros.stream.rig import STAMP_KEY, JoinedFrame, RigProcessor
from superpixel_ros.stream.rig_synchronizer import MOST_FRAMES, FrameSet
from superpixel_ros.stream.synchronizer import PairedFrame

TRANSFORMS = "tf2_msgs/msg/TFMessage"


class StampedGraph(NamedTuple):
    labels: np.ndarray
    regions: np.ndarray | None
    edges: np.ndarray | None
    header: Any


class RecordedSets:
    """The frames that a joining node put together, from its `~/stats`. Timing had a part in it."""

    def __init__(self, bag: Bag, topic: str, names: list[str]) -> None:
        self._unread = stamped_values(bag, topic)
        self._next = next(self._unread, None)
        self._frames: dict[str, deque] = {name: deque(maxlen=4 * MOST_FRAMES) for name in names}

    def add(self, name: str, frame: StampedGraph) -> None:
        self._frames[name].append(frame)

    def released(self, now: int | None) -> Iterator[FrameSet]:
        """Yield each set once its frames are there. One that the bag lacks a frame of is passed."""
        while self._next:
            stamp, values = self._next
            used = {n: int(text) for n in self._frames if (text := values.get(STAMP_KEY + n))}
            kept = {name: {read_stamp(each): each for each in self._frames[name]} for name in used}
            lacking = [name for name in used if used[name] not in kept[name]]
            if now is not None and any(max(kept[n], default=0) < used[n] for n in lacking):
                return
            self._next = next(self._unread, None)
            if not lacking and (leads := [name for name in used if used[name] == stamp]):
                yield FrameSet(leads[0], {name: kept[name][used[name]] for name in used})


class RigJob:
    """One pass over the rig of a bag. `recording` may hold a run of the node, to be replayed."""

    def __init__(
        self, bag: Bag, settings: JoinSettings, recording: Bag | None, warn: Callable[[str], None]
    ) -> None:
        self.node = join("/", settings.name)
        self.processor = RigProcessor(settings)
        self.frames, self.joined = 0, Counter[str]()
        self._names = {join("/", member.node): member.name for member in settings.members}
        self._warn, self._warned = warn, set[tuple[str, str]]()
        self._time = 0
        self._recorded = None
        stats = join(self.node, "stats")
        if recording and stats in topics_of(recording, [DIAGNOSTICS]):
            self._recorded = RecordedSets(recording, stats, self.processor.names)
        if self.processor.mounts.needing_tf:
            self._read_transforms(bag, settings.tf_topic)

    def add(self, node: str, frame: PairedFrame, processed: ProcessedFrame) -> None:
        """Note the answer of a camera's node."""
        if name := self._names.get(node):
            result, self._time = processed.result, frame.time
            graph = StampedGraph(result.labels, result.regions, result.edges, processed.header)
            if (info := frame.sides["camera_info"].value) is not None:
                self.processor.mounts.add_camera_info(name, info)
            self.processor.add(name, graph, frame.time)
            if self._recorded:
                self._recorded.add(name, graph)

    def released(self, has_ended: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the time and the messages of each frame of the rig that is decided."""
        sets = self._recorded or self.processor.synchronizer
        for chosen in sets.released(None if has_ended else self._time):
            joined = self.processor.join(chosen)
            self._mention_left_out(chosen)
            if joined:
                self.frames += 1
                self.joined.update(joined.stamps.keys())
                yield self._time, rig_messages(joined)

    def summary(self) -> str:
        absences = {name: self.frames - self.joined[name] for name in self.processor.names}
        details = "".join(f", {count} without {name}" for name, count in absences.items() if count)
        return f"{self.node}: {self.frames} frames joined{details}."

    def _mention_left_out(self, chosen: FrameSet) -> None:
        faults = self.processor.faults
        for name in self.processor.names:
            if name in faults or not (name in chosen.frames or self._recorded):
                line = faults.get(name) or self.processor.why_left_out(name, self._time)
                if (cause := (name, line.partition(";")[0])) not in self._warned:
                    self._warned.add(cause)
                    self._warn(f"{line}; left out")

    def _read_transforms(self, bag: Bag, wanted: str) -> None:
        """Static transforms hold for the whole bag, wherever in it they were recorded."""
        topics = [
            name for name in topics_of(bag, [TRANSFORMS]) if name.strip("/") == wanted.strip("/")
        ]
        if not topics:
            name = self.processor.mounts.needing_tf[0]
            raise ValueError(
                f"camera {name}: it has no pose in the rig file, and {bag.path} has no {wanted}"
            )
        for record in bag.records(topics):
            try:
                self.processor.mounts.add_transforms(record.message().transforms)
            except ValueError:
                bag.note(f"{bag.path} has a damaged message on {record.topic}")


def rig_messages(joined: JoinedFrame) -> dict[str, Any]:
    header = build("std_msgs/msg/Header", stamp=joined.stamp, frame_id=joined.frame_id)
    return {
        "regions": build(POINT_CLOUD, header=header, **cloud_fields(joined.graph.regions)),
        "edges": build(POINT_CLOUD, header=header, **cloud_fields(joined.graph.edges)),
        "stats": build(DIAGNOSTICS, header=header, status=[joined.stats_fields()]),
    }
