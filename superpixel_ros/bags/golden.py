"""Compare outputs with those of an earlier run, and say how they differ."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import islice
from posixpath import basename, dirname, join
from typing import Any

import numpy as np

from superpixel_ros.bags.provenance import is_our_output, original_metadata, stored_origins
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import POINT_CLOUD
from superpixel_ros.bags.replay import IndexedTopic, RecordedRun, all_stats, is_same_camera
from superpixel_ros.bags.topics import IMAGE_TYPES, named, the_only, topics_of
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import checksum, read_stamp, read_table
from superpixel_ros.settings.topics import without_transport

LABELS = ("labels", "labels/compressed")
MOST_ALIKE = 8  # tables of one stamp and equal sizes, as of a still scene, that are compared
TOLERANCE = 1e-6  # Sines and square roots may differ in their last bit between machines.


class GoldenBag:
    """An earlier output or a recording, with what it says of the nodes whose labels it holds."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        images = map(without_transport, topics_of(bag, IMAGE_TYPES))
        self.nodes = list(dict.fromkeys(dirname(x) for x in images if basename(x) == "labels"))
        tables = [dirname(x) for x in topics_of(bag, [POINT_CLOUD]) if basename(x) == "regions"]
        self.rigs = [node for node in tables if node not in self.nodes]
        metadata = original_metadata(bag.path)
        self.is_recording, stored = not is_our_output(metadata), stored_origins(metadata)
        self.first_hand = {x for x in stored if not stored[x]["replayed"]}  # from the frames alone
        stats = {dirname(x): x for x in all_stats(bag) if dirname(x) in self.nodes}
        self.runs = {x: RecordedRun(bag, stats[x], x in self.first_hand) for x in stats}
        self.origins = {node: run.origin for node, run in self.runs.items()} | stored
        self._cameras = {node: each.get("image_topic", "") for node, each in self.origins.items()}

    def cameras_in(self, bag: Bag, nodes: list[str]) -> list[str]:
        """Return the topics that these nodes read, or none if a bag has them by other names."""
        topics = [self._cameras[node] for node in nodes or self.nodes if node in self._cameras]
        present = [topic for topic in topics if topic in topics_of(bag, IMAGE_TYPES)]
        if self.is_recording:  # It may hold nodes whose camera was not recorded.
            return list(dict.fromkeys(present))
        return topics if len(topics) > 1 else present

    def node_for(self, image: str, node: str, is_named: bool) -> "GoldenNode":
        """Return the node that answered a camera. `node` is the user's choice, or the usual one."""
        readers = [x for x in self.nodes if is_same_camera(self._cameras.get(x, ""), image)]
        candidates = self.nodes if is_named else readers or self.nodes
        if node not in candidates:
            labels = [named(self.bag, join(name, "labels"), IMAGE_TYPES) for name in candidates]
            only = the_only(self.bag, labels, "labels", "choose the node with --node")
            node = dirname(without_transport(only))
        return GoldenNode(self, node)


class GoldenTopic(IndexedTopic):
    """One output in a golden bag, and which of its messages a frame has equalled."""

    def __init__(self, bag: Bag, topic: str) -> None:
        super().__init__(bag, topic, shape_checksum)
        self.equalled: set[int] = set()
        self.suspects: dict[int, tuple[str, str]] = {}  # our frame and how it differs, by number
        self._next = 0

    def find(self, ours: Any, frame: str) -> bool:
        """Look for an equal message in a recording, which may lack any frame.

        Without one, the next message of this stamp is suspect, until another frame equals it.
        """
        marks, shape = self.by_stamp[read_stamp(ours)], shape_checksum(ours)
        ahead = bisect_left(marks, self._next, key=lambda mark: mark.number)
        in_turn = (marks[at % len(marks)] for at in range(ahead, ahead + len(marks)))
        alike = (x.number for x in in_turn if x.checksum == shape and x.number not in self.equalled)
        for number in islice(alike if shape in self.by_checksum else (), MOST_ALIKE):
            if not message_difference(ours, self.message(number)):
                self.equalled.add(number)
                self._next = number + 1
                return True
        if ahead < len(marks) and (number := marks[ahead].number) not in self.suspects:
            self.suspects[number] = frame, message_difference(ours, self.message(number))
        return False


