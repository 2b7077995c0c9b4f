"""`superpixels demo`: a camera, the node and a subscriber on loopback, for a few seconds."""

import argparse
from pathlib import Path

import cv2

from superpixel_ros.cli.camera import add_source_arguments, check_picture, chosen_frames
from superpixel_ros.cli.flags import add_option_flags, flag_name, node_parameters, positive
from superpixel_ros.demo.processes import Children
from superpixel_ros.demo.report import report
from superpixel_ros.demo.ring import start_ring
from superpixel_ros.ros.launching.plan import NodePlan
from superpixel_ros.ros.transport import mark_segments

# The demo's own camera is raw and live, whatever a robot's parameter file says.
DEMO_PARAMETERS = {"image_transport": "raw", "use_sim_time": False}
RATE, RING_RATE = 60.0, 30.0  # Hz
RING_PRESET, RING_SIZE = "rig", (640, 480)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--rate", type=positive, metavar="HZ", help="Default: 60, or 30 with --preset rig.")
    add("--seconds", type=positive, default=5.0, metavar="S", help="Time measured. Default: 5.")
    picture = "Where to save a frame with its borders and graph. Default: %(default)s."
    add("-o", "--output", type=Path, default="out/demo.png", metavar="PICTURE", help=picture)
    add_option_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    if is_ring := arguments.preset == RING_PRESET:
        if arguments.source or arguments.scene:
            raise ValueError("the rig preset draws its own ring; for a bag, see `bag --rig`")
        arguments.preset = None
    parameters = node_parameters(arguments) | DEMO_PARAMETERS
    parameters["overlay_graph"] = not parameters.get("classifier")  # It would hide the classes.
    if not parameters.get("graph", True):
        raise ValueError("the demo shows the graph, so it needs graph to be true")
    arguments.rate = arguments.rate or (RING_RATE if is_ring else RATE)
    check_picture(arguments, ".png", ".jpg", ".jpeg")
    next(chosen_frames(arguments, parameters, loop=False))
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    # Without ROS, fail before anything starts.
    from superpixel_ros.demo.watcher import Watcher
    from superpixel_ros.ros.process import ros_session

    with Children() as children:
        if is_ring:
            start_ring(children, arguments.size or RING_SIZE, arguments.rate, parameters)
        else:
            plan = NodePlan("", {}, parameters, parameters)
            children.start_node("node", "superpixel_ros.ros.node", plan)
            words = camera_words(arguments, parameters, children.namespace)
            children.start("camera", "superpixel_ros", *words)
        with ros_session():
            watcher = Watcher(children, is_ring)
            mark_segments()
            print(report(*watcher.measure(arguments.seconds)), flush=True)
            picture = watcher.picture()
    arguments.output.write_bytes(cv2.imencode(arguments.output.suffix, picture)[1].tobytes())
    print(f"{'Picture':13}{arguments.output}")
    return 0


def camera_words(arguments: argparse.Namespace, parameters: dict, namespace: str) -> list[str]:
    flags = vars(arguments) | {"size": "x".join(map(str, arguments.size)) or None}
    names = "rate", "scene", "size", "topic", "depth_topic"
    words = [f"{flag_name(name)}={flags[name]}" for name in names if flags[name] is not None]
    words += [flag_name(name) for name in ("use_depth", "depth_aligned") if parameters.get(name)]
    words += [str(arguments.source.absolute())] if arguments.source else []
    words += ["--loop", "--restamp", "--wait=inf", "--ros-args", "-r", f"__ns:={namespace}"]
    return ["camera", *words]
