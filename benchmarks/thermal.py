"""Infrared: ssce against plain SNIC, the thermal preset, warm targets, fires, and 16-bit speed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.baseline import fast_slic, matched_scores
from benchmarks.frames import Sample, data_parser, load_frames, load_samples
from benchmarks.planted import found, with_warm_targets
from benchmarks.snic import PLAIN_SNIC, labels_of
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.evaluation.scores import explained_variation
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.settings.parameter_files import read_preset
from testbed.hot_rooms import draw_room, photographed, with_fire, with_hot_patch

REGIONS = 150
PRESET = {
    name: value
    for name, value in read_preset("thermal").items()
    if name not in ("n_segments", "budget_ms")
}
SSCE = {"algorithm": "ssce"}
PAPER = {
    "plain SNIC": PLAIN_SNIC,
    "ssce, downscale=1, refine=False": {**SSCE, "downscale": 1, "refine": False},
    "ssce": SSCE,
    "ssce, merge_threshold=0.03": {**SSCE, "merge_threshold": 0.03},
}
CANDIDATES = {"preset": PRESET} | {name: {**PRESET, "algorithm": name} for name in ALGORITHMS}
HOT_ROOM_METHODS = {"preset": PRESET, "plant": {}}
TRIALS = 40


def grey_samples(folder: Path, limit: int | None = None) -> list[Sample]:
    return [
        Sample(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image, truths)
        for image, truths in load_samples(folder, limit)
    ]


def methods_of(named: dict[str, dict]) -> dict[str, partial]:
    return {name: partial(labels_of, **options) for name, options in named.items()}


def quality_rows(samples: list[Sample], methods: dict) -> Iterator[list[object]]:
    """The last column compares each method with the first."""
    first = None
    for name, method in methods.items():
        scores = matched_scores(method, samples, REGIONS)
        first = first or scores
        yield [name, *score_cells(scores), scores.ue / first.ue]


def stretched(raw: np.ndarray) -> np.ndarray:
    return cv2.normalize(raw, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def target_rows(raw: list[np.ndarray]) -> Iterator[list[object]]:
    planted = [with_warm_targets(frame, seed) for seed, frame in enumerate(raw)]
    peer = {"fast-slic": lambda frame, count: fast_slic(stretched(frame), count)}
    for name, method in (peer | methods_of(CANDIDATES)).items():
        hits = np.array([found(method(frame, 400), targets) for frame, targets in planted])
        yield [name, f"{hits.mean():.1%}", f"{hits[:, 0].mean():.1%}"]


def hot_room_trial(room: np.ndarray, seed: int, method: partial) -> tuple[bool, float]:
    """Tell whether a hot patch is found, and how many times more a fire leaves unexplained."""
    random = np.random.default_rng(seed)
    scene, patch = with_hot_patch(room, random)
    burning, fire = with_fire(room, random)
    outside = cv2.dilate(fire.view(np.uint8), np.ones((5, 5), np.uint8)) == 0  # and its blur
    calm = photographed(room, seed)
    without, beside = (
        1 - explained_variation(np.where(outside, method(frame, 400), MASKED), calm)
        for frame in (calm, photographed(burning, seed))
    )
    return found(method(photographed(scene, seed), 400), [patch])[0], beside / without


def hot_room_rows(raw: list[np.ndarray]) -> Iterator[list[object]]:
    backgrounds = {
        "drawn": [draw_room(np.random.default_rng([seed, 1])) for seed in range(TRIALS)],
        "real": [cv2.normalize(frame, None, 20, 28, cv2.NORM_MINMAX, cv2.CV_32F) for frame in raw],
    }
    for name, method in methods_of(HOT_ROOM_METHODS).items():
        for background, rooms in backgrounds.items():
            trials = [hot_room_trial(room, seed, method) for seed, room in enumerate(rooms)]
            hits, ratios = np.array(trials).T
            yield [name, background, f"{hits.mean():.1%}", np.median(ratios), ratios.max()]


def speed_rows(raw: list[np.ndarray]) -> Iterator[list[object]]:
    pairs = [(frame, stretched(frame)) for frame in raw]
    for count in REGIONS, 400, 1000:
        ssce, deep, plain = (
            Segmenter(algorithm=name, n_segments=count, graph=False)
            for name in ("ssce", "plant", "plant")
        )
        methods = {
            "fast-slic": lambda pair, count=count: fast_slic(pair[1], count),
            "ssce": lambda pair, ssce=ssce: ssce(pair[0]),
            "deep": lambda pair, deep=deep: deep(pair[0]),
            "plain": lambda pair, plain=plain: plain(pair[1]),
        }
        peer_ms, ssce_ms, deep_ms, plain_ms = typical_ms(methods, pairs).values()
        yield [count, peer_ms, ssce_ms, ssce_ms / peer_ms, deep_ms, deep_ms / plain_ms]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    raw = load_frames(data / "thermal" / "sequence_raw16")
    print_table(
        "ssce on grey bsds500/val",
        ["Method", *SCORE_HEADINGS, "UE ÷ plain SNIC's"],
        quality_rows(grey_samples(data / "bsds500" / "val"), methods_of(PAPER)),
    )
    print_table(
        "thermal",
        ["Method", *SCORE_HEADINGS, "UE ÷ fast-slic's"],
        quality_rows(
            grey_samples(data / "thermal"), {"fast-slic": fast_slic} | methods_of(CANDIDATES)
        ),
    )
    print_table(
        "Small warm objects with a region of their own, at 400 regions",
        ["Method", "All", "On the warmest surface"],
        target_rows(raw),
    )
    print_table(
        "Hot things in a room, at 400 regions",
        ["Method", "Room", "Patches found", "Unexplained beside a fire ÷ without", "At worst"],
        hot_room_rows(raw),
    )
    print_table(
        "Labels of raw 640×512 frames",
        ["Regions", "fast-slic, ms", "ssce, ms", "÷ fast-slic's", "plant, ms", "÷ on 8 bits"],
        speed_rows(raw[::4]),
    )


if __name__ == "__main__":
    main()
