"""The joining node: the outputs of a rig's cameras in, one graph around the robot out."""

import sys
import time
from collections import Counter
from functools import partial
from threading import Event
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from superpixel_ros.io.messages import ERROR, OK, WARN, status_fields
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.endpoints import POLL_S, diagnostics_message, steady_timer, to_cloud
from superpixel_ros.ros.launching.rig import RIG_FILE, plan_rig
from superpixel_ros.ros.node.diagnostics import REPORT_S
from superpixel_ros.ros.node.markers import graph_markers
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.process import run_node, warm_up
from superpixel_ros.ros.subscription import MatchingSubscription, transforms_input
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.join import JOIN_OPTIONS, JoinSettings
from superpixel_ros.stream.rig import JoinedFrame, RigStream

JOINING = "ready to join"
RIG_TYPES = {name: MESSAGE_TYPES[name] for name in ("regions", "edges", "stats", "markers")}
QUEUE_DEPTH = 32  # messages; the frames that waited for a stopped camera leave all at once
MARKER_SHARE = 0.1  # of the time, at most, since a rig's markers take long to build


class RigNode(Node):
    """Joins the cameras of the rig file that the parameter `rig` names. Spin it on one thread."""

    def __init__(self, stopping: Event | None = None, **node_options: Any) -> None:
        super().__init__(JOIN_OPTIONS["name"].default, **node_options)
        settings = self._read_settings()
        self._stream = RigStream(settings)
        mounts = self._stream.mounts
        self._inputs: list[MatchingSubscription] = []
        self._subscribe_to_transforms(settings.tf_topic, mounts.needing_tf)
        warm_up(Segmenter().warmup, self.get_logger(), stopping or Event())
        self._outputs = {
            name: self.create_publisher(message_type, f"~/{name}", QUEUE_DEPTH)
            for name, message_type in RIG_TYPES.items()
        }
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, str] = {}
        self._doubts: set[str] = set()  # that have been logged
        self._busy_ns, self._markers_due = 0, 0.0
        for name, node, _, info_topic, *_ in settings.members:
            SuperpixelClient(self, partial(self._receive, name), node, stats=False)
            if name in mounts.needing_camera_info:
                store = partial(mounts.add_camera_info, name)
                self._inputs.append(
                    MatchingSubscription(self, [CameraInfo], info_topic, store, 1, latched=True)
                )
        steady_timer(self, POLL_S, self._poll)
        steady_timer(self, REPORT_S, self._report)
        self.get_logger().info(f"{JOINING} {', '.join(self._stream.names)}")

    def _read_settings(self) -> JoinSettings:
        described = ParameterDescriptor(description=RIG_FILE.description, read_only=True)
        path = str(self.declare_parameter(RIG_FILE.name, "", described).value)
        if not path:
            raise ValueError("name the rig file: --ros-args -p rig:=PATH")
        if (settings := plan_rig(path).join) is None:
            raise ValueError(f"{path} does not join its cameras; add `join: true`")
        return settings

    def _subscribe_to_transforms(self, topic: str, cameras: list[str]) -> None:
        try:
            if cameras:
                store = self._stream.mounts.add_transforms
                self._inputs.append(transforms_input(self, topic, store))
        except ModuleNotFoundError as error:
            raise ValueError(
                f"camera {cameras[0]}: it has no pose in the rig file, and reading {topic} needs "
                "tf2_msgs, which is not installed"
            ) from error

    def _now(self) -> int:
        """Nanoseconds, less those spent in joining: no camera is silent because we were busy."""
        return time.monotonic_ns() - self._busy_ns

    def _receive(self, name: str, frame: SuperpixelFrame) -> None:
        self._stream.add(name, frame, frame.header, self._now())
        self._release()

    def _poll(self) -> None:
        for subscription in self._inputs:
            subscription.follow()
        self._release()

    def _release(self) -> None:
        began_ns = time.monotonic_ns()
        for joined in self._stream.ready(self._now()):
            self._publish(joined)
        self._busy_ns += time.monotonic_ns() - began_ns

    def _publish(self, joined: JoinedFrame) -> None:
        header, outputs = Header(stamp=joined.stamp, frame_id=joined.frame_id), self._outputs
        graph = joined.graph
        for name, table in ("regions", graph.regions), ("edges", graph.edges):
            if outputs[name].get_subscription_count():
                outputs[name].publish(to_cloud(header, table))
        if outputs["stats"].get_subscription_count():
            outputs["stats"].publish(diagnostics_message(header, joined.stats_fields()))
        began = time.monotonic()
        if began >= self._markers_due and outputs["markers"].get_subscription_count():
            outputs["markers"].publish(graph_markers(header, graph.regions, graph.edges, 1, 1))
            self._markers_due = began + (time.monotonic() - began) / MARKER_SHARE

    def _report(self) -> None:
        stream, now = self._stream, self._now()
        left_out = {
            name: stream.why_left_out(name, now)
            for name in stream.names
            if name in stream.faults
            or stream.pairing.is_silent(name, now)
            or stream.joined[name] < stream.frames / 2
        }
        self._log_changes(left_out)
        lines = [*map("".join, left_out.values()), *stream.mounts.doubts.values()]
        level = ERROR if len(left_out) == len(stream.names) else WARN if lines else OK
        values = {
            "frames": str(stream.frames),
            "left_out": " ".join(left_out),
            **{f"joined.{name}": str(stream.joined[name]) for name in stream.names},
        }
        node, summary = self.get_fully_qualified_name(), "; ".join(lines) or "joining every camera"
        fields = status_fields(f"{node.lstrip('/')}: cameras", level, summary, values)
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(diagnostics_message(header, fields | {"hardware_id": node}))
        stream.frames, stream.joined = 0, Counter()

    def _log_changes(self, left_out: dict[str, tuple[str, str]]) -> None:
        for line in set(self._stream.mounts.doubts.values()) - self._doubts:
            self._doubts.add(line)
            self.get_logger().warning(line)
        if not (self._stream.frames or self._stream.faults):
            return  # The cameras may yet be starting.
        for name, (cause, details) in left_out.items():
            if cause != self._logged.get(name):
                self.get_logger().warning(f"{cause}{details}; left out")
        for name in self._logged.keys() - left_out.keys():
            self.get_logger().info(f"camera {name} is joined")
        self._logged = {name: cause for name, (cause, _) in left_out.items()}


def main() -> None:
    sys.exit(run_node(RigNode, "rig_node"))


if __name__ == "__main__":
    main()
