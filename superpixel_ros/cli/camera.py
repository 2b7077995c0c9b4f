"""`superpixels camera`: publish frames as a camera driver would."""

import argparse
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from superpixel_ros.camera.calibration import read_camera_info
from superpixel_ros.cli.flags import count, positive
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.demo.sources import (
    SourceFrame,
    calibrated,
    calibrated_size,
    paced,
    scene_frames,
    source_frames,
)
from superpixel_ros.images.encodings import check_size
from superpixel_ros.io.staging import is_same_file
from superpixel_ros.ros.transport import mark_segments

SMALLEST_SIDE = 16  # pixels
DEPTH_SETTINGS = ("use_depth", "depth_aligned", "depth_tolerance_ms")  # for reading a bag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--rate", type=positive, metavar="HZ", help="Default: as recorded, or else 30.")
    add("--loop", action="store_true", help="Start again at the end. A lone image always repeats.")
    add("--frames", type=count, metavar="N", help="Stop after this many frames.")
    wait = "Hold the first frame until someone subscribes, for at most this long. Default: 5."
    add("--wait", type=float, default=5.0, metavar="SECONDS", help=wait)
    add("--restamp", action="store_true", help="Stamp a bag's frames with the present time.")
    add("--frame-id", default="camera", help="For frames not from a bag. Default: camera.")
    calibration = "Publish this file of camera_calibration's as camera_info. A file:// URL will do."
    add("--calibration-file", metavar="YAML", help=calibration)
    add("--ros-args", nargs=argparse.REMAINDER, default=[], help="Such as: -r image:=/cam/rgb")


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `chosen_frames` reads."""
    add = parser.add_argument
    add("source", nargs="?", type=Path, help="An image, folder, video, bag or /dev/videoN.")
    add("--scene", choices=SCENES, help="What to draw when there is no source. Default: soccer.")
    add("--size", type=size_in_pixels, default=(), metavar="WxH", help="Of a scene or a device.")
    add("--topic", help="The image topic to play, if a bag has several.")
    add("--depth-topic", metavar="TOPIC", help="A bag's aligned depth, to play on depth.")
    switch = partial(add, action="store_true", default=None)  # which leaves it to a preset
    switch("--use-depth", help="Find a bag's depth, as --preset rgbd does.")
    switch("--depth-aligned", help="Take depth as aligned, whatever its frame_id says.")


def size_in_pixels(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d+)[xX×](\d+)", text)
    try:
        if not sides or min(map(int, sides.groups())) < SMALLEST_SIDE:
            raise ValueError(f"must be like 640x480, and {SMALLEST_SIDE} or more a side: {text}")
        check_size(int(sides[1]), int(sides[2]), "a frame of")
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return int(sides[1]), int(sides[2])


def chosen_frames(
    arguments: argparse.Namespace, parameters: dict[str, Any], loop: bool
) -> Iterator[SourceFrame]:
    """Return the source's frames. Without one, `scene` is set to the one that suits the preset."""
    if arguments.source and arguments.scene:
        raise ValueError("give a source or a --scene, not both")
    if arguments.source:
        of_bag = {x: parameters[x] for x in DEPTH_SETTINGS if parameters.get(x) is not None}
        of_bag |= {"topic": arguments.topic, "depth_topic": arguments.depth_topic}
        return source_frames(arguments.source, loop, arguments.size, **of_bag)
    if arguments.depth_topic:
        raise ValueError("--depth-topic names a bag's topic; --scene rgbd draws depth")
    if arguments.topic:
        raise ValueError("--topic names a bag's topic; to rename ours: --ros-args -r image:=NAME")
    preset = parameters.get("preset")
    arguments.scene = arguments.scene or (preset if preset in SCENES else "soccer")
    return scene_frames(arguments.scene, arguments.size, arguments.rate)


def check_picture(arguments: argparse.Namespace, *suffixes: str) -> None:
    """Raise a ValueError if the output has another format, or would become one of the frames."""
    output, source = arguments.output, arguments.source
    if output.suffix.lower() not in suffixes:
        raise ValueError(f"the picture must be a {' or '.join(suffixes)} file, got {output}")
    if source and any(is_same_file(source, each) for each in (output, output.parent)):
        raise ValueError(f"{output} would change the source; name another picture with -o")


def run(arguments: argparse.Namespace) -> int:
    info = read_camera_info(arguments.calibration_file) if arguments.calibration_file else None
    if info and not arguments.size and (not arguments.source or arguments.source.is_char_device()):
        arguments.size = calibrated_size(info)
        check_size(*calibrated_size(info), "a calibration of")
    frames = chosen_frames(arguments, vars(arguments), arguments.loop)
    if info:
        frames = calibrated(frames, info)
    first = next(frames)  # A bad source is refused before ROS starts.
    from superpixel_ros.demo.publisher import CameraNode
    from superpixel_ros.ros.process import ros_session

    with suppress(KeyboardInterrupt), ros_session(arguments.ros_args):
        camera = CameraNode(arguments.frame_id, arguments.restamp, first)
        mark_segments()
        wanted = islice(chain([first], frames), arguments.frames)
        camera.play(paced(wanted, arguments.rate), arguments.wait)
    return 0
