"""`superpixels demo`: a camera, the node and a subscriber on loopback, for a few seconds."""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import cv2

from superpixel_ros.cli.camera import add_source_arguments, chosen_frames
from superpixel_ros.cli.flags import add_option_flags, filed_parameters, flagged_options, positive
from superpixel_ros.cli.session import ros_session
from superpixel_ros.demo.processes import confine_to_loopback, running
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.images.user_paths import user_path
from superpixel_ros.io.parameter_files import SECTION

# The demo's own camera is raw and live, whatever a robot's parameter file says.
DEMO_PARAMETERS = {"overlay_graph": True, "image_transport": "raw", "use_sim_time": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--rate", type=positive, default=60.0, metavar="HZ", help="The camera's. Default: 60.")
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
    parameters = filed_parameters(arguments) | flagged_options(arguments) | DEMO_PARAMETERS
    if not (arguments.source or arguments.scene) and parameters.get("preset") in SCENES:
        arguments.scene = parameters["preset"]
    if arguments.depth_topic or arguments.scene == "rgbd":
        parameters.setdefault("use_depth", True)
    check(arguments, parameters)
    from superpixel_ros.demo.watcher import Watcher  # Without ROS, fail before anything starts.

    confine_to_loopback(os.environ)
    namespace = f"/demo_{os.getpid()}"  # apart from a robot that runs on this machine
    in_namespace = ["--ros-args", "-r", f"__ns:={namespace}"]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        # JSON is YAML in which all text is quoted, so ROS takes none of it for a number.
        print(json.dumps({"/**": {SECTION: parameters}}, ensure_ascii=False), file=file, flush=True)
        with (
            running("superpixel_ros.ros.node", [*in_namespace, "--params-file", file.name]) as node,
            running("superpixel_ros", [*camera_words(arguments), *in_namespace]) as camera,
            ros_session(),
        ):
            watcher = Watcher(namespace, {"node": node, "camera": camera})
            print(watcher.measure(arguments.seconds), flush=True)
            picture = watcher.picture()
    arguments.output.write_bytes(cv2.imencode(arguments.output.suffix, picture)[1].tobytes())
    print(f"{'Picture':13}{arguments.output}")
    return 0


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
