"""ROS for the length of a command."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from superpixel_ros.io.interruption import Interruption
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.transport import transport_environment


@contextmanager
def ros_session(ros_arguments: Sequence[str] = ()) -> Iterator[None]:
    """Start ROS with our transport. Inside, SIGTERM acts as Ctrl-C does, so clean-up runs."""
    import rclpy  # Here, so that --help works without ROS.
    from rclpy.signals import SignalHandlerOptions

    os.environ.update(transport_environment(os.environ))
    keep_freed_memory()
    Interruption()  # It outlasts the session, since the demo then has its children to stop.
    try:
        rclpy.init(
            args=["superpixels", "--ros-args", *ros_arguments],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise ValueError(f"ROS did not start: {error}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()
