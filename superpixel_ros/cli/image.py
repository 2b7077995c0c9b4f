"""`superpixels image`: labels, tables and an overlay for an image or a folder of images."""

import argparse
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from superpixel_ros.cli.flags import chosen_options
from superpixel_ros.cli.image_files import depth_files, plan_targets, write_together
from superpixel_ros.cli.offline import (
    Item,
    add_offline_flags,
    chosen_parameters,
    warn,
    with_progress,
)
from superpixel_ros.images.encodings import layout_of
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.settings.topics import SIDE_FILES
from superpixel_ros.stream.depth import IN_COLOUR
from superpixel_ros.stream.processor import FrameProcessor, ProcessedFrame

# Threads. Deflating an image's PNGs takes several times as long as segmenting it.
ENCODERS = min(os.cpu_count() or 1, 4)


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
    if arguments.encoding:
        layout_of(arguments.encoding)
    read = {name.removesuffix("_file"): processor.settings[name] for name in SIDE_FILES}
    read["depth"] = arguments.depth
    targets = plan_targets(arguments.input, arguments.output, arguments.overwrite, read)
    depths = depth_files(list(targets), arguments.depth) if arguments.depth else {}
    ahead, graph = ENCODERS - 1, parameters.get("overlay_graph", False)
    keep_freed_memory()
    if processor.segmenter.options.budget_ms:  # which neither loading nor encoding may eat into
        processor.segmenter.warmup()
        ahead = 0

    counts = []
    progress = with_progress(targets, len(targets), "image")
    with Interruption() as interruption, closing(progress), ThreadPoolExecutor(ENCODERS) as pool:
        sources = takewhile(lambda _: not interruption.status, progress)
        started = (
            (source, frame.result.count, start_encoding(pool, frame, graph))
            for source, frame in segmented(sources, depths, processor, arguments)
        )
        for source, count, jobs in read_ahead(started, ahead):
            if not interruption.status:
                interruption.is_held = True
                write_together(targets[source], [job.result() for job in jobs])
                counts.append(count)
    if interruption.status:
        warn("interrupted; the outputs hold the images so far")
    if counts:
        print(
            f"Wrote {len(counts)} of {len(targets)} images to {arguments.output}, "
            f"with {np.mean(counts):.0f} regions on average."
        )
    return interruption.status or int(len(counts) < len(targets))


def segmented(
    sources: Iterable[Path],
    depths: dict[Path, Path],
    processor: FrameProcessor,
    arguments: argparse.Namespace,
) -> Iterator[tuple[Path, ProcessedFrame]]:
    """Yield each image that can be segmented, and warn of the others."""
    segmenter, options = processor.segmenter, processor.segmenter.options
    for source in sources:
        if not (options.temporal or options.budget_ms):
            segmenter.reset()  # so that no image's labels depend on its neighbours
        if depths and source not in depths:
            warn(f"{arguments.depth} has no depth for {source.name}; {IN_COLOUR}")
        try:
            yield source, processor.process_file(source, arguments.encoding, depths.get(source))
        except ValueError as error:
            warn(f"{error}; {source.name} skipped")


def read_ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """Yield each item once `count` more have been made."""
    made: deque[Item] = deque()
    for item in items:
        made.append(item)
        if len(made) > count:
            yield made.popleft()
    yield from made


def start_encoding(pool: Executor, frame: ProcessedFrame, graph: bool) -> list[Future[bytes]]:
    """Return the labels, the overlay and, with the graph, the regions and the edges."""
    result = frame.result
    overlay = pool.submit(as_png, frame.overlay(graph))  # first, since it takes longest
    jobs = [pool.submit(as_png, result.labels), overlay]
    if result.regions is not None and result.edges is not None:
        regions = {"label": np.arange(len(result.regions)), **columns_of(result.regions)}
        regions["rgb"] = regions["rgb"].view(np.uint32) & 0xFFFFFF
        jobs += [pool.submit(as_csv, table) for table in (regions, columns_of(result.edges))]
    return jobs


def as_png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def columns_of(table: np.ndarray) -> dict[str, np.ndarray]:
    return {name: table[name] for name in table.dtype.names or ()}


def as_csv(columns: dict[str, np.ndarray]) -> bytes:
    """Give each number the fewest digits that read back as the same value."""
    texts = [
        column.astype(str).tolist() if column.dtype.kind == "f" else map(str, column.tolist())
        for column in columns.values()
    ]
    return "\n".join(map(",".join, [columns, *zip(*texts, strict=True), ()])).encode()
