"""Why no frame comes, and what to do about it."""

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import CompressedImage, Image

from superpixel_ros.ros.subscription import MatchingSubscription, type_name
from superpixel_ros.ros.transport import transport_cure
from superpixel_ros.settings.topics import without_transport
from superpixel_ros.settings.user_text import one_line

IMAGE_TYPES = {type_name(Image), type_name(CompressedImage)}
MOST_SUGGESTIONS = 5
NO_CAMERAS = ("/labels", "/overlay", "/mask")  # such as those of a rig's other nodes


def cure_for_absence(node: Node, image: MatchingSubscription, own: list[str], start: str) -> str:
    """Name the image topics that do have a publisher. `start` says how this one would get one."""
    base = without_transport(image.topic)
    found = [
        topic
        for topic, types in node.get_topic_names_and_types()
        if IMAGE_TYPES & set(types)
        and topic not in own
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


def cure_for_silence(image: MatchingSubscription) -> str:
    """Name the likeliest reason why nothing comes from publishers that match."""
    if image.qos.reliability == ReliabilityPolicy.RELIABLE:
        return f"check that the camera is streaming; if it is, {cure_for_loss(image)}"
    return f"if the camera is streaming, its frames are lost on the way: {cure_for_loss(image)}"


def cure_for_loss(image: MatchingSubscription) -> str:
    """Say what to do about frames that are published and do not arrive."""
    if image.qos.reliability == ReliabilityPolicy.RELIABLE:
        return transport_cure()
    if all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in image.publishers):
        return f"set input_reliability:=auto, or {transport_cure()}"
    return f"make it publish reliably, or {transport_cure()}"
