"""The node's health on /diagnostics: its rates and times, and why no frame comes if none does."""

import time
from collections import Counter, deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from std_msgs.msg import Header

from superpixel_ros.messages import ERROR, OK, WARN, status_fields
from superpixel_ros.parameter_files import CONFIG
from superpixel_ros.result import Stats
from superpixel_ros.ros.conversion import diagnostics_message
from superpixel_ros.ros.subscription import MatchingSubscription
from superpixel_ros.ros.throttle import one_line
from superpixel_ros.ros.transport import profile_variable

REPORT_S = 1.0
SILENCE_S = 2.5  # without a frame, before that is a fault
TIMED_FRAMES = 500  # the latest, over which the percentiles are taken
USUAL_OVERRUNS = 0.05  # share of frames; a general-purpose kernel causes a few
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
MOST_SUGGESTIONS = 5
NO_CAMERAS = ("/labels", "/overlay", "/mask")  # such as those of a rig's other nodes


class Diagnostics:
    """Counts what becomes of frames, and reports it."""

    def __init__(self, node: Node, own_topics: list[str]) -> None:
        self._node, self._own_topics = node, own_topics
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._total: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()  # since the last report
        self._times_ms: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._age_ms: float | None = None
        self._refusal = self._logged_fault = ""
        self._reported_at = self._silent_since = time.monotonic()

    def arrived(self, stamp: int) -> None:
        now = self._node.get_clock().now().nanoseconds
        # An unset stamp, or simulated time before its first tick, tells no age.
        self._age_ms = (now - stamp) / 1e6 if now and stamp else None
        self._silent_since = time.monotonic()
        self._recent["arrived"] += 1

    def answered(self, stats: Stats) -> None:
        self._times_ms.append(stats.elapsed_ms)
        self._recent["answered"] += 1
        self._recent["overruns"] += stats.overran

    def refused(self, cause: object) -> None:
        self._refusal = one_line(cause)
        self._recent["bad_frames"] += 1

    def report(self, image: MatchingSubscription, is_heard: bool) -> int:
        """Publish one status, and return how many frames were skipped since the last."""
        now = time.monotonic()
        self._recent["skipped_frames"] = skipped = image.take_skipped()
        self._total += self._recent
        if not image.publishers:
            self._silent_since = now
        fault = self._input_fault(image, now)
        if fault and fault != self._logged_fault:
            self._node.get_logger().warning(fault)
        self._logged_fault = fault
        level, summary = (ERROR, fault) if fault else self._condition(is_heard)
        name = f"{self._node.get_fully_qualified_name().lstrip('/')}: frames"
        fields = status_fields(name, level, summary, self._values(image, now - self._reported_at))
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(diagnostics_message(header, {**fields, "hardware_id": image.topic}))
        self._recent, self._reported_at = Counter(), now
        return skipped

    def _input_fault(self, image: MatchingSubscription, now: float) -> str:
        if self._recent["arrived"]:
            return ""
        if not image.publishers:
            return f"no publisher on {image.topic}; {self._cure_for_absence()}"
        if now - self._silent_since > SILENCE_S:
            return f"{image.topic} has a publisher, but no frame arrives; {cure_for_silence(image)}"
        return ""

    def _cure_for_absence(self) -> str:
        found = [
            topic + (" (with image_transport:=compressed)" if COMPRESSED_IMAGE in types else "")
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if {IMAGE, COMPRESSED_IMAGE} & set(types)
            and topic not in self._own_topics
            and not topic.endswith(NO_CAMERAS)
            and self._node.count_publishers(topic)
        ]
        if not found:
            return "start the camera, and check that it has the same ROS_DOMAIN_ID"
        return f"start the camera, or remap image to one of {', '.join(found[:MOST_SUGGESTIONS])}"

    def _condition(self, is_heard: bool) -> tuple[int, str]:
        recent = self._recent
        if not is_heard:
            return OK, "nobody listens to any output"
        if recent["bad_frames"]:
            return WARN if recent["answered"] else ERROR, f"bad frames: {self._refusal}"
        if recent["overruns"] > USUAL_OVERRUNS * recent["answered"]:
            return WARN, "frames overrun the budget; raise budget_ms or send smaller frames"
        return OK, "running" if recent["arrived"] else "waiting for a frame"

    def _values(self, image: MatchingSubscription, seconds: float) -> dict[str, str]:
        recent = self._recent
        p50, p99 = np.percentile(self._times_ms, (50, 99)) if self._times_ms else (None, None)
        measured = {
            "input_rate_hz": (recent["arrived"] + recent["skipped_frames"]) / seconds,
            "output_rate_hz": recent["answered"] / seconds,
            "p50_ms": p50,
            "p99_ms": p99,
            "input_age_ms": self._age_ms if recent["arrived"] else None,
        }
        return {
            **{key: "unknown" if x is None else f"{x:.2f}" for key, x in measured.items()},
            **{key: str(self._total[key]) for key in ("overruns", "bad_frames", "skipped_frames")},
            "reliability": image.qos.reliability.name.lower(),
        }


def cure_for_silence(image: MatchingSubscription) -> str:
    """Name the likeliest reason why nothing comes from a topic's publishers."""
    expected = f"sensor_msgs/msg/{image.message_type.__name__}"
    for publisher in image.publishers:
        offered = publisher.qos_profile
        if publisher.topic_type == COMPRESSED_IMAGE != expected:
            return "it is compressed: remap image without /compressed, image_transport:=compressed"
        if publisher.topic_type != expected:
            return f"its type is {publisher.topic_type}, and must be {expected}"
        if offered.reliability != image.qos.reliability == ReliabilityPolicy.RELIABLE:
            return "it is best effort: set input_reliability:=auto, and override no reliability"
        compatibility, reason = qos_check_compatible(offered, image.qos)
        if compatibility == QoSCompatibility.ERROR:
            return f"its QoS does not match the overrides: {one_line(reason)}"
    return (
        "if the camera is running, its frames are lost on the way: make it publish reliably, or "
        f"start it with {profile_variable()}={CONFIG / 'fastdds.xml'}"
    )
