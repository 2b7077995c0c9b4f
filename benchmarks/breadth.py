"""The library across sizes, counts, contents, masks and outputs. Times include the graph."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.frames import FULL_HD, VGA, Size, body_mask, data_parser, load_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Result, Segmenter
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.settings.catalogue import ALGORITHMS

SIZES = ((160, 120), VGA, FULL_HD, (3840, 2160), (7680, 4320))
COUNTS = (10, 1000, 20_000)
REGIONS = 1000


def unseen_frame(data: Path, size: Size) -> np.ndarray:
    """Return a part of a panorama. Nothing planar was tuned on these."""
    return load_frames(data / "panorama" / "large", size, limit=1)[0]


def times_row(frame: np.ndarray, mask: np.ndarray | None = None, **options: object) -> list[object]:
    """Return each algorithm's time, or a dash where it refuses the options."""
    methods = {
        name: partial(Segmenter(algorithm=name, **{"n_segments": REGIONS, **options}), mask=mask)
        for name in ALGORITHMS
        if name != "ssce" or "projection" not in options
    }
    times = typical_ms(methods, [frame], rounds=3 if frame.size > 10**7 else 7)
    return [times.get(name, "–") for name in ALGORITHMS]


def size_rows(data: Path) -> Iterator[list[object]]:
    for size in SIZES:
        frame = unseen_frame(data, size)
        for count in COUNTS:
            yield ["{}×{}".format(*size), count, *times_row(frame, n_segments=count)]


def content_rows(data: Path, size: Size) -> Iterator[list[object]]:
    frame, random = unseen_frame(data, size), np.random.default_rng(0)
    depth = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32) / 32
    holes = cv2.resize(random.random((120, 160)), size) < 0.2
    cases = {
        "A photograph": times_row(frame),
        "Flat": times_row(np.full_like(frame, 90)),
        "Pure noise": times_row(random.integers(0, 256, frame.shape, np.uint8)),
        "Masked by a robot's body": times_row(frame, body_mask(size)),
        "Two fisheye circles": times_row(frame, image_circles=(0.25, 0.5, 0.4, 0.75, 0.5, 0.4)),
        "Depth with holes": times_row(np.where(holes, np.float32("nan"), depth)),
        "On the sphere": times_row(frame, projection="equirectangular", vertical_fov_deg=180),
        "`merge_threshold=0.03`": times_row(frame, merge_threshold=0.03),
        "`temporal`, still": times_row(frame, temporal=True),
    }
    for name, times in cases.items():
        yield ["{}×{}".format(*size), name, *times]


def transient_bytes(stream: Segmenter, frame: np.ndarray) -> tuple[int, Result]:
    """Return the most that a running stream allocates for one frame, and that frame's result."""
    stream(frame), stream(frame)
    tracemalloc.start()
    result = stream(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def memory_rows(data: Path) -> Iterator[list[object]]:
    for size in SIZES[1:]:
        frame = unseen_frame(data, size)
        runs = [
            transient_bytes(Segmenter(algorithm=a, n_segments=REGIONS), frame) for a in ALGORITHMS
        ]
        overlay = {"": partial(draw_overlay, result=runs[0][1])}
        overlay_ms = typical_ms(overlay, [decode(frame)], rounds=3)[""]
        yield ["{}×{}".format(*size), *(peak / 1e6 for peak, _ in runs), overlay_ms]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    print_table("Sizes and counts, ms", ["Size", "Regions", *ALGORITHMS], size_rows(data))
    print_table(
        "Contents and options at 1000 regions, ms",
        ["Size", "Case", *ALGORITHMS],
        (row for size in (VGA, FULL_HD) for row in content_rows(data, size)),
    )
    print_table(
        "MB that a running stream allocates in a frame, and the time to draw the overlay",
        ["Size", *ALGORITHMS, "Overlay, ms"],
        memory_rows(data),
    )


if __name__ == "__main__":
    main()
