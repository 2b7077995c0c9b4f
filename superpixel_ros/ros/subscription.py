"""A subscription whose type and QoS follow its publishers'."""

import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from superpixel_ros.ros.endpoints import NO_SUBSCRIPTION_EVENTS
from superpixel_ros.ros.node.parameters import qos_overrides

# From Iron on, a callback may ask for a message's sequence number.
NUMBERS_MESSAGES = hasattr(Subscription, "CallbackType")


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def is_remapped(node: Node, topic: str) -> bool:
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


class MatchingSubscription:
    """Reliable when every publisher is, since best effort can lose most large frames.

    It has whichever of `message_types` is published, and the first until one is. Each message
    goes to `store`, and `wake` says that one has come. With a `queue_depth` above 1, `wake`
    must call `drain`, which does the storing.
    With `latched`, it also gets a message that was published, transient local, before it began.
    """

    def __init__(
        self,
        node: Node,
        message_types: Sequence[Any],
        topic: str,
        store: Callable[[Any], None],
        wake: Callable[[], None],
        queue_depth: int,
        reliability: str = "auto",
        latched: bool = False,
    ) -> None:
        self.message_types, self.message_type = message_types, message_types[0]
        self.topic = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []  # as of the last `follow`
        self.qos = QoSProfile(depth=queue_depth)  # the profile in force, after any overrides
        self.is_paused = False
        self._node, self._name, self._store, self._wake = node, topic, store, wake
        self._queue_depth, self._reliability, self._latched = queue_depth, reliability, latched
        self._subscription: Any = None
        self._policies: dict[str, Any] = {}
        self._senders: list[Any] = []  # the ids of the last publishers that there were
        self._last_number: int | None = None
        self._skipped = 0
        self._is_drained = queue_depth > 1
        self._held: list[tuple[Any, Any]] = []  # from the executor, until `drain`
        self.follow()

    def follow(self) -> None:
        """Look at the publishers, and subscribe anew if they call for another type or QoS."""
        self.publishers = self._node.get_publishers_info_by_topic(self._name)
        # With no publisher left, the queue may still hold its last frames.
        if self._subscription is not None and not self.publishers:
            return
        if (senders := [each.endpoint_gid for each in self.publishers]) != self._senders:
            self._senders, self._last_number = senders, None if self._senders else self._last_number
        message_type = self._published_type()
        offers = [p.qos_profile for p in self.publishers if p.topic_type == type_name(message_type)]
        policies = self._policies_for(offers)
        if (message_type, policies) != (self.message_type, self._policies):
            self.close()
            self.message_type, self._policies = message_type, policies
        if self._subscription is None and not self.is_paused:
            self._subscribe()

    def pause(self) -> None:
        """Unsubscribe until `resume`. What is published meanwhile does not count as skipped."""
        self.is_paused, self._last_number = True, None
        self._held.clear()
        self.close()

    def resume(self) -> None:
        self.is_paused = False
        self.follow()

    def arrivals(self, until_ns: int) -> Iterator[tuple[int, Callable[[], None]]]:
        """Yield, for each queued message, when it came and the call that stores it."""
        for _ in range(self._queue_depth + len(self._held)):
            taken = self._held.pop(0) if self._held else self._take()
            if taken is None:
                return
            came_ns = taken[1].get("received_timestamp", 0)
            yield came_ns, partial(self._count_and_store, *taken)
            if came_ns > until_ns:
                return

    def limit_queue(self, queue_depth: int) -> None:
        """Shorten DDS's queue to this, if it is far longer. Messages on their way are skipped."""
        if self._queue_depth > 2 * queue_depth:
            self._queue_depth = queue_depth
            self.close()
            self.follow()

    def take_skipped(self) -> int:
        """Return how many messages went untaken since the last call. On Humble that is 0."""
        skipped, self._skipped = self._skipped, 0
        return skipped

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _take(self) -> tuple[Any, Any] | None:
        if self._subscription is None:
            return None
        with self._subscription.handle:
            return self._subscription.handle.take_message(self.message_type, False)

    def _subscribe(self) -> None:
        try:
            self._subscription = self._node.create_subscription(
                self.message_type,
                self._name,
                self._receive if NUMBERS_MESSAGES else lambda message: self._receive(message, {}),
                QoSProfile(depth=self._queue_depth, **self._policies),
                event_callbacks=NO_SUBSCRIPTION_EVENTS,  # The next `follow` mends a mismatch.
                qos_overriding_options=qos_overrides(self._node, self._name, "subscription"),
            )
        except RuntimeError as error:
            # A process gives a topic one type, and the executor may still hold the old reader.
            # The next `follow` tries again.
            if "incompatible type" not in str(error):
                raise
        else:
            self.qos = self._subscription.qos_profile

    def _published_type(self) -> Any:
        published = {each.topic_type for each in self.publishers}
        candidates = self.message_type, *self.message_types
        return next((each for each in candidates if type_name(each) in published), candidates[0])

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

    def _receive(self, message: Any, details: Any) -> None:
        if self.is_paused:  # The executor had taken it already.
            return
        if self._is_drained:
            self._held.append((message, details))
        else:
            self._count_and_store(message, details)
        self._wake()

    def _count_and_store(self, message: Any, details: Any) -> None:
        # Each publisher counts for itself, so gaps mean something only while there is one.
        number = details.get("publication_sequence_number") if len(self._senders) <= 1 else None
        if number is not None and self._last_number is not None:
            self._skipped += max(number - self._last_number - 1, 0)
        self._last_number = number
        self._store(message)


def drain(subscriptions: Sequence[MatchingSubscription]) -> None:
    """Store all that has arrived by now, in that order. DDS limits its queues only in messages."""
    now_ns = time.time_ns()
    queues = (each.arrivals(now_ns) for each in subscriptions)
    for _, store in heapq.merge(*queues, key=lambda arrival: arrival[0]):
        store()
