"""A user's node that gets each frame, and publishes the ms since its stamp as a temperature."""

import sys
import time
from threading import Event

from rclpy.node import Node
from sensor_msgs.msg import Temperature

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.client import SuperpixelClient, SuperpixelFrame
from superpixel_ros.ros.in_process import InProcessSegmenter
from superpixel_ros.ros.process import run_node


class Consumer(Node):
    """Is named by its first argument: `client`, or `in_process` to read `in_process/image`."""

    def __init__(self, _stopping: Event) -> None:
        super().__init__(sys.argv[1])
        self._latency = self.create_publisher(Temperature, "~/latency", 5)
        if self.get_name() == "client":
            SuperpixelClient(self, self._report)
        else:
            InProcessSegmenter(self, self._report, image="in_process/image")

    def _report(self, frame: SuperpixelFrame) -> None:
        elapsed_ms = (time.monotonic_ns() - read_stamp(frame)) / 1e6
        self._latency.publish(Temperature(header=frame.header, temperature=elapsed_ms))


if __name__ == "__main__":
    sys.exit(run_node(Consumer, "consumer"))
