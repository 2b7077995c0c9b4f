"""Classes from a few labelled frames, against scikit-image's trainable segmentation."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.frames import data_parser, read_frame
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.classes import NO_CLASS
from superpixel_ros.cli.main import main as superpixels
from superpixel_ros.evaluation.labelled import labelled_images, read_truth

STEP = 5  # Of each so many rows and columns, one is scored, and one trains scikit-image.
Frames = list[tuple[np.ndarray, np.ndarray]]  # images with their classes

pixel_features = partial(multiscale_basic_features, channel_axis=-1)
PEERS: dict[str, Callable] = {
    "forest": partial(RandomForestClassifier, 50, max_depth=10, random_state=0),
    "MLP": lambda: make_pipeline(
        StandardScaler(), MLPClassifier((32,), early_stopping=True, random_state=0)
    ),
}


def train(frames: Frames, folder: Path) -> Segmenter:
    """Run `superpixels train` in a new folder."""
    for part, images in zip(("images", "labels"), zip(*frames, strict=True), strict=True):
        (folder / part).mkdir(parents=True)
        for number, image in enumerate(images):
            cv2.imwrite(str(folder / part / f"{number}.png"), image)
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        if superpixels(["train", str(folder), "-o", str(folder / "m.json"), "--preset=soccer"]):
            raise RuntimeError(said.getvalue())
    return Segmenter(classifier=folder / "m.json")


def in_strokes(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Keep the labels under random strokes of a brush, until those cover a tenth of the frame."""
    brushed = np.zeros_like(classes)
    while brushed.mean() < 0.1:
        start = random.uniform(0, classes.shape[::-1])
        ends = np.array([start, start + random.uniform(-120, 120, 2)], np.int32)
        cv2.polylines(brushed, [ends], False, 1, 8)
    return np.where(brushed, classes, NO_CLASS).astype(np.uint8)


def sampled(image: np.ndarray) -> np.ndarray:
    return image[::STEP, ::STEP].reshape(-1, *image.shape[2:])


def mean_iou(answers: list[np.ndarray], frames: Frames) -> float:
    found, true = np.concatenate(answers), np.concatenate([sampled(x) for _, x in frames])
    found, true = found[true != NO_CLASS], true[true != NO_CLASS]
    pairs = ((found == each, true == each) for each in np.unique(true))
    return float(np.mean([(one & other).sum() / (one | other).sum() for one, other in pairs]))


def fit_peer(name: str, features: list[np.ndarray], frames: Frames) -> object:
    true = np.concatenate([sampled(classes) for _, classes in frames])
    return PEERS[name]().fit(np.concatenate(features)[true != NO_CLASS], true[true != NO_CLASS])


def quality_rows(frames: Frames, draws: int, folder: Path) -> Iterator[list[object]]:
    features = [sampled(pixel_features(image)).copy() for image, _ in frames]
    scores: dict[str, list[float]] = {}
    for draw in range(draws):
        random = np.random.default_rng(draw)
        order = random.permutation(len(frames))
        mixed, values = [frames[at] for at in order], [features[at] for at in order]
        lessons = {"5 frames": mixed[:5], "30 frames": mixed[:30]}
        lessons["5 frames, a tenth in strokes"] = [(x, in_strokes(y, random)) for x, y in mixed[:5]]
        for name, taught in lessons.items():
            ours, unseen = train(taught, folder / f"{name} {draw}"), mixed[len(taught) :]
            answers = [sampled(ours(image).class_image()) for image, _ in unseen]
            scores.setdefault(name, []).append(mean_iou(answers, unseen))
        for name in PEERS:
            peer = fit_peer(name, values[:5], mixed[:5])
            score = mean_iou([peer.predict(each) for each in values[5:]], mixed[5:])
            scores.setdefault(f"scikit-image's {name}, 5 frames", []).append(score)
    return ([name, np.mean(each), min(each), max(each)] for name, each in scores.items())


def time_rows(frames: Frames, folder: Path) -> Iterator[list[object]]:
    plain, images = Segmenter("soccer"), [image for image, _ in frames[5:15]]
    plain(images[0])
    started = time.perf_counter()
    ours = train(frames[:5], folder / "timed")
    yield ["Training on 5 frames", 1000 * (time.perf_counter() - started), ""]
    times = typical_ms({"A frame": plain, "With classes": ours}, images, rounds=25)
    features = [sampled(pixel_features(image)) for image, _ in frames[:5]]
    for name in PEERS:
        peer = fit_peer(name, features, frames[:5])

        def classify(image: np.ndarray, peer=peer) -> None:
            peer.predict((values := pixel_features(image)).reshape(-1, values.shape[2]))

        times |= typical_ms({f"scikit-image's {name}": classify}, images[:1], rounds=3)
    yield from ([name, ms, ms / times["A frame"]] for name, ms in times.items())


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--draws", type=int, default=5, help="of frames to train on; 0 only times")
    parser.add_argument("--frames", default="soccer/images/2019*", help="of a labelled folder")
    arguments = parser.parse_args()
    paths = sorted(arguments.data.glob(arguments.frames))
    truths = labelled_images(paths[0].parents[1])
    frames = [(read_frame(path), read_truth(truths[path][0])) for path in paths]
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        if arguments.draws:
            rows = quality_rows(frames, arguments.draws, Path(scratch))
            print_table("Mean IoU on unseen frames", ["Trained on", "Mean", "Least", "Most"], rows)
        print_table("Time", ["", "ms", "Frames"], time_rows(frames, Path(scratch)))


if __name__ == "__main__":
    main()
