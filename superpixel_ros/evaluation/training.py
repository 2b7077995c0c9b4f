"""From labelled frames to a classifier. Only this module needs scikit-learn."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from superpixel_ros.classes import NO_CLASS
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result
from superpixel_ros.segmenter import Segmenter

MOST_TURN_DEG, ZOOMS = 15.0, (0.8, 1.55)
MOST_GAIN, MOST_TINT = 1.5, 1.08  # factors on all channels, and on each
HIDDEN_UNITS = (32, 16)
ROUNDS, AVERAGED_ROUNDS, SAMPLES_PER_ROUND = 30, 15, 50_000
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


def segmented(segmenter: Segmenter, example: Example, mask: np.ndarray | None = None) -> Result:
    segmenter.reset()  # The examples are no stream.
    return segmenter(example.image, mask=mask, depth=example.depth)


def samples_of(result: Result, labelled: np.ndarray, classes: np.ndarray) -> Samples:
    """`classes` lists, in rising order, all that `labelled` may hold."""
    counts = (labelled != NO_CLASS) & (result.labels != MASKED)
    cells = result.labels[counts] * np.intp(len(classes)) + classes.searchsorted(labelled[counts])
    votes = np.bincount(cells, minlength=result.count * len(classes)).reshape(-1, len(classes))
    return Samples(result.features(), result.pool(counts, "count"), votes)


def augmented(
    segmenter: Segmenter, example: Example, valid: np.ndarray, random: np.random.Generator
) -> tuple[Result, np.ndarray]:
    """Segment a mirrored, turned, zoomed and re-exposed copy, and return its classes too."""
    height, width = valid.shape
    centre, zoom = random.uniform(0, (width, height)), np.exp(random.uniform(*np.log(ZOOMS)))
    motion = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(-1, 1) * MOST_TURN_DEG, zoom)
    if segmenter.options.projection != "planar":  # Its pixels have fixed directions.
        motion = np.eye(2, 3)
    if random.random() < 0.5 and segmenter.options.projection != "dual_fisheye":
        motion[0] = (0, 0, width - 1) - motion[0]

    def moved(image: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.warpAffine(image, motion, (width, height), None, how, cv2.BORDER_REFLECT)

    image = example.image
    # The gain acts on what lies above the darkest values, as a thermal scene is far from 0.
    values = np.nan_to_num(image.astype(np.float32))
    black = np.float32(np.percentile(values[valid][:: 1 + valid.size // 10_000], 1))
    gain = MOST_GAIN ** random.uniform(-1, 1) * MOST_TINT ** random.uniform(-1, 1, image.shape[2:])
    values = black + (moved(values, cv2.INTER_LINEAR) - black) * np.float32(gain)
    if image.dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    depth = None if example.depth is None else moved(example.depth)
    copy = Example(values.astype(image.dtype), moved(example.classes), depth)
    mask = None if valid.all() else moved(valid * np.uint8(255), cv2.INTER_LINEAR) == 255
    return segmented(segmenter, copy, mask), copy.classes


def fit(frames: list[list[Samples]]) -> list[dict[str, Any]]:
    """Return the layers of a network, given the samples of each frame's copies."""
    features, areas, votes = map(np.concatenate, zip(*chain(*frames), strict=True))
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    spread[spread < 1e-6] = 1  # A constant says nothing, and its rounding must not be magnified.
    features = ((features - mean) / spread).astype(np.float32)
    with threadpool_limits(1):  # BLAS would add in another order on another number of cores.
        rounds = list(train_network(features, areas, votes, len(frames)))
        # A mean of the last rounds' weights lies nearer the optimum than any one of them.
        layers = [np.mean(each, axis=0, dtype=float) for each in zip(*rounds, strict=True)]
        if votes.shape[1] == 2:  # scikit-learn then has one output, for the second class.
            layers[-1] = np.pad(layers[-1], ((0, 0), (1, 0)))
        layers[-1][-1] += prior_shift(layers, features, areas, votes)
        layers[0][:-1] /= spread[:, None]
        layers[0][-1] -= mean @ layers[0][:-1]
    return [{"weights": short(each[:-1].T), "biases": short(each[-1])} for each in layers]


def train_network(
    features: np.ndarray, areas: np.ndarray, votes: np.ndarray, frames: int
) -> Iterator[list[np.ndarray]]:
    """Yield the layers after each of the last rounds: inputs × outputs, and a row of biases.

    Samples are drawn like labelled pixels, so a mixed region teaches each of its classes.
    """
    random, classes = np.random.default_rng(0), votes.shape[1]
    chances = votes / np.sqrt(areas)[:, None]  # Small regions hold the thin things.
    chances /= np.maximum(chances.sum(axis=0), 1) ** BALANCE
    network = MLPClassifier(
        HIDDEN_UNITS, alpha=DECAY / frames, batch_size=250, learning_rate_init=0.005, shuffle=False
    ).set_params(random_state=0)
    drawn = random.choice(
        chances.size, (ROUNDS, SAMPLES_PER_ROUND), p=chances.ravel() / chances.sum()
    )
    noise = random.standard_normal((SAMPLES_PER_ROUND, features.shape[1]), np.float32)
    noise *= NOISE / math.sqrt(frames)
    for done, (rows, answers) in enumerate(zip(*np.divmod(drawn, classes), strict=True), 1):
        network.partial_fit(features[rows] + noise, answers, classes=np.arange(classes))
        if done > ROUNDS - AVERAGED_ROUNDS:
            yield [
                np.vstack(each) for each in zip(network.coefs_, network.intercepts_, strict=True)
            ]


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
