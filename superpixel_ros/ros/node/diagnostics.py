"""The node's health on /diagnostics: its rates and times, why no frame comes, and the cure."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from superpixel_ros.io.messages import ERROR, OK, WARN, status_fields
from superpixel_ros.pipeline.work import USUAL_DEGRADED
from superpixel_ros.ros.endpoints import Throttle, diagnostics_message, retire
from superpixel_ros.ros.subscription import MatchingSubscription, type_name
from superpixel_ros.ros.transport import transport_cure
from superpixel_ros.settings.parameters import is_replay
from superpixel_ros.settings.topics import without_transport
from superpixel_ros.settings.user_text import one_line
from superpixel_ros.stream.camera import Stream
from superpixel_ros.stream.processor import IN_COLOUR

REPORT_S = 1.0
SILENCE_S = 2.5  # without a frame, before that is a fault
PLAYER_START_S = 15.0  # for a replay's player to appear, before its absence is a fault
TIMED_FRAMES = 500  # the latest, over which the percentiles are taken
USUAL_OVERRUNS = 0.05  # share of frames; a general-purpose kernel causes a few
USUAL_WAITING = 0.2  # share of the frames' time; `threads` and Python's lock cause some
USUAL_DEPTH_LOSS = 0.1  # share of frames; a driver drops a few
USUAL_LOSS, FEWEST_LOSSES = 0.3, 5  # a share of the frames, and a count; fewer pass for chance
LOSS_SPAN_NS = 5 * 10**9
TOTALS = ("overruns", "degraded_frames", "bad_frames", "frames_without_depth")
MORE_TIME = "raise budget_ms or send smaller frames"
WAITING = "frames wait for the CPU for {:.0%} of their time; {}"
SLOWER = "play the bag more slowly, or raise queue_mb and queue_depth"
CHECK_THE_CAMERA = "check that the camera is streaming; if it is, its frames are lost on the way"
UNCALIBRATED = "the camera is not calibrated, so bearings are NaN"
NO_LISTENERS = "nobody listens to any output"
INACTIVE = "inactive"
ALL_MASKED = (
    "every pixel is masked, so there are no regions; "
    "check mask_file, the mask topic and invalid_value"
)
IMAGE_TYPES = {type_name(Image), type_name(CompressedImage)}
MOST_SUGGESTIONS = 5
NO_CAMERAS = ("/labels", "/classes", "/overlay", "/mask")  # of this node, or of another


class Diagnostics:
    """Reports the stream's counts, and what the loop notes in the public attributes."""

    def __init__(self, node: Node, settings: Mapping[str, Any], stream: Stream) -> None:
        self.times_ms: deque[float] = deque(maxlen=TIMED_FRAMES)
        self.stamps: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=TIMED_FRAMES))
        self.taken: tuple[int, Any] | None = None  # the last frame's stamp, and the node's time
        self.refusal = ""  # of `thread_priority`
        self._node, self._settings, self._stream = node, settings, stream
        self._arrived_at = self._reported_at = self._started_at = time.monotonic()
        self._total, self._causes = stream.processor.counts, stream.processor.causes
        self._calibration = stream.processor.calibration
        self._reported: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()  # between the last two reports
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._summary = ""  # of the last report
        self._warnings: dict[str, str] = {}  # by kind, as of the last report that had answers
        self._throttle = Throttle(node.get_logger())
        self._logged_losses, self._has_said_uncalibrated = 0, False

    def report(self, image: MatchingSubscription, idle_reason: str) -> None:
        """Publish one status."""
        now = time.monotonic()
        self._recent, self._reported = self._total - self._reported, self._total.copy()
        if self._recent["arrived"] or image.is_closed or not image.publishers:
            self._arrived_at = now
        if not lost_frames(self._recent) or self._throttle.is_due("losses"):
            self._log_losses(image)
        if self._recent["answered"]:
            self._update_warnings(image, now - self._reported_at)
        fault = "" if idle_reason == INACTIVE else self._input_fault(image, now)
        if fault and fault != self._summary:
            self._node.get_logger().warning(fault)
        level, summary = (ERROR, fault) if fault else self._condition(image, idle_reason)
        name = f"{self._node.get_fully_qualified_name().lstrip('/')}: frames"
        fields = status_fields(name, level, summary, self._values(image, now - self._reported_at))
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(diagnostics_message(header, {**fields, "hardware_id": image.topic}))
        self._reported_at, self._summary, self.taken = now, summary, None

    def close(self, image: MatchingSubscription) -> None:
        self._log_losses(image)
        retire(self._publisher, self._node.destroy_publisher)

    def _log_losses(self, image: MatchingSubscription) -> None:
        """Log the total of frames that a replay has lost, if it has grown."""
        if is_replay(self._settings) and (total := lost_frames(self._total)) > self._logged_losses:
            self._logged_losses, least = total, "" if image.is_counting else "at least "
            line = f"{image.topic}: {least}{total} frames were lost in all; {SLOWER}"
            self._node.get_logger().warning(line)

    def _update_warnings(self, image: MatchingSubscription, seconds: float) -> None:
        recent, causes, found = self._recent, self._causes, {}
        if recent["masked"] == recent["answered"]:
            found["masked"] = ALL_MASKED
        if recent["doubted"]:
            found["projection"] = causes["doubted"]
        if recent["hurried"] > USUAL_OVERRUNS * recent["answered"] and self._waiting():
            found["waiting"] = self._waiting()
        elif recent["overruns"] > USUAL_OVERRUNS * recent["answered"]:
            found["late"] = f"frames overrun the budget; {MORE_TIME}"
        if recent["degraded_frames"] > USUAL_DEGRADED * recent["answered"]:
            found["degraded"] = f"the deadline leaves {causes['degraded_frames']}; {MORE_TIME}"
        if recent["frames_without_depth"] > USUAL_DEPTH_LOSS * recent["answered"]:
            found["depth"] = (
                f"no depth, so frames are {IN_COLOUR}: {causes['frames_without_depth']}"
            )
        if arrivals := self._arrivals_if_few(image, seconds):
            found["loss"] = f"frames are lost on the way ({arrivals}): {cure_for_loss(image)}"
        for kind in found.keys() - self._warnings.keys() - {"late"}:
            if self._throttle.is_due(kind):
                self._node.get_logger().warning(found[kind])
        self._warnings = found
        if self._calibration.state == "uncalibrated" and not self._has_said_uncalibrated:
            self._has_said_uncalibrated = True  # Many cameras are so on purpose.
            self._node.get_logger().info(f"{image.topic}: {UNCALIBRATED}")

    def _waiting(self) -> str:
        """Say so if the last frames spent much of their time waiting for the CPU."""
        share = 1 - (self._recent["cpu_ns"] + 1) / (self._recent["wall_ns"] + 1)
        if share <= USUAL_WAITING or is_replay(self._settings):
            return ""
        has_priority = self._settings["thread_priority"] and not self.refusal
        cure = "raise thread_priority" if has_priority else "set thread_priority, to 20 say"
        return WAITING.format(share, f"{cure}, or give the node a core of its own")

    def _arrivals_if_few(self, image: MatchingSubscription, seconds: float) -> str:
        if image.is_counting:
            got, lost = self._recent["arrived"], self._recent["unreceived"]
        else:
            got, lost = losses_by_stamps(self.stamps["image"], self.stamps["camera_info"])
        usual = USUAL_LOSS + self._recent["busy_ns"] / 1e9 / seconds  # A busy node skips by design.
        if is_replay(self._settings) or lost < max(FEWEST_LOSSES, usual * (got + lost)):
            return ""
        return f"{got} of {got + lost} came{'' if image.is_counting else ', to judge by stamps'}"

    def _input_fault(self, image: MatchingSubscription, now: float) -> str:
        if self._recent["arrived"]:
            return ""
        replays = is_replay(self._settings)
        if not image.publishers:
            if replays and (self._total["arrived"] or now - self._started_at < PLAYER_START_S):
                return ""
            start = "play the bag" if replays else "start the camera"
            if self._total["arrived"]:
                cure = "it has stopped, so its bag has ended or its driver needs a restart"
            else:
                cure = cure_for_absence(self._node, image, start)
            return f"no publisher on {image.topic}; {cure}"
        if now - self._arrived_at <= SILENCE_S:
            return ""
        # A player is silent during its delay, when paused, and where the bag has a gap.
        if not (cure := mismatch(image)) and not replays:
            cure = f"{CHECK_THE_CAMERA}: {cure_for_loss(image)}"
        return cure and f"{image.topic} has a publisher, but no frame arrives; {cure}"

    def _condition(self, image: MatchingSubscription, idle_reason: str) -> tuple[int, str]:
        if idle_reason == INACTIVE:
            return OK, idle_reason
        recent, is_holding = self._recent, self._stream.is_waiting or self._stream.is_ready
        goes_on = recent["arrived"] or recent["answered"] or image.publishers or is_holding
        if self._total["arrived"] and not goes_on:
            return self._end_of_replay(image)
        if idle_reason:
            return OK, idle_reason
        warnings = [*self._warnings.values(), self._causes.get("calibration", ""), self.refusal]
        if recent["bad_frames"]:
            warnings.insert(0, f"bad frames: {self._causes['bad_frames']}")
            if not recent["answered"]:
                return ERROR, warnings[0]
        if any(warnings):
            return WARN, ". ".join(filter(None, warnings))
        if not recent["arrived"]:
            return OK, "waiting for a frame"
        return OK, f"running, but {waiting}" if (waiting := self._waiting()) else "running"

    def _end_of_replay(self, image: MatchingSubscription) -> tuple[int, str]:
        answered, listed = self._total["answered"], self._settings["replay_frames"]
        known = max(self._total["arrived"] + self._total["unreceived"], listed)
        if listed or image.is_counting:
            outcome = f"{answered} of {known} frames were answered"
        else:
            outcome = f"{answered} frames were answered, and how many were sent is unknown"
        if (summary := f"the replay has ended; {outcome}") != self._summary:
            if answered < known:
                self._node.get_logger().warning(f"{summary}; {SLOWER}")
            else:
                self._node.get_logger().info(summary)
        return OK if answered == known else WARN, summary

    def _values(self, image: MatchingSubscription, seconds: float) -> dict[str, str]:
        recent = self._recent
        p50, p99 = np.percentile(self.times_ms, (50, 99)) if self.times_ms else (None, None)
        # An unset stamp, or simulated time before its first tick, tells no age.
        stamp, now = (self.taken[0], self.taken[1].nanoseconds) if self.taken else (0, 0)
        measured = {
            "input_rate_hz": (recent["arrived"] + recent["unreceived"]) / seconds,
            "output_rate_hz": recent["answered"] / seconds,
            "p50_ms": p50,
            "p99_ms": p99,
            "input_age_ms": (now - stamp) / 1e6 if now and stamp else None,
        }
        return {
            **{key: "unknown" if x is None else f"{x:.2f}" for key, x in measured.items()},
            **{key: str(self._total[key]) for key in TOTALS},
            "skipped_frames": str(lost_frames(self._total)) if image.is_counting else "unknown",
            "calibration": self._calibration.state,
            "reliability": image.qos.reliability.name.lower(),
        }


