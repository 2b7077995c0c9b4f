"""A process that ends once a node is ready, which it shows by subscribing to its image topic."""

import sys
import time
from contextlib import suppress

import rclpy
from rclpy.signals import SignalHandlerOptions

from superpixel_ros.io.interruption import Interruption
from superpixel_ros.settings.parameter_files import NODE_NAME

SLEEP_S = 0.05


def await_node(topic: str, namespace: str = "") -> None:
    """Wait for the node of this namespace, which a launch file above ours may have prefixed."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        observer = rclpy.create_node("superpixels_readiness", start_parameter_services=False)
        while not any(
            each.node_name == NODE_NAME and each.node_namespace.endswith(namespace)
            for each in observer.get_subscriptions_info_by_topic(topic)
        ):
            time.sleep(SLEEP_S)
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    with Interruption() as interruption, suppress(KeyboardInterrupt):
        await_node(*sys.argv[1:])
    sys.exit(interruption.status)
