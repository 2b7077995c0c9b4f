"""snic on a halved frame against plain SNIC, as the paper compares them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.baseline import matched_scores
from benchmarks.frames import FULL_HD, VGA, data_parser, load_samples, timing_frames
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter, segment

PLAIN_SNIC = {"algorithm": "snic", "downscale": 1, "refine": False}
SCALES = {
    "plain SNIC": PLAIN_SNIC,
    "downscale=2, refine=False": {"algorithm": "snic", "downscale": 2, "refine": False},
    "downscale=2": {"algorithm": "snic", "downscale": 2},
}


def labels_of(image: np.ndarray, n_segments: int, **keywords: Any) -> np.ndarray:
    return segment(image, n_segments=n_segments, graph=False, **keywords).labels


def scale_rows(data: Path) -> Iterator[list[object]]:
    times = []
    for size in VGA, FULL_HD:
        streams = {
            name: Segmenter(n_segments=1000, graph=False, **options)
            for name, options in SCALES.items()
        }
        times.append(typical_ms(streams, timing_frames(data, size)))
    samples = load_samples(data / "bsds500" / "val")
    for name, options in SCALES.items():
        scores = matched_scores(partial(labels_of, **options), samples, 400)
        yield [name, *(each[name] for each in times), *score_cells(scores)]


def main() -> None:
    print_table(
        "snic: time for the labels of 1000 regions, and quality at 400 on bsds500/val",
        ["Method", "640×480, ms", "1920×1080, ms", *SCORE_HEADINGS],
        scale_rows(data_parser(__doc__).parse_args().data),
    )


if __name__ == "__main__":
    main()
