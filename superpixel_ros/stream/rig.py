"""A rig's stream: the cameras' graphs go in, and the rig's come out."""

import math
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.io.messages import OK, WARN, checksum, read_stamp, status_fields
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.rigs.mounts import RigMounts
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.views import Mount
from superpixel_ros.settings.join import JoinSettings
from superpixel_ros.stream.rig_pairing import FrameSet, RigPairing

STAMP_KEY, CHECKSUM_KEY = "stamp.", "checksum."  # and a camera's name, in ~/stats
MISMATCHED = "its edges are not those of its regions; give its frames stamps of their own"


class CameraGraph(NamedTuple):
    """One camera's part in a frame of the rig."""

    labels: np.ndarray
    regions: np.ndarray
    edges: np.ndarray
    header: Any
    has_new_stamp: bool = True  # It is later than all before, and so names this frame alone.

    @property
    def checksum(self) -> str:
        return checksum(self.edges["contrast"])

    @property
    def is_whole(self) -> bool:
        return not len(self.edges) or self.edges["target"].max() < len(self.regions)


class JoinedFrame(NamedTuple):
    """One frame of the rig."""

    graph: RigGraph
    stamp: Any  # the lead camera's, as its header has it
    frame_id: str
    parts: dict[str, CameraGraph]

    def stats_fields(self) -> dict[str, Any]:
        """Lay out the rig's `~/stats`, which says whose labels the rows belong to."""
        values = {STAMP_KEY + name: "" for name in self.graph.cameras}
        for name, part in self.parts.items():
            values[STAMP_KEY + name] = str(read_stamp(part))
            if not part.has_new_stamp:
                values[CHECKSUM_KEY + name] = part.checksum
        if absent := [name for name in self.graph.cameras if name not in self.parts]:
            return status_fields("rig", WARN, f"without {', '.join(absent)}", values)
        return status_fields("rig", OK, "every camera", values)


class RigStream:
    """A camera that cannot be joined is left out, with a line in `faults`, and the others go on.

    `joined` counts the graphs that each camera was in, and `frames` all graphs.
    """

    def __init__(self, settings: JoinSettings) -> None:
        self.settings = settings
        self.names = [member.name for member in settings.members]
        self.mounts = RigMounts(settings)
        limits_ns = round(settings.tolerance_ms * 1e6), round(settings.timeout_ms * 1e6)
        self.pairing = RigPairing(self.names, *limits_ns)
        self.faults: dict[str, str] = {}  # as of each camera's last frame
        self.frames, self.joined = 0, Counter[str]()
        self._highest_stamps = dict.fromkeys(self.names, -math.inf)
        self._deep: set[str] = set()
        self._joiner: Joiner | None = None
        self._mounted: object = None  # what the joiner was made for
        known, lacking = self.mounts.known
        for name, (camera, _) in () if lacking else known.items():
            self._joiner_for(known).view(name, (camera.window[3], camera.window[2]))

    def add(self, name: str, superpixels: Any, header: Any, now: int) -> CameraGraph:
        """Add a camera's next `labels`, `regions` and `edges`."""
        part = CameraGraph(superpixels.labels, superpixels.regions, superpixels.edges, header)
        stamp, highest = read_stamp(part), self._highest_stamps[name]
        part = part._replace(has_new_stamp=stamp > highest)
        self._highest_stamps[name] = max(stamp, highest)
        self.mounts.add_frame_id(name, header.frame_id)
        self.pairing.add(name, part, stamp, now)
        return part

    def ready(self, now: int | None) -> Iterator[JoinedFrame]:
        """Join the frames that need wait no longer. With no time, that is all of them."""
        return filter(None, map(self.join, self.pairing.paired(now)))

    def join(self, chosen: FrameSet) -> JoinedFrame | None:
        """Return the graph of those frames that can be joined, or None if none can."""
        (known, lacking), parts = self.mounts.known, {}
        for name, frame in chosen.frames.items():
            try:
                if name in lacking or not frame.is_whole:
                    raise ValueError(lacking.get(name, f"camera {name}: {MISMATCHED}"))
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
        self.frames += 1
        self.joined.update(parts.keys())
        graph = self._joiner_for(known)(parts, {name: name in self._deep for name in parts})
        return JoinedFrame(graph, chosen.frames[chosen.lead].header.stamp, self.mounts.frame, parts)

    def why_left_out(self, name: str, now: int) -> tuple[str, str]:
        """Return a cause, and further words that may vary from frame to frame."""
        if name in self.faults and not self.pairing.is_silent(name, now):
            return self.faults[name], ""
        cause, details = self.pairing.why_left_out(name, now)
        return f"camera {name}: {cause}", details

    def _joiner_for(self, known: dict[str, Mount]) -> Joiner:
        """Return the joiner. A new one must find its seams again, so only a change makes one."""
        mounted = [(name, camera, pose.tobytes()) for name, (camera, pose) in known.items()]
        if self._joiner is None or mounted != self._mounted:
            # A camera that is not yet known keeps its index. It moves neither the rig's middle
            # nor its ground.
            vacancy = deepcopy(next(iter(known.values())))
            vacancy.pose[:3, 3] = np.mean([mount.pose[:3, 3] for mount in known.values()], axis=0)
            mounts = {name: known.get(name, vacancy) for name in self.names}
            finest = max(member.n_segments for member in self.settings.members)
            self._joiner = Joiner(mounts, self.settings.distance, self.settings.ground_z, finest)
            self._mounted = mounted
        return self._joiner


def is_deep(regions: np.ndarray) -> bool:
    """Tell whether a table shows pixels of more than 8 bits. It does not name their encoding."""
    if "max" in (regions.dtype.names or ()):
        return bool((regions["max"] != regions["max"].clip(0, 255).round()).any())
    means = (regions[name] for name in regions.dtype.names or () if name.startswith("mean"))
    return any(column.max(initial=0) > 255 for column in means)
