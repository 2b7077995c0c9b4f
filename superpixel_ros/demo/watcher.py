"""The demo's subscriber."""

import time
from collections.abc import Callable, Mapping
from subprocess import Popen

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.demo.report import ReceivedFrame, report
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.settings.parameter_files import NODE_NAME

QUEUE_DEPTH = 100
START_S = 600.0  # a small computer compiles for minutes
SETTLE_S = 0.5  # from the first answer, for the budget to learn this machine's speed
ANSWER_S = 30.0


class PatientNode(Node):
    """Waits for messages, for as long as all the processes live."""

    def __init__(self, namespace: str, processes: Mapping[str, Popen[bytes]]) -> None:
        super().__init__("watcher", namespace=namespace, start_parameter_services=False)
        self._processes = processes
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def _await(self, has_come: Callable[[], object], seconds: float, what: str) -> None:
        deadline = time.monotonic() + seconds
        while not has_come():
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise ValueError(f"the {name} stopped with exit status {process.returncode}")
            if time.monotonic() > deadline:
                raise ValueError(f"no {what} came in {seconds:g} s; see docs/troubleshooting.md")
            self._spinner.spin_once(timeout_sec=0.1)


class Watcher(PatientNode):
    """Listens to a camera and a node in one namespace."""

    def __init__(self, namespace: str, processes: Mapping[str, Popen[bytes]]) -> None:
        super().__init__(namespace, processes)
        self._sent: list[int] = []
        self._answers: dict[int, ReceivedFrame] = {}
        self._stats: dict[int, dict[str, str]] = {}
        # Each frame has a camera_info, which counts it without the cost of receiving it.
        self.create_subscription(CameraInfo, "camera_info", self._on_info, QUEUE_DEPTH)
        self.create_subscription(DiagnosticArray, f"{NODE_NAME}/stats", self._on_stats, QUEUE_DEPTH)
        SuperpixelClient(self, self._on_answer)

    def measure(self, seconds: float) -> str:
        """Wait for the first answer, and return the report on the seconds that follow it."""
        self._await(lambda: self._sent and self._answers and self._stats, START_S, "first answer")
        start = self.get_clock().now().nanoseconds + round(SETTLE_S * 1e9)
        end = start + round(seconds * 1e9)
        streams = self._sent, self._answers, self._stats
        self._await(
            lambda: all(next(reversed(stamps)) >= end for stamps in streams),
            seconds + ANSWER_S,
            "further answer",
        )
        sent = [stamp for stamp in self._sent if start <= stamp < end]
        answers = [self._answers[stamp] for stamp in sent if stamp in self._answers]
        return report(sent, answers, [self._stats[stamp] for stamp in sent if stamp in self._stats])

    def picture(self) -> np.ndarray:
        """Return the node's next overlay. Drawing takes time, so ask only after measuring."""
        overlays: list[Image] = []
        self.create_subscription(Image, f"{NODE_NAME}/overlay", overlays.append, 1)
        self._await(lambda: overlays, ANSWER_S, "overlay")
        return read_frame(overlays[0])[0]

    def _on_info(self, info: CameraInfo) -> None:
        self._sent.append(read_stamp(info))

    def _on_stats(self, stats: DiagnosticArray) -> None:
        self._stats[read_stamp(stats)] = read_values(stats)

    def _on_answer(self, frame: SuperpixelFrame) -> None:
        assert frame.regions is not None and frame.edges is not None
        stamp = read_stamp(frame)
        latency_ms = (self.get_clock().now().nanoseconds - stamp) / 1e6
        counts = len(frame.regions), len(frame.edges)
        self._answers[stamp] = ReceivedFrame(latency_ms, frame.labels.shape, *counts)
