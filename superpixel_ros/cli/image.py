"""`superpixels image`: labels, tables and an overlay for an image or a folder of images."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from superpixel_ros.cli.flags import chosen_options
from superpixel_ros.cli.image_files import depth_files, plan_targets, write_together
from superpixel_ros.cli.offline import add_offline_flags, chosen_parameters, warn, with_progress
from superpixel_ros.images.encodings import layout_of
from superpixel_ros.io.depth_input import IN_COLOUR
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.processor import FrameProcessor
from superpixel_ros.io.side_inputs import SIDE_FILES
from superpixel_ros.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="An image, or a folder of images.")
    add("-o", "--output", type=Path, required=True, metavar="OUT_DIR", help="The folder to fill.")
    encoding = "What the files hold if not grey or colour, such as bayer_rggb8, or 16UC1 for depth."
    add("--encoding", help=encoding)
    depth = "Aligned depth, in whole millimetres or float metres. In a folder, named as the images."
    add("--depth", type=Path, metavar="IMAGE_OR_FOLDER", help=depth)
    add_offline_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    parameters = chosen_options(arguments) | chosen_parameters(arguments)
    processor = FrameProcessor(parameters)
    segmenter = processor.segmenter
    options = segmenter.options
    if arguments.encoding:
        layout_of(arguments.encoding)
    read = {name.removesuffix("_file"): processor.settings[name] for name in SIDE_FILES}
    read["depth"] = arguments.depth
    targets = plan_targets(arguments.input, arguments.output, arguments.overwrite, read)
    depths = depth_files(list(targets), arguments.depth) if arguments.depth else {}
    if options.budget_ms:
        segmenter.warmup()

    done = regions = 0
    sources = with_progress(targets, len(targets), "image")
    with Interruption() as interruption, closing(sources):
        for source in sources:
            if interruption.status:
                warn("interrupted; the outputs hold the images so far")
                break
            if not (options.temporal or options.budget_ms):
                segmenter.reset()  # so that no image's labels depend on its neighbours
            if depths and source not in depths:
                warn(f"{arguments.depth} has no depth for {source.name}; {IN_COLOUR}")
            try:
                processed = processor.process_file(source, arguments.encoding, depths.get(source))
            except ValueError as error:
                warn(f"{error}; {source.name} skipped")
                continue
            overlay = processed.overlay(parameters.get("overlay_graph", False))
            interruption.is_held = True
            write_together(targets[source], file_contents(processed.result, overlay))
            done, regions = done + 1, regions + processed.result.count
    if done:
        print(
            f"Wrote {done} of {len(targets)} images to {arguments.output}, "
            f"with {regions / done:.0f} regions on average."
        )
    return interruption.status or int(done < len(targets))


def file_contents(result: Result, overlay: np.ndarray) -> list[bytes]:
    """Return the labels, the overlay and, with the graph, the regions and the edges."""
    with ThreadPoolExecutor(1) as pool:  # Deflating the overlay takes as long as all the rest.
        drawn = pool.submit(as_png, overlay)
        labels, tables = as_png(result.labels), as_tables(result)
        return [labels, drawn.result(), *tables]


def as_png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def as_tables(result: Result) -> list[bytes]:
    if result.regions is None or result.edges is None:
        return []
    regions = {"label": np.arange(len(result.regions)), **columns_of(result.regions)}
    regions["rgb"] = regions["rgb"].view(np.uint32) & 0xFFFFFF
    return [as_csv(regions), as_csv(columns_of(result.edges))]


def columns_of(table: np.ndarray) -> dict[str, np.ndarray]:
    return {name: table[name] for name in table.dtype.names or ()}


def as_csv(columns: dict[str, np.ndarray]) -> bytes:
    """Give each number the fewest digits that read back as the same value."""
    texts = [
        column.astype(str).tolist() if column.dtype.kind == "f" else map(str, column.tolist())
        for column in columns.values()
    ]
    return "\n".join(map(",".join, [columns, *zip(*texts, strict=True), ()])).encode()
