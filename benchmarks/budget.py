"""The deadline at 1920×1080: how often it is kept, and what the time buys."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.baseline import fast_slic
from benchmarks.frames import FULL_HD, data_parser, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.algorithms.catalogue import ALGORITHMS
from superpixel_ros.evaluation.scores import explained_variation

REGIONS = 1000
FRAMES = 500
SCORED_EVERY = 25  # frames; odd, so that it meets each of an even number of pictures
FLOOR_MS = 0.001
SHARES = (1.0, 0.6, 0.3, 0.2)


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
    algorithm: str, frames: list[np.ndarray], lowest_ms: float, highest_ms: float
) -> float:
    """Return the share of frames in time when each gets another budget, drawn at random."""
    segmenter, in_time = stream(algorithm, highest_ms), 0
    for index, budget_ms in enumerate(
        np.random.default_rng(0).uniform(lowest_ms, highest_ms, FRAMES)
    ):
        segmenter.configure(budget_ms=budget_ms)
        started = time.perf_counter()
        segmenter(frames[index % len(frames)])
        in_time += 1000 * (time.perf_counter() - started) <= budget_ms
    return in_time / FRAMES


def budget_rows(frames: list[np.ndarray]) -> Iterator[list[object]]:
    scored = SCORED_EVERY * len(frames)
    for algorithm in ALGORITHMS:
        floor, unlimited = stream(algorithm, FLOOR_MS), stream(algorithm, 0)
        methods = {
            "peer": lambda frame: fast_slic(frame, REGIONS),
            "floor": floor,
            "all": unlimited,
        }
        peer_ms, floor_ms, unlimited_ms = typical_ms(methods, frames).values()
        least, most = play(floor, frames, scored)[1], play(unlimited, frames, scored)[1]
        row: list[object] = [algorithm, floor_ms, unlimited_ms, peer_ms / floor_ms]
        for share in SHARES:
            budget_ms = floor_ms + share * (unlimited_ms - floor_ms)
            times_ms, explained = play(stream(algorithm, budget_ms), frames, FRAMES)
            won = (explained - least) / (most - least)
            row.append(f"{np.mean(times_ms <= budget_ms):.1%}, {won:.0%}")
        lowest_ms = floor_ms + min(SHARES) * (unlimited_ms - floor_ms)
        yield [*row, f"{in_time_while_changing(algorithm, frames, lowest_ms, unlimited_ms):.1%}"]


def main() -> None:
    frames = timing_frames(data_parser(__doc__).parse_args().data, FULL_HD)
    Segmenter().warmup()
    print_table(
        "Frames in time, and the share of explained variation gained over the floor",
        [
            "Algorithm",
            "Floor, ms",
            "No deadline, ms",
            "fast-slic ÷ floor",
            *map(str, SHARES),
            "In time, budget changing",
        ],
        budget_rows(frames),
    )


if __name__ == "__main__":
    main()
