"""A process that reads one output, and prints each message's stamp: `reader labels`."""

import sys
from threading import Event

from rclpy.node import Node

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.process import run_node


def create(_stopping: Event) -> Node:
    node, output = Node("reader"), sys.argv[1]
    node.create_subscription(
        MESSAGE_TYPES[output],
        f"superpixels/{output}",
        lambda message: print(f"received {read_stamp(message)}.", flush=True),
        10,
    )
    return node


if __name__ == "__main__":
    sys.exit(run_node(create, "reader"))
