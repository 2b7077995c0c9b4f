"""For a node that reads superpixels: its thresholds, its outputs and its process."""

from collections.abc import Callable
from pathlib import Path
from sys import argv
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from superpixel_ros.ros.endpoints import to_cloud, to_image
from superpixel_ros.ros.process import run_node
from superpixel_ros.settings.options import Option

__all__ = ["read_parameters", "spin", "to_cloud", "to_image"]

Settings = TypeVar("Settings", bound=Any)


def read_parameters(node: Node, defaults: Settings) -> Settings:
    """Declare a read-only parameter for each field of a named tuple, and return their values."""
    values = {}
    for name, default in defaults._asdict().items():
        described = ParameterDescriptor(dynamic_typing=True, read_only=True)  # 10 will do for 10.0
        given = node.declare_parameter(name, default, described).value
        values[name] = Option(name, default, "").checked(given)
    return defaults._replace(**values)


def spin(create: Callable[[], Node]) -> int:
    """Start ROS, run the node until a signal, and return the exit status."""
    return run_node(lambda _stopping: create(), Path(argv[0]).stem)
