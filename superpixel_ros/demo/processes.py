"""The demo's child processes, which never outlive it and never speak beyond this machine."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any

from superpixel_ros.settings.parameter_files import SECTION

PR_SET_PDEATHSIG = 1  # from linux/prctl.h
DOMAINS = range(81, 101)
GRACE_S = 5.0
REMOTE_DISCOVERY = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def confine_to_loopback(environ: MutableMapping[str, str]) -> None:
    """Keep the ROS processes that start with this environment apart from all others."""
    free = [str(domain) for domain in DOMAINS if str(domain) != environ.get("ROS_DOMAIN_ID")]
    environ["ROS_DOMAIN_ID"] = free[os.getpid() % len(free)]
    environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environ.get("ROS_DISTRO") == "humble":  # It knows only this name, which later ones warn of.
        environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in REMOTE_DISCOVERY:
        environ.pop(name, None)


@contextmanager
def running(module: str, words: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Run a module as a process for the length of the block. Call it before any thread starts."""
    prctl = ctypes.CDLL(None).prctl
    process = subprocess.Popen(
        [sys.executable, "-m", module, *words],
        # It imports what we do, whatever lies in the working folder.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C reaches only the demo, which then stops its children.
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
    )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def running_node(
    module: str, namespace: str, parameters: Mapping[str, Any], remappings: Mapping[str, str] = {}
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a node's module as `running` does."""
    rules = [f"{name}:={value}" for name, value in {"__ns": namespace, **remappings}.items()]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        # JSON is YAML in which all text is quoted, so ROS takes none of it for a number.
        print(json.dumps({"/**": {SECTION: parameters}}, ensure_ascii=False), file=file, flush=True)
        words = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
        with running(module, words + ["--params-file", file.name] * bool(parameters)) as process:
            yield process
