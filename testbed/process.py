"""A node in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
NODE = (sys.executable, "-m", "superpixel_ros.ros.node")
RIG_NODE = (sys.executable, "-m", "superpixel_ros.ros.rig_node")
READER = (sys.executable, "-m", "testbed.reader")


class Process:
    """Runs a command, and keeps what it prints."""

    def __init__(self, command: Sequence[object], environment: Mapping[str, str]) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115  (closed with the process)
        self.popen = subprocess.Popen(
            list(map(str, command)),
            env=environment,
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )

    @property
    def log(self) -> str:
        file = self._output.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def own_lines(self) -> list[str]:
        """Return the lines, without the one that Cyclone prints for any node kept to loopback."""
        return [line for line in self.log.splitlines() if "is not multicast-capable" not in line]

    def lines_with(self, text: str) -> list[str]:
        return [line for line in self.log.splitlines() if text in line]

    def has_said(self, text: str) -> bool:
        """Tell whether the text was printed. It is an error if it no longer can be."""
        has_ended = self.popen.poll() is not None
        if text not in self.log and has_ended:
            raise RuntimeError(f"the process ended without saying {text!r}:\n{self.log}")
        return text in self.log

    def stop(self, number: int = signal.SIGINT) -> int:
        """Send a signal, and return the exit status."""
        self.popen.send_signal(number)
        self.popen.send_signal(signal.SIGCONT)
        try:
            return self.popen.wait(60)
        finally:
            self.popen.kill()

    def close(self) -> None:
        with self._output:
            self.stop()


def ros_arguments(namespace: str, parameters: Mapping[str, Any]) -> list[str]:
    """Return the words that put a node in a namespace and set its parameters."""
    words = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        words += ["-p", f"{name}:={json.dumps(value, default=str)}"]
    return words
