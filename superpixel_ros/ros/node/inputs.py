"""Which topics a camera's node reads, and how."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from superpixel_ros.ros.subscription import MatchingSubscription, image_types, is_remapped
from superpixel_ros.settings.topics import SIDE_INPUTS, TRANSPORTS, beside, without_transport
from superpixel_ros.stream.camera import FALLBACK_INFO, MOST_LIVE


def input_topics(
    node: Node, settings: Mapping[str, Any], ros_arguments: Sequence[str], given: Mapping[str, str]
) -> dict[str, str]:
    """Return the topic of each input, the image last. `given` renames them, as remapping would."""
    topics = {name: given.get(name) or name for name in (*SIDE_INPUTS, "image")}
    named = {name for name in topics if given.get(name) or is_named(node, name, ros_arguments)}
    resolved = {name: node.resolve_topic_name(topic) for name, topic in topics.items()}
    usual = beside(resolved["image"], "camera_info")
    if "camera_info" not in named and usual != resolved["camera_info"]:
        topics = {FALLBACK_INFO: "camera_info"} | topics | {"camera_info": usual}
    # Many robots have a topic named depth for other purposes.
    if not (settings["use_depth"] or "depth" in named) or resolved["depth"] == resolved["image"]:
        del topics["depth"]
    return topics


def is_named(node: Node, topic: str, ros_arguments: Sequence[str]) -> bool:
    # Only the arguments show a rule that maps the name to itself.
    in_full = node.resolve_topic_name(topic, only_expand=True)
    has_rule = any(re.match(rf"(\w+:)?({topic}|{in_full}):=", word) for word in ros_arguments)
    return has_rule or is_remapped(node, topic)


def subscribe(
    node: Node, settings: Mapping[str, Any], name: str, topic: str, receive: Callable[[Any], None]
) -> MatchingSubscription:
    """Subscribe to the image or to a side input."""
    resolved, queue_depth = node.resolve_topic_name(topic), settings["queue_depth"]
    types = [CameraInfo] if name in ("camera_info", FALLBACK_INFO) else image_types(resolved)
    if name != "image":
        queue_depth = queue_depth if settings["pair_by_stamp"] else 1
        if name == "depth":  # The newest may not be the frame's.
            queue_depth = max(queue_depth, MOST_LIVE)
        return MatchingSubscription(node, types, topic, receive, queue_depth, latched=True)
    if (transport := settings["image_transport"]) in TRANSPORTS:
        types, topic = [CompressedImage], f"{without_transport(resolved)}/{transport}"
    elif transport == "raw":
        types = [Image]
    reliability = settings["input_reliability"]
    return MatchingSubscription(node, types, topic, receive, queue_depth, reliability)
