"""One camera's frames through the segmenter, on any node: ours, or a user's."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Any

from rclpy.node import Node

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.rigs.unstitched import ProjectionWarning
from superpixel_ros.ros.endpoints import POLL_S, Throttle, steady_timer
from superpixel_ros.ros.node.compiling import warm_up
from superpixel_ros.ros.node.demand import Demand, RateLimit
from superpixel_ros.ros.node.diagnostics import INACTIVE, NO_LISTENERS, REPORT_S, Diagnostics
from superpixel_ros.ros.node.inputs import Inputs
from superpixel_ros.ros.node.outputs import Publishers
from superpixel_ros.ros.node.parameters import on_change
from superpixel_ros.settings.parameters import READY, is_replay
from superpixel_ros.stream.processor import FrameProcessor, ProcessedFrame
from superpixel_ros.stream.synchronizer import PairedFrame

PAUSED_POLL_S = 0.2  # Waking the executor is nearly all that a paused node costs.


class CameraStream:
    """Gives `node` the inputs, outputs and diagnostics that its declared `settings` call for.

    `topics` renames inputs. `listener` gets each frame, after the outputs that the budget covers.
    `stopping` ends a compilation early.
    """

    def __init__(
        self,
        node: Node,
        settings: dict[str, Any],
        ros_arguments: Sequence[str],
        topics: Mapping[str, str],
        listener: Callable[[ProcessedFrame], None] | None = None,
        stopping: Event | None = None,
    ) -> None:
        self._settings, self._listener = settings, listener
        self._is_active, self._is_paused = settings["autostart"], False
        self._demand, self._rate_limit = Demand(), RateLimit()
        self._throttle = Throttle(node.get_logger())
        self._processor = FrameProcessor(settings, self._throttle.warn)
        self._outputs = Publishers(node, settings, self._throttle)
        warm_up(self._processor.segmenter, node.get_logger(), stopping or Event())
        self._diagnostics = Diagnostics(node, settings, self._outputs.topics, self._processor)
        self._inputs = Inputs(node, settings, ros_arguments, self._throttle, self._serve, topics)
        on_change(node, self._apply)
        self._poll_timer = steady_timer(node, POLL_S, self._poll)
        self._report_timer = steady_timer(node, REPORT_S, self._report)
        self._follow_demand()
        later = "" if self._is_active else ", once activated"
        node.get_logger().info(f"{READY} on {self._inputs.image.topic}{later}")

    def set_active(self, is_active: bool) -> None:
        """While it is not active, the stream takes no frames and reports only that."""
        self._is_active, self._demand = is_active, Demand()
        self._follow_demand()

    def close(self) -> None:
        self._diagnostics.log_losses(self._inputs.image.topic, self._inputs.take_skipped())
        self.set_active(False)
        self._poll_timer.cancel()
        self._report_timer.cancel()
        self._outputs.close()

    def _has_listeners(self) -> bool:
        return self._listener is not None or self._outputs.has_subscribers()

    def _follow_demand(self) -> None:
        publishers = [each.endpoint_gid for each in self._inputs.image.publishers]
        is_needed = is_replay(self._settings) or self._has_listeners()
        is_idle = self._demand.is_idle(time.monotonic(), is_needed, publishers)
        if (is_paused := is_idle or not self._is_active) != self._is_paused:
            self._is_paused = is_paused
            self._inputs.set_paused(is_paused)
            self._poll_timer.timer_period_ns = round(1e9 * (PAUSED_POLL_S if is_paused else POLL_S))

    def _poll(self) -> None:
        if not self._is_paused:
            self._inputs.poll()
        self._follow_demand()

    def _serve(self, frame: PairedFrame) -> None:
        self._diagnostics.arrived(read_stamp(frame.message))
        if not self._is_wanted():
            return
        try:
            processed = self._answer(frame)
        except Exception as error:  # Whatever a frame holds, the next is served.
            self._diagnostics.refused(error)
            self._throttle.warn(self._inputs.image.topic, error, "frame dropped")
            return
        if self._listener:
            self._listener(processed)

    def _is_wanted(self) -> bool:
        if is_replay(self._settings):  # It skips nothing, as each frame leaves state for the next.
            return True
        if self._has_listeners():
            return self._rate_limit.admits(time.monotonic(), self._settings["max_rate_hz"])
        self._demand.frame_went_unused(time.monotonic())
        return False

    def _answer(self, frame: PairedFrame) -> ProcessedFrame:
        segmenter = self._processor.segmenter
        if (graph := self._needs_graph()) != segmenter.options.graph:
            segmenter.configure(graph=graph)
        processed = self._process(frame)
        self._outputs.publish_result(processed.header, processed.result)
        stats = segmenter.delivered(processed.result)
        self._diagnostics.answered(processed.result, stats)
        self._outputs.publish_stats(processed.header, stats, processed.inputs)
        self._outputs.offer_views(processed, is_overtaken=self._inputs.are_waiting)
        return processed

    def _process(self, frame: PairedFrame) -> ProcessedFrame:
        if self._settings["projection"] != "equirectangular":
            return self._processor.process(frame, self._inputs.image.topic)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ProjectionWarning)
            processed = self._processor.process(frame, self._inputs.image.topic)
        for each in caught:
            if each.category is ProjectionWarning:
                self._diagnostics.doubt_projection(str(each.message))
        return processed

    def _needs_graph(self) -> bool:
        keeps_state = is_replay(self._settings) or self._settings["temporal"]
        is_read = self._listener is not None or self._outputs.has_graph_subscribers()
        return self._settings["graph"] and (keeps_state or is_read)

    def _apply(self, changes: dict[str, Any]) -> None:
        """Take up all of these parameters or, with a ValueError, none."""
        self._processor.configure(changes)
        self._settings.update(changes)
        if changes.keys() & {"image_transport", "input_reliability"}:
            self._inputs.resubscribe(self._settings)

    def _report(self) -> None:
        if self._is_paused:
            self._inputs.poll()
        idle_reason = "" if self._has_listeners() else NO_LISTENERS
        idle_reason = idle_reason if self._is_active else INACTIVE
        self._diagnostics.report(self._inputs.image, self._inputs.take_skipped(), idle_reason)
