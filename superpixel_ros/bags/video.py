"""A video of a bag's overlays."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from superpixel_ros.bags.reader import Bag
from superpixel_ros.io.staging import Stage, write_failure

CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}  # those in every build of OpenCV
RATE_SAMPLES = 30
USUAL_RATE, SLOWEST_RATE, FASTEST_RATE = 30.0, 1.0, 240.0  # Hz
SMALLEST_SIDE = 16  # one macroblock
PROBE_BYTES = 2**16  # more than a block of any usual file system


class OverlayVideo:
    """Takes its size from the first picture, and scales later ones to it.

    Like a `BagWriter`, it is used in a `with` statement and has `is_complete` and `place`.
    """

    def __init__(self, path: Path, rate: float, overwrite: bool = False) -> None:
        if path.suffix.lower() not in CODECS:
            raise ValueError(f"the video {path} must end in one of {', '.join(CODECS)}")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} exists and is not a video; choose another name")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists; choose another name, or replace it with --overwrite")
        self.path, self.is_complete = path, True
        self.place: Path | None = None
        self._stage, self._rate, self._overwrite = Stage(path.resolve()), rate, overwrite
        self._writer = cv2.VideoWriter()
        self._size, self._frames = (0, 0), 0

    def __enter__(self) -> "OverlayVideo":
        return self

    def write(self, picture: np.ndarray) -> None:
        height, width = picture.shape[:2]
        if not self._frames:
            self._open(width, height)
        if (width, height) != self._size:
            picture = cv2.resize(picture, self._size, interpolation=cv2.INTER_NEAREST)
        self._writer.write(picture)
        self._frames += 1

    def __exit__(self, error_type: object, *_: object) -> None:
        self._writer.release()
        if not self._frames:
            self._stage.clear()
            return
        try:
            check_written(self._file(), self._frames)
        except OSError as error:
            self._stage.clear()
            raise write_failure(self.path, error) from error
        may_replace = self._overwrite and self.is_complete and not error_type
        self.place = self._stage.deliver(self._file(), may_replace)

    def _file(self) -> Path:
        return self._stage.path(f"video{self.path.suffix.lower()}")

    def _open(self, width: int, height: int) -> None:
        # Codecs that halve the chroma need even sides.
        self._size = max(width + width % 2, SMALLEST_SIDE), max(height + height % 2, SMALLEST_SIDE)
        codec = int.from_bytes(CODECS[self.path.suffix.lower()].encode(), "little")  # its FourCC
        if not self._writer.open(str(self._file()), codec, self._rate, self._size):
            raise OSError(f"cannot write a {width}x{height} video to {self.path}")


def check_written(path: Path, frames: int) -> None:
    """Raise an OSError if a video is cut short. OpenCV's writer reports no failure itself."""
    with path.open("ab") as file:  # If there is no room for more, the end may be missing.
        size = file.tell()
        file.write(bytes(PROBE_BYTES))
        file.truncate(size)
    video = cv2.VideoCapture(str(path))
    video.set(cv2.CAP_PROP_FORMAT, -1)  # Packets are counted without being decoded.
    found = sum(1 for _ in iter(video.grab, False))
    video.release()
    if found < frames:
        raise OSError(f"only {found} of its {frames} frames reached the disk")


def frame_rate(bag: Bag, topic: str) -> float:
    """Return the rate in Hz at which the topic's first messages were recorded."""
    times = [record.time for record in islice(bag.records([topic]), RATE_SAMPLES)]
    if len(times) < 2 or times[-1] <= times[0]:
        return USUAL_RATE
    rate = 1e9 * (len(times) - 1) / (times[-1] - times[0])
    return round(min(max(rate, SLOWEST_RATE), FASTEST_RATE), 2)
