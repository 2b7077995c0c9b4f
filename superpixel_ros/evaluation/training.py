"""From labelled frames to a classifier. Only this module needs scikit-learn."""

import math
from collections.abc import Callable, Iterator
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
from superpixel_ros.images.stream import read_attention_file
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result
from superpixel_ros.stream.processor import Answer, FrameProcessor

PLAIN = {"budget_ms": 0, "graph": True, "classifier": "", "temporal": False}  # while training
ALL_COPIES, MOST_COPIES = 480, 32  # altered ones: of all frames together, and of each
MOST_TURN_DEG, ZOOMS = 20.0, (0.7, 1.45)
MOST_GAIN, MOST_TINT = 1.4, 1.06  # factors on all channels, and on each
HIDDEN_UNITS = (32, 16)
ROUNDS, ROUND_SAMPLES = 12, 50_000
BALANCE = 0.2  # At 0, classes are drawn as often as they occur, and at 1 equally often.
NOISE, DECAY = 0.5, 0.3  # for one frame; more frames need less of both against overfitting


class Samples(NamedTuple):
    """The regions of one segmented example."""

    features: np.ndarray
    areas: np.ndarray
    votes: np.ndarray  # regions × classes: its pixels that are labelled so


class Lessons:
    """The frames of a labelled folder, with their `depths` if any. They are read as needed."""

    kind = ""  # of every frame
    features: tuple[str, ...] = ()

    def __init__(
        self, labels: ClassLabels, depths: dict[Path, Path], encoding: str | None, parameters: dict
    ) -> None:
        for path in (path for path in labels.files if depths and path not in depths):
            raise ValueError(f"{path} has no depth; give it some, or move it out of the folder")
        self.labels, self._depths, self._encoding = labels, depths, encoding
        self._processor, self._random = FrameProcessor(parameters | PLAIN), np.random.default_rng(0)
        self._attention = read_attention_file(parameters.get("attention_file", ""))

    def read(self, path: Path) -> tuple[Answer, np.ndarray]:
        """Return a frame with its regions, and its classes, or raise a ValueError."""
        self._processor.segmenter.reset()  # The frames are no stream.
        try:
            frame = self._processor.process_file(path, self._encoding, self._depths.get(path))
        except ValueError as error:
            raise ValueError(f"{error}; mend {path}, or move it out of the folder") from error
        kind = frame_kind(decode(frame.image, frame.encoding), frame.depth is not None)
        if self.kind not in ("", kind):
            kinds = f"{path} is {kind}, and {next(iter(self.labels.files))} {self.kind}"
            raise ValueError(f"{kinds}; keep frames of one kind in the folder")
        self.kind, self.features = kind, frame.result.feature_names
        return frame, self.labels.read(path, frame.result.labels.shape)

    def samples(self, path: Path) -> Samples:
        frame, classes = self.read(path)
        if not (samples := self._samples(frame.result, classes)).votes.any():
            cure = "label some, or move the frame out of the folder"
            raise ValueError(f"{self.labels.files[path]} labels no pixel that counts; {cure}")
        return samples

    def altered_samples(self, path: Path) -> Iterator[Samples]:
        """Yield the samples of a frame's mirrored, turned, zoomed and re-exposed copies."""
        (frame, classes), segmenter = self.read(path), self._processor.segmenter
        picture = decode(frame.image, frame.encoding, segmenter.options.yuv_range)
        pixels, order = picture.values, "rgb" if picture.rgb else None  # No mosaic can be turned.
        valid, attention = frame.result.labels != MASKED, self._attention
        for _ in range(min(1 + ALL_COPIES // len(self.labels.files), MOST_COPIES)):
            moved = random_motion(valid.shape, segmenter.options.projection, self._random)
            image = moved(re_exposed(pixels, valid, self._random), cv2.INTER_LINEAR)
            if (kind := pixels.dtype).kind != "f":
                image = np.rint(image).clip(np.iinfo(kind).min, np.iinfo(kind).max)
            mask = None if valid.all() else moved(valid * np.uint8(255), cv2.INTER_LINEAR) == 255
            depth = None if frame.depth is None else moved(frame.depth, cv2.INTER_NEAREST)
            segmenter.reset()
            result = segmenter(image.astype(kind), order, mask, depth=depth, attention=attention)
            yield self._samples(result, moved(classes, cv2.INTER_NEAREST))

    def _samples(self, result: Result, classes: np.ndarray) -> Samples:
        cells = (result.labels.astype(np.intp) << 8 | classes)[result.labels != MASKED]
        pixels = np.bincount(cells, minlength=result.count << 8).reshape(-1, 256)
        return Samples(result.features(), pixels.sum(axis=1), pixels[:, self.labels.classes])


def random_motion(
    shape: tuple[int, ...], projection: str, random: np.random.Generator
) -> Callable[[np.ndarray, int], np.ndarray]:
    """Return a function that moves an image, given how to interpolate."""
    size = shape[1], shape[0]
    centre, zoom = random.uniform(0, size), np.exp(random.uniform(*np.log(ZOOMS)))
    motion = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(-1, 1) * MOST_TURN_DEG, zoom)
    if projection != "planar":  # Its pixels have fixed directions.
        motion = np.eye(2, 3)
    if random.random() < 0.5 and projection != "dual_fisheye":
        motion[0] = (0, 0, size[0] - 1) - motion[0]
    return lambda image, how: cv2.warpAffine(image, motion, size, None, how, cv2.BORDER_REFLECT)


def re_exposed(image: np.ndarray, valid: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The gain acts on what lies above the darkest values, as a thermal scene is far from 0."""
    black = np.float32(np.percentile(image[valid][:: 1 + valid.size // 10_000], 1))
    gain = MOST_GAIN ** random.uniform(-1, 1) * MOST_TINT ** random.uniform(-1, 1, image.shape[2:])
    return black + (image - black) * np.float32(gain)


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
