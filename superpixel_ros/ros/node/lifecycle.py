"""The node: frames in; labels, regions and edges out, within the budget."""

import sys
from contextlib import ExitStack
from threading import Event
from typing import Any

import cv2
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from superpixel_ros.ros.node.camera import CameraLoop
from superpixel_ros.ros.node.parameters import declare_parameters, on_change, overrides_of
from superpixel_ros.ros.process import run_node
from superpixel_ros.ros.transport import mark_segments
from superpixel_ros.settings.parameter_files import NODE_NAME


class SuperpixelNode(LifecycleNode):
    """Segments one camera. Spin it on one thread; `stopping` ends a compilation early.

    It is ready from the start, so that a bad parameter ends it. Its state only pauses the frames.
    """

    def __init__(self, stopping: Event | None = None, **node_options: Any) -> None:
        self._closing = ExitStack()  # rclpy also destroys a node that failed to start.
        super().__init__(NODE_NAME, **node_options)
        mark_segments()  # now, since it may be killed while it compiles
        settings = declare_parameters(self, overrides_of(self))
        cv2.setNumThreads(settings["threads"])
        # Callbacks run newest first, so this one sees only what the loop has accepted.
        on_change(self, lambda _changes: cv2.setNumThreads(settings["threads"]))
        arguments = [*sys.argv, *(node_options.get("cli_args") or ())]
        self._loop = CameraLoop(self, settings, arguments, {}, stopping=stopping)
        self._closing.callback(self._loop.close)
        if settings["autostart"]:
            self.trigger_configure()
            self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loop.set_active(True)
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loop.set_active(False)
        return super().on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loop.set_active(False)
        return super().on_shutdown(state)

    def destroy_node(self) -> None:
        self._closing.close()
        super().destroy_node()


def main() -> None:
    sys.exit(run_node(SuperpixelNode, "superpixel_node"))
