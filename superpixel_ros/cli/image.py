"""`superpixels image`: labels, tables and an overlay for an image or a folder of images."""

import argparse
import os
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import cv2
import numpy as np

from superpixel_ros.cli.flags import (
    Item,
    add_offline_flags,
    chosen_options,
    chosen_parameters,
    warn,
    with_progress,
)
from superpixel_ros.images.encodings import layout_of
from superpixel_ros.images.files import image_paths
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.staging import (
    UNFINISHED,
    is_same_file,
    not_ours,
    replace_file,
    write_failure,
)
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.settings.topics import SIDE_FILES
from superpixel_ros.settings.user_text import user_path
from superpixel_ros.stream.processor import IN_COLOUR, Answer, FrameProcessor

# Threads. Deflating an image's PNGs takes several times as long as segmenting it.
ENCODERS = min(os.cpu_count() or 1, 4)
OUTPUTS = ("labels.png", "overlay.png", "regions.csv", "edges.csv")  # how their names end
# Our mark is a text chunk before the end of both PNGs. It lists the CRC of each of an image's
# outputs without it, so it also vouches for the tables, where a comment would upset CSV readers,
# and for no file that was edited since.
MARK = b"tEXtSoftware\0superpixel_ros "
PNG_END = 12  # bytes of the last chunk
MARKED_END = re.compile(rb".{4}%b([0-9a-f ]{1,35}).{4}(.{%d})\Z" % (MARK, PNG_END), re.DOTALL)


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
        for source, regions, jobs in read_ahead(started, ahead):
            if not interruption.status:
                interruption.is_held = True
                write_together(targets[source], [job.result() for job in jobs])
                counts.append(regions)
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
) -> Iterator[tuple[Path, Answer]]:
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


def read_ahead(items: Iterable[Item], ahead: int) -> Iterator[Item]:
    """Yield each item once `ahead` more have been made."""
    made: deque[Item] = deque()
    for item in items:
        made.append(item)
        if len(made) > ahead:
            yield made.popleft()
    yield from made


def start_encoding(pool: Executor, frame: Answer, graph: bool) -> list[Future[bytes]]:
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


def plan_targets(
    source: Path, folder: Path, overwrite: bool, read: Mapping[str, str | Path | None]
) -> dict[Path, list[Path]]:
    """Return each image's output files, or raise a ValueError if one of them is in the way.

    `read` has the other files that the command reads, by what they are.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output is a folder")
    targets = {
        image: [folder / f"{name}_{ending}" for ending in OUTPUTS]
        for image, name in output_names(image_paths(source)).items()
    }
    taken = []
    for files in targets.values():
        present = [file for file in files if os.path.lexists(file)]
        if stranger := first_stranger(present):
            raise ValueError(not_ours(stranger))
        taken += present
    for what, path in read.items():
        if path and any(is_same_file(user_path(path), file) for file in taken):
            raise ValueError(f"{path} is being read as the {what}; choose another folder")
    if taken and not overwrite:
        raise ValueError(f"{taken[0]} exists; choose another folder, or give --overwrite")
    earlier = set(map(os.path.realpath, taken))
    return {each: files for each, files in targets.items() if os.path.realpath(each) not in earlier}


def depth_files(images: list[Path], depth: Path) -> dict[Path, Path]:
    """Return each image's depth: the one file, or the folder's file of the same stem."""
    files = image_paths(depth)
    if not depth.is_dir():
        if len(images) > 1:
            raise ValueError(f"{depth} is one frame's depth; for a folder, give a folder of them")
        return dict.fromkeys(images, depth)
    by_stem: dict[str, list[Path]] = {}
    for file in files:
        by_stem.setdefault(folded(file.stem), []).append(file)
    found: dict[Path, Path] = {}
    for image in images:
        named = [f for f in by_stem.get(folded(image.stem), []) if not is_same_file(f, image)]
        if len(named) > 1:
            raise ValueError(
                f"{named[0]} and {named[1]} may both be {image.name}'s depth; keep one"
            )
        if named:
            found[image] = named[0]
    if not found:
        raise ValueError(f"no file in {depth} has an image's name; a.jpg takes the depth a.png")
    return found


def output_names(images: list[Path]) -> dict[Path, str]:
    """Name outputs by the image's stem, or else its whole name, or else that and a number."""
    claims = Counter(folded(name) for image in images for name in {image.stem, image.name})
    names, used = {}, set()
    for image in images:
        name = image.stem if claims[folded(image.stem)] == 1 else image.name
        numbered = (f"{name}_{number}" for number in count(2))
        unclaimed = (each for each in numbered if folded(each) not in claims)
        names[image] = next(each for each in chain([name], unclaimed) if folded(each) not in used)
        used.add(folded(names[image]))
    return names


def folded(name: str) -> str:
    """Return a name as a disk that ignores case sees it."""
    return unicodedata.normalize("NFC", name).casefold()


def marked(contents: list[bytes]) -> list[bytes]:
    """Return an image's outputs with our mark in the PNGs."""
    text = MARK + b" ".join(map(checksum, contents))
    chunk = (len(text) - len(b"tEXt")).to_bytes(4, "big") + text + crc32(text).to_bytes(4, "big")
    return [x[:-PNG_END] + chunk + x[-PNG_END:] if x[1:4] == b"PNG" else x for x in contents]


def first_stranger(files: list[Path]) -> Path | None:
    """Return the first of one image's outputs that no mark among them lists."""
    listed: list[bytes] = []
    for file in files:
        content = file.read_bytes() if file.is_file() else b""
        if mark := MARKED_END.search(content, max(0, len(content) - 256)):
            listed += mark[1].split()
            content = content[: mark.start()] + mark[2]
        if checksum(content) not in listed:
            return file
    return None


def checksum(content: bytes) -> bytes:
    return b"%08x" % crc32(content)


def write_together(targets: list[Path], contents: list[bytes]) -> None:
    """Replace all of an image's outputs, or none. Those past the end of `contents` are removed."""
    folder = targets[0].parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=UNFINISHED, dir=folder) as scratch:
            written = [Path(scratch, target.name) for target in targets[: len(contents)]]
            for file, content in zip(written, marked(contents), strict=True):
                file.write_bytes(content)
            for target in targets[len(contents) :]:
                target.unlink(missing_ok=True)  # Earlier tables would not fit the new labels.
            for file in written:
                replace_file(file, folder / file.name)
    except OSError as error:
        raise write_failure(targets[0], error) from error
