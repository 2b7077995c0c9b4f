"""The subscription to /tf_static. Only a rig that takes poses from there needs tf2_msgs."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

# Each broadcaster latches one message, and all of them come at once.
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscribe_to_transforms(node: Node, topic: str, store: Callable[[Any], None]) -> None:
    """Give `store` the transforms of each message, also of those sent before now."""
    from tf2_msgs.msg import TFMessage

    node.create_subscription(TFMessage, topic, lambda message: store(message.transforms), LATCHED)
