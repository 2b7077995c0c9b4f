"""A video of a bag's overlays."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from superpixel_ros.bags.reader import Bag
from superpixel_ros.io.staging import Output
from superpixel_ros.settings.user_text import utf8_path

MARK = b"Written by superpixel_ros."
# By suffix: a codec that every build of OpenCV has, and the head of the container's padding
# element, which players pass over. OpenCV writes no metadata, so we append the mark in one.
CONTAINERS = {
    ".mp4": (b"mp4v", (8 + len(MARK)).to_bytes(4, "big") + b"free"),
    ".mkv": (b"mp4v", bytes([0xEC, 0x80 | len(MARK)])),
    ".avi": (b"MJPG", b"JUNK" + len(MARK).to_bytes(4, "little")),
}
RATE_SAMPLES = 30
USUAL_RATE, SLOWEST_RATE, FASTEST_RATE = 30.0, 1.0, 240.0  # Hz
SMALLEST_SIDE = 16  # one macroblock
PROBE_BYTES = 2**16  # more than a block of any usual file system


class OverlayVideo(Output):
    """Takes its size from the first picture, and scales later ones to it."""

    def __init__(self, path: Path, rate: float, overwrite: bool = False) -> None:
        self._suffix = path.suffix.lower()
        if self._suffix not in CONTAINERS:
            raise ValueError(f"the video {path} must end in one of {', '.join(CONTAINERS)}")
        super().__init__(path, overwrite)
        utf8_path(self._target.parent)
        self._codec, self._padding = CONTAINERS[self._suffix]
        self._writer = cv2.VideoWriter()
        self._rate, self._size, self._frames = rate, (0, 0), 0

    def write(self, picture: np.ndarray) -> None:
        height, width = picture.shape[:2]
        if not self._frames:
            self._open(width, height)
        if (width, height) != self._size:
            picture = cv2.resize(picture, self._size, interpolation=cv2.INTER_NEAREST)
        self._writer.write(picture)
        self._frames += 1

    def _finish(self) -> Path | None:
        self._writer.release()
        if not self._frames:
            return None
        check_written(self._file(), self._frames)
        with self._file().open("ab") as file:
            file.write(self._padding + MARK)
        return self._file()

    def _is_ours(self) -> bool:
        if not self._target.is_file():
            return False
        with self._target.open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - len(MARK)))
            return file.read() == MARK

    def _file(self) -> Path:
        return self._scratch / f"video{self._suffix}"

    def _open(self, width: int, height: int) -> None:
        # Codecs that halve the chroma need even sides.
        self._size = max(width + width % 2, SMALLEST_SIDE), max(height + height % 2, SMALLEST_SIDE)
        codec = int.from_bytes(self._codec, "little")  # its FourCC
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
