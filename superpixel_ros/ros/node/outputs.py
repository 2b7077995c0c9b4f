"""The output topics. Each message is built only while someone subscribes to it."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from superpixel_ros.io.messages import LABELS_ENCODING, stats_fields
from superpixel_ros.result import Result, Stats
from superpixel_ros.ros.endpoints import (
    Throttle,
    diagnostics_message,
    retire,
    to_cloud,
    to_image,
    with_data,
)
from superpixel_ros.ros.node.bounded_publisher import BoundedPublisher
from superpixel_ros.ros.node.markers import graph_markers
from superpixel_ros.settings.parameters import is_replay, queue_bytes
from superpixel_ros.stream.processor import Answer

MESSAGE_TYPES = {
    "labels": Image,
    "regions": PointCloud2,
    "edges": PointCloud2,
    "classes": Image,
    "stats": DiagnosticArray,
    "overlay": Image,
    "markers": MarkerArray,
    "labels/compressed": CompressedImage,
    "overlay/compressed": CompressedImage,
}
OVERLAYS = ("overlay", "overlay/compressed")
VIEWS = (*OVERLAYS, "markers")
POINT_BYTES = 24  # of a marker
VIEW_PATIENCE_S = 0.5  # a node that is never idle still draws this often
# Labels are runs. Coding only those is as small as zlib's level 6, in half of its time.
RUNS = cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE
# As image_transport's `compressed` plugin writes them: the message's format, which names a second
# encoding only for colour, and OpenCV's suffix and flags.
CODECS = {
    "labels/compressed": (f"{LABELS_ENCODING}; png compressed ", ".png", RUNS),
    "overlay/compressed": ("bgr8; jpeg compressed bgr8", ".jpg", (cv2.IMWRITE_JPEG_QUALITY, 80)),
}


class Publishers:
    """Publishes labels and graph at once, and the views for people when no frame is waiting."""

    def __init__(self, node: Node, settings: Mapping[str, Any], throttle: Throttle) -> None:
        self._node, self._settings, self._throttle = node, settings, throttle
        # Labels and overlay are the large ones, and leave half for the rest.
        most_bytes, self._outputs = queue_bytes(settings) // 4, {}
        self._is_replay = is_replay(settings)
        for name, kind in MESSAGE_TYPES.items():
            # A shallow publisher never replaces itself, so another thread may use it.
            depth = 1 if name in CODECS and not self._is_replay else settings["queue_depth"]
            self._outputs[name] = BoundedPublisher(node, kind, f"~/{name}", depth, most_bytes)
        self._threads = {name: ThreadPoolExecutor(1) for name in CODECS}  # Each starts when used.
        self._last_jobs = {name: Future[None]() for name in CODECS}
        self.undrawn: Answer | None = None
        self._drawn_at = 0.0

    def has_subscribers(self, *names: str) -> bool:
        """Tell whether any of these outputs, or else any at all, has a subscriber."""
        outputs = (self._outputs[name] for name in names or MESSAGE_TYPES)
        return any(each.publisher.get_subscription_count() for each in outputs)

    def has_graph_subscribers(self) -> bool:
        """Tell whether an output with a subscriber shows the graph, or records that it was made."""
        is_drawn = self._settings["overlay_graph"] or bool(self._settings["classifier"])
        return self.has_subscribers("regions", "edges", "classes", "markers", "stats") or (
            is_drawn and self.has_subscribers(*OVERLAYS)
        )

    def publish_result(self, header: Header, result: Result) -> None:
        if self.has_subscribers("labels"):
            self._outputs["labels"].publish(to_image(header, result.labels, LABELS_ENCODING))
        for name, table in ("regions", result.regions), ("edges", result.edges):
            if table is not None and self.has_subscribers(name):
                self._outputs[name].publish(to_cloud(header, table))
        if result.has_classes and self.has_subscribers("classes"):
            self._outputs["classes"].publish(to_image(header, result.class_image(), "mono8"))

    def publish_stats(self, header: Header, stats: Stats, inputs: Mapping[str, str]) -> None:
        self._outputs["stats"].publish(diagnostics_message(header, stats_fields(stats, inputs)))

    def offer_views(self, frame: Answer) -> None:
        """Draw this frame, unless a newer one takes its place first. A replay draws them all."""
        self._compress("labels/compressed", frame.header, frame.result.labels)
        if self._is_replay:
            self._draw(frame)
        elif self.has_subscribers(*VIEWS):
            self.undrawn = frame

    def draw_if_due(self, is_idle: bool) -> None:
        """Call this between frames, for as long as one is `undrawn`."""
        if self.undrawn and (is_idle or time.monotonic() >= self._drawn_at + VIEW_PATIENCE_S):
            self._draw(self.undrawn)
            self.undrawn, self._drawn_at = None, time.monotonic()

    def close(self) -> None:
        """Finish the compression that is under way, and take the topics off the node."""
        for thread in self._threads.values():
            thread.shutdown()
        for output in self._outputs.values():
            retire(output.publisher, self._node.destroy_publisher)

    def _compress(self, name: str, header: Header, image: np.ndarray) -> None:
        def publish() -> None:
            with self._throttle.catching(f"~/{name}", "not published"):
                self._outputs[name].publish(compressed_message(header, image, name))

        if not self.has_subscribers(name):
            return
        if self._is_replay:
            publish()
        else:
            self._last_jobs[name].cancel()  # One that has not begun gives way to the newer.
            self._last_jobs[name] = self._threads[name].submit(publish)

    def _draw(self, frame: Answer) -> None:
        header, regions, edges = frame.header, frame.result.regions, frame.result.edges
        if self.has_subscribers(*OVERLAYS):
            with self._throttle.catching("~/overlay", "not drawn"):
                canvas = frame.overlay(self._settings["overlay_graph"])
                self._compress("overlay/compressed", header, canvas)
                if self.has_subscribers("overlay"):
                    self._outputs["overlay"].publish(to_image(header, canvas, "bgr8"))
        if self.has_subscribers("markers") and regions is not None and edges is not None:
            with self._throttle.catching("~/markers", "not drawn"):
                drawn = graph_markers(header, regions, edges, *frame.result.labels.shape)
                points = sum(len(marker.points) for marker in drawn.markers)
                self._outputs["markers"].publish(drawn, points * POINT_BYTES)


def compressed_message(header: Header, image: np.ndarray, name: str) -> CompressedImage:
    format, suffix, flags = CODECS[name]
    return with_data(CompressedImage, header, cv2.imencode(suffix, image, flags)[1], format=format)
