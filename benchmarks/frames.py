"""Real frames from a data folder, at the sizes that the benchmarks need."""

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.evaluation.labelled import labelled_images, read_truth
from superpixel_ros.images.files import image_paths, read_image

Size = tuple[int, int]  # width, height
QVGA, VGA, HD, FULL_HD = (320, 240), (640, 480), (1280, 720), (1920, 1080)


class Sample(NamedTuple):
    """An image with its ground truths."""

    image: np.ndarray
    truths: list[np.ndarray]


def data_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that takes the data folder, as `data`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder; see docs/benchmarks.md")
    return parser


def load_frames(
    folder: Path, size: Size | None = None, limit: int | None = None
) -> list[np.ndarray]:
    """Read a folder's images in order of name; `limit` takes that many, evenly spread."""
    frames = [read_frame(path) for path in spread(image_paths(folder), limit)]
    return [resized(frame, size) for frame in frames] if size else frames


def load_samples(folder: Path, limit: int | None = None) -> list[Sample]:
    """Read a labelled folder; `limit` takes that many images, evenly spread."""
    return [
        Sample(read_frame(image), [read_truth(truth) for truth in truths])
        for image, truths in spread(list(labelled_images(folder).items()), limit)
    ]


def timing_frames(data: Path, size: Size) -> list[np.ndarray]:
    """Return bgr8 frames to time: a robot's up to 640×480, and shrunken photographs above."""
    if size[0] <= VGA[0]:
        return load_frames(data / "soccer" / "sequence_match", size, limit=10)
    return load_frames(data / "highres", size)


def read_frame(path: Path) -> np.ndarray:
    """Read an image as stored: grey or BGR, 8 or 16 bits."""
    return read_image(path)[0]


def resized(frame: np.ndarray, size: Size) -> np.ndarray:
    """Crop the middle of a frame to the size's shape, and scale it to that size."""
    height, width = frame.shape[:2]
    scale = min(width / size[0], height / size[1])
    kept_width, kept_height = round(size[0] * scale), round(size[1] * scale)
    left, top = (width - kept_width) // 2, (height - kept_height) // 2
    middle = frame[top : top + kept_height, left : left + kept_width]
    return cv2.resize(middle, size, interpolation=cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC)


def spread(items: list, limit: int | None) -> list:
    """Return at most `limit` items, evenly spaced."""
    kept = min(limit or len(items), len(items))
    return [items[index * len(items) // kept] for index in range(kept)]


def body_mask(size: Size) -> np.ndarray:
    """Return bools that hide a half disc at the bottom, as a robot's own body does."""
    rows, columns = np.indices(size[::-1])
    return np.hypot(rows - size[1], columns - size[0] / 2) > size[1] / 3
