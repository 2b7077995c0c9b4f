"""The default settings beside fast-slic: labelled sets, balls, discs and photographs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.baseline import fast_slic, matched_scores
from benchmarks.frames import FULL_HD, HD, VGA, data_parser, load_frames, load_samples
from benchmarks.planted import clean_discs, found, with_balls, wrong_per_border_pixel
from benchmarks.snic import labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from superpixel_ros import segment
from superpixel_ros.evaluation.scores import explained_variation, mean_scores, score

REGIONS = 400
METHODS = {
    "fast-slic": fast_slic,
    "plant": labels_of,
    "plant, refine=False": partial(labels_of, refine=False),
    "plant, refine=False, downscale=1": partial(labels_of, refine=False, downscale=1),
    "snic": partial(labels_of, algorithm="snic"),
    "cici": partial(labels_of, algorithm="cici"),
    "ssce": partial(labels_of, algorithm="ssce"),
}
MIN_PRIORITY = 1e-6


def labelled_rows(folder: Path) -> Iterator[list[object]]:
    samples, peer = load_samples(folder), None
    for name, method in METHODS.items():
        scores = matched_scores(method, samples, REGIONS)
        peer = peer or scores
        yield [name, *score_cells(scores), scores.ue / peer.ue]
    asked = mean_scores(score(fast_slic(each, REGIONS), truths, each) for each, truths in samples)
    yield [f"fast-slic, simply asked for {REGIONS}", *score_cells(asked), asked.ue / peer.ue]


def detail_rows(data: Path) -> Iterator[list[object]]:
    pitches = load_frames(data / "soccer" / "images")
    planted = [with_balls(frame, seed) for seed, frame in enumerate(pitches)]
    discs = [[clean_discs(size, seed) for seed in range(5)] for size in (VGA, FULL_HD)]
    photographs = load_frames(data / "highres", FULL_HD)
    for name, method in METHODS.items():
        balls = [hit for frame, balls in planted for hit in found(method(frame, REGIONS), balls)]
        wrong = (
            np.mean(
                [wrong_per_border_pixel(method(image, count), truth) for image, truth in scenes]
            )
            for scenes in discs
            for count in (REGIONS, 1000)
        )
        explained = np.mean([explained_variation(method(each, 1000), each) for each in photographs])
        yield [name, f"{np.mean(balls):.1%}", *(f"{each:.3f}" for each in wrong), explained]


def priority_rows(data: Path) -> Iterator[list[object]]:
    def count(frame: np.ndarray) -> int:
        return segment(frame, n_segments=2000, min_priority=MIN_PRIORITY).count

    large, small = (load_frames(data / "highres", size) for size in (FULL_HD, HD))
    for index, frames in enumerate(zip(small, large, strict=True), 1):
        yield [f"Photograph {index}", *map(count, frames)]
    walls = (np.random.default_rng(0).normal(120, 2, each[0].shape) for each in (small, large))
    yield ["A blank wall, with noise", *(count(wall.astype(np.uint8)) for wall in walls)]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    headings = ["Method", *SCORE_HEADINGS, "UE ÷ fast-slic's"]
    print_table(
        "bsds500/val",
        headings,
        labelled_rows(data / "bsds500" / "val"),
    )
    print_table(
        "soccer",
        headings,
        labelled_rows(data / "soccer"),
    )
    discs = (f"Discs, {size}, {count}" for size in ("480p", "1080p") for count in (REGIONS, 1000))
    print_table(
        "Small balls found, wrong pixels per border pixel of clean discs, and EV of photographs",
        ["Method", "Balls", *discs, "EV, 1080p"],
        detail_rows(data),
    )
    print_table(
        f"Regions at min_priority={MIN_PRIORITY}",
        ["Scene", "1280×720", "1920×1080"],
        priority_rows(data),
    )


if __name__ == "__main__":
    main()
