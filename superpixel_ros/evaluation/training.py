"""From labelled frames to a classifier. Only this module needs scikit-learn."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from superpixel_ros.classes import frame_kind
from superpixel_ros.evaluation.labelled import ClassLabels
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.files import naming, read_image
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.options import Options

ALL_COPIES, MOST_COPIES = 480, 32  # altered ones: of all frames together, and of each
MOST_TURN_DEG, ZOOMS = 15.0, (0.8, 1.55)
MOST_GAIN, MOST_TINT = 1.5, 1.08  # factors on all channels, and on each
HIDDEN_UNITS = (32, 16)
ROUNDS, ROUND_SAMPLES = 12, 50_000
BALANCE = 0.2  # At 0, classes are drawn as often as they occur, and at 1 equally often.
NOISE, DECAY = 0.35, 0.1  # for one frame; more frames need less of both against overfitting


class Example(NamedTuple):
    """A frame with its labels."""

    image: np.ndarray
    classes: np.ndarray  # uint8; NO_CLASS where unlabelled
    depth: np.ndarray | None = None


class Samples(NamedTuple):
    """The regions of one segmented example."""

    features: np.ndarray
    areas: np.ndarray
    votes: np.ndarray  # regions × classes: its pixels that are labelled so


class Lessons:
    """The frames of a labelled folder, with their `depths` if any. They are read as needed."""

    kind = ""  # of every frame
    features: tuple[str, ...] = ()

    def __init__(self, labels: ClassLabels, depths: dict[Path, Path], options: Options) -> None:
        self.labels, self._depths, self._random = labels, depths, np.random.default_rng(0)
        plain = {"budget_ms": 0, "graph": True, "classifier": "", "temporal": False}
        self._segmenter = Segmenter(**vars(options) | plain)

    def read(self, path: Path) -> tuple[Example, Result]:
        """Return a frame and its regions, or raise a ValueError that names the file at fault."""
        image, _ = read_image(path)
        depth = read_image(self._depths[path])[0] if path in self._depths else None
        example = Example(image, self.labels.read(path, image.shape), depth)
        with naming(path):
            kind = frame_kind(decode(image, None), depth is not None)
            if self.kind not in ("", kind):
                raise ValueError(f"it is {kind}, and the first {self.kind}; train on one kind")
            if not (result := self._segmented(example)).count:
                raise ValueError("every pixel is masked; move it out of the folder")
        self.kind, self.features = kind, result.feature_names
        return example, result

    def samples(self, path: Path) -> Samples:
        return self._samples(*self.read(path))

    def altered_samples(self, path: Path) -> Iterator[Samples]:
        """Yield the samples of a frame's altered copies."""
        example, result = self.read(path)
        valid, projection = result.labels != MASKED, self._segmenter.options.projection
        for _ in range(min(1 + ALL_COPIES // len(self.labels.files), MOST_COPIES)):
            copy, mask = altered(example, valid, projection, self._random)
            yield self._samples(copy, self._segmented(copy, mask))

    def _segmented(self, example: Example, mask: np.ndarray | None = None) -> Result:
        self._segmenter.reset()  # The examples are no stream.
        return self._segmenter(example.image, mask=mask, depth=example.depth)

    def _samples(self, example: Example, result: Result) -> Samples:
        cells = (result.labels.astype(np.intp) << 8 | example.classes)[result.labels != MASKED]
        pixels = np.bincount(cells, minlength=result.count << 8).reshape(-1, 256)
        return Samples(result.features(), pixels.sum(axis=1), pixels[:, self.labels.classes])


def altered(
    example: Example, valid: np.ndarray, projection: str, random: np.random.Generator
) -> tuple[Example, np.ndarray | None]:
    """Return a mirrored, turned, zoomed and re-exposed copy, and its mask."""
    (height, width), image = valid.shape, example.image
    centre, zoom = random.uniform(0, (width, height)), np.exp(random.uniform(*np.log(ZOOMS)))
    motion = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(-1, 1) * MOST_TURN_DEG, zoom)
    if projection != "planar":  # Its pixels have fixed directions.
        motion = np.eye(2, 3)
    if random.random() < 0.5 and projection != "dual_fisheye":
        motion[0] = (0, 0, width - 1) - motion[0]

    def moved(image: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.warpAffine(image, motion, (width, height), None, how, cv2.BORDER_REFLECT)

    # The gain acts on what lies above the darkest values, as a thermal scene is far from 0.
    values = np.nan_to_num(image.astype(np.float32))
    black = np.float32(np.percentile(values[valid][:: 1 + valid.size // 10_000], 1))
    gain = MOST_GAIN ** random.uniform(-1, 1) * MOST_TINT ** random.uniform(-1, 1, image.shape[2:])
    values = black + (moved(values, cv2.INTER_LINEAR) - black) * np.float32(gain)
    if image.dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    depth = None if example.depth is None else moved(example.depth)
    mask = None if valid.all() else moved(valid * np.uint8(255), cv2.INTER_LINEAR) == 255
    return Example(values.astype(image.dtype), moved(example.classes), depth), mask


def fit(frames: list[list[Samples]]) -> list[dict[str, Any]]:
    """Return the layers of a network, given the samples of each frame's copies."""
    features, areas, votes = map(np.concatenate, zip(*chain(*frames), strict=True))
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    spread[spread < 1e-6] = 1  # A constant says nothing, and its rounding must not be magnified.
    features = ((features - mean) / spread).astype(np.float32)
    with threadpool_limits(1):  # BLAS would add in another order on another number of cores.
        layers = train_network(features, areas, votes, len(frames))
        if votes.shape[1] == 2:  # scikit-learn then has one output, for the second class.
            layers[-1] = np.pad(layers[-1], ((0, 0), (1, 0)))
        layers[-1][-1] += prior_shift(layers, features, areas, votes)
        layers[0][:-1] /= spread[:, None]
        layers[0][-1] -= mean @ layers[0][:-1]
    return [{"weights": short(each[:-1].T), "biases": short(each[-1])} for each in layers]


def train_network(
    features: np.ndarray, areas: np.ndarray, votes: np.ndarray, frames: int
) -> list[np.ndarray]:
    """Return each layer as inputs × outputs, with a last row of biases.

    Samples are drawn like labelled pixels, so a mixed region teaches each of its classes.
    """
    random, classes, rounds = np.random.default_rng(0), votes.shape[1], []
    chances = votes / np.sqrt(areas)[:, None]  # Small regions hold the thin things.
    chances = (chances / np.maximum(chances.sum(axis=0), 1) ** BALANCE).ravel()
    network = MLPClassifier(
        HIDDEN_UNITS, alpha=DECAY / frames, batch_size=250, learning_rate_init=0.005, random_state=0
    )
    for drawn in random.choice(chances.size, (ROUNDS, ROUND_SAMPLES), p=chances / chances.sum()):
        rows, answers = np.divmod(drawn, classes)
        noise = random.standard_normal((len(rows), features.shape[1]), np.float32)
        noisy = features[rows] + noise * (NOISE / math.sqrt(frames))
        network.partial_fit(noisy, answers, classes=np.arange(classes))
        rounds.append([*map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))])
    # A mean of the later rounds' weights lies nearer the optimum than any one of them.
    return [np.mean(each[ROUNDS // 2 :], 0, float) for each in zip(*rounds, strict=True)]


def prior_shift(
    layers: list[np.ndarray], features: np.ndarray, areas: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Return what to add to each class's logit, since scribbles favour the small classes.

    It is the ratio of a class's share of whole frames to its share of the labelled pixels, both by
    the network's own answers (Saerens and others, 2002). With whole labels it is 0.
    """
    for layer in layers:
        logits = features @ layer[:-1] + layer[-1]
        features = np.maximum(logits, 0)
    odds, ratio = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30)), np.ones(1)

    def shares(weights: np.ndarray, ratio: np.ndarray) -> np.ndarray:
        return np.average(odds * ratio / (odds * ratio).sum(axis=1, keepdims=True), 0, weights)

    labelled = shares(votes.sum(axis=1) / np.sqrt(areas), ratio)
    for _ in range(5):
        ratio = shares(np.sqrt(areas), ratio) / labelled
    return np.log(ratio)


def short(numbers: np.ndarray) -> Any:
    """Return lists of numbers with the fewest digits that read back as the same float32."""
    return numbers.astype(np.float32).astype(str).astype(float).tolist()
