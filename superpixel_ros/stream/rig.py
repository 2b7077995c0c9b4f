"""From the cameras' graphs to the rig's: for the joining node and for `bag`."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.io.messages import OK, WARN, read_stamp, status_fields
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.rigs.mounts import RigMounts
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.views import Mount
from superpixel_ros.settings.join import JoinSettings
from superpixel_ros.stream.rig_synchronizer import FrameSet, RigSynchronizer

STAMP_KEY = "stamp."  # and a camera's name, in ~/stats


class JoinedFrame(NamedTuple):
    """One frame of the rig."""

    graph: RigGraph
    stamp: Any  # the lead camera's, as its header has it
    frame_id: str
    stamps: dict[str, int]  # of each camera's frame in it, in nanoseconds

    def stats_fields(self) -> dict[str, Any]:
        """Lay out the rig's `~/stats`, which says whose labels the rows belong to."""
        cameras = self.graph.cameras
        values = {STAMP_KEY + name: str(self.stamps.get(name, "")) for name in cameras}
        if absent := [name for name in cameras if name not in self.stamps]:
            return status_fields("rig", WARN, f"without {', '.join(absent)}", values)
        return status_fields("rig", OK, "every camera", values)


class RigProcessor:
    """Joins frames that have `labels`, `regions`, `edges` and a `header`.

    A camera that cannot be joined is left out, with a line in `faults`, and the others go on.
    """

    def __init__(self, settings: JoinSettings) -> None:
        self.settings = settings
        self.names = [member.name for member in settings.members]
        self.mounts = RigMounts(settings)
        limits_ns = round(settings.tolerance_ms * 1e6), round(settings.timeout_ms * 1e6)
        self.synchronizer = RigSynchronizer(self.names, *limits_ns)
        self.faults: dict[str, str] = {}  # as of each camera's last frame
        self._deep: set[str] = set()
        self._joiner: Joiner | None = None
        self._mounted: dict[str, Mount] = {}
        known = self._known_mounts()
        if len(known) == len(self.names):
            joiner = self._joiner_for(known)
            for name, (camera, _) in known.items():
                joiner.view(name, (camera.window[3], camera.window[2]))

    def add(self, name: str, frame: Any, now: int) -> None:
        self.mounts.add_frame_id(name, frame.header.frame_id)
        self.synchronizer.add(name, frame, read_stamp(frame), now)

    def join(self, chosen: FrameSet) -> JoinedFrame | None:
        """Return the graph of those frames that can be joined, or None if none can."""
        known, parts = self._known_mounts(), {}
        for name, frame in chosen.frames.items():
            try:
                self.mounts.mount(name)
                self._joiner_for(known).view(name, frame.labels.shape)
            except ValueError as error:
                self.faults[name] = str(error)
            else:
                self.faults.pop(name, None)
                parts[name] = frame
                if name not in self._deep and is_deep(frame.regions):
                    self._deep.add(name)
        if not parts:
            return None
        graph = self._joiner_for(known)(parts, {name: name in self._deep for name in parts})
        stamps = {name: read_stamp(frame) for name, frame in parts.items()}
        stamp = chosen.frames[chosen.lead].header.stamp
        return JoinedFrame(graph, stamp, self.mounts.frame, stamps)

    def why_left_out(self, name: str, now: int) -> str:
        if name in self.faults and not self.synchronizer.is_silent(name, now):
            return self.faults[name]
        return f"camera {name}: {self.synchronizer.why_left_out(name, now)}"

    def _known_mounts(self) -> dict[str, Mount]:
        known = {}
        for name in self.names:
            with suppress(ValueError):
                known[name] = self.mounts.mount(name)
        return known

    def _joiner_for(self, known: dict[str, Mount]) -> Joiner:
        """Return the joiner. A new one must find its seams again, so only a change makes one."""
        if self._joiner is None or not are_equal(known, self._mounted):
            # A camera that is not yet known keeps its index, and does not move the rig's middle.
            middle = np.eye(4)
            middle[:3, 3] = np.mean([mount.pose[:3, 3] for mount in known.values()], axis=0)
            vacancy = Mount(next(iter(known.values())).camera, middle)
            settings = self.settings
            self._joiner = Joiner(
                {name: known.get(name, vacancy) for name in self.names},
                settings.distance,
                None if math.isnan(settings.ground_z) else settings.ground_z,
                max(member.n_segments for member in settings.members),
            )
        self._mounted = known
        return self._joiner


def are_equal(first: dict[str, Mount], second: dict[str, Mount]) -> bool:
    return first.keys() == second.keys() and all(
        one is other or (one.camera == other.camera and np.array_equal(one.pose, other.pose))
        for one, other in zip(first.values(), second.values(), strict=True)
    )


def is_deep(regions: np.ndarray) -> bool:
    """Tell whether a table shows pixels of more than 8 bits. It does not name their encoding."""
    if "max" in (regions.dtype.names or ()):
        return bool((regions["max"] != regions["max"].clip(0, 255).round()).any())
    means = (regions[name] for name in regions.dtype.names or () if name.startswith("mean"))
    return any(column.max(initial=0) > 255 for column in means)
