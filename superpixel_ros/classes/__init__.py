"""A class for each region, from a small neural network on its features."""

import json
import zlib
from typing import Any

import numpy as np

from superpixel_ros.images.picture import Picture
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.settings.model_file import model_options, read_model
from superpixel_ros.settings.user_text import cause_line

NO_CLASS = 255  # of a pixel that is unlabelled or masked
CLASS_FIELDS = ("class_id", np.uint32), ("score", np.float32)
LOWEST_LOGIT = -30.0  # below the best class's; a lower one adds nothing to a float32


class ModelWarning(UserWarning):
    """A frame is replayed with another classifier than it had."""


def frame_kind(picture: Picture) -> str:
    """Say what a frame's values are. A model knows only those that it was trained on."""
    return f"{picture.dtype} {'colour' if len(picture.shape) == 3 else 'grey'}"


class Classifier:
    """A multilayer perceptron with ReLU and softmax, from a model file's JSON."""

    def __init__(self, record: dict[str, Any], path: str = "") -> None:
        self.path, self.options = path, model_options(record)
        self.checksum = zlib.crc32(json.dumps(record, sort_keys=True).encode())
        self._kind, self._needs_depth = str(record["frame"]), bool(record["depth"])
        self._features = tuple(map(str, record["features"]))
        if not all(each in range(NO_CLASS) for each in record["classes"]):
            raise ValueError(f"its classes must be from 0 to {NO_CLASS - 1}")
        self._classes = np.array(record["classes"], np.uint32)
        self._layers = [
            (np.array(layer["weights"], np.float32), np.array(layer["biases"], np.float32))
            for layer in record["layers"]
        ]
        inputs = len(self._features)
        for weights, biases in self._layers:  # The kernels check no index.
            if weights.shape != (*biases.shape, inputs) or biases.ndim != 1:
                raise ValueError("the sizes of its layers do not fit together")
            if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
                raise ValueError("its weights must be finite")
            inputs = len(biases)
        if not (self._layers and self._features and 0 < inputs == len(self._classes)):
            raise ValueError("its last layer needs an output for each class")

    @classmethod
    def read(cls, path: str) -> "Classifier":
        """Load a model file, or raise a ValueError."""
        record = read_model(path)
        try:
            return cls(record, path)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            cause = f"it is damaged ({cause_line(error)}); train it again"
            raise ValueError(f"classifier {path}: {cause}") from error

    def check_frame(self, picture: Picture, has_depth: bool) -> None:
        """Raise a ValueError for a frame of another kind. Depth that it never saw does no harm."""
        if (kind := frame_kind(picture)) != self._kind or (self._needs_depth and not has_depth):
            trained = self._kind + " frames" + " with depth" * self._needs_depth
            given = kind + " without depth" * (self._needs_depth and not has_depth)
            raise ValueError(
                f"classifier {self.path} was trained on {trained}, and this one is {given}; "
                "train a model on such frames"
            )

    def __call__(self, values: np.ndarray, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Return each region's class and its probability, given features × regions."""
        if names != self._features:
            for name in sorted({*self._features} - {*names}):
                raise ValueError(f"classifier {self.path} needs the feature {name}; train it again")
            values = values[[names.index(name) for name in self._features]]
        for number, (weights, biases) in enumerate(self._layers, 1):
            inputs, values = values, np.empty((len(biases), values.shape[1]), np.float32)
            apply_layer(weights, biases, inputs, number < len(self._layers), values)
        best, scores = np.empty(values.shape[1], np.uint32), np.empty(values.shape[1], np.float32)
        choose_classes(values, self._classes, best, scores)
        return best, scores


@kernel
def apply_layer(
    weights: np.ndarray, biases: np.ndarray, inputs: np.ndarray, is_hidden: bool, sums: np.ndarray
) -> None:
    """Values are units × regions. Vectors then span regions, and no CPU reorders a sum."""
    whole = len(inputs) // 4 * 4  # Four inputs at a time save most of the stores.
    for unit in range(len(sums)):
        total, row = sums[unit], weights[unit]
        for region in range(len(total)):
            total[region] = biases[unit]
        for index in range(0, whole, 4):
            a, b, c, d = row[index], row[index + 1], row[index + 2], row[index + 3]
            p, q, r, s = inputs[index], inputs[index + 1], inputs[index + 2], inputs[index + 3]
            for region in range(len(total)):
                total[region] += (a * p[region] + b * q[region]) + (c * r[region] + d * s[region])
        for index in range(whole, len(inputs)):
            for region in range(len(total)):
                total[region] += row[index] * inputs[index, region]
        for region in range(len(total) * is_hidden):
            total[region] = total[region] if total[region] > 0 else np.float32(0)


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
