"""The subscriber of the drawn ring."""

from collections.abc import Mapping
from functools import partial
from subprocess import Popen
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.demo.report import percentiles_text
from superpixel_ros.demo.ring import NAMES, ring_mounts
from superpixel_ros.demo.watcher import ANSWER_S, QUEUE_DEPTH, START_S, PatientNode
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_labels, read_stamp, read_table, read_values
from superpixel_ros.io.rig_view import draw_rig
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.ros.rig_node import RIG_TYPES
from superpixel_ros.settings.parameter_files import NODE_NAME
from superpixel_ros.stream.rig import STAMP_KEY

SETTLE_S = 2.0  # from the first whole frame, for what waited while the seams were found
KEPT = 40  # messages of each topic


class RingReport(NamedTuple):
    """Counts of the rig's frames, one of which is due for each frame of the first camera."""

    seconds: float
    due: int
    published: int
    whole: int  # with every camera
    fresh: int  # whole, and with no camera's frame used a second time
    latencies_ms: list[float]
    graph: str

    def __str__(self) -> str:
        lines = {
            "Cameras": f"{len(NAMES)}, each at {self.due / self.seconds:.1f} Hz",
            "Joined": f"{self.published} of {self.due} frames ({self.published / self.due:.1%}), "
            f"{self.whole} with every camera",
            "Graph": self.graph,
            "Latency": percentiles_text(self.latencies_ms) + ", first camera to subscriber",
        }
        return "\n".join(f"{name:13}{text}" for name, text in lines.items())


class RingWatcher(PatientNode):
    def __init__(self, namespace: str, processes: Mapping[str, Popen[bytes]]) -> None:
        super().__init__(namespace, processes)
        self._sent: dict[int, None] = {}
        self._came: dict[str, dict[int, int]] = {}  # by topic: when each stamp arrived
        self._kept: dict[str, dict[int, Any]] = {}  # by topic: the last messages, by stamp
        self._sets: dict[int, dict[str, int]] = {}  # the cameras' stamps in each frame of the rig
        self.create_subscription(CameraInfo, f"{NAMES[0]}/camera_info", self._on_info, QUEUE_DEPTH)
        self.create_subscription(RIG_TYPES["stats"], "rig/stats", self._on_stats, QUEUE_DEPTH)
        for table in "regions", "edges":
            self._keep(RIG_TYPES[table], f"rig/{table}")

    def measure(self, seconds: float) -> RingReport:
        """Wait for a frame with every camera, and report on the seconds that follow it."""
        sets, came = self._sets, list(self._came.values())
        self._await(lambda: self._sent and all(came) and self._whole(), START_S, "joined frame")
        start = self.get_clock().now().nanoseconds + round(SETTLE_S * 1e9)
        end = start + round(seconds * 1e9)
        streams: list[dict[int, Any]] = [self._sent, sets, *came]
        self._await(
            lambda: all(next(reversed(stamps)) >= end for stamps in streams),
            seconds + ANSWER_S,
            "further frame",
        )
        due = [stamp for stamp in self._sent if start <= stamp < end]
        got = [stamp for stamp in due if all(stamp in each for each in streams)]
        if not got:
            raise ValueError(f"none of {len(due)} frames was joined; give the demo more --seconds")
        whole = [sets[stamp] for stamp in got if len(sets[stamp]) == len(NAMES)]
        fresh = sum(
            not before.items() & after.items()
            for before, after in zip([{}, *whole], whole, strict=False)
        )
        latencies = [(max(each[stamp] for each in came) - stamp) / 1e6 for stamp in got]
        regions, edges = (next(reversed(kept.values())).width for kept in self._kept.values())
        graph = f"{regions} regions and {edges} edges a frame"
        return RingReport(seconds, len(due), len(got), len(whole), fresh, latencies, graph)

    def picture(self) -> np.ndarray:
        """Draw a published graph over its cameras' frames. Ask only after measuring."""
        for name in NAMES:
            self._keep(Image, f"{name}/image")
            self._keep(Image, f"{name}/{NODE_NAME}/labels")
        self._await(self._messages_of_a_frame, ANSWER_S, "frame with all its labels")
        found = self._messages_of_a_frame()
        regions, edges = read_table(found["rig/regions"]), read_table(found["rig/edges"])
        images = {name: read_frame(found[f"{name}/image"])[0] for name in NAMES}
        labels = {name: read_labels(found[f"{name}/{NODE_NAME}/labels"]) for name in NAMES}
        firsts = np.searchsorted(regions["camera"], np.arange(len(NAMES) + 1))
        rows = {name: slice(*firsts[index : index + 2]) for index, name in enumerate(NAMES)}
        graph = RigGraph(labels, regions, edges, NAMES, rows, np.zeros(len(NAMES), int))
        picture = draw_rig(Joiner(ring_mounts(*labels[NAMES[0]].shape[::-1])), graph, images)
        return picture[picture.any(axis=(1, 2))]  # A ring sees neither pole.

    def _whole(self) -> list[int]:
        latest = list(self._sets)[-KEPT:]
        return [stamp for stamp in latest if len(self._sets[stamp]) == len(NAMES)]

    def _messages_of_a_frame(self) -> dict[str, Any]:
        for stamp in self._whole():
            stamps = self._sets[stamp] | {"rig": stamp}
            found = {x: kept.get(stamps[x.partition("/")[0]]) for x, kept in self._kept.items()}
            if all(message is not None for message in found.values()):
                return found
        return {}

    def _keep(self, message_type: Any, topic: str) -> None:
        self._came[topic], self._kept[topic] = {}, {}
        self.create_subscription(message_type, topic, partial(self._on_message, topic), KEPT)

    def _on_message(self, topic: str, message: Any) -> None:
        stamp, kept = read_stamp(message), self._kept[topic]
        self._came[topic][stamp], kept[stamp] = self.get_clock().now().nanoseconds, message
        if len(kept) > KEPT:
            del kept[next(iter(kept))]

    def _on_info(self, info: CameraInfo) -> None:
        self._sent[read_stamp(info)] = None

    def _on_stats(self, stats: Any) -> None:
        values = read_values(stats).items()
        stamps = {key.removeprefix(STAMP_KEY): int(text) for key, text in values if text}
        self._sets[read_stamp(stats)] = stamps
