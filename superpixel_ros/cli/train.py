"""`superpixels train`: a classifier of regions, from a few labelled frames."""

import argparse
import json
import math
import os
import re
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from superpixel_ros.classes import NO_CLASS, Classifier
from superpixel_ros.cli.flags import add_file_flags, chosen_parameters, warn
from superpixel_ros.evaluation.labelled import ClassLabels
from superpixel_ros.evaluation.training import Lessons, fit
from superpixel_ros.images.encodings import decode, layout_of
from superpixel_ros.io.overlay import in_8bit_bgr, tinted
from superpixel_ros.io.staging import as_png, first_stranger, not_ours, write_together
from superpixel_ros.settings.model_file import FORMAT, MARK, OF_THE_RUN, is_model
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.parameters import library_options
from superpixel_ros.stream.files import depth_files

FOLDS = 3
SHOWN, SHOWN_WIDTH = 6, 640  # frames in the picture, and pixels across each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="Holds images/<id>.<ext> and their classes, labels/<id>.png.")
    output = "The model to write. The picture of its answers goes beside it, as a PNG."
    add("-o", "--output", type=Path, required=True, metavar="MODEL.json", help=output)
    unlabelled = "The value or #rrggbb of pixels with no label. Default: 255, and no colour."
    add("--unlabelled", type=value_or_colour, metavar="VALUE", help=unlabelled)
    add("--by-colour", action="store_true", help="Make each colour a class, in any label image.")
    depth = "Aligned depth, named as the images. With use_depth, the default is FOLDER/depth."
    add("--depth", type=Path, metavar="FOLDER", help=depth)
    add_file_flags(parser)


def value_or_colour(text: str) -> int | str:
    return text if re.fullmatch("#[0-9a-fA-F]{6}", text) else int(text)


def run(arguments: argparse.Namespace) -> int:
    model, picture = arguments.output, arguments.output.parent / f"{arguments.output.stem}.png"
    refuse_to_replace(model, picture, arguments.overwrite)
    labels = ClassLabels(arguments.folder, arguments.unlabelled, arguments.by_colour)
    given = chosen_parameters(arguments)
    depth = arguments.depth or (given.get("use_depth") and arguments.folder / "depth")
    options, paths = Options().changed(**library_options(given)), list(labels.files)
    if arguments.encoding:
        layout_of(arguments.encoding)
    depths = depth_files(paths, depth) if depth else {}
    lessons = Lessons(labels, depths, arguments.encoding, given)
    frames = [[lessons.samples(path)] for path in tqdm(paths, "Reading", disable=None, leave=False)]
    votes = np.concatenate([copies[0].votes for copies in frames])
    check_sizes(votes, labels)
    for path, copies in zip(tqdm(paths, "Augmenting", leave=False), frames, strict=True):
        copies += lessons.altered_samples(path)

    record: dict[str, Any] = {"type": MARK, "format": FORMAT, "frame": lessons.kind}
    record["options"] = {k: v for k, v in options.to_record().items() if k not in OF_THE_RUN}
    record |= {"features": lessons.features, "classes": labels.classes.tolist()}
    record["labelled_as"] = labels.names
    # Each frame is judged by a model that never saw it. The last fit, on all, is the one to keep.
    folds = min(FOLDS, len(frames)) if len(frames) > 1 else 0
    parts = [[each for at, each in enumerate(frames) if at % folds != k] for k in range(folds)]
    fitted = [record | {"layers": fit(x)} for x in tqdm([*parts, frames], "Fitting", leave=False)]
    judges = cycle(map(Classifier, fitted[: folds or 1]))
    answers = [next(judges)(each[0].features.T.copy(), lessons.features)[0] for each in frames]
    text = json.dumps(fitted[-1], allow_nan=False).encode() + b"\n"
    write_together([model, picture], [text, as_png(draw_answers(lessons, answers))])
    print_scores(votes, answers, labels)
    print(f"Wrote {model}, and its answers beside your labels to {picture}")
    return 0


def refuse_to_replace(model: Path, picture: Path, overwrite: bool) -> None:
    if picture == model:
        raise ValueError(f"{picture} is the name of the picture; end the model's in .json")
    for path in filter(os.path.lexists, (model, picture)):
        if first_stranger([path]) and not is_model(path):
            raise ValueError(not_ours(path))
        if not overwrite:
            raise ValueError(f"{path} exists; choose another output, or give --overwrite")


def check_sizes(votes: np.ndarray, labels: ClassLabels) -> None:
    """Warn of each class that is the largest in no region. It is an error if only one is left."""
    winners = np.unique(votes[votes.any(axis=1)].argmax(axis=1))
    for index in sorted({*range(len(labels.classes))} - {*winners}):
        line = (
            f"{labels.first_files[index]}: class {labels.names[index]} is too small for any "
            "region, so it will not be found; raise --n-segments or label more of it, and paint "
            "without anti-aliasing"
        )
        if len(winners) < 2:
            raise ValueError(line)
        warn(line)


def print_scores(votes: np.ndarray, answers: list[np.ndarray], labels: ClassLabels) -> None:
    is_answer = np.concatenate(answers)[:, None] == labels.classes
    right = (votes * is_answer).sum(axis=0)
    ious = right / np.maximum(votes.sum(axis=0) + votes.sum(axis=1) @ is_answer - right, 1)
    alone = "IoU on the only frame, which it was trained on; label another for a fair score"
    print("IoU on held-out frames" if len(answers) > 1 else alone)
    for number, name, iou in zip(labels.classes, labels.names, ious, strict=True):
        print(f"  class {number}{'' if name == str(number) else f' ({name})'}: {iou:.3f}")
    print(f"  mean: {ious.mean():.3f}")


def draw_answers(lessons: Lessons, answers: list[np.ndarray]) -> np.ndarray:
    """Return a row for each of a few frames: its labels on the left, its answers on the right."""
    rows, frames = [], list(zip(lessons.labels.files, answers, strict=True))
    for path, answer in frames[:: math.ceil(len(frames) / SHOWN)]:
        (image, encoding, result, *_), labelled = lessons.read(path)
        canvas = in_8bit_bgr(decode(image, encoding), result.stats.work.intensity)
        both = labelled, result.paint(answer.astype(np.uint8), NO_CLASS)
        row = np.hstack([tinted(canvas, classes) for classes in both])
        size = 2 * SHOWN_WIDTH, 1 + (len(row) - 1) * SHOWN_WIDTH // canvas.shape[1]
        rows.append(cv2.resize(row, size, interpolation=cv2.INTER_AREA))
    return np.vstack(rows)
