"""A node that computes nothing, and answers each frame with messages as large as ours."""

import sys
from threading import Event

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from superpixel_ros import segment
from superpixel_ros.images.stream import read_frame
from superpixel_ros.io.messages import LABELS_ENCODING
from superpixel_ros.ros.endpoints import to_cloud, to_image
from superpixel_ros.ros.node.bounded_publisher import LIVE_DEPTH
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.process import run_node

REGIONS = 1000
GRAPH = ("labels", "regions", "edges")


class Relay(Node):
    """Segments only its first frame, and sends those messages again under each new header."""

    def __init__(self, _stopping: Event) -> None:
        super().__init__("relay")
        self._outputs = [
            self.create_publisher(MESSAGE_TYPES[name], f"~/{name}", LIVE_DEPTH) for name in GRAPH
        ]
        self._messages: list = []
        self.create_subscription(Image, "relay/image", self._answer, 1)

    def _answer(self, image: Image) -> None:
        if not self._messages:
            result = segment(*read_frame(image), n_segments=REGIONS)
            tables = result.regions, result.edges
            self._messages = [to_image(Header(), result.labels, LABELS_ENCODING)]
            self._messages += [to_cloud(Header(), each) for each in tables]
        for output, message in zip(self._outputs, self._messages, strict=True):
            if output.get_subscription_count():
                message.header = image.header
                output.publish(message)


if __name__ == "__main__":
    sys.exit(run_node(Relay, "relay"))
