"""For a node that reads superpixels: its thresholds, its outputs and its process."""

from collections.abc import Callable
from pathlib import Path
from sys import argv
from typing import Any, TypeVar

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from superpixel_ros.io.messages import cloud_fields, image_fields
from superpixel_ros.ros.endpoints import cloud_message, image_message
from superpixel_ros.ros.process import run_node
from superpixel_ros.settings.options import Option

Settings = TypeVar("Settings", bound=Any)


def read_parameters(node: Node, defaults: Settings) -> Settings:
    """Declare a read-only parameter for each field of a named tuple, and return their values."""
    values = {}
    for name, default in defaults._asdict().items():
        described = ParameterDescriptor(dynamic_typing=True, read_only=True)  # 10 will do for 10.0
        given = node.declare_parameter(name, default, described).value
        values[name] = Option(name, default, "").checked(given)
    return defaults._replace(**values)


def to_image(header: Header, image: np.ndarray, encoding: str) -> Image:
    """Return an array as a message."""
    return image_message(header, image_fields(image, encoding))


def to_cloud(header: Header, table: np.ndarray) -> PointCloud2:
    """Return a structured array as a message, with a point for each row."""
    return cloud_message(header, cloud_fields(table))


def spin(create: Callable[[], Node]) -> int:
    """Start ROS, run the node until a signal, and return the exit status."""
    return run_node(lambda _stopping: create(), Path(argv[0]).stem)
