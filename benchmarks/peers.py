"""Ours beside other libraries' superpixels, in one run: time and quality in one table."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.baseline import matched_scores
from benchmarks.budget import play
from benchmarks.frames import FULL_HD, VGA, data_parser, load_samples, timing_frames
from benchmarks.peer_methods import PEERS
from benchmarks.plot import Point, save_plot
from benchmarks.snic import labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import explained_variation
from superpixel_ros.settings.catalogue import ALGORITHMS

TIMED_REGIONS, SCORED_REGIONS = 1000, 400
BUDGETS_MS = np.geomspace(1.5, 48, 16)


def timed_methods() -> dict[str, Callable]:
    ours = {
        name: Segmenter(algorithm=name, n_segments=TIMED_REGIONS, graph=False)
        for name in ALGORITHMS
    }
    peers = {name: lambda frame, run=run: run(frame, TIMED_REGIONS) for name, run in PEERS.items()}
    return ours | peers


def budget_curve(algorithm: str, frames: list[np.ndarray]) -> list[Point]:
    """Return the time taken and the variation explained under ever larger budgets."""
    options = {"algorithm": algorithm, "n_segments": TIMED_REGIONS, "graph": False}
    runs = (play(Segmenter(budget_ms=budget, **options), frames, 50) for budget in BUDGETS_MS)
    return [(float(np.median(times_ms)), explained) for times_ms, explained in runs]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--images", type=int, help="score only this many, which is quicker")
    parser.add_argument("--plot", type=Path, help="also draw speed against quality, as this file")
    arguments = parser.parse_args()
    samples = load_samples(arguments.data / "bsds500" / "val", arguments.images)
    robot, photographs = (timing_frames(arguments.data, size) for size in (VGA, FULL_HD))

    small, large = (typical_ms(timed_methods(), frames, 3) for frames in (robot[::3], photographs))
    methods = {name: partial(labels_of, algorithm=name) for name in ALGORITHMS} | PEERS
    scores = {
        name: matched_scores(method, samples, SCORED_REGIONS, tries=3)
        for name, method in methods.items()
    }
    print_table(
        "Time for the labels of 1000 regions, and quality at 400 on bsds500/val",
        ["Method", "640×480, ms", "1920×1080, ms", *SCORE_HEADINGS],
        ([name, small[name], large[name], *score_cells(scores[name])] for name in methods),
    )
    if arguments.plot:
        curves = {name: budget_curve(name, photographs) for name in ALGORITHMS}
        for name, run in PEERS.items():
            kept = [explained_variation(run(each, TIMED_REGIONS), each) for each in photographs]
            curves[name] = [(large[name], float(np.mean(kept)))]
        errors = {name: [(small[name], scores[name].ue)] for name in methods}
        save_plot(arguments.plot, errors, curves)


if __name__ == "__main__":
    main()
