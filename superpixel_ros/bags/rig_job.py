"""Join the graphs of a bag's cameras as the joining node would."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from posixpath import join
from typing import Any

from superpixel_ros.bags.golden import GoldenBag, GoldenNode
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import DIAGNOSTICS, POINT_CLOUD, build
from superpixel_ros.bags.topics import readable, static_transforms, topics_of
from superpixel_ros.io.messages import cloud_fields, read_stamp, read_values
from superpixel_ros.settings.join import JoinSettings
from superpixel_ros.stream.processor import Answer
from superpixel_ros.stream.rig import CHECKSUM_KEY, STAMP_KEY, CameraGraph, JoinedFrame, RigStream
from superpixel_ros.stream.rig_pairing import MOST_FRAMES, FrameSet

Identity = tuple[str, int, str]  # a camera, a stamp, and a checksum if the stamp is not enough


class RecordedSets:
    """The frames that a joining node put together, from its `~/stats`. Timing had a part in it."""

    def __init__(self, bag: Bag, topic: str, names: list[str]) -> None:
        self._waiting: dict[Identity, list[tuple[int, list[Identity]]]] = defaultdict(list)
        for _, message in readable(bag, topic):
            values = read_values(message)
            parts = [
                (name, int(stamp), values.get(CHECKSUM_KEY + name, ""))
                for name in names
                if (stamp := values.get(STAMP_KEY + name))
            ]
            for part in parts:
                self._waiting[part].append((read_stamp(message), parts))
        self._frames: dict[Identity, CameraGraph] = {}
        self._most_frames = 8 * MOST_FRAMES * len(names)

    def completed_by(self, name: str, frame: CameraGraph) -> Iterator[FrameSet]:
        """Yield the sets that lacked only this frame of a camera."""
        for identity in ((name, read_stamp(frame), own) for own in ("", frame.checksum)):
            self._frames[identity] = frame
            if len(self._frames) > self._most_frames:
                del self._frames[next(iter(self._frames))]
            for stamp, parts in list(self._waiting.get(identity, ())):
                if all(part in self._frames for part in parts):
                    for part in parts:
                        self._waiting[part].remove((stamp, parts))
                    lead = next((part for part in parts if part[1] == stamp), parts[0])[0]
                    yield FrameSet(lead, {part[0]: self._frames[part] for part in parts})


class RigJob:
    """One pass over the rig of a bag. A golden recording's choice of frames is replayed."""

    def __init__(self, bag: Bag, settings: JoinSettings, golden: GoldenBag | None) -> None:
        is_old = golden and any(each["labels_version"] < 4 for each in golden.origins.values())
        if is_old and math.isnan(settings.distance):  # Those versions matched views at infinity.
            settings = replace(settings, distance=math.inf)
        self.node, self.stream = join("/", settings.name), RigStream(settings)
        self.time = 0  # when the last camera's frame was recorded
        self._names = {join("/", member.node): member.name for member in settings.members}
        self._warned: set[str] = set()
        self._recorded = None
        stats = join(self.node, "stats")
        if golden and self.node not in golden.rigs:
            raise ValueError(f"{golden.bag.path} has no {self.node}/regions; make it with --rig")
        self.golden = GoldenNode(golden, self.node) if golden else None
        if golden and golden.is_recording and stats in topics_of(golden.bag, [DIAGNOSTICS]):
            self._recorded = RecordedSets(golden.bag, stats, self.stream.names)
        if cameras := self.stream.mounts.needing_tf:
            if not (transforms := static_transforms(bag, settings.tf_topic)):
                raise ValueError(
                    f"camera {cameras[0]}: it has no pose in the rig file, and {bag.path} has no "
                    f"{settings.tf_topic}"
                )
            self.stream.mounts.add_transforms(transforms)

    def add(self, node: str, answer: Answer) -> Iterator[dict[str, Any]]:
        """Add the answer of a camera's node, and yield the messages of the graphs now decided."""
        if name := self._names.get(node):
            self.time = answer.frame.time
            if (info := answer.frame.side("camera_info").message) is not None:
                self.stream.mounts.add_camera_info(name, info)
            part = self.stream.add(name, answer.result, answer.header, self.time)
            if self._recorded:
                yield from self._join(self._recorded.completed_by(name, part))
            else:
                yield from self._join(self.stream.pairing.paired(self.time))

    def finish(self) -> Iterator[dict[str, Any]]:
        return self._join(iter(()) if self._recorded else self.stream.pairing.paired(None))

    def _join(self, sets: Iterator[FrameSet]) -> Iterator[dict[str, Any]]:
        stream = self.stream
        for chosen in sets:
            joined = stream.join(chosen)
            for name in stream.names:
                if name in stream.faults or not (name in chosen.frames or self._recorded):
                    cause, details = stream.why_left_out(name, self.time)
                    self._warn_once(cause, f"{details}; left out")
            for line in stream.mounts.doubts.values():
                self._warn_once(line)
            if joined:
                yield rig_messages(joined)

    def _warn_once(self, cause: str, details: str = "") -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            warnings.warn(cause + details, stacklevel=1)


def rig_messages(joined: JoinedFrame) -> dict[str, Any]:
    header = build("std_msgs/msg/Header", stamp=joined.stamp, frame_id=joined.frame_id)
    return {
        "regions": build(POINT_CLOUD, header=header, **cloud_fields(joined.graph.regions)),
        "edges": build(POINT_CLOUD, header=header, **cloud_fields(joined.graph.edges)),
        "stats": build(DIAGNOSTICS, header=header, status=[joined.stats_fields()]),
    }
