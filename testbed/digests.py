"""Digests of labels and tables, which pin what `LABELS_VERSION` stands for.

`python -m testbed.digests` adds new cases to the pinned file. It replaces a digest only once the
version has risen.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros import Result, Segmenter
from superpixel_ros.pipeline.work import LABELS_VERSION
from superpixel_ros.settings.options import OPTIONS
from testbed.models import MODEL

PINNED = Path(__file__).parents[1] / "test" / "digests.json"
# Not those made from sines, whose last bits differ between machines.
EXACT_FIELDS = (
    *("u", "v", "area", "u_min", "v_min", "u_max", "v_max", "track", "age"),
    *("mean", "min", "max", "mean_r", "mean_g", "mean_b", "rgb"),
    *("source", "target", "length", "contrast", "depth", "depth_share", "band_mean"),
    *("class_id", "score"),
)


class Case(NamedTuple):
    options: dict[str, Any]
    frames: list[np.ndarray]
    encoding: str | None = None
    mask: np.ndarray | None = None
    is_cut: bool = False  # replayed with half of its work
    depth: np.ndarray | None = None
    coarsened: int = 0  # to so many regions
    attention: np.ndarray | None = None


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """Return 16 random bits for each number. Libraries' generators may change between releases."""
    bits = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits >> np.uint64(48)).astype(np.int64)


