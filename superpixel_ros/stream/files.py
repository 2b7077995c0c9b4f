"""A folder of images as a stream, with four output files for each."""

import os
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, count
from pathlib import Path

import numpy as np

from superpixel_ros.images.files import image_paths
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.staging import as_png, first_stranger, is_same_file, not_ours, write_together
from superpixel_ros.settings.user_text import user_path
from superpixel_ros.stream.processor import IN_COLOUR, Answer, FrameProcessor

# Threads. Deflating an image's PNGs takes several times as long as segmenting it.
ENCODERS = min(os.cpu_count() or 1, 4)
OUTPUTS = ("labels.png", "overlay.png", "regions.csv", "edges.csv")  # how their names end


def segment_files(
    processor: FrameProcessor,
    targets: Mapping[Path, list[Path]],
    depths: Mapping[Path, Path],
    encoding: str | None,
    draws_graph: bool,
    interruption: Interruption,
    warn: Callable[[str], None],
) -> Iterator[int]:
    """Write each image's outputs and yield its number of regions, until the end or a signal."""
    segmenter, options = processor.segmenter, processor.segmenter.options
    pending: deque[tuple[Path, int, list[Future[bytes]]]] = deque()
    if options.budget_ms:  # which neither loading kernels nor encoding may eat into
        segmenter.warmup()

    def write_all_but(newest: int) -> Iterator[int]:
        while len(pending) > newest and not interruption.status:
            source, regions, jobs = pending.popleft()
            interruption.is_held = True
            write_together(targets[source], [job.result() for job in jobs])
            yield regions

    with ThreadPoolExecutor(ENCODERS) as pool:
        for source in (each for each in targets if not interruption.status):
            if not (options.temporal or options.budget_ms):
                segmenter.reset()  # so that no image's labels depend on its neighbours
            if depths and source not in depths:
                warn(f"there is no depth for {source.name}; {IN_COLOUR}")
            try:
                frame = processor.process_file(source, encoding, depths.get(source))
            except ValueError as error:
                warn(f"{error}; {source.name} skipped")
                continue
            pending.append((source, frame.result.count, start_encoding(pool, frame, draws_graph)))
            yield from write_all_but(0 if options.budget_ms else ENCODERS - 1)
        yield from write_all_but(0)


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
