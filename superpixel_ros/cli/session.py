"""ROS for the length of a command."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from superpixel_ros.cli.interruption import SIGNALS
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.transport import transport_environment


@contextmanager
def ros_session(ros_arguments: Sequence[str] = ()) -> Iterator[None]:
    """Start ROS with our transport. Inside, SIGTERM acts as Ctrl-C does, so clean-up runs."""
    import rclpy  # Here, so that --help works without ROS.
    from rclpy.signals import SignalHandlerOptions

    os.environ.update(transport_environment(os.environ))
    keep_freed_memory()
    for number in SIGNALS:
        signal.signal(number, interrupt_once)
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


def interrupt_once(_number: int, _frame: object) -> None:
    """A second signal would break into the clean-up. A dying parent sends one for each thread."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)  # SIG_IGN would warn of one that is already pending.
    raise KeyboardInterrupt
