"""The segmenter inside a user's node, so that no result has to be sent."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node

from superpixel_ros.images.encodings import checked_depth
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.kernels.buffers import freeze_objects, keep_freed_memory
from superpixel_ros.result import Stats
from superpixel_ros.ros.client import Delivery, SuperpixelFrame, Topics
from superpixel_ros.ros.node.camera import CameraLoop
from superpixel_ros.ros.node.parameters import declare_beside_others, undeclare
from superpixel_ros.stream.processor import Answer


class InProcessSegmenter(Delivery):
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
        named = {"image": image, "camera_info": camera_info}
        keep_freed_memory()
        with ExitStack() as closing:  # A segmenter that fails to start leaves the node free, too.
            closing.callback(undeclare, node)
            super().__init__(node, callback, depth, topics)
            closing.enter_context(self._closing)
            self._loop = CameraLoop(node, settings, sys.argv, named, self._deliver)
            closing.callback(self._loop.close)
            self._closing = closing.pop_all()
        freeze_objects()

    def set_active(self, is_active: bool) -> None:
        """Pause or resume, as the superpixel node does when it is deactivated or activated."""
        self._loop.set_active(is_active)

    def _deliver(self, answer: Answer, stats: Stats) -> None:
        result, scale = answer.result, stats.work.options.depth_scale
        depth = checked_depth(answer.depth, result.labels.shape, scale)
        arrays = result.labels, result.regions, result.edges
        seen: dict[str, Any] = {"image": answer.image, "encoding": answer.encoding, "depth": depth}
        frame = SuperpixelFrame(*arrays, answer.header, camera=answer.camera, stats=stats, **seen)
        self._frames.add(read_stamp(frame), frame)
        self._release()
