"""A class for each region, from a small neural network on its features."""

import json
import zlib
from itertools import pairwise
from typing import Any

import numpy as np

from superpixel_ros.images.picture import Picture
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.settings.model_file import stored_options

NO_CLASS = 255  # of a pixel that is unlabelled or masked
CLASS_FIELDS = ("class_id", np.uint32), ("score", np.float32)
LOWEST_LOGIT = -30.0  # below the best class's; a lower one adds nothing to a float32


class ModelWarning(UserWarning):
    """A frame is replayed with another classifier than it had."""


def frame_kind(picture: Picture, has_depth: bool) -> str:
    """Say what a frame's values are. A model knows only those that it was trained on."""
    channels = "colour" if len(picture.shape) == 3 else "grey"
    return f"{picture.dtype} {channels}{' with depth' * has_depth}"


class Classifier:
    """A multilayer perceptron with ReLU and softmax, from a model file's JSON."""

    def __init__(self, record: dict[str, Any], path: str = "") -> None:
        self.path, self.options = path, stored_options(record)
        self.checksum = zlib.crc32(json.dumps(record, sort_keys=True).encode())
        self._kind, self._features = str(record["frame"]), tuple(map(str, record["features"]))
        if not all(each in range(NO_CLASS) for each in record["classes"]):
            raise ValueError(f"its classes must be from 0 to {NO_CLASS - 1}")
        self._classes = np.array(record["classes"], np.uint32)
        self._layers = [
            (np.array(layer["weights"], np.float32), np.array(layer["biases"], np.float32))
            for layer in record["layers"]
        ]
        # The kernels check no index.
        sizes = [len(self._features), *(len(each[1]) for each in self._layers[:-1])]
        shapes = [((n, m), (n,)) for m, n in pairwise([*sizes, len(self._classes)]) if m and n]
        if not shapes or shapes != [(each[0].shape, each[1].shape) for each in self._layers]:
            raise ValueError("its layers do not fit its features and classes; train it again")
        if not all(np.isfinite(numbers).all() for each in self._layers for numbers in each):
            raise ValueError("its weights are not finite; train it again")
        self._layers = [(padded(weights), padded(biases)) for weights, biases in self._layers]

    def check_frame(self, picture: Picture, has_depth: bool) -> None:
        """Raise a ValueError for a frame of another kind. Depth that it never saw does no harm."""
        if self._kind not in (kind := frame_kind(picture, has_depth), frame_kind(picture, False)):
            cure = "give it depth, or " * (self._kind == frame_kind(picture, True))
            raise ValueError(
                f"classifier {self.path} is for frames of {self._kind}, and this one is {kind}; "
                f"{cure}train a model on such frames"
            )

    def __call__(self, values: np.ndarray, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Return each region's class and its probability, given features × regions."""
        if names != self._features:
            for name in sorted({*self._features} - {*names}):
                raise ValueError(f"classifier {self.path} needs the feature {name}; train it again")
            values = values[[names.index(name) for name in self._features]]
        return classify(self._layers, self._classes, values)


def padded(numbers: np.ndarray) -> np.ndarray:
    return np.pad(numbers, [(0, -size % 4) for size in numbers.shape])


def classify(
    layers: list[tuple[np.ndarray, np.ndarray]], classes: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    for number, (weights, biases) in enumerate(layers, 1):
        inputs, values = values, np.empty((len(biases), values.shape[1]), np.float32)
        apply_layer(weights, biases, inputs, number < len(layers), values)
    best, scores = np.empty(values.shape[1], np.uint32), np.empty(values.shape[1], np.float32)
    choose_classes(values[: len(classes)], classes, best, scores)
    return best, scores


@kernel
def apply_layer(
    weights: np.ndarray, biases: np.ndarray, inputs: np.ndarray, is_hidden: bool, sums: np.ndarray
) -> None:
    """Values are units × regions. Vectors then span regions, and no CPU reorders a sum.

    Taking two units and four inputs at a time saves most loads and stores, so the weights are
    padded with zeros to multiples of 4.
    """
    last = len(inputs) - 1
    for unit in range(0, len(sums), 2):
        one, other = sums[unit], sums[unit + 1]
        for region in range(len(one)):
            one[region], other[region] = biases[unit], biases[unit + 1]
        for i in range(0, weights.shape[1], 4):
            (a, b, c, d), (e, f, g, h) = weights[unit, i : i + 4], weights[unit + 1, i : i + 4]
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            for n in range(len(one)):
                p, q, r, s = inputs[i, n], inputs[j, n], inputs[k, n], inputs[m, n]
                one[n] += (a * p + b * q) + (c * r + d * s)
                other[n] += (e * p + f * q) + (g * r + h * s)
        for n in range(len(one) * is_hidden):
            one[n], other[n] = max(one[n], np.float32(0)), max(other[n], np.float32(0))


@kernel
def choose_classes(
    logits: np.ndarray, classes: np.ndarray, best: np.ndarray, scores: np.ndarray
) -> None:
    """Softmax. The C library's exp differs between CPUs, so this squares exp(x / 256) instead."""
    for region in range(len(best)):
        winner = 0
        for index in range(1, len(logits)):
            winner = index if logits[index, region] > logits[winner, region] else winner
        total = 0.0
        for index in range(len(logits)):
            x = max(LOWEST_LOGIT, np.float64(logits[index, region] - logits[winner, region])) / 256
            power = 1 + x * (1 + x * (0.5 + x * (1 / 6)))
            for _ in range(8):
                power *= power
            total += power
        best[region], scores[region] = classes[winner], 1 / total
