"""The deadline: how often it is kept, and what the time buys."""

import argparse
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.baseline import fast_slic
from benchmarks.frames import FULL_HD, HD, VGA, data_parser, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import explained_variation
from superpixel_ros.settings.catalogue import ALGORITHMS

REGIONS = 1000
FRAMES = 500
SCORED_EVERY = 25  # frames; odd, so that it meets each of two pictures
FLOOR_MS = 0.001
SHARES = (1.0, 0.6, 0.3, 0.2)
SIZES = {f"{width}x{height}": (width, height) for width, height in (VGA, HD, FULL_HD)}


def stream(algorithm: str, budget_ms: float) -> Segmenter:
    return Segmenter(algorithm=algorithm, n_segments=REGIONS, budget_ms=budget_ms)


def play(segmenter: Segmenter, frames: list[np.ndarray], count: int) -> tuple[np.ndarray, float]:
    """Return each frame's time as the caller sees it, and the mean explained variation."""
    times_ms = np.empty(count)
    explained = []
    for index in range(count):
        frame, started = frames[index % len(frames)], time.perf_counter()
        result = segmenter(frame)
        times_ms[index] = 1000 * (time.perf_counter() - started)
        if index % SCORED_EVERY == SCORED_EVERY - 1:
            explained.append(explained_variation(result.labels, frame))
    return times_ms, float(np.mean(explained))


def in_time_while_changing(
    algorithm: str, frames: list[np.ndarray], count: int, lowest_ms: float, highest_ms: float
) -> float:
    """Return the share of frames in time when each gets another budget, drawn at random."""
    segmenter, in_time = stream(algorithm, highest_ms), 0
    for index, budget_ms in enumerate(
        np.random.default_rng(0).uniform(lowest_ms, highest_ms, count)
    ):
        segmenter.configure(budget_ms=budget_ms)
        started = time.perf_counter()
        segmenter(frames[index % len(frames)])
        in_time += 1000 * (time.perf_counter() - started) <= budget_ms
    return in_time / count


def budget_rows(frames: list[np.ndarray], asked: argparse.Namespace) -> Iterator[list[object]]:
    scored = SCORED_EVERY * len(frames)
    for algorithm in asked.algorithms:
        floor, unlimited = stream(algorithm, FLOOR_MS), stream(algorithm, 0)
        methods = {
            "peer": lambda frame: fast_slic(frame, REGIONS),
            "floor": floor,
            "all": unlimited,
        }
        peer_ms, floor_ms, unlimited_ms = typical_ms(methods, frames).values()
        least, most = play(floor, frames, scored)[1], play(unlimited, frames, scored)[1]
        row: list[object] = [algorithm, floor_ms, unlimited_ms, peer_ms / floor_ms]
        for share in asked.shares:
            budget_ms = floor_ms + share * (unlimited_ms - floor_ms)
            times_ms, explained = play(stream(algorithm, budget_ms), frames, asked.frames)
            won = (explained - least) / (most - least)
            row.append(f"{np.mean(times_ms <= budget_ms):.2%}, {won:.0%}")
        lowest_ms = floor_ms + min(asked.shares) * (unlimited_ms - floor_ms)
        in_time = in_time_while_changing(algorithm, frames, asked.frames, lowest_ms, unlimited_ms)
        yield [*row, f"{in_time:.2%}"]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--frames", type=int, default=FRAMES, help="for each figure")
    parser.add_argument(
        "--shares",
        nargs="+",
        type=float,
        default=SHARES,
        help="0 is the floor's time, 1 that with no deadline",
    )
    parser.add_argument(
        "--algorithms", nargs="+", choices=list(ALGORITHMS), default=list(ALGORITHMS)
    )
    parser.add_argument("--size", choices=list(SIZES), default="1920x1080")
    asked = parser.parse_args()
    if asked.frames < 1 or asked.frames % (2 * SCORED_EVERY):
        parser.error(f"--frames must be a multiple of {2 * SCORED_EVERY}, to score pictures alike")
    frames = timing_frames(asked.data, SIZES[asked.size])
    Segmenter().warmup()
    print_table(
        f"{asked.size}: frames in time, and the share of explained variation gained over the floor",
        [
            "Algorithm",
            "Floor, ms",
            "No deadline, ms",
            "fast-slic ÷ floor",
            *map(str, asked.shares),
            "In time, budget changing",
        ],
        budget_rows(frames, asked),
    )


if __name__ == "__main__":
    main()
