"""A process that runs one node: its transport, its signals and its exit status."""

import os
import sys
from collections.abc import Callable
from threading import Event

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from superpixel_ros.io.interruption import Interruption
from superpixel_ros.kernels.buffers import freeze_objects, keep_freed_memory
from superpixel_ros.ros.endpoints import Throttle
from superpixel_ros.ros.transport import transport_environment
from superpixel_ros.settings.user_text import one_line

WAKE_S = 0.25  # the longest that a signal goes unnoticed


def run_node(create: Callable[[Event], Node], program: str) -> int:
    """Spin a node until a signal. A failure to start costs one line, and status 1.

    `create` gets the event that a signal sets. It may set it too.
    """
    # rclpy's own handlers shut the context down at once, under a frame that is being published.
    interruption = Interruption(is_held=True)
    os.environ.update(transport_environment(os.environ))
    keep_freed_memory()
    try:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = create(interruption.stopping)
        except Exception as error:  # rclpy's errors for bad arguments share no narrower type.
            print(f"{program}: {one_line(error)}", file=sys.stderr)
            return 1
        freeze_objects()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        throttle = Throttle(node.get_logger())
        while not interruption.stopping.is_set():
            try:
                executor.spin_once(timeout_sec=WAKE_S)
            except Exception as error:  # One failed callback is not worth the robot's stream.
                if not rclpy.ok():
                    raise
                throttle.warn(program, error, "carrying on")
        executor.shutdown()
        node.destroy_node()
        return 0
    finally:
        interruption.ignore()  # ros2 launch repeats a Ctrl-C.
        rclpy.try_shutdown()
