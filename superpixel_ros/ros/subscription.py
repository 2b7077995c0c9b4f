"""A subscription whose type and QoS follow its publishers'."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from superpixel_ros.ros.endpoints import (
    NO_SUBSCRIPTION_EVENTS,
    POLL_S,
    qos_overrides,
    retire,
    steady_timer,
)
from superpixel_ros.settings.topics import without_transport

HAS_DETAILS = hasattr(Subscription, "CallbackType")  # From Iron on, a callback may ask for them.
MOST_BROADCASTERS = 100  # Each latches one message of transforms, and all of them come at once.

Sent = tuple[int, str, Any]  # when a message was published, the input's name, and the message


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def image_types(topic: str) -> list[Any]:
    """Return the types that a topic may have, the likelier first."""
    is_plain = without_transport(topic) == topic
    return [Image, CompressedImage] if is_plain else [CompressedImage, Image]


def is_remapped(node: Node, topic: str) -> bool:
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


class MatchingSubscription:
    """Reliable when every publisher is, since best effort can lose most large frames.

    It has whichever of `message_types` is published, and the first until one is. With `latched`,
    it also gets a message that was published, transient local, before it began.
    """

    def __init__(
        self,
        node: Node,
        message_types: Sequence[Any],
        topic: str,
        receive: Callable[[Any], None],
        queue_depth: int,
        reliability: str = "auto",
        latched: bool = False,
    ) -> None:
        self.message_types, self.message_type = message_types, message_types[0]
        self.topic = node.resolve_topic_name(topic)
        self.publishers: list[Any] = []  # as of the last `follow`
        self.qos = QoSProfile(depth=queue_depth)  # the profile in force, after any overrides
        self.is_closed = False
        self.sent_ns = 0  # when the last message was published; 0 if rclpy did not say
        self.skipped = 0  # messages known to have gone untaken just before the last
        self.is_counting = True  # The last message had a number, which shows that.
        self._node, self._name, self._receive = node, topic, receive
        self._queue_depth, self._reliability, self._latched = queue_depth, reliability, latched
        self._subscription: Any = None
        self._policies: dict[str, Any] = {}
        self._senders: list[Any] = []  # the ids of the last publishers that there were
        self._last_number: int | None = None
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
            self._unsubscribe()
            self.message_type, self._policies = message_type, policies
        if self._subscription is None and not self.is_closed:
            self._subscribe()

    def close(self) -> None:
        """Unsubscribe until `reopen`. What is published meanwhile does not count as skipped."""
        self.is_closed, self._last_number = True, None
        self._unsubscribe()

    def reopen(self) -> None:
        self.is_closed = False
        self.follow()

    def take(self) -> Any:
        """Return the next message that waits in DDS, if one does."""
        if self._subscription is None:
            return None
        with self._subscription.handle:
            taken = self._subscription.handle.take_message(self.message_type, False)
        if taken:
            self._note(taken[1])
        return taken and taken[0]

    def limit_queue(self, queue_depth: int) -> None:
        """Shorten DDS's queue to this, if it is far longer. Messages on their way are skipped."""
        if self._queue_depth > 2 * queue_depth:
            self._queue_depth = queue_depth
            self._unsubscribe()
            self.follow()

    def _subscribe(self) -> None:
        # A process gives a topic one type, and the executor may still hold the old reader.
        # The next `follow` then tries again.
        with suppress(RuntimeError):
            self._subscription = self._node.create_subscription(
                self.message_type,
                self._name,
                self._deliver if HAS_DETAILS else self._deliver_on_humble,
                QoSProfile(depth=self._queue_depth, **self._policies),
                event_callbacks=NO_SUBSCRIPTION_EVENTS,  # The next `follow` mends a mismatch.
                qos_overriding_options=qos_overrides(self._node, self._name, "subscription"),
            )
            self.qos, self._subscription.wants_details = self._subscription.qos_profile, True

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            retire(self._subscription, self._node.destroy_subscription)
            self._subscription = None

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

    def _deliver(self, message: Any, details: Any) -> None:
        if not self.is_closed:  # The executor may have taken it already.
            self._note(details)
            self._receive(message)

    def _deliver_on_humble(self, taken: Any) -> None:
        self._deliver(*(taken if isinstance(taken, tuple) else (taken, {})))

    def _note(self, details: Any) -> None:
        # Not every middleware gives a time of arrival, or numbers. Each publisher counts for
        # itself, so gaps mean something only while there is one.
        self.sent_ns = details.get("source_timestamp", 0)
        number = details.get("publication_sequence_number") if len(self._senders) <= 1 else None
        self.skipped = max(number - self._last_number - 1, 0) if number and self._last_number else 0
        self._last_number, self.is_counting = number, bool(number)


class DetailedExecutor(SingleThreadedExecutor):
    """Humble's own throws away when a message was sent, by which a replay orders its inputs."""

    def _take_subscription(self, sub: Any) -> Any:
        if HAS_DETAILS or not hasattr(sub, "wants_details"):
            return super()._take_subscription(sub)
        with sub.handle:
            return sub.handle.take_message(sub.msg_type, False)


def in_order_of_sending(
    inputs: Mapping[str, MatchingSubscription], received: Sequence[Sent]
) -> Iterator[Sent]:
    """Yield these messages and those in DDS's queues, which are not limited in bytes.

    Messages go on coming meanwhile, so a queue that was empty is asked again before each.
    """
    heads = {each[1]: each for each in received}
    room = sum(each.qos.depth for each in inputs.values())  # or a quick player would hold us here
    while True:
        for name, subscription in inputs.items():
            if room and name not in heads and (message := subscription.take()):
                heads[name], room = (subscription.sent_ns, name, message), room - 1
                break
        else:
            if not heads:
                return
            yield heads.pop(min(heads.values())[1])


def subscribe_to_transforms(node: Node, topic: str, store: Callable[[Any], object]) -> None:
    """Give `store` the transforms of each message, or raise if tf2_msgs is not installed."""
    steady_timer(node, POLL_S, transforms_input(node, topic, store).follow)


def transforms_input(node: Node, topic: str, store: Callable[[Any], Any]) -> MatchingSubscription:
    """Do the same for a caller that calls `follow` itself."""
    from tf2_msgs.msg import TFMessage

    def receive(message: Any) -> None:
        store(message.transforms)

    return MatchingSubscription(node, [TFMessage], topic, receive, MOST_BROADCASTERS, latched=True)
