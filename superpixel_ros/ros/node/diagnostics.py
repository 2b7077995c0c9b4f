"""The node's health on /diagnostics: its rates and times, and why no frame comes if none does."""

import time
from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Header

from superpixel_ros.io.messages import ERROR, OK, WARN, status_fields
from superpixel_ros.pipeline.work import USUAL_DEGRADED, degradation
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result, Stats
from superpixel_ros.rigs.unstitched import FRAMES_PER_CHECK
from superpixel_ros.ros.conversion import diagnostics_message
from superpixel_ros.ros.endpoints import PERIOD_S
from superpixel_ros.ros.node.advice import cure_for_absence, cure_for_silence, mismatch
from superpixel_ros.ros.subscription import MatchingSubscription
from superpixel_ros.settings.parameters import is_replay
from superpixel_ros.settings.user_text import cause_line
from superpixel_ros.stream.depth import IN_COLOUR
from superpixel_ros.stream.processor import FrameProcessor

REPORT_S = 1.0
SILENCE_S = 2.5  # without a frame, before that is a fault
PLAYER_START_S = 15.0  # for a replay's player to appear, before its absence is a fault
TIMED_FRAMES = 500  # the latest, over which the percentiles are taken
USUAL_OVERRUNS = 0.05  # share of frames; a general-purpose kernel causes a few
USUAL_DEPTH_LOSS = 0.1  # share of frames; a driver drops a few
TOTALS = ("overruns", "degraded_frames", "bad_frames", "skipped_frames", "frames_without_depth")
MORE_TIME = "raise budget_ms, send smaller frames, or give the node a core of its own"
NO_LISTENERS = "nobody listens to any output"
INACTIVE = "inactive"
ALL_MASKED = (
    "every pixel is masked, so there are no regions; "
    "check mask_file, the mask topic and invalid_value"
)


