"""The segmenter inside a user's node, so that no result has to be sent."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node

from superpixel_ros.kernels.buffers import freeze_objects, keep_freed_memory
from superpixel_ros.ros.client import Delivery, SuperpixelFrame, Topics
from superpixel_ros.ros.node.parameters import declare_beside_others
from superpixel_ros.ros.node.stream import CameraStream
from superpixel_ros.stream.processor import ProcessedFrame


class InProcessSegmenter:
    """Makes `node` do the superpixel node's work, and calls back as `SuperpixelClient` does.

    `node` gains that node's parameters, topics and diagnostics. `parameters` are defaults, which
    its command line and parameter files override.
    """

    def __init__(
        self,
        node: Node,
        callback: Callable[[SuperpixelFrame], object],
        *,
        depth: int = 10,
        image: str = "",
        camera_info: str = "",
        topics: Topics | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        settings = declare_beside_others(node, parameters or {})
        self._delivery = Delivery(node, callback, depth, topics or {})
        named = {"image": image, "camera_info": camera_info}
        inputs = {name: topic for name, topic in named.items() if topic}
        keep_freed_memory()
        self._stream = CameraStream(node, settings, sys.argv, inputs, self._deliver)
        freeze_objects()

    def set_active(self, is_active: bool) -> None:
        """Pause or resume, as the superpixel node does when it is deactivated or activated."""
        self._stream.set_active(is_active)

    def close(self) -> None:
        """Stop taking frames, for good."""
        self._stream.close()
        self._delivery.close()

    def _deliver(self, frame: ProcessedFrame) -> None:
        result = frame.result
        arrays = result.labels, result.regions, result.edges
        self._delivery.add(
            SuperpixelFrame(*arrays, frame.header, frame.image, frame.encoding, frame.camera)
        )