def film(height: int, width: int, count: int = 1) -> list[np.ndarray]:
    """Return noisy bgr8 views of discs on a slope. The camera rests, then pans; some discs move."""
    rows, columns = np.indices((height, width))
    frames = []
    for time in range(count):
        y, x = rows + 2 * max(time - 2, 0), columns + 5 * max(time - 2, 0)
        picture = np.dstack([40 + y * 90 // height, 60 + x * 70 // width, 90 + 0 * x])
        for disc, (v, u, size, *colour) in enumerate(scrambled(np.arange(360)).reshape(-1, 6)):
            u = u % width + 6 * time * (disc % 9 == 0)
            inside = (y - v % height) ** 2 + (x - u) ** 2 < (3 + size % (height // 7)) ** 2
            picture[inside] = 20 + np.array(colour) % 200
        noise = scrambled(np.arange(picture.size) + time * picture.size).reshape(picture.shape)
        frames.append((picture + noise % 7).astype(np.uint8))
    return frames


def cases() -> Iterator[tuple[str, Case]]:
    frames, large, sphere = film(243, 322, 6), film(600, 900), film(160, 320, 5)
    rows, columns = np.indices(frames[0].shape[:2])
    mask = (abs(rows - columns // 2 - 20) > 1) & ((rows - 240) ** 2 + (columns - 90) ** 2 > 4000)
    first, grey = frames[:1], frames[0][..., 1]
    on_sphere, merged = {"projection": "equirectangular"}, {"merge_threshold": 0.05}
    raised = scrambled(rows // 37 * 16 + (columns + rows // 3) // 51) % 5 * 90
    depth = ((3000 - 7 * rows - raised) * (scrambled(rows * 400 + columns) % 20 > 0)).astype("u2")
    weights = scrambled(np.arange(35)).reshape(5, 7) % 5
    for_each_algorithm = {
        "colour": Case({}, first),
        "grey": Case({}, [grey]),
        "large": Case({"n_segments": 1000, "threads": 2}, large),
        "unrefined": Case({"refine": False, "downscale": 1}, first),
        "masked": Case({}, first, mask=mask),
        "merged": Case(merged, first, mask=mask),
        "panorama": Case(on_sphere, sphere[:1]),
        "depth": Case({}, first, depth=depth),
        "depth in metres, masked": Case({}, first, mask=mask, depth=depth / np.float32(1000)),
        "attention": Case({}, first, mask=mask, attention=weights),
        "attention on a panorama": Case(on_sphere, sphere[:1], attention=weights),
        "cut": Case({}, first, is_cut=True),
        "cut and masked": Case({}, first, mask=mask, is_cut=True),
        "temporal": Case({"temporal": True, "n_segments": 150}, frames),
        "temporal, masked and merged": Case({"temporal": True, **merged}, frames, mask=mask),
        "temporal panorama": Case({"temporal": True, **on_sphere}, sphere),
    }
    for algorithm in OPTIONS["algorithm"].choices:
        for name, case in for_each_algorithm.items():
            if algorithm != "ssce" or "projection" not in case.options:
                options = {**case.options, "algorithm": algorithm}
                yield f"{algorithm}: {name}", case._replace(options=options)
    yield "dual fisheye", Case({"projection": "dual_fisheye"}, sphere[:1])
    yield "classes", Case({"classifier": MODEL}, first, mask=mask)
    yield "coarsened", Case({}, first, mask=mask, coarsened=30)
    yield "line_width", Case({"line_width": 8, "threads": 2}, large)
    yield "line_width, masked", Case({"line_width": 3}, first, mask=mask)
    yield "min_priority", Case({"min_priority": 1e-5, "temporal": True}, frames)
    deep = [frame[..., 1].astype(np.uint16) * 9 + np.uint16(29_000) for frame in frames[:3]]
    for frame in deep:
        frame[40:90, 60:130] += 6000
    holed = np.where(mask, deep[0], 0)
    yield "mono16", Case({}, deep)
    yield "thermal preset", Case({"preset": "thermal"}, deep[:1])
    yield "32FC1", Case({}, [frame * np.float32(0.125) for frame in deep])
    yield "16UC1", Case({}, [holed], "16UC1")
    yield "bgr16", Case({}, [frames[0].astype(np.uint16) * 16])
    yield "sparse depth", Case({}, first, depth=depth * (rows % 2 + columns % 3 == 0))
    yield "fourth band", Case({}, [np.dstack([frames[0], grey[::-1]])], mask=mask, depth=depth)
    yield "fourth band, deep", Case({}, [np.dstack([frames[0], deep[0][::-1]])], "16UC4")
    yield "bayer", Case({}, [grey], "bayer_rggb8")
    yield "yuyv", Case({}, [frames[0][..., :2]], "yuyv")
    yield "nv12", Case({"yuv_range": "full"}, [grey], "nv12")
    terms = {"adaptive_compactness": True, "texture_weight": 6}
    yield "snic's terms", Case({"algorithm": "snic", **terms}, first)


def digest(case: Case) -> str:
    segmenter, summed = Segmenter(**case.options), hashlib.sha256()
    for frame in case.frames:
        segment = partial(segmenter, depth=case.depth, attention=case.attention)
        result = segment(frame, case.encoding, case.mask)
        if case.is_cut:
            work = result.stats.work
            cut = replace(work, steps=work.steps // 2, passes=tuple(n // 2 for n in work.passes))
            result = segment(frame, case.encoding, case.mask, replay=cut)
        for array in exact_parts(result):
            summed.update(array.tobytes())
        if case.coarsened:
            summed.update(result.coarsen(case.coarsened).parents.tobytes())
    return summed.hexdigest()[:16]


def exact_parts(result: Result) -> Iterator[np.ndarray]:
    yield result.labels
    for table in result.regions, result.edges:
        yield from (table[name] for name in EXACT_FIELDS if name in table.dtype.names)


def main() -> None:
    pinned = json.loads(PINNED.read_text())
    digests = {name: digest(case) for name, case in cases()}
    changed = [name for name, old in pinned["digests"].items() if digests.get(name, old) != old]
    if changed and pinned["version"] >= LABELS_VERSION:
        sys.exit(f"labels have changed, so raise LABELS_VERSION first: {', '.join(changed)}")
    PINNED.write_text(json.dumps({"version": LABELS_VERSION, "digests": digests}, indent=2) + "\n")


if __name__ == "__main__":
    main()
