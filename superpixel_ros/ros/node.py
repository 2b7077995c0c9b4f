"""The node: frames in; labels, regions and edges out, within the budget."""

import sys
import time
from threading import Event
from typing import Any

import cv2
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from superpixel_ros.images.encodings import frame_size
from superpixel_ros.images.stream import StreamMask, read_frame
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.parameter_files import NODE_NAME
from superpixel_ros.io.settings import READY, library_options
from superpixel_ros.io.topic_names import is_rectified
from superpixel_ros.ros.calibration import Calibration
from superpixel_ros.ros.compiling import warm_up
from superpixel_ros.ros.diagnostics import REPORT_S, Diagnostics
from superpixel_ros.ros.inputs import POLL_S, Frame, Inputs
from superpixel_ros.ros.outputs import Answered, Outputs
from superpixel_ros.ros.parameters import declare_parameters, on_change
from superpixel_ros.ros.process import run_node
from superpixel_ros.ros.throttle import Throttle
from superpixel_ros.segmenter import Segmenter


class SuperpixelNode(Node):
    """Segments one camera. Spin it on one thread; `stopping` ends a compilation early."""

    def __init__(self, stopping: Event | None = None, **node_options: Any) -> None:
        super().__init__(NODE_NAME, **node_options)
        self._settings = declare_parameters(self)
        self._mask = open_mask(self._settings["mask_file"])
        self._segmenter = Segmenter(**library_options(self._settings))
        self._throttle = Throttle(self.get_logger())
        self._outputs = Outputs(self, self._settings, self._throttle)
        self._calibration = Calibration(self.get_logger(), self._throttle)
        cv2.setNumThreads(self._settings["threads"])
        warm_up(self._segmenter, self.get_logger(), stopping or Event())
        self._diagnostics = Diagnostics(
            self, self._settings, self._outputs.topics, self._calibration
        )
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

    def _serve(self, frame: Frame) -> None:
        started_ns = time.monotonic_ns()
        stamp = read_stamp(frame.message)
        self._diagnostics.arrived(stamp)
        # A replay skips nothing, since each frame leaves state for the next.
        if self._settings["pair_by_stamp"] or self._outputs.is_heard():
            try:
                self._answer(frame, stamp, started_ns)
            except Exception as error:  # Whatever a frame holds, the next is served.
                self._diagnostics.refused(error)
                self._throttle.warn(self._inputs.image.topic, error, "frame dropped")

    def _answer(self, frame: Frame, stamp: int, started_ns: int) -> None:
        header = frame.message.header
        image, encoding = read_frame(frame.message)
        height, width = frame_size(image, encoding)
        mask = self._mask.fitted(frame.mask.value, height, width)
        if (graph := self._needs_graph()) != self._segmenter.options.graph:
            self._segmenter.configure(graph=graph)
        topic = frame.camera_info.topic
        # A panorama's bearings follow from its projection.
        info = frame.camera_info.value if self._settings["projection"] == "planar" else None
        rectified = is_rectified(self._inputs.image.topic, self._settings["calibration"])
        with self._calibration.fitted(topic, info, rectified, width, height) as camera:
            result = self._segmenter(
                image, encoding, mask, camera=camera, stamp=stamp, started_ns=started_ns
            )
        self._outputs.publish_result(header, result)
        stats = self._segmenter.delivered(result)
        self._diagnostics.answered(result, stats)
        self._outputs.publish_stats(header, stats, self._sources(frame))
        answered = Answered(header, image, encoding, result)
        self._outputs.offer_views(answered, is_overtaken=self._inputs.are_waiting)

    def _needs_graph(self) -> bool:
        settings = self._settings
        keeps_state = settings["pair_by_stamp"] or settings["temporal"]
        return settings["graph"] and (keeps_state or self._outputs.is_graph_heard())

    def _sources(self, frame: Frame) -> dict[str, str]:
        """Say what went into a frame besides its pixels, so that a bag can replay it."""
        stamps = {"mask_stamp": frame.mask.stamp, "camera_info_stamp": frame.camera_info.stamp}
        return {
            "image_topic": self._inputs.image.topic,
            "calibration": self._settings["calibration"],
            "mask_file": self._settings["mask_file"],
            **{name: "" if stamp is None else str(stamp) for name, stamp in stamps.items()},
        }

    def _apply(self, changes: dict[str, Any]) -> None:
        """Take up all of these parameters or, with a ValueError, none."""
        mask = open_mask(changes["mask_file"]) if "mask_file" in changes else self._mask
        self._segmenter.configure(**library_options(changes))
        self._mask = mask
        self._settings.update(changes)
        cv2.setNumThreads(self._settings["threads"])
        if changes.keys() & {"image_transport", "input_reliability"}:
            self._inputs.resubscribe(self._settings)

    def _report(self) -> None:
        inputs = self._inputs
        self._diagnostics.report(inputs.image, inputs.take_skipped(), self._outputs.is_heard())


def open_mask(mask_file: str) -> StreamMask:
    try:
        return StreamMask(mask_file)
    except ValueError as error:
        raise ValueError(f"mask_file: {error}") from error


def main() -> None:
    sys.exit(run_node(SuperpixelNode, "superpixel_node"))


if __name__ == "__main__":
    main()
