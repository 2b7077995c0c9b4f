"""A camera and a reader in this process, and the nodes that they talk to."""

import gc
import itertools
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.context import Context
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from superpixel_ros.images.encodings import encoding_of
from superpixel_ros.ros.endpoints import to_image
from superpixel_ros.ros.node.lifecycle import SuperpixelNode
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.subscription import DetailedExecutor
from superpixel_ros.ros.transport import middleware, transport_environment
from superpixel_ros.settings.parameters import READY
from testbed.process import NODE, Process, ros_arguments

Value = TypeVar("Value")

IS_FAST_DDS = "fastrtps" in middleware()
# By rclpy's own version, since CI has Jazzy's wheels stand in for a sourced Humble.
IS_HUMBLE = version("rclpy").startswith("3.")
IS_NUMBERED = IS_FAST_DDS and not IS_HUMBLE  # Messages come with sequence numbers.
TIMEOUT_S = 30.0
COMPILE_TIMEOUT_S = 600.0
DOMAINS = range(10, 40)
SESSION_NUMBERS = itertools.count()
SESSIONS_PER_COLLECTION = 4


@cache
def own_domain() -> int:
    """Return a domain that no other run of the tests uses, for as long as this process lives."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in DOMAINS:
        with suppress(OSError):
            claim.bind(f"\0superpixel_ros domain {domain}")  # Such a name needs no file.
            claim.detach()
            return domain
    raise RuntimeError(f"other runs of the tests hold all {len(DOMAINS)} domains")


class Session(ExitStack):
    """A context manager with a namespace of its own. Relative topic names lie in it.

    `probe` is a node for the test's own use. Everything is spun by `wait_for` alone.
    """

    def __init__(self, domain: int | None = None, discovery: str = "LOCALHOST") -> None:
        super().__init__()
        number = next(SESSION_NUMBERS)
        if number % SESSIONS_PER_COLLECTION == 0:
            # A DDS participant lasts until its objects are collected, and on loopback only the
            # first 32 of a domain are found.
            gc.unfreeze()
            gc.collect()
        self.namespace = f"/session_{os.getpid()}_{number}"
        self.environment = {
            **os.environ,
            "ROS_DOMAIN_ID": str(own_domain() if domain is None else domain),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": discovery,
            "ROS_STATIC_PEERS": "",
        }
        if os.environ.get("ROS_DISTRO") == "humble":
            self.environment["ROS_LOCALHOST_ONLY"] = str(int(discovery == "LOCALHOST"))
        self.context = Context()
        with patch.dict(os.environ, self.environment, **transport_environment(self.environment)):
            self.context.init(args=[])
            self.probe = Node("probe", namespace=self.namespace, context=self.context)
        self.callback(self.context.try_shutdown)
        self._executor = DetailedExecutor(context=self.context)
        self.add(self.probe)
        self.callback(self._executor.shutdown)

    def add(self, node: Node) -> Any:
        """Spin this node too, and destroy it in the end."""
        self._executor.add_node(node)
        self.callback(node.destroy_node)
        return node

    def node(self, *arguments: str, **parameters: Any) -> SuperpixelNode:
        """Create the superpixel node in this process, which is quick."""
        words = [*ros_arguments(self.namespace, parameters), *arguments]
        return self.add(SuperpixelNode(context=self.context, cli_args=words))

    def start(
        self,
        command: Sequence[object] = NODE,
        environment: Mapping[str, str] = {},
        **parameters: Any,
    ) -> Process:
        """Start a node in another process: the superpixel node, unless `command` is another."""
        words = [*command, *ros_arguments(self.namespace, parameters)]
        process = Process(words, {**self.environment, **environment})
        self.callback(process.close)
        return process

    def start_ready(self, *arguments: Any, **parameters: Any) -> Process:
        """Like `start`, but wait until the node has subscribed."""
        process = self.start(*arguments, **parameters)
        self.wait_for(lambda: process.has_said(READY), COMPILE_TIMEOUT_S)
        return process

    def publisher(
        self, topic: str = "image", message_type: Any = Image, qos: QoSProfile | int = 100
    ) -> Publisher:
        """Return a publisher, once it has a subscriber."""
        publisher = self.probe.create_publisher(message_type, topic, qos)
        self.wait_for(publisher.get_subscription_count)
        # Cyclone tells its own process's nodes of a publisher on another thread.
        self.wait_for(lambda: self.probe.count_publishers(publisher.topic_name))
        return publisher

    def collect(self, topic: str, message_type: Any, qos: QoSProfile | int = 1000) -> list[Any]:
        """Return the list that a topic's messages will be appended to."""
        received: list[Any] = []
        self.probe.create_subscription(message_type, topic, lambda got: received.append(got), qos)
        return received

    def output(self, name: str) -> list[Any]:
        """Collect one of the superpixel node's outputs, such as "labels"."""
        received = self.collect(f"superpixels/{name}", MESSAGE_TYPES[name])
        topic = f"{self.namespace}/superpixels/{name}"
        self.wait_for(lambda: self.probe.count_publishers(topic))
        return received

    def connect(self, camera: Publisher, message: Any, *outputs: list[Any]) -> None:
        """Repeat a frame until every output answers, then empty them.

        Another process learns of a subscription some time after it was made, and does not say when.
        """

        def is_answered() -> bool:
            camera.publish(message)
            return self.spin(0.2, lambda: all(outputs))

        self.wait_for(is_answered)
        final = message.header.stamp.nanosec = message.header.stamp.nanosec + 1
        camera.publish(message)
        for output in outputs:
            self.wait_for(lambda got=output: got[-1].header.stamp.nanosec == final)
            output.clear()

    def ask(self, camera: Publisher, message: Any, output: list[Any]) -> Any:
        """Publish a frame, and return the output's next message."""
        count = len(output)
        camera.publish(message)
        return self.wait_for(lambda: output[count:])[0]

    def call(self, service: str, kind: Any, **request: Any) -> Any:
        """Call a service once it is there, and return its response."""
        client = self.probe.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        response = client.call_async(kind.Request(**request))
        self.wait_for(response.done)
        return response.result()

    def wait_for(self, condition: Callable[[], Value], timeout_s: float = TIMEOUT_S) -> Value:
        """Spin until the condition gives something true, and return that."""
        if value := self.spin(timeout_s, condition):
            return value
        raise TimeoutError(f"the condition did not hold within {timeout_s} s")

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> Any:
        end = time.monotonic() + seconds
        while not (value := until()) and (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=min(left, 0.02))
        return value


def header(stamp: int = 0) -> Header:
    """Return a header with this stamp, in nanoseconds."""
    return Header(stamp=Time(sec=stamp // 10**9, nanosec=stamp % 10**9), frame_id="camera")


def frame(image: np.ndarray, stamp: int = 0, encoding: str | None = None) -> Image:
    """Return an array as a camera would publish it."""
    return to_image(header(stamp), image, encoding or encoding_of(image))
