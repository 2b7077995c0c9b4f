"""`superpixels demo`: a camera, the node and a subscriber on loopback, for a few seconds."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from typing import Any

import cv2

from superpixel_ros.cli.camera import add_source_arguments, chosen_frames
from superpixel_ros.cli.flags import (
    add_option_flags,
    chosen_options,
    filed_parameters,
    flagged_options,
    positive,
)
from superpixel_ros.demo.processes import confine_to_loopback, running, running_node
from superpixel_ros.demo.ring import running_ring
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.ros.transport import mark_segments
from superpixel_ros.settings.user_text import user_path

# The demo's own camera is raw and live, whatever a robot's parameter file says.
DEMO_PARAMETERS = {"overlay_graph": True, "image_transport": "raw", "use_sim_time": False}
RATE, RING_RATE = 60.0, 30.0  # Hz
RING_PRESET, RING_SIZE = "rig", (640, 480)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--rate", type=positive, metavar="HZ", help="Default: 60, or 30 with --preset rig.")
    add("--seconds", type=positive, default=5.0, metavar="S", help="Time measured. Default: 5.")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("out/demo.png"),
        metavar="PICTURE",
        help="Where to save a frame with its borders and graph. Default: out/demo.png.",
    )
    add_option_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    if is_ring := arguments.preset == RING_PRESET:
        if arguments.source or arguments.scene:
            raise ValueError("the rig preset draws its own ring; for a bag, see `bag --rig`")
        arguments.preset = None
    chosen_options(arguments)  # A bad one is refused before anything starts.
    parameters = filed_parameters(arguments) | flagged_options(arguments) | DEMO_PARAMETERS
    if not (arguments.source or arguments.scene) and parameters.get("preset") in SCENES:
        arguments.scene = parameters["preset"]
    arguments.rate = arguments.rate or (RING_RATE if is_ring else RATE)
    check(arguments, parameters)
    # Without ROS, fail before anything starts.
    from superpixel_ros.demo.ring_watcher import RingWatcher
    from superpixel_ros.demo.watcher import Watcher
    from superpixel_ros.ros.process import ros_session

    confine_to_loopback(os.environ)
    namespace = f"/demo_{os.getpid()}"  # apart from a robot that runs on this machine
    if is_ring:
        started = running_ring(namespace, arguments.size or RING_SIZE, arguments.rate, parameters)
    else:
        started = running_camera(namespace, arguments, parameters)
    with started as processes, ros_session():
        watcher = RingWatcher(namespace, processes) if is_ring else Watcher(namespace, processes)
        mark_segments()
        print(watcher.measure(arguments.seconds), flush=True)
        picture = watcher.picture()
    arguments.output.write_bytes(cv2.imencode(arguments.output.suffix, picture)[1].tobytes())
    print(f"{'Picture':13}{arguments.output}")
    return 0


@contextmanager
def running_camera(
    namespace: str, arguments: argparse.Namespace, parameters: dict[str, Any]
) -> Iterator[dict[str, Popen[bytes]]]:
    words = [*camera_words(arguments), "--ros-args", "-r", f"__ns:={namespace}"]
    with (
        running_node("superpixel_ros.ros.node", namespace, parameters) as node,
        running("superpixel_ros", words) as camera,
    ):
        yield {"node": node, "camera": camera}


def check(arguments: argparse.Namespace, parameters: dict[str, Any]) -> None:
    """Refuse what would otherwise fail only after the node has compiled."""
    output, source = arguments.output, arguments.source
    if not parameters.get("graph", True):
        raise ValueError("the demo shows the graph, so it needs graph to be true")
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ValueError(f"the picture must be a .png or .jpg file, got {output}")
    if source and user_path(source).resolve() in (output.resolve(), output.resolve().parent):
        raise ValueError(f"{output} would change the source; name another picture with -o")
    next(chosen_frames(arguments, loop=False))
    output.parent.mkdir(parents=True, exist_ok=True)


def camera_words(arguments: argparse.Namespace) -> list[str]:
    source = [str(user_path(arguments.source).absolute())] if arguments.source else []
    size = "x".join(map(str, arguments.size))
    flags = {"rate": arguments.rate, "scene": arguments.scene, "topic": arguments.topic}
    flags["depth-topic"] = arguments.depth_topic
    given = [f"--{name}={value}" for name, value in {**flags, "size": size}.items() if value]
    return ["camera", *source, *given, "--loop", "--restamp", "--wait=inf"]