def lost_frames(counts: Counter[str]) -> int:
    """Count the frames that DDS never gave us, and those that found no room in our queue."""
    return counts["unreceived"] + counts["dropped"]


def losses_by_stamps(frames: Sequence[int], infos: Sequence[int]) -> tuple[int, int]:
    """Estimate how many frames came lately and how many were lost, where none is numbered.

    A camera's frames are evenly spaced, and its camera infos are too small to be lost.
    """
    recent = np.unique([each for each in frames if 0 <= frames[-1] - each <= LOSS_SPAN_NS])
    gaps = np.diff(recent)
    if len(gaps) < 2 or gaps.max() < 1.5 * gaps.min():
        return len(recent), 0
    described = len({each for each in infos if recent[0] <= each <= recent[-1]})
    sent = described if described >= len(recent) else round(gaps.sum() / gaps.min()) + 1
    return len(recent), sent - len(recent)


def cure_for_absence(node: Node, image: MatchingSubscription, start: str) -> str:
    """Name the image topics that do have a publisher. `start` says how this one would get one."""
    base = without_transport(image.topic)
    found = [
        topic
        for topic, types in node.get_topic_names_and_types()
        if IMAGE_TYPES & set(types)
        and not without_transport(topic).endswith(NO_CAMERAS)
        and node.count_publishers(topic)
    ]
    if not found:
        return f"{start}, and check that it has the same ROS_DOMAIN_ID"
    found.sort(key=lambda topic: (without_transport(topic) != base, topic))
    choice = "" if len(image.message_types) > 1 else "set image_transport:=auto and "
    return f"{start}, or {choice}remap image to one of {', '.join(found[:MOST_SUGGESTIONS])}"


def mismatch(image: MatchingSubscription) -> str:
    """Say what keeps a topic's publishers from reaching the subscription, if anything does."""
    for publisher in image.publishers:
        offered, published = publisher.qos_profile, publisher.topic_type
        if published not in IMAGE_TYPES:
            return f"its type is {published}; remap image to an Image or CompressedImage topic"
        if published not in map(type_name, image.message_types):
            return f"its type is {published}: set image_transport:=auto"
        if offered.reliability != image.qos.reliability == ReliabilityPolicy.RELIABLE:
            return "it is best effort: set input_reliability:=auto, and override no reliability"
        compatibility, reason = qos_check_compatible(offered, image.qos)
        if compatibility == QoSCompatibility.ERROR:
            return f"its QoS does not match the overrides: {one_line(reason)}"
    return ""


def cure_for_loss(image: MatchingSubscription) -> str:
    """Say what to do about frames that are published and do not arrive."""
    if image.qos.reliability == ReliabilityPolicy.RELIABLE:
        return transport_cure()
    if all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in image.publishers):
        return f"set input_reliability:=auto, or {transport_cure()}"
    return f"make it publish reliably, or {transport_cure()}"
