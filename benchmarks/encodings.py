"""Time and quality of one scene in each encoding, from a message's bytes to labels."""

from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks.encoders import ENCODINGS, YUV, encode, image_message
from benchmarks.frames import FULL_HD, VGA, Size, data_parser, load_samples, timing_frames
from benchmarks.tables import SCORE_HEADINGS, print_table, score_cells
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter, segment
from superpixel_ros.evaluation.scores import mean_scores, score
from superpixel_ros.images.stream import read_frame

EIGHT_BIT = [name for name in ENCODINGS if name in YUV or name[-1] == "8" or name[0] == "8"]
OTHERS = ["bgr8, padded rows", "mono16", "bgr16", "bayer_rggb16", "32FC1", "jpeg", "png"]
WITH_GRAPH = ["bgr8", "nv12", "yuyv", "bayer_rggb8", "bgr16", "bayer_rggb16"]
SEGMENTERS = {graph: Segmenter(n_segments=1000, graph=graph) for graph in (False, True)}
QUALITY_CASES = [
    *((name, 8) for name in ("bgr8", "yuyv", "nv12", "nv24", "bayer_rggb8", "mono8")),
    *((name, bits) for name in ("bgr16", "bayer_rggb16", "mono16") for bits in (10, 12, 14, 16)),
    ("32FC3", 32),
    ("32FC1", 32),
]


def message_of(frame: np.ndarray, name: str) -> SimpleNamespace:
    if name in ("jpeg", "png"):
        return SimpleNamespace(format=name, data=cv2.imencode(f".{name}", frame)[1].tobytes())
    encoding, _, padded = name.partition(",")
    return image_message(frame, encoding, padding=64 if padded else 0)


def labeller(frames: list[np.ndarray], name: str, graph: bool) -> Callable[[int], object]:
    messages = [message_of(frame, name) for frame in frames]
    return lambda index: SEGMENTERS[graph](*read_frame(messages[index]))


def times_ms(data: Path, size: Size, names: list[str], graph: bool) -> dict[str, float]:
    frames = timing_frames(data, size)[:3]
    methods = {name: labeller(frames, name, graph) for name in names}
    return typical_ms(methods, range(len(frames)), rounds=15 if size == VGA else 7)


def quality_rows(data: Path) -> Iterator[list[object]]:
    samples = load_samples(data / "bsds500" / "val", limit=10)
    for encoding, bits in QUALITY_CASES:
        scores = []
        for image, truths in samples:
            even = np.s_[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
            result = segment(encode(image[even], encoding, bits), encoding, graph=False)
            scores.append(score(result.labels, [truth[even] for truth in truths], image[even]))
        yield [encoding, bits, *score_cells(mean_scores(scores))]


def print_times(data: Path, names: list[str], graph: bool) -> None:
    small, large = (times_ms(data, size, names, graph) for size in (VGA, FULL_HD))
    print_table(
        f"Encodings: plant, 1000 regions, {'with the graph' if graph else 'labels only'}",
        ("Encoding", "640×480, ms", "× bgr8", "1920×1080, ms", "× bgr8"),
        (
            (
                name,
                small[name],
                small[name] / small["bgr8"],
                large[name],
                large[name] / large["bgr8"],
            )
            for name in small
        ),
    )


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    print_times(data, EIGHT_BIT + OTHERS, graph=False)
    print_times(data, WITH_GRAPH, graph=True)
    print_table(
        "Encodings: 400 regions on 10 images of bsds500/val",
        ("Encoding", "Bits used", *SCORE_HEADINGS),
        quality_rows(data),
    )


if __name__ == "__main__":
    main()
