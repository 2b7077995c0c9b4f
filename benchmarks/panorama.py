"""Superpixels on the sphere: the seam, quality, speed and memory."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from benchmarks.baseline import fast_slic, matching_count
from benchmarks.frames import data_parser, load_frames, load_samples
from benchmarks.snic import labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import mean_scores, score
from superpixel_ros.images.projection import latitudes

REGIONS = 500
SMALL, LARGE, HUGE = (1024, 512), (3840, 1920), (7680, 3840)
SPHERICAL = {
    name: {"algorithm": name, "projection": "equirectangular"} for name in ("plant", "snic", "cici")
}
METHODS = {"fast-slic": fast_slic} | {
    name: partial(labels_of, **options) for name, options in SPHERICAL.items()
}


def row_latitudes(labels: np.ndarray) -> np.ndarray:
    return latitudes(np.arange(len(labels)), len(labels), np.pi)


def all_panoramas(folder: Path, size: tuple[int, int] | None = None) -> list[np.ndarray]:
    return [
        frame
        for part in ("images", "unlabelled", "large")
        for frame in load_frames(folder / part, size)
    ]


def geometry_cells(method: Callable, frames: list[np.ndarray]) -> list[object]:
    """Return how much the seam shows, and how much the regions of a blank frame differ in size."""
    labellings = (method(frame, REGIONS) for frame in frames)
    cuts = sum((labels != np.roll(labels, 1, axis=1)).sum(axis=0) for labels in labellings)
    labels = method(np.full_like(frames[0], 128), REGIONS)
    region = np.unique(labels, return_inverse=True)[1].ravel()
    angles = np.bincount(region, np.repeat(np.cos(row_latitudes(labels)), labels.shape[1]))
    return [cuts[0] / cuts.mean(), f"{angles.std() / angles.mean():.0%}"]


def quality_rows(folder: Path) -> Iterator[list[object]]:
    samples, peer = load_samples(folder), None
    for name, method in METHODS.items():
        scores = []
        for image, truths in samples:
            labels = matching_count(partial(method, image), REGIONS)
            weights = np.cos(row_latitudes(labels))
            scores.append(score(labels, truths, image, row_weights=weights, wraps=True))
        mean = mean_scores(scores)
        peer = peer or mean
        yield [name, *score_cells(mean), mean.ue / peer.ue]


def speed_and_geometry_rows(folder: Path) -> Iterator[list[object]]:
    times = []
    for size, part, limit in (SMALL, "unlabelled", 7), (LARGE, "large", 3):
        streams = {"fast-slic": partial(fast_slic, n_segments=REGIONS)} | {
            name: Segmenter(n_segments=REGIONS, graph=False, **options)
            for name, options in SPHERICAL.items()
        }
        times.append(typical_ms(streams, load_frames(folder / part, size, limit)))
    frames = all_panoramas(folder, SMALL)
    for name, method in METHODS.items():
        yield [name, *(each[name] for each in times), *geometry_cells(method, frames)]


def memory_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def memory_row(name: str, small: np.ndarray) -> list[object]:
    """Run three huge frames, graph included. The peak counts the frame and two results."""
    segmenter = Segmenter(n_segments=REGIONS, **SPHERICAL[name])
    result = segmenter(small)
    idle = memory_bytes("VmRSS")
    frame = cv2.resize(small, HUGE, interpolation=cv2.INTER_CUBIC)
    for _ in range(3):
        result = segmenter(frame)
    used = memory_bytes("VmHWM") - idle
    return [name, result.stats.elapsed_ms, used / 1e6, used / frame.nbytes]


def memory_rows(folder: Path) -> Iterator[list[object]]:
    (small,) = load_frames(folder / "unlabelled", limit=1)
    for name in SPHERICAL:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            yield fresh_process.submit(memory_row, name, small).result()


def main() -> None:
    folder = data_parser(__doc__).parse_args().data / "panorama"
    print_table(
        "Quality by solid angle",
        ["Method", *SCORE_HEADINGS, "UE ÷ fast-slic's"],
        quality_rows(folder),
    )
    print_table(
        f"Time for the labels of {REGIONS} regions, and their geometry",
        ["Method", "1024×512, ms", "3840×1920, ms", "Seam", "Spread of solid angles"],
        speed_and_geometry_rows(folder),
    )
    print_table(
        "7680×3840 with the graph: time, and memory above the idle process",
        ["Method", "ms", "MB", "× frame"],
        memory_rows(folder),
    )


if __name__ == "__main__":
    main()
