"""`superpixels train`: a classifier of regions, from a few labelled frames."""

import argparse
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from superpixel_ros.classes import NO_CLASS, Classifier, frame_kind
from superpixel_ros.cli.flags import add_option_flags, chosen_options, filed_parameters, warn
from superpixel_ros.cli.image import as_png, depth_files, first_stranger, marked
from superpixel_ros.evaluation.labelled import ClassLabels, labelled_images
from superpixel_ros.evaluation.training import (
    Example,
    Samples,
    augmented,
    fit,
    samples_of,
    segmented,
)
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.files import image_paths, read_image
from superpixel_ros.io.overlay import in_8bit_bgr, tinted
from superpixel_ros.io.staging import Output
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.segmenter import Segmenter
from superpixel_ros.settings.model_file import FORMAT, MARK, OF_THE_RUN, read_model

ALL_COPIES, MOST_COPIES = 480, 32  # altered ones: of all frames together, and of each
FOLDS = 3
SHOWN, SHOWN_WIDTH = 6, 640  # frames in the picture, and pixels across each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="Holds images/<id>.<ext> and their classes, labels/<id>.png.")
    output = "The model to write. The picture of its answers goes beside it, as a PNG."
    add("-o", "--output", type=Path, required=True, metavar="MODEL.json", help=output)
    unlabelled = "The value or #rrggbb of pixels with no label. Default: 255, and no colour."
    add("--unlabelled", type=value_or_colour, metavar="VALUE", help=unlabelled)
    depth = "Aligned depth, named as the images. With use_depth, the default is FOLDER/depth."
    add("--depth", type=Path, metavar="FOLDER", help=depth)
    add("--overwrite", action="store_true", help="Replace an earlier model and its picture.")
    add_option_flags(parser)


def value_or_colour(text: str) -> int:
    return int(text[1:], 16) if text.startswith("#") else int(text)


class OutputFile(Output):
    def __init__(self, path: Path, overwrite: bool, is_ours: Callable[[Path], bool]) -> None:
        self._check, self.content = is_ours, b""
        super().__init__(path, overwrite)

    def _is_ours(self) -> bool:
        return self._check(self.path)

    def _finish(self) -> Path | None:
        if not self.content:
            return None
        (written := self._scratch / "file").write_bytes(self.content)
        return written


def is_model(path: Path) -> bool:
    with suppress(ValueError):
        return bool(read_model(str(path)))
    return False


