"""Thin field lines with `line_width` and attention, and what both cost."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.baseline import matched_scores
from benchmarks.frames import FULL_HD, VGA, data_parser, load_samples, timing_frames
from benchmarks.planted import found, with_balls
from benchmarks.snic import labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import score

BACKGROUND, LINE = 0, 2  # ids in the soccer set


def soccer(**options: object) -> Segmenter:
    return Segmenter("soccer", budget_ms=0, **options)


def line_counts(labels: np.ndarray, truth: np.ndarray) -> list[int]:
    """Count line pixels in regions that are mostly line, and all of them: thin ones, then thick."""
    line = truth == LINE
    opened = cv2.morphologyEx(line.view(np.uint8), cv2.MORPH_OPEN, np.ones((4, 4), np.uint8))
    thick = cv2.dilate(opened, np.ones((3, 3), np.uint8)) > 0
    areas = np.bincount(labels.ravel())
    is_line = 2 * np.bincount(labels[line], minlength=len(areas)) > areas
    hits = [is_line[labels[line & part]] for part in (~thick, thick)]
    return [count for each in hits for count in (int(each.sum()), len(each))]


def line_rows(data: Path) -> Iterator[list[object]]:
    samples = load_samples(data / "soccer")
    planted = [with_balls(image, seed) for seed, (image, _) in enumerate(samples)]
    for name, segmenter in ("line_width=0", soccer(line_width=0)), ("preset", soccer()):
        for attends in False, True:
            counts, errors, balls = [], [], []
            for (image, truths), (frame, things) in zip(samples, planted, strict=True):
                field = truths[0] != BACKGROUND if attends else None
                labels = segmenter(image, attention=field).labels
                counts.append(line_counts(labels, truths[0]))
                errors.append(score(labels, truths).ue)
                balls += found(segmenter(frame, attention=field).labels, things)
            thin, all_thin, thick, all_thick = np.sum(counts, axis=0)
            recalls = thin / all_thin, thick / all_thick
            label = name + ", attention on the field" * attends
            yield [label, *recalls, f"{np.mean(errors):.4f}", f"{np.mean(balls):.1%}"]


def time_rows(data: Path) -> Iterator[list[object]]:
    for width, height in VGA, FULL_HD:
        weights = np.tile(np.linspace(1, 4, height, dtype=np.float32)[:, None], width)
        coarse, changing = weights[::16, ::16].copy(), soccer(line_width=0)

        def with_new_weights(frame: np.ndarray, stream=changing, weights=coarse) -> None:
            weights[0, 0] = 3 - weights[0, 0]
            stream(frame, attention=weights)

        methods = {
            "line_width=0": soccer(line_width=0),
            "preset": soccer(),
            "attention, unchanged, at full size": partial(soccer(line_width=0), attention=weights),
            "attention, new in each frame, at 1/16": with_new_weights,
        }
        times = typical_ms(methods, timing_frames(data, (width, height)), rounds=9)
        for name, ms in times.items():
            yield [f"{width}×{height}", name, ms, ms / times["line_width=0"]]


def photograph_rows(data: Path) -> Iterator[list[object]]:
    samples = load_samples(data / "bsds500" / "val")
    for width in 0, 8:
        scores = matched_scores(partial(labels_of, line_width=width), samples, 400)
        yield [f"line_width={width}", *score_cells(scores)]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    headings = ["Options", "Thin lines", "Thick lines", "UE", "Balls"]
    print_table("The soccer preset, without its deadline", headings, line_rows(data))
    print_table("Its time", ["Size", "Options", "ms", "Ratio"], time_rows(data))
    print_table("bsds500/val", ["Method", *SCORE_HEADINGS], photograph_rows(data))


if __name__ == "__main__":
    main()
