"""A subscription whose QoS follows its publishers'."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from superpixel_ros.ros.parameters import qos_overrides

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

# From Iron on, a callback may ask for a message's sequence number.
NUMBERS_MESSAGES = hasattr(Subscription, "CallbackType")


class MatchingSubscription:
    """Reliable when every publisher is, since best effort can lose most large frames.

    With `latched`, it also gets a message that was published, transient local, before it began.
    """

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        reliability: str = "auto",
        latched: bool = False,
    ) -> None:
        self.message_type = message_type
        self.topic = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []  # as of the last `follow`
        self._node, self._name, self._callback = node, topic, callback
        self._depth, self._reliability, self._latched = depth, reliability, latched
        self._subscription: Any = None
        self._policies: dict[str, Any] = {}
        self._last_number: int | None = None
        self._skipped = 0
        self.follow()

    @property
    def qos(self) -> QoSProfile:
        """The profile in force, after any overrides."""
        return self._subscription.qos_profile

    def follow(self) -> None:
        """Look at the publishers, and subscribe anew if they call for other policies."""
        self.publishers = self._node.get_publishers_info_by_topic(self._name)
        # With no publisher left, the queue may still hold its last frames.
        if self._subscription is not None and not self.publishers:
            return
        policies = self._policies_for([each.qos_profile for each in self.publishers])
        if policies != self._policies:
            self.close()
            self._policies, self._last_number = policies, None
            self._subscription = self._node.create_subscription(
                self.message_type,
                self._name,
                self._count_and_forward if NUMBERS_MESSAGES else self._callback,
                QoSProfile(depth=self._depth, **policies),
                # The default would warn of a mismatch that the next `follow` mends.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                qos_overriding_options=qos_overrides(self._node, self._name, "subscription"),
            )

    def take_skipped(self) -> int:
        """Return how many messages went untaken since the last call. On Humble that is 0."""
        skipped, self._skipped = self._skipped, 0
        return skipped

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _policies_for(self, offers: list[QoSProfile]) -> dict[str, Any]:
        reliable = self._reliability == "reliable" or (
            self._reliability == "auto"
            and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        )
        durable = {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return {
            "reliability": ReliabilityPolicy["RELIABLE" if reliable else "BEST_EFFORT"],
            "durability": DurabilityPolicy[
                "TRANSIENT_LOCAL" if durable and self._latched else "VOLATILE"
            ],
        }

    def _count_and_forward(self, message: Any, details: Any) -> None:
        # Each publisher counts for itself, so gaps mean something only while there is one.
        number = details["publication_sequence_number"] if len(self.publishers) == 1 else None
        if number is not None and self._last_number is not None:
            self._skipped += max(number - self._last_number - 1, 0)
        self._last_number = number
        self._callback(message)
