"""`superpixels image`: labels, tables and an overlay for an image or a folder of images."""

import argparse
from pathlib import Path

import numpy as np

from superpixel_ros.cli.flags import add_file_flags, chosen_parameters, progress, warn
from superpixel_ros.images.encodings import layout_of
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.settings.topics import SIDE_FILES
from superpixel_ros.stream.files import depth_files, plan_targets, segment_files
from superpixel_ros.stream.processor import FrameProcessor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="An image, or a folder of images.")
    add("-o", "--output", type=Path, required=True, metavar="OUT_DIR", help="The folder to fill.")
    depth = "Aligned depth, in whole millimetres or float metres. In a folder, named as the images."
    add("--depth", type=Path, metavar="IMAGE_OR_FOLDER", help=depth)
    add_file_flags(parser, "overlay_graph")


def run(arguments: argparse.Namespace) -> int:
    parameters = chosen_parameters(arguments)
    processor = FrameProcessor(parameters)
    if arguments.encoding:
        layout_of(arguments.encoding)
    read = {name.removesuffix("_file"): processor.settings[name] for name in SIDE_FILES}
    read["depth"] = arguments.depth
    targets = plan_targets(arguments.input, arguments.output, arguments.overwrite, read)
    depths = depth_files(list(targets), arguments.depth) if arguments.depth else {}
    drawing = arguments.encoding, parameters.get("overlay_graph", False)
    with Interruption() as interruption:
        written = segment_files(processor, targets, depths, *drawing, interruption, warn)
        counts = list(progress(written, len(targets)))
    if interruption.status:
        warn("interrupted; the outputs hold the images so far")
    if counts:
        regions = f"with {np.mean(counts):.0f} regions on average"
        print(f"Wrote {len(counts)} of {len(targets)} images to {arguments.output}, {regions}.")
    return interruption.status or int(len(counts) < len(targets))
