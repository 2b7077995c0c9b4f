"""Print digests of the labels and tables that each algorithm gives a few short streams."""

import hashlib
import os
from collections.abc import Iterator

import cv2
import numpy as np

from superpixel_ros import Segmenter

HEIGHT, WIDTH = 240, 480
FRAMES = 3


def panning_frames() -> Iterator[np.ndarray]:
    """Yield shaded, noisy patches of colour. Integers only, so every platform draws the same."""
    random = np.random.RandomState(0)
    v, u = np.mgrid[:HEIGHT, :WIDTH]
    centres = random.randint(0, (HEIGHT, WIDTH), (60, 2))
    patch = np.argmin([(v - row) ** 2 + (u - column) ** 2 for row, column in centres], axis=0)
    scene = random.randint(0, 200, (len(centres), 3))[patch] + ((u + v) // 20)[..., None]
    for index in range(FRAMES):
        noise = random.randint(0, 16, scene.shape)
        yield (np.roll(scene, 3 * index, axis=1) + noise).astype(np.uint8)


def streams() -> Iterator[tuple[dict, list[np.ndarray]]]:
    """Yield the options of each stream, and its frames."""
    colour = list(panning_frames())
    thermal = [29000 + frame.sum(axis=2, dtype=np.uint16) for frame in colour]
    for algorithm in ("plant", "snic", "ssce", "cici"):
        yield {"algorithm": algorithm}, colour
        yield {"algorithm": algorithm}, thermal
        yield {"algorithm": algorithm, "temporal": True}, colour
        if algorithm != "ssce":
            yield {"algorithm": algorithm, "projection": "equirectangular"}, colour


def digest(array: np.ndarray) -> str:
    """Hash a table field by field, since the padding between fields is arbitrary."""
    columns = [array[name] for name in array.dtype.names] if array.dtype.names else [array]
    # The sign of a computed NaN is the CPU's choice.
    columns = [np.where(np.isnan(column), np.nan, column) for column in columns]
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()[:16]


cv2.setUseOptimized(os.environ.get("NUMBA_CPU_NAME") != "generic")
for options, frames in streams():
    segmenter = Segmenter(n_segments=200, **options)
    for frame in frames:
        result = segmenter(frame)
        digests = {part: digest(getattr(result, part)) for part in ("labels", "regions", "edges")}
        print(options, frame.dtype, digests, flush=True)
