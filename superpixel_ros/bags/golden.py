"""Compare outputs with those of an earlier run, and say how they differ."""

from collections.abc import Mapping
from posixpath import basename, dirname, join
from typing import Any

import numpy as np

from superpixel_ros.bags.provenance import (
    OutputOrigin,
    is_our_output,
    original_metadata,
    stored_origins,
)
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import IMAGE
from superpixel_ros.bags.replay import START, after, is_same_camera, recorded_origin
from superpixel_ros.bags.topics import the_only, topics_of
from superpixel_ros.io.messages import read_labels, read_stamp, read_table

TOLERANCE = 1e-6  # Sines and square roots may differ in their last bit between machines.


class GoldenBag:
    """An earlier output or a recording, with what it says of the nodes whose labels it holds."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        self._labels = [name for name in topics_of(bag, [IMAGE]) if basename(name) == "labels"]
        metadata = original_metadata(bag.path)
        self.is_recording = not is_our_output(metadata)
        self.stored = stored_origins(metadata)
        recorded = {node: recorded_origin(bag, join(node, "stats")) for node in self.nodes()}
        self.origins = {node: origin for node, origin in recorded.items() if origin} | self.stored

    def nodes(self) -> list[str]:
        return [dirname(name) for name in self._labels]

    def node_for(self, image_topic: str, node: str, is_named: bool) -> str:
        """Return the node that answered a camera. `node` is the user's choice, or the usual one."""
        readers = [
            name
            for name in self.nodes()
            if name in self.origins and is_same_camera(self.origins[name].image_topic, image_topic)
        ]
        candidates = self.nodes() if is_named else readers or self.nodes()
        if node in candidates:
            return node
        labels = [join(name, "labels") for name in candidates]
        return dirname(the_only(self.bag, labels, "labels", "choose the node with --node"))


class GoldenTopic:
    """The messages of one golden topic. `next` is None after the last."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._unread = bag.records([topic])
        self.next: Any = None
        self.place = START
        self.take()

    def take(self) -> Any:
        taken, record = self.next, next(self._unread, None)
        self.next = record and record.message()
        if record:
            self.place = after(self.place, read_stamp(self.next))
        return taken


class GoldenNode:
    """One node's labels in a golden bag, and the tables beside them; a rig has only tables.

    A recorder joins and leaves topics some frames apart, so a recording is compared from where all
    have begun to where the first ends. An output of `superpixels bag` is compared in full.
    """

    def __init__(self, golden: GoldenBag, node: str) -> None:
        self.bag = bag = golden.bag
        self.node, self.is_recording = node, golden.is_recording
        self.origin: OutputOrigin | None = golden.origins.get(node)
        stored = golden.stored.get(node)
        self.is_first_hand = bool(stored and not stored.replayed)  # made from the frames alone
        self.compared = 0  # frames
        self.passed_over = 0  # frames of the recording that were not done again
        self.has_unrecorded = False
        self._place = START
        self._streams = {
            name: GoldenTopic(bag, topic)
            for name in ("labels", "regions", "edges")
            if (topic := join(node, name)) in bag.topics and bag.topics[topic].messages
        }

    def difference(
        self, messages: Mapping[str, Any], has_inputs: bool = True, may_resume: bool = False
    ) -> str:
        """Say how the next frame's outputs differ from the golden ones; "" if they do not.

        `has_inputs` is false for a frame whose camera info was sent before the recording began.
        `may_resume` is true for a key frame, at which a replay picks up again after a gap.
        """
        self._place = after(self._place, read_stamp(next(iter(messages.values()))))
        if self.is_recording and may_resume:
            self._skip_to_place()
        if self.is_recording and not (has_inputs and self._is_recorded()):
            self.has_unrecorded = True
            return ""
        self.compared += 1
        for name, stream in self._streams.items():
            if (golden := stream.take()) is None:
                return f"the golden bag's {name} end before it"
            if name not in messages:
                return f"the golden bag has {name}, and this run has no graph"
            ours = messages[name]
            compare = labels_difference if name == "labels" else table_difference
            if difference := header_difference(ours, golden) or compare(ours, golden):
                return f"{name}: {difference}"
        return ""

    def difference_at_end(self) -> str:
        """Say what is amiss once the input has ended; "" if nothing is."""
        left = sum(1 for _ in iter(next(iter(self._streams.values())).take, None))
        if not self.is_recording:
            return f"the input has ended, and the golden bag has {left} more" if left else ""
        self.has_unrecorded |= left > 0
        return "" if self.compared else "the input has ended, and the golden bag has none of it"

    def _is_recorded(self) -> bool:
        streams = self._streams.values()
        if self.compared:
            return all(stream.next is not None for stream in streams)
        self._skip_to_place()
        return all(stream.next is not None and stream.place == self._place for stream in streams)

    def _skip_to_place(self) -> None:
        for index, stream in enumerate(self._streams.values()):
            while stream.next is not None and stream.place < self._place:
                stream.take()
                self.passed_over += index == 0
                self.has_unrecorded = True


def header_difference(ours: Any, golden: Any) -> str:
    if read_stamp(ours) != read_stamp(golden):
        return f"the stamp is {read_stamp(ours)} ns, golden {read_stamp(golden)} ns"
    if ours.header.frame_id != golden.header.frame_id:
        return f"the frame_id is {ours.header.frame_id!r}, golden {golden.header.frame_id!r}"
    return ""


def labels_difference(our_image: Any, golden_image: Any) -> str:
    ours, golden = read_labels(our_image), read_labels(golden_image)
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
