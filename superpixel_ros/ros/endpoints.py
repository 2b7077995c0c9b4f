"""What all our nodes need of rclpy: steady timers, quiet endpoints and throttled warnings."""

import re
import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

from superpixel_ros.settings.user_text import cause_line

POLL_S = 0.1  # how often a node looks for new publishers, and at frames that wait
PERIOD_S = 5.0
MOST_CAUSES = 20  # in one period, should every frame be bad in a new way

try:
    from rclpy import event_handler
except ImportError:  # Humble
    from rclpy import qos_event as event_handler  # type: ignore[no-redef]

# The executor visits each QoS event twice for every callback, and rclpy gives an endpoint two. They
# only log a mismatch, which the other end logs too.
NO_PUBLISHER_EVENTS = event_handler.PublisherEventCallbacks(use_default_callbacks=False)
NO_SUBSCRIPTION_EVENTS = event_handler.SubscriptionEventCallbacks(use_default_callbacks=False)


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Throttle:
    """Logs each cause once a period, so that a frequent fault does not hide a rare one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._quiet_until: dict[tuple[str, str], float] = {}

    def warn(self, topic: str, cause: object, consequence: str) -> None:
        now = time.monotonic()
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        line = cause_line(cause)
        key = topic, re.sub(r"\d+", "", line)
        if key not in self._quiet_until and len(self._quiet_until) < MOST_CAUSES:
            self._quiet_until[key] = now + PERIOD_S
            self._logger.warning(f"{topic}: {line}; {consequence}")
