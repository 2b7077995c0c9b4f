"""What all our nodes need of rclpy: endpoints, timers, throttled warnings and messages."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.timer import Timer
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from superpixel_ros.io.messages import cloud_fields, image_fields
from superpixel_ros.settings.user_text import cause_line

POLL_S = 0.1  # how often a node looks for new publishers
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


def retire(entity: Any, destroy: Callable[[Any], object]) -> None:
    """Take an endpoint, a timer or a guard off its node, given the node's method for that.

    An executor may have queued it already. If its handle is gone by then, Humble's never runs
    that callback group again. So the handle is left to end with the last reference to it.
    """
    entity.destroy = lambda: None
    destroy(entity)


def qos_overrides(node: Node, topic: str, entity: str) -> QoSOverridingOptions:
    """Return the overrides that were given for a topic's "publisher" or "subscription".

    Declaring the other policies too would fix them at their first values for good.
    """
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{entity}"
    given = [kind for kind in QoSPolicyKind if node.has_parameter(f"{prefix}.{kind.name.lower()}")]
    return QoSOverridingOptions(given)


class Throttle:
    """Logs each cause once a period, so that a frequent fault does not hide a rare one."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._quiet_until: dict[object, float] = {}

    def is_due(self, kind: object) -> bool:
        """Tell whether this kind of line may be logged now, and if so hold back the next."""
        now = time.monotonic()
        self._quiet_until = {key: end for key, end in self._quiet_until.items() if end > now}
        if is_due := kind not in self._quiet_until and len(self._quiet_until) < MOST_CAUSES:
            self._quiet_until[kind] = now + PERIOD_S
        return is_due

    def warn(self, topic: str, cause: object, consequence: str) -> None:
        line = cause_line(cause)
        if self.is_due((topic, re.sub(r"\d+", "", line))):
            self._logger.warning(f"{topic}: {line}; {consequence}")

    @contextmanager
    def catching(self, topic: str, consequence: str = "message ignored") -> Iterator[None]:
        """Turn any error into a warning, since one message is never worth the node."""
        try:
            yield
        except Exception as error:
            self.warn(topic, error, consequence)


def to_image(header: Header, image: np.ndarray, encoding: str) -> Image:
    """Return an array as a message."""
    return with_data(Image, header, **image_fields(image, encoding))


def to_cloud(header: Header, table: np.ndarray) -> PointCloud2:
    """Return a structured array as a message, with a point for each row."""
    fields = cloud_fields(table)
    fields["fields"] = [PointField(**column) for column in fields["fields"]]
    return with_data(PointCloud2, header, **fields)


def diagnostics_message(header: Header, fields: dict[str, Any]) -> DiagnosticArray:
    """Build an array of the one status that `stats_fields` or `status_fields` laid out."""
    values = [KeyValue(**pair) for pair in fields["values"]]
    status = DiagnosticStatus(**{**fields, "level": bytes([fields["level"]]), "values": values})
    return DiagnosticArray(header=header, status=[status])


def with_data(message_type: Any, header: Header, data: Any, **fields: Any) -> Any:
    """Build a message that has a byte array, `data`."""
    message = message_type(header=header, **fields)
    message.data.frombytes(data)  # Assigning to it would check every byte in Python.
    return message
