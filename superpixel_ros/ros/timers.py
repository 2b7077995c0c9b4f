"""Timers that run while simulated time stands still."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

POLL_S = 0.1  # how often a node looks for new publishers, and at frames that wait


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
