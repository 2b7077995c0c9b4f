"""The headline: times beside fast-slic's, and where each millisecond goes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.baseline import fast_slic
from benchmarks.frames import FULL_HD, QVGA, VGA, body_mask, data_parser, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter, segment

REGIONS = 1000
ROUNDS = 15
LABELS = {"graph": False}
CASES = {
    "plant, labels": LABELS,
    "plant, labels and graph": {},
    "plant, refine=False": {**LABELS, "refine": False},
    "snic, labels": {**LABELS, "algorithm": "snic"},
    "cici, labels": {**LABELS, "algorithm": "cici"},
    "ssce, labels": {**LABELS, "algorithm": "ssce"},
}
STAGES = ("decode", "features", "partition", "refine", "labels", "graph")


def stream(**options: object) -> Segmenter:
    return Segmenter(n_segments=REGIONS, **options)


def in_turns(one: Callable, other: Callable, frames: list[np.ndarray]) -> tuple[float, float]:
    """Time two methods alone, so that neither gains from a third having warmed the caches."""
    first, second = typical_ms({"one": one, "other": other}, frames, ROUNDS).values()
    return first, second


def speed_rows(sizes: list[list[np.ndarray]]) -> Iterator[list[object]]:
    peer = partial(fast_slic, n_segments=REGIONS)
    methods = {name: stream(**options) for name, options in CASES.items()}
    methods["`segment()`, labels"] = partial(segment, n_segments=REGIONS, **LABELS)
    for name, method in methods.items():
        times = (in_turns(method, peer, frames) for frames in sizes)
        yield [name, *(cell for ms, peer_ms in times for cell in (ms, peer_ms / ms))]


def ratio_rows(sizes: list[list[np.ndarray]]) -> Iterator[list[object]]:
    pairs = {
        "Time with the graph ÷ without": ({}, LABELS),
        "threads=1 ÷ threads=2": ({}, {"threads": 2}),
        "The same, labels only": (LABELS, {**LABELS, "threads": 2}),
    }
    for name, (one, other) in pairs.items():
        times = (in_turns(stream(**one), stream(**other), frames) for frames in sizes)
        yield [name, *(first / second for first, second in times)]
    masked = (partial(stream(), mask=body_mask(frames[0].shape[1::-1])) for frames in sizes)
    times = (in_turns(each, stream(), frames) for each, frames in zip(masked, sizes, strict=True))
    yield ["A body mask ÷ none", *(first / second for first, second in times)]


def stage_row(frames: list[np.ndarray]) -> list[object]:
    """For scale, also time NumPy reading each byte of the frame and writing each label."""
    segmenter, labels = stream(), np.empty(frames[0].shape[:2], np.uint16)
    stages = [segmenter(frame).stats.stages_ms for frame in frames * ROUNDS]
    copy_ms = typical_ms({"": lambda frame: labels.fill(frame.max())}, frames, ROUNDS)[""]
    medians = (f"{np.median([each[stage] for each in stages]):.2f}" for stage in STAGES)
    return ["{1}×{0}".format(*labels.shape), f"{copy_ms:.2f}", *medians]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    sizes = [timing_frames(data, size) for size in (QVGA, VGA, FULL_HD)]
    names = ["{1}×{0}".format(*frames[0].shape) for frames in sizes]
    print_table(
        "1000 regions",
        ["Method", *(cell for name in names for cell in (f"{name}, ms", "× fast-slic"))],
        speed_rows(sizes),
    )
    print_table("Ratios", ["", *names], ratio_rows(sizes))
    print_table("plant by stage, ms", ["Size", "Read and write", *STAGES], map(stage_row, sizes))


if __name__ == "__main__":
    main()
