"""A process that runs ROS: its transport, its signals and its exit status."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from threading import Event
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from superpixel_ros.io.interruption import Interruption
from superpixel_ros.kernels.buffers import freeze_objects, keep_freed_memory
from superpixel_ros.kernels.compiling import COMPILING, on_compile
from superpixel_ros.ros.endpoints import Throttle
from superpixel_ros.ros.subscription import DetailedExecutor
from superpixel_ros.ros.transport import mark_segments, reclaim_segments, transport_environment
from superpixel_ros.settings.user_text import one_line

PROGRESS_S = 3.0
WAKE_S = 0.25  # the longest that a signal goes unnoticed


def start_ros(arguments: list[str] | None = None) -> None:
    reclaim_segments()  # first, since the free memory decides our segment's size
    os.environ.update(transport_environment(os.environ))
    keep_freed_memory()
    # rclpy's own handlers shut the context down at once, under a frame that is being published.
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


@contextmanager
def ros_session(ros_arguments: Sequence[str] = ()) -> Iterator[None]:
    """Run ROS for a command. Inside, SIGTERM acts as Ctrl-C does, so clean-up runs."""
    Interruption()  # It outlasts the session, since the demo then has its children to stop.
    try:
        start_ros(["superpixels", "--ros-args", *ros_arguments])
    except RuntimeError as error:
        raise ValueError(f"ROS did not start: {error}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def run_node(create: Callable[[Event], Node], program: str) -> int:
    """Spin a node until a signal. A failure to start costs one line, and status 1.

    `create` gets the event that a signal sets. It may set it too.
    """
    interruption = Interruption(is_held=True)
    try:
        try:
            start_ros()
            node = create(interruption.stopping)
        except Exception as error:  # rclpy's errors for bad arguments share no narrower type.
            print(f"{program}: {one_line(error)}", file=sys.stderr)
            return 1
        mark_segments()
        freeze_objects()
        executor = DetailedExecutor()
        executor.add_node(node)
        throttle = Throttle(node.get_logger())
        while not interruption.stopping.is_set():
            try:
                executor.spin_once(timeout_sec=WAKE_S)
            except Exception as error:  # One failed callback is not worth the robot's stream.
                if not rclpy.ok():
                    raise
                throttle.warn(program, error, "carrying on")
        executor.shutdown()
        node.destroy_node()
        return 0
    finally:
        interruption.ignore()  # ros2 launch repeats a Ctrl-C.
        rclpy.try_shutdown()


def warm_up(compile_all: Callable[[], None], logger: Any, stopping: Event) -> None:
    """Say when kernels compile and how far they have got, and let a signal cut that short."""
    counts, began, due_s = count(), time.monotonic(), 0.0

    def report() -> None:
        nonlocal due_s
        if stopping.is_set():
            sys.exit(0)
        compiled, seconds = next(counts), time.monotonic() - began
        if seconds >= due_s:
            due_s, so_far = seconds + PROGRESS_S, f"compiled in {seconds:.0f} s so far"
            logger.info(f"{compiled} functions {so_far}" if compiled else COMPILING)

    with on_compile(report, repeats=True):
        compile_all()
