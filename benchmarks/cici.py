"""cici against plain SNIC on flat images, idea by idea, as the paper measures it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from benchmarks.baseline import matching_count
from benchmarks.frames import Sample, data_parser, load_samples
from benchmarks.snic import PLAIN_SNIC, labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from superpixel_ros.evaluation.scores import Scores, mean_scores, score

REGIONS = 340  # generated, where the paper claims 20% less UE than SNIC
CICI = {**PLAIN_SNIC, "algorithm": "cici"}
METHODS = {
    "SNIC": PLAIN_SNIC,
    "Fibonacci seeds only": {**CICI, "contour_seeding": False, "contour_distance": False},
    "IO-SNIC": {**CICI, "contour_distance": False},
    "DO-SNIC": {**CICI, "contour_seeding": False},
    "CICI": CICI,
}


def scored(sample: Sample, **keywords: Any) -> Scores:
    labels = matching_count(partial(labels_of, sample.image, **keywords), REGIONS)
    return score(labels, sample.truths, sample.image)


def row(name: str, scores: Scores, plain: Scores) -> list[object]:
    return [name, *score_cells(scores), f"{scores.ue / plain.ue - 1:+.1%}"]


def ablation_rows(samples: list[Sample]) -> Iterator[list[object]]:
    plain = None
    for name, options in METHODS.items():
        scores = mean_scores(scored(sample, **options) for sample in samples)
        plain = plain or scores
        yield row(name, scores, plain)


def drawn_contour_rows(samples: list[Sample]) -> Iterator[list[object]]:
    """Give cici the borders of each image's first ground truth, and score it on the others."""
    plain, drawn = [], []
    for image, (first, *others) in samples:
        borders = cv2.morphologyEx(first, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
        plain.append(scored(Sample(image, others), **PLAIN_SNIC))
        drawn.append(scored(Sample(image, others), **CICI, contours=borders))
    for name, scores in {"SNIC": plain, "CICI": drawn}.items():
        yield row(name, mean_scores(scores), mean_scores(plain))


def main() -> None:
    samples = load_samples(data_parser(__doc__).parse_args().data / "bsds500" / "val")
    headings = ["Method", *SCORE_HEADINGS, "UE against plain SNIC"]
    print_table(
        "cici, unrefined, on bsds500/val",
        headings,
        ablation_rows(samples),
    )
    print_table(
        "cici, unrefined, with one ground truth as its contours and scored on the others",
        headings,
        drawn_contour_rows(samples),
    )


if __name__ == "__main__":
    main()
