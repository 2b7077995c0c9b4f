"""The outputs of `superpixels bag`, a ROS 2 bag and a video: readable however the run ends."""

import json
import re
import sqlite3
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from superpixel_ros.bags.paths import METADATA, storage_files
from superpixel_ros.bags.provenance import KEY, Origin, is_our_output, original_metadata
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import TYPES
from superpixel_ros.io.staging import Output
from superpixel_ros.settings.user_text import utf8_path

STORAGES = {
    "mcap": (StoragePlugin.MCAP, CompressionMode.STORAGE),
    "sqlite3": (StoragePlugin.SQLITE3, CompressionMode.MESSAGE),
}
MOST_PENDING = 6  # messages
VERSION = 8  # Version 9 spells QoS in a way that Humble cannot read.
# rosbags puts the path into a URI as it is, so these would make it write to another file.
URI_SYNTAX = re.compile(r"[#?]|%[0-9a-f]{2}", re.IGNORECASE)

MARK = b"Written by superpixel_ros."  # ends each of our videos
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


class BagWriter(Output):
    """A new bag folder. With the `origins` of its nodes' topics, it carries our mark."""

    def __init__(
        self, path: Path, storage: str, compress: bool, overwrite: bool, origins: dict[str, Origin]
    ) -> None:
        super().__init__(path, overwrite)
        utf8_path(self._target if storage == "sqlite3" else self._target.name)
        if storage == "sqlite3" and (found := URI_SYNTAX.search(str(self._target))):
            raise ValueError(f"an sqlite3 bag cannot have {found[0]} in its path, {self._target}")
        self._plugin, self._compression = STORAGES[storage]
        self._compress, self._origins = compress, origins
        self._writer: Writer | None = None
        self._opened = ExitStack()
        self._connections: dict[str, Any] = {}
        self._disk = ThreadPoolExecutor(1)  # so that the next frame does not wait for the file
        self._pending: deque[Future[Any]] = deque()

    def write(self, topic: str, time: int, message: Any) -> None:
        """Add a message of the bag library, recorded at `time` nanoseconds."""
        kind = message.__msgtype__
        data = TYPES.serialize_cdr(message, kind)
        self._pending.append(self._disk.submit(self._append, topic, kind, time, data))
        if len(self._pending) > MOST_PENDING:
            self._pending[0].result()  # A job that failed stays, for `_finish` to report.
            self._pending.popleft()

    def _finish(self) -> Path | None:
        try:
            with self._disk:  # SQLite must be closed by the thread that opened it.
                self._disk.submit(self._close).result()
        except sqlite3.Error as error:
            raise OSError(error) from error
        return self._writer.path if self._writer else None

    def _is_free(self) -> bool:
        return super()._is_free() or (self._target.is_dir() and not any(self._target.iterdir()))

    def _is_ours(self) -> bool:
        try:
            (file,), metadata = storage_files(self._target), original_metadata(self._target)
            others = set(self._target.iterdir()) - {self._target / METADATA, file}
        except (OSError, ValueError):
            return False
        return is_our_output(metadata) and not others

    def _append(self, topic: str, kind: str, time: int, data: Any) -> None:
        writer = self._writer or self._open()
        if topic not in self._connections:
            self._connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
        writer.write(self._connections[topic], time, data)

    def _open(self) -> Writer:
        # The file is named after this folder, and `ros2 bag reindex` needs the number.
        path = self._scratch / f"{self._target.name}_0"
        writer = Writer(path, version=VERSION, storage_plugin=self._plugin)  # type: ignore[arg-type]
        if self._compress:
            writer.set_compression(self._compression, CompressionFormat.ZSTD)
        if self._origins:
            writer.set_custom_data(KEY, json.dumps(self._origins, allow_nan=False))
        self._writer = self._opened.enter_context(writer)
        return writer

    def _close(self) -> None:
        with self._opened:
            for job in self._pending:
                job.result()


class OverlayVideo(Output):
    """Takes its size from the first picture, and scales later ones to it."""

    def __init__(self, path: Path, rate: float, overwrite: bool) -> None:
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
