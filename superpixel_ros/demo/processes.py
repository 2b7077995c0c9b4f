"""The demo's child processes, which never outlive it and never speak beyond this machine."""

import ctypes
import json
import os
import signal
import subprocess
import sys
from collections.abc import MutableMapping
from contextlib import ExitStack, suppress
from pathlib import Path
from posixpath import join
from tempfile import TemporaryDirectory

from superpixel_ros.ros.launching.plan import NodePlan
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


class Children(ExitStack):
    """Processes that stop, last first, at the end of a `with`. Start them before any thread."""

    def __init__(self) -> None:
        super().__init__()
        confine_to_loopback(os.environ)
        self.namespace = f"/demo_{os.getpid()}"  # apart from a robot that runs on this machine
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, module: str, *words: str) -> None:
        prctl = ctypes.CDLL(None).prctl
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-m", module, *words],
            # It imports what we do, whatever lies in the working folder.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only the demo, which then stops its children.
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        self.callback(stop, self.processes[name])

    def start_node(self, name: str, module: str, plan: NodePlan) -> None:
        # JSON is YAML in which all text is quoted, so ROS takes none of it for a number.
        text = json.dumps({"/**": {SECTION: plan.parameters}}, ensure_ascii=False)
        (file := self.folder / f"{name}.yaml").write_text(text, "utf-8")
        rules = {"__ns": join(self.namespace, plan.namespace).rstrip("/"), **plan.remappings}
        words = [word for rule in rules.items() for word in ("-r", ":=".join(rule))]
        words += ["--params-file", str(file)] * bool(plan.parameters)
        self.start(name, module, "--ros-args", *words)

    def check(self) -> None:
        """Raise a ValueError if one of them has ended."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise ValueError(f"the {name} stopped with exit status {process.returncode}")


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_S)
    process.kill()
    process.wait()