class Lessons:
    """A labelled folder, read one frame at a time."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        folder, depth = arguments.folder, arguments.depth
        self._files = labelled_images(folder)
        self.paths = image_paths(folder / "images")
        for path in self.paths:
            if len(found := self._files.get(path, ())) != 1:
                fault = f"{len(found)} label images" if found else f"no labels/{path.stem}.png"
                raise ValueError(f"{path} has {fault}; give it one, or move it out of the folder")
        self.labels = ClassLabels([file for (file,) in self._files.values()], arguments.unlabelled)
        if not depth and filed_parameters(arguments).get("use_depth"):
            depth = folder / "depth"
        self.depths = depth_files(self.paths, depth) if depth else {}
        for path in (path for path in self.paths if self.depths and path not in self.depths):
            raise ValueError(f"{path} has no depth in {depth}; add it, or move the image away")
        self.kind = frame_kind(decode(*read_image(self.paths[0])))

    def read(self, path: Path) -> Example:
        (image, encoding), (file,) = read_image(path), self._files[path]
        if (kind := frame_kind(decode(image, encoding))) != self.kind:
            first = f"{self.paths[0].name} is {self.kind}"
            raise ValueError(f"{path} is {kind}, and {first}; train on one kind of frame")
        if (classes := self.labels.read(file)).shape != image.shape[:2]:
            sizes = "{1}x{0}, and its image {3}x{2}".format(*classes.shape, *image.shape)
            raise ValueError(f"{file} is {sizes}; save labels at the image's size")
        return Example(image, classes, read_image(self.depths[path])[0] if self.depths else None)


def run(arguments: argparse.Namespace) -> int:
    picture_path = arguments.output.with_suffix(".png")
    if picture_path == arguments.output:
        raise ValueError(f"{picture_path} is the name of the picture; end the model's in .json")
    model = OutputFile(arguments.output, arguments.overwrite, is_model)
    picture = OutputFile(picture_path, arguments.overwrite, lambda at: not first_stranger([at]))
    segmenter, lessons = Segmenter(**chosen_options(arguments)), Lessons(arguments)
    options = {k: v for k, v in segmenter.options.to_record().items() if k not in OF_THE_RUN}
    segmenter.configure(budget_ms=0, graph=True, classifier="", temporal=False)
    labels = lessons.labels
    if len(labels.classes) < 2:
        found = f"only the class {labels.names[0]}" if labels.names else "no class"
        where = labels.first_files[0] if labels.names else arguments.folder / "labels"
        raise ValueError(f"{where}: the labels have {found}; label two or more (255 is no class)")

    frames, names = collect_samples(segmenter, lessons)
    check_sizes(frames, labels)
    record: dict[str, Any] = {"type": MARK, "format": FORMAT, "frame": lessons.kind}
    record |= {"depth": bool(lessons.depths), "options": options, "features": names}
    record |= {"classes": labels.classes.tolist(), "labelled_as": labels.names}
    # Each frame is judged by a model that never saw it. The last fit, on all, is the one to keep.
    folds = min(FOLDS, len(frames)) if len(frames) > 1 else 0
    parts = [[each for at, each in enumerate(frames) if at % folds != k] for k in range(folds)]
    fitted = [
        record | {"layers": fit(part)} for part in tqdm([*parts, frames], "Fitting", leave=False)
    ]
    judges = [Classifier(each) for each in fitted[: folds or 1]]
    answers = [
        judges[at % len(judges)](np.ascontiguousarray(copies[0].features.T), names)[0]
        for at, copies in enumerate(frames)
    ]
    with picture, model:
        picture.content = marked([as_png(draw_answers(segmenter, lessons, answers))])[0]
        model.content = json.dumps(fitted[-1], allow_nan=False).encode() + b"\n"
    print_scores(frames, answers, labels)
    print(f"Wrote {model.path}, and its answers beside your labels to {picture.path}")
    return 0


def collect_samples(
    segmenter: Segmenter, lessons: Lessons
) -> tuple[list[list[Samples]], tuple[str, ...]]:
    """Return the samples of each frame and then of its copies, and the features' names."""
    frames, classes, random = [], lessons.labels.classes, np.random.default_rng(0)
    copies = min(1 + ALL_COPIES // len(lessons.paths), MOST_COPIES)
    for path in tqdm(lessons.paths, "Segmenting", unit="frame", leave=False):
        example = lessons.read(path)
        try:
            result = segmented(segmenter, example)
            if not result.count:
                raise ValueError("every pixel is masked; move it out of the folder")
            valid = result.labels != MASKED
            altered = (augmented(segmenter, example, valid, random) for _ in range(copies))
            frames.append([samples_of(result, example.classes, classes)])
            frames[-1] += [samples_of(*each, classes) for each in altered]
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
    return frames, result.feature_names


def check_sizes(frames: list[list[Samples]], labels: ClassLabels) -> None:
    """Warn of each class that is the largest in no region. It is an error if only one is left."""
    votes = np.concatenate([copies[0].votes for copies in frames])
    winners = np.unique(votes[votes.any(axis=1)].argmax(axis=1))
    for index in sorted({*range(len(labels.classes))} - {*winners}):
        line = (
            f"{labels.first_files[index]}: class {labels.names[index]} is too small for any "
            "region, so it will not be found; raise --n-segments, or label more of it"
        )
        if len(winners) < 2:
            raise ValueError(line)
        warn(line)


def print_scores(
    frames: list[list[Samples]], answers: list[np.ndarray], labels: ClassLabels
) -> None:
    votes = np.concatenate([copies[0].votes for copies in frames])
    is_answer = np.concatenate(answers)[:, None] == labels.classes
    right = (votes * is_answer).sum(axis=0)
    ious = right / np.maximum(votes.sum(axis=0) + votes.sum(axis=1) @ is_answer - right, 1)
    alone = "IoU on the only frame, which it was trained on; label another for a fair score"
    print("IoU on held-out frames" if len(frames) > 1 else alone)
    for number, name, iou in zip(labels.classes, labels.names, ious, strict=True):
        print(f"  class {number}{'' if name == str(number) else f' ({name})'}: {iou:.3f}")
    print(f"  mean: {ious.mean():.3f}")


def draw_answers(segmenter: Segmenter, lessons: Lessons, answers: list[np.ndarray]) -> np.ndarray:
    """Return a row for each of a few frames: its labels on the left, its answers on the right."""
    rows = []
    for at in range(0, len(answers), -(-len(answers) // SHOWN)):
        example = lessons.read(lessons.paths[at])
        result = segmented(segmenter, example)
        canvas = in_8bit_bgr(decode(example.image, None), result.stats.work.intensity)
        both = example.classes, result.paint(answers[at].astype(np.uint8), NO_CLASS)
        row = np.hstack([tinted(canvas, classes) for classes in both])
        size = 2 * SHOWN_WIDTH, 1 + (len(row) - 1) * SHOWN_WIDTH // canvas.shape[1]
        rows.append(cv2.resize(row, size, interpolation=cv2.INTER_AREA))
    return np.vstack(rows)