class GoldenNode:
    """One node's labels in a golden bag, and the tables beside them; a rig has only tables.

    An output of `superpixels bag` is compared in full. A recorder may lose any message, and joins
    and leaves topics some frames apart, so a recording is compared wherever it has the frame.
    """

    def __init__(self, golden: GoldenBag, node: str) -> None:
        self.bag = bag = golden.bag
        self.node, self.is_recording = node, golden.is_recording
        self.origin, self.run = golden.origins.get(node), golden.runs.get(node)
        self.is_first_hand = node in golden.first_hand
        self.frames = self.compared = 0  # frames of ours, and those that equalled in every topic
        present = topics_of(bag, [*IMAGE_TYPES, POINT_CLOUD])
        names = [name for name in (*LABELS, "regions", "edges") if join(node, name) in present]
        if set(LABELS) <= set(names):
            names.remove(LABELS[1])  # A live node may skip frames there.
        self._topics = {name: GoldenTopic(bag, join(node, name)) for name in names}

    @property
    def unmatched(self) -> int:
        """How many frames of a recording have no counterpart of ours."""
        topics = self._topics.values() if self.is_recording else ()
        return max((len(each.marks) - len(each.equalled) for each in topics), default=0)

    def difference(self, number: int, messages: Mapping[str, Any]) -> str:
        """Say how the next frame differs, if it does. A recording's frames do only at the end."""
        stamp, is_whole = read_stamp(next(iter(messages.values()))), True
        frame = f"frame {number} (stamp {stamp} ns) differs"
        for name, topic in self._topics.items():
            if (ours := messages.get(without_transport(name))) is None:
                return f"{frame}: the golden bag has {name}, and this run has no graph"
            if self.is_recording:
                is_whole &= topic.find(ours, frame)
            elif (golden := topic.message(self.frames)) is None:
                return f"{frame}: the golden bag's {name} end before it"
            elif how := message_difference(ours, golden):
                return f"{frame}: {name}: {how}"
        self.frames += 1
        self.compared += is_whole
        return ""

    def difference_at_end(self) -> str:
        """Say what is amiss once the input has ended, if anything is."""
        ended = f"frame {self.frames} differs: the input has ended, and the golden bag has"
        for name, topic in self._topics.items():
            for number, (frame, how) in topic.suspects.items():
                if how and number not in topic.equalled:
                    return f"{frame}: {name}: {how}"
            if not self.is_recording and topic.message(self.frames):
                return f"{ended} {len(topic.marks) - self.frames} more"
        return "" if self.compared else f"{ended} none of it"


def shape_checksum(message: Any) -> str:
    """Return a checksum of what must be exactly equal: labels, or a table's sizes."""
    if not hasattr(message, "fields"):
        return checksum(read_frame(message)[0])
    table = read_table(message)
    return checksum(table["area" if "area" in (table.dtype.names or ()) else "length"])


def message_difference(ours: Any, golden: Any) -> str:
    if read_stamp(ours) != read_stamp(golden):
        return f"the stamp is {read_stamp(ours)} ns, golden {read_stamp(golden)} ns"
    if ours.header.frame_id != golden.header.frame_id:
        return f"the frame_id is {ours.header.frame_id!r}, golden {golden.header.frame_id!r}"
    return (table_difference if hasattr(ours, "fields") else labels_difference)(ours, golden)


def labels_difference(our_image: Any, golden_image: Any) -> str:
    ours, golden = read_frame(our_image)[0], read_frame(golden_image)[0]
    if ours.shape != golden.shape:
        return "the size is {1}x{0}, golden {3}x{2}".format(*ours.shape, *golden.shape)
    differs = ours != golden
    if not differs.any():
        return ""
    v, u = divmod(int(differs.argmax()), ours.shape[1])
    return (
        f"{np.count_nonzero(differs)} of {ours.size} pixels differ, the first at u={u}, v={v} "
        f"({ours[v, u]}, golden {golden[v, u]})"
    )


def table_difference(our_cloud: Any, golden_cloud: Any) -> str:
    """Compare by field name. A field that only our table has is no difference."""
    ours, golden = read_table(our_cloud), read_table(golden_cloud)
    if len(ours) != len(golden):
        return f"there are {len(ours)} rows, golden {len(golden)}"
    for name in golden.dtype.names or ():
        if name not in (ours.dtype.names or ()):
            return f"the field {name} is missing"
        column, expected = ours[name], golden[name]
        if name == "rgb":  # Its bits are a colour, not a number.
            column, expected = column.view(np.uint32), expected.view(np.uint32)
        tolerance = TOLERANCE if expected.dtype.kind == "f" else 0
        rows = np.flatnonzero(~np.isclose(column, expected, tolerance, tolerance, equal_nan=True))
        if rows.size:
            return (
                f"{name} differs in {rows.size} of {len(ours)} rows, the first is row {rows[0]} "
                f"({column[rows[0]]}, golden {expected[rows[0]]})"
            )
    return ""
