"""What depth adds to colour: accuracy on labelled RGB-D frames, and time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.frames import data_parser, read_frame
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import CameraModel, Segmenter, segment
from superpixel_ros.evaluation.labelled import labelled_images, read_truth
from superpixel_ros.evaluation.scores import score
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS

UNLABELLED = 0
FARTHEST_M = 20
KINECT = CameraModel(525, 525, 319.5, 239.5)


class RgbdSample(NamedTuple):
    image: np.ndarray
    depth: np.ndarray
    truth: np.ndarray


def load_set(folder: Path, prefix: str) -> list[RgbdSample]:
    return [
        RgbdSample(
            read_frame(path), read_frame(folder / "depth" / f"{path.stem}.png"), read_truth(truth)
        )
        for path, (truth,) in labelled_images(folder).items()
        if path.name.startswith(prefix)
    ]


def ue_and_co(labels: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    scores = score(np.where(truth == UNLABELLED, MASKED, labels), [truth])
    return scores.ue, scores.co


def quality_rows(folder: Path, algorithms: list[str]) -> Iterator[list[object]]:
    for prefix in "osd", "nyu":
        samples = load_set(folder, prefix)
        for algorithm in algorithms:
            segmenter = Segmenter(algorithm=algorithm, n_segments=400, graph=False)
            scores = np.array(
                [
                    [
                        ue_and_co(segmenter(image, depth=each).labels, truth)
                        for each in (None, depth)
                    ]
                    for image, depth, truth in samples
                ]
            )
            alone, both = scores.mean(axis=0)
            ue, co = both / alone
            yield [prefix, algorithm, alone[0], both[0], ue, co]


def sparse_rows(folder: Path) -> Iterator[list[object]]:
    """Thin the readings out, as registering them to a larger colour image does."""
    samples, segmenter = load_set(folder, "osd"), Segmenter(n_segments=400, graph=False)
    v, u = np.indices(samples[0].depth.shape)

    def ue(kept: np.ndarray | bool) -> float:
        labelled = ((segmenter(x.image, depth=x.depth * kept).labels, x.truth) for x in samples)
        return float(np.mean([ue_and_co(*pair)[0] for pair in labelled]))

    alone, dense = ue(False), ue(True)
    for one_in in 2, 4, 5, 9, 25:
        side = np.sqrt(one_in)
        on_grid = (v % side < 1) & (u % side < 1)
        at_random = np.random.default_rng(0).random(v.shape) < 1 / one_in
        yield [one_in, *((alone - ue(kept)) / (alone - dense) for kept in (on_grid, at_random))]


def floor_rows(folder: Path) -> Iterator[list[object]]:
    """Put an exact floor, 1 m below the camera, under each picture. Its true steps are 0."""
    samples = load_set(folder, "")
    for pitch_deg in 0, 15, 30, 45:
        steps = []
        for image, _, _ in samples:
            (height, width), pitch = image.shape[:2], np.radians(pitch_deg)
            camera = CameraModel(525, 525, width / 2, height / 2)
            down = (np.indices((height, width))[0] - height / 2) / 525
            inverse = np.cos(pitch) * down + np.sin(pitch)
            depth = np.rint(1000 / inverse.clip(1 / FARTHEST_M)) * (inverse > 1 / FARTHEST_M)
            result = segment(image, depth=depth.astype(np.uint16), camera=camera)
            seen, edges = result.regions["depth_share"] == 1, result.edges
            steps.append((edges["step"], seen[edges["source"]] & seen[edges["target"]]))
        step, is_seen = map(np.concatenate, zip(*steps, strict=True))
        yield [pitch_deg, 100 * np.nanmax(step), f"{np.isnan(step[is_seen]).mean():.2%}"]


def speed_rows(folder: Path) -> Iterator[list[object]]:
    samples = load_set(folder, "osd")[::4]
    whole, labels = Segmenter(n_segments=1000), Segmenter(n_segments=1000, graph=False)
    times = typical_ms(
        {
            "Labels and tables": lambda each: whole(each.image, camera=KINECT),
            "with depth": lambda each: whole(each.image, depth=each.depth, camera=KINECT),
            "Labels alone": lambda each: labels(each.image),
            "with depth, too": lambda each: labels(each.image, depth=each.depth),
        },
        samples,
        rounds=20,
    )
    names, ms = list(times), list(times.values())
    for name, alone, both in zip(names[::2], ms[::2], ms[1::2], strict=True):
        yield [name, alone, both, both / alone]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--algorithms", nargs="+", choices=list(ALGORITHMS), default=["plant"])
    arguments = parser.parse_args()
    folder = arguments.data / "rgbd"
    print_table(
        "400 regions, without unlabelled pixels. The constants were tuned on these frames",
        ["Set", "Algorithm", "UE, colour", "UE, depth", "Ratio", "CO ratio"],
        quality_rows(folder, arguments.algorithms),
    )
    print_table(
        "The fall in UE on osd from sparse depth, over that from dense depth",
        ["One reading in", "On a grid", "At random"],
        sparse_rows(folder),
    )
    print_table(
        f"Steps on an exact floor, seen up to {FARTHEST_M} m",
        ["Pitch, degrees", "Worst step, cm", "NaN between regions with depth"],
        floor_rows(folder),
    )
    print_table(
        "640×480, 1000 regions", ["Frame", "Colour, ms", "Depth, ms", "Ratio"], speed_rows(folder)
    )


if __name__ == "__main__":
    main()
