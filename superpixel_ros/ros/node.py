"""The node: frames in; labels, regions and edges out, within the budget."""

import sys
from threading import Event
from typing import Any

import cv2
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.parameter_files import NODE_NAME
from superpixel_ros.io.processor import FrameProcessor
from superpixel_ros.io.settings import READY, is_replay
from superpixel_ros.io.synchronizer import PairedFrame
from superpixel_ros.ros.compiling import warm_up
from superpixel_ros.ros.diagnostics import REPORT_S, Diagnostics
from superpixel_ros.ros.inputs import POLL_S, Inputs
from superpixel_ros.ros.outputs import Publishers
from superpixel_ros.ros.parameters import declare_parameters, on_change
from superpixel_ros.ros.process import run_node
from superpixel_ros.ros.throttle import Throttle


class SuperpixelNode(Node):
    """Segments one camera. Spin it on one thread; `stopping` ends a compilation early."""

    def __init__(self, stopping: Event | None = None, **node_options: Any) -> None:
        super().__init__(NODE_NAME, **node_options)
        self._settings = declare_parameters(self)
        self._throttle = Throttle(self.get_logger())
        self._processor = FrameProcessor(self._settings, self._throttle.warn)
        self._outputs = Publishers(self, self._settings, self._throttle)
        cv2.setNumThreads(self._settings["threads"])
        warm_up(self._processor.segmenter, self.get_logger(), stopping or Event())
        self._diagnostics = Diagnostics(self, self._settings, self._outputs.topics, self._processor)
        arguments = [*sys.argv, *(node_options.get("cli_args") or ())]
        self._inputs = Inputs(self, self._settings, arguments, self._throttle, self._serve)
        on_change(self, self._apply)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time may stand still.
        self.create_timer(POLL_S, self._inputs.poll, clock=steady)
        self.create_timer(REPORT_S, self._report, clock=steady)
        self.get_logger().info(f"{READY} on {self._inputs.image.topic}")

    def destroy_node(self) -> None:
        self._diagnostics.log_losses(self._inputs.image.topic, self._inputs.take_skipped())
        super().destroy_node()

    def _serve(self, frame: PairedFrame) -> None:
        self._diagnostics.arrived(read_stamp(frame.message))
        # A replay skips nothing, since each frame leaves state for the next.
        if is_replay(self._settings) or self._outputs.has_subscribers():
            try:
                self._answer(frame)
            except Exception as error:  # Whatever a frame holds, the next is served.
                self._diagnostics.refused(error)
                self._throttle.warn(self._inputs.image.topic, error, "frame dropped")

    def _answer(self, frame: PairedFrame) -> None:
        segmenter = self._processor.segmenter
        if (graph := self._needs_graph()) != segmenter.options.graph:
            segmenter.configure(graph=graph)
        processed = self._processor.process(frame, self._inputs.image.topic)
        self._outputs.publish_result(processed.header, processed.result)
        stats = segmenter.delivered(processed.result)
        self._diagnostics.answered(processed.result, stats)
        self._outputs.publish_stats(processed.header, stats, processed.inputs)
        self._outputs.offer_views(processed, is_overtaken=self._inputs.are_waiting)

    def _needs_graph(self) -> bool:
        keeps_state = is_replay(self._settings) or self._settings["temporal"]
        return self._settings["graph"] and (keeps_state or self._outputs.has_graph_subscribers())

    def _apply(self, changes: dict[str, Any]) -> None:
        """Take up all of these parameters or, with a ValueError, none."""
        self._processor.configure(changes)
        self._settings.update(changes)
        cv2.setNumThreads(self._settings["threads"])
        if changes.keys() & {"image_transport", "input_reliability"}:
            self._inputs.resubscribe(self._settings)

    def _report(self) -> None:
        skipped = self._inputs.take_skipped()
        self._diagnostics.report(self._inputs.image, skipped, self._outputs.has_subscribers())


def main() -> None:
    sys.exit(run_node(SuperpixelNode, "superpixel_node"))


if __name__ == "__main__":
    main()