class Diagnostics:
    """Counts what becomes of frames, and reports it."""

    def __init__(
        self,
        node: Node,
        settings: Mapping[str, Any],
        own_topics: list[str],
        processor: FrameProcessor,
    ) -> None:
        self._node, self._settings = node, settings
        self._own_topics, self._calibration = own_topics, processor.calibration
        self._depth, self._depth_fault = processor.depth, ""
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._total: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()  # since the last report
        self._times_ms: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._age_ms: float | None = None
        self._refusal = self._logged_fault = self._logged_end = self._degradation = ""
        self._warnings: dict[str, str] = {}  # by kind, as of the last report that had answers
        self._reported_at = self._silent_since = self._started_at = time.monotonic()
        self._warned_at: dict[str, float] = {}
        self._doubt, self._doubted_frames = "", 0  # how many more the doubt holds for
        self._logged_losses, self._has_said_uncalibrated = 0, False

    def arrived(self, stamp: int) -> None:
        now = self._node.get_clock().now().nanoseconds
        # An unset stamp, or simulated time before its first tick, tells no age.
        self._age_ms = (now - stamp) / 1e6 if now and stamp else None
        self._silent_since = time.monotonic()
        self._recent["arrived"] += 1

    def answered(self, result: Result, stats: Stats) -> None:
        self._times_ms.append(stats.elapsed_ms)
        self._recent["answered"] += 1
        self._recent["overruns"] += stats.overran
        # The first test spares nearly every frame the second.
        self._recent["masked"] += bool(result.labels.flat[0] == MASKED and not result.count)
        if cost := degradation(stats.stopped_by, stats.work):
            self._degradation = cost
            self._recent["degraded_frames"] += 1
        if self._doubted_frames and stats.work.options.projection == "equirectangular":
            self._doubted_frames -= 1
            self._recent["doubted"] += 1
        if self._depth.fault:
            self._depth_fault = self._depth.fault
            self._recent["frames_without_depth"] += 1
        if self._calibration.state == "uncalibrated" and not self._has_said_uncalibrated:
            self._has_said_uncalibrated = True  # Many cameras are so on purpose.
            line = f"{self._calibration.topic}: the camera is not calibrated, so bearings are NaN"
            self._node.get_logger().info(line)

    def doubt_projection(self, cause: str) -> None:
        """Warn until the frames' projection is checked again."""
        self._doubt, self._doubted_frames = cause, FRAMES_PER_CHECK

    def refused(self, cause: object) -> None:
        self._refusal = cause_line(cause)
        self._recent["bad_frames"] += 1

    def report(self, image: MatchingSubscription, skipped: int, idle_reason: str) -> None:
        """Publish one status. `skipped` counts frames since the last."""
        now = time.monotonic()
        self._recent["skipped_frames"] = skipped
        self._total += self._recent
        if image.is_paused or not image.publishers:
            self._silent_since = now
        if not skipped or self._is_due("losses"):
            self.log_losses(image.topic)
        if self._recent["answered"]:
            self._update_warnings()
        fault = "" if idle_reason == INACTIVE else self._input_fault(image, now)
        if fault and fault != self._logged_fault:
            self._node.get_logger().warning(fault)
        self._logged_fault = fault
        level, summary = (ERROR, fault) if fault else self._condition(image, idle_reason)
        name = f"{self._node.get_fully_qualified_name().lstrip('/')}: frames"
        fields = status_fields(name, level, summary, self._values(image, now - self._reported_at))
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(diagnostics_message(header, {**fields, "hardware_id": image.topic}))
        self._recent, self._reported_at = Counter(), now

    def log_losses(self, topic: str, unreported: int = 0) -> None:
        """Log the total of frames that a replay has lost, if it has grown."""
        total = self._total["skipped_frames"] + unreported
        if is_replay(self._settings) and total > self._logged_losses:
            self._logged_losses = total
            cure = "play the bag more slowly, or raise queue_mb and queue_depth"
            self._node.get_logger().warning(f"{topic}: {total} frames were lost in all; {cure}")

    def _is_due(self, kind: str) -> bool:
        """Tell whether this kind of line may be logged now, and if so hold back the next."""
        now = time.monotonic()
        if now - self._warned_at.get(kind, -PERIOD_S) < PERIOD_S:
            return False
        self._warned_at[kind] = now
        return True

    def _update_warnings(self) -> None:
        recent, found = self._recent, {}
        if recent["masked"] == recent["answered"]:
            found["masked"] = ALL_MASKED
        if recent["doubted"]:
            found["projection"] = self._doubt
        if recent["overruns"] > USUAL_OVERRUNS * recent["answered"]:
            found["late"] = "frames overrun the budget; raise budget_ms or send smaller frames"
        if recent["degraded_frames"] > USUAL_DEGRADED * recent["answered"]:
            found["degraded"] = f"the deadline leaves {self._degradation}; {MORE_TIME}"
        if recent["frames_without_depth"] > USUAL_DEPTH_LOSS * recent["answered"]:
            found["depth"] = f"no depth, so frames are {IN_COLOUR}: {self._depth_fault}"
        for kind in found.keys() - self._warnings.keys() - {"late"}:
            if self._is_due(kind):
                self._node.get_logger().warning(found[kind])
        self._warnings = found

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
                cure = cure_for_absence(self._node, image, self._own_topics, start)
            return f"no publisher on {image.topic}; {cure}"
        if now - self._silent_since <= SILENCE_S:
            return ""
        # A player is silent during its delay, when paused, and where the bag has a gap.
        cure = mismatch(image) or ("" if replays else cure_for_silence(image))
        return cure and f"{image.topic} has a publisher, but no frame arrives; {cure}"

    def _condition(self, image: MatchingSubscription, idle_reason: str) -> tuple[int, str]:
        if idle_reason == INACTIVE:
            return OK, idle_reason
        recent, total = self._recent, self._total
        if not (recent["arrived"] or image.publishers) and total["arrived"]:
            counts = total["answered"], total["arrived"] + total["skipped_frames"]
            summary = "the replay has ended; {} of {} frames were answered".format(*counts)
            if summary != self._logged_end:
                self._logged_end = summary
                self._node.get_logger().info(summary)
            return OK if counts[0] == counts[1] else WARN, summary
        if idle_reason:
            return OK, idle_reason
        warnings = [*self._warnings.values(), self._calibration.fault]
        if recent["bad_frames"]:
            if not recent["answered"]:
                return ERROR, f"bad frames: {self._refusal}"
            warnings.insert(0, f"bad frames: {self._refusal}")
        if any(warnings):
            return WARN, ". ".join(filter(None, warnings))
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
            **{key: str(self._total[key]) for key in TOTALS},
            "calibration": self._calibration.state,
            "reliability": image.qos.reliability.name.lower(),
        }
