"""The demo's subscriber, to a camera's node or to the node that joins the drawn ring."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from superpixel_ros.demo.processes import Children
from superpixel_ros.demo.report import ReceivedFrame, stamps_joined
from superpixel_ros.demo.ring import NAMES, draw_ring
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.settings.parameter_files import NODE_NAME

QUEUE_DEPTH = 40  # messages of each topic
START_S, ANSWER_S = 600.0, 30.0  # A small computer compiles for minutes.
# From the first answer: for the budget to learn the machine's speed, or a ring's queues to drain.
SETTLE_S, RING_SETTLE_S = 0.5, 2.0


class Watcher(Node):
    """Waits for messages in the children's namespace, for as long as all of them live."""

    def __init__(self, children: Children, is_ring: bool) -> None:
        super().__init__("watcher", namespace=children.namespace, start_parameter_services=False)
        self._children, self._is_ring = children, is_ring
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        # By topic and stamp: when each message came with its size or values, and the last messages.
        self._came: dict[str, dict[int, tuple[int, Any]]] = defaultdict(dict)
        self._kept: dict[str, dict[int, Any]] = defaultdict(dict)
        # Each frame has a camera_info, which counts it without the cost of receiving it.
        self._listen("sent", CameraInfo, f"{NAMES[0]}/camera_info" if is_ring else "camera_info")
        node = "rig" if is_ring else NODE_NAME
        parts = {"stats": DiagnosticArray, "regions": PointCloud2, "edges": PointCloud2}
        for name, message_type in (parts if is_ring else parts | {"labels": Image}).items():
            self._listen(name, message_type, f"{node}/{name}")

    def measure(self, seconds: float) -> tuple[list[int], list[ReceivedFrame]]:
        """Return the stamps of the frames that were sent in this time, and the answers to them."""
        came, topics = self._came, list(self._came.values())
        # A lone camera starts once its node is ready. The ring does not wait for its nodes.
        self._await(lambda: came["sent"], START_S, "frame")
        patience_s = START_S if self._is_ring else ANSWER_S
        self._await(lambda: all(topics) and self._with_every_camera(), patience_s, "first answer")
        settle_s = RING_SETTLE_S if self._is_ring else SETTLE_S
        start = self.get_clock().now().nanoseconds + round(settle_s * 1e9)
        end = start + round(seconds * 1e9)
        self._await(
            lambda: all(next(reversed(stamps)) >= end for stamps in topics),
            seconds + ANSWER_S,
            "further answer",
        )
        sent = [stamp for stamp in came["sent"] if start <= stamp < end]
        return sent, [self._answer(x) for x in sent if all(x in stamps for stamps in topics)]

    def picture(self) -> np.ndarray:
        """Return the node's overlay, or the ring's graph. Both take time, so measure first."""
        if not self._is_ring:
            self._listen("overlay", Image, f"{NODE_NAME}/overlay")
            overlays = self._await(lambda: self._kept["overlay"], ANSWER_S, "overlay")
            return read_frame(overlays.popitem()[1])[0]
        for name in NAMES:
            self._listen(f"{name}/image", Image, f"{name}/image")
            self._listen(f"{name}/labels", Image, f"{name}/{NODE_NAME}/labels")
        return draw_ring(self._await(self._ring_messages, ANSWER_S, "frame with all its labels"))

    def _answer(self, stamp: int) -> ReceivedFrame:
        seen = {name: stamps[stamp][1] for name, stamps in self._came.items()}
        arrived = max(self._came[name][stamp][0] for name in seen.keys() - {"sent", "stats"})
        shape, counts = seen.get("labels", seen["sent"]), (seen["regions"][1], seen["edges"][1])
        return ReceivedFrame((arrived - stamp) / 1e6, shape, *counts, seen["stats"])

    def _with_every_camera(self) -> Sequence[int]:
        stats = self._came["stats"]
        return [x for x in self._kept["stats"] if all(stamps_joined(stats[x][1]).values())]

    def _ring_messages(self) -> dict[str, Any] | None:
        """Return the tables of one frame of the ring, with each camera's image and labels."""
        for stamp in self._with_every_camera():
            wanted = dict.fromkeys(("regions", "edges"), stamp)
            for name, own in stamps_joined(self._came["stats"][stamp][1]).items():
                wanted[f"{name}/image"] = wanted[f"{name}/labels"] = own
            if all(own in self._kept[name] for name, own in wanted.items()):
                return {name: self._kept[name][own] for name, own in wanted.items()}
        return None

    def _listen(self, name: str, message_type: Any, topic: str) -> None:
        came, kept = self._came[name], self._kept[name]

        def note(message: Any) -> None:
            seen = read_values(message) if name == "stats" else (message.height, message.width)
            stamp = read_stamp(message)
            came[stamp], kept[stamp] = (self.get_clock().now().nanoseconds, seen), message
            if len(kept) > QUEUE_DEPTH:
                del kept[next(iter(kept))]

        self.create_subscription(message_type, topic, note, QUEUE_DEPTH)

    def _await(self, find: Callable[[], Any], seconds: float, what: str) -> Any:
        deadline = time.monotonic() + seconds
        while not (found := find()):
            self._children.check()
            if time.monotonic() > deadline:
                raise ValueError(f"no {what} came in {seconds:g} s; see docs/troubleshooting.md")
            self._spinner.spin_once(timeout_sec=0.1)
        return found
