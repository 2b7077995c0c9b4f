"""Write a ROS 2 bag that is readable however the run ends, and never at the cost of other data."""

import os
import re
import sqlite3
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from superpixel_ros.bags.paths import METADATA, is_bag, storage_files
from superpixel_ros.bags.provenance import is_our_output, original_metadata
from superpixel_ros.bags.records import TYPES
from superpixel_ros.io.staging import Stage, is_empty_folder, write_failure

STORAGES = {
    "mcap": (StoragePlugin.MCAP, CompressionMode.STORAGE),
    "sqlite3": (StoragePlugin.SQLITE3, CompressionMode.MESSAGE),
}
MOST_PENDING = 6  # messages
VERSION = 8  # Version 9 spells QoS in a way that Humble cannot read.
# rosbags puts the path into a URI as it is, so these would make it write to another file.
URI_SYNTAX = re.compile(r"[#?]|%[0-9a-f]{2}", re.IGNORECASE)


class BagWriter:
    """A new bag folder. Use it in a `with` statement, after which `place` says where the bag is.

    With `overwrite`, an earlier output stays until the new one is closed. It stays for good after
    an exception, or if `is_complete` was cleared: the new bag then goes beside it. With no message,
    or when the disk fails, no bag is made.
    """

    def __init__(
        self,
        path: Path,
        storage: str = "mcap",
        compress: bool = False,
        overwrite: bool = False,
        custom_data: Mapping[str, str] | None = None,
    ) -> None:
        if obstacle := obstacle_at(path, overwrite):
            raise ValueError(obstacle)
        self.path, self.is_complete = path, True
        self.place: Path | None = None
        self._stage = Stage(path.resolve())
        if storage == "sqlite3" and (found := URI_SYNTAX.search(str(self._stage.target))):
            raise ValueError(f"an sqlite3 bag cannot have {found[0]} in its path, {path.resolve()}")
        self._plugin, self._compression = STORAGES[storage]
        self._compress, self._overwrite, self._custom_data = compress, overwrite, custom_data or {}
        self._writer: Writer | None = None
        self._opened = ExitStack()
        self._connections: dict[str, Any] = {}
        self._disk = ThreadPoolExecutor(1)  # so that the next frame does not wait for the file
        self._pending: deque[Future[Any]] = deque()

    def __enter__(self) -> "BagWriter":
        return self

    def write(self, topic: str, time: int, message: Any) -> None:
        """Add a message of the bag library, recorded at `time` nanoseconds."""
        kind = message.__msgtype__
        data = TYPES.serialize_cdr(message, kind)
        self._pending.append(self._disk.submit(self._append, topic, kind, time, data))
        if len(self._pending) > MOST_PENDING:
            self._pending[0].result()  # A job that failed stays, for `__exit__` to report.
            self._pending.popleft()

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            with self._disk:  # SQLite must be closed by the thread that opened it.
                self._disk.submit(self._close).result()
        except (OSError, sqlite3.Error) as error:
            self._stage.clear()
            raise write_failure(self.path, error) from error
        if self._writer:
            # Files may have been put there while the run went on.
            obstacle = obstacle_at(self.path, self._overwrite)
            is_complete = self.is_complete and not error_type
            self.place = self._stage.deliver(self._writer.path, is_complete and not obstacle)
            if obstacle and is_complete:
                raise ValueError(f"{self.path} changed meanwhile, so the new bag is {self.place}")

    def _append(self, topic: str, kind: str, time: int, data: Any) -> None:
        writer = self._writer or self._open()
        if topic not in self._connections:
            self._connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
        writer.write(self._connections[topic], time, data)

    def _open(self) -> Writer:
        # The file is named after this folder, and `ros2 bag reindex` needs the number.
        path = self._stage.path(f"{self._stage.target.name}_0")
        writer = Writer(path, version=VERSION, storage_plugin=self._plugin)  # type: ignore[arg-type]
        if self._compress:
            writer.set_compression(self._compression, CompressionFormat.ZSTD)
        for key, value in self._custom_data.items():
            writer.set_custom_data(key, value)
        self._writer = self._opened.enter_context(writer)
        return writer

    def _close(self) -> None:
        with self._opened:
            for job in self._pending:
                job.result()


def obstacle_at(path: Path, overwrite: bool) -> str:
    """Say why no bag may be written here; "" if one may."""
    if not path.exists():
        return ""
    if os.path.ismount(path.resolve()):
        return f"{path} is a mount point; name a new folder inside it"
    if is_empty_folder(path):
        return ""
    if not path.is_dir() or not is_bag(path):
        return f"{path} exists and is not a bag folder; choose another output"
    if not holds_only_our_output(path):
        return f"{path} holds files that this command did not write; choose another output"
    if not overwrite:
        return f"{path} exists; choose another output, or replace it with --overwrite"
    return ""


def holds_only_our_output(folder: Path) -> bool:
    try:
        files, metadata = storage_files(folder), original_metadata(folder)
    except ValueError:
        return False
    ours = {folder / METADATA, *files}
    return len(files) == 1 and ours.issuperset(folder.iterdir()) and is_our_output(metadata)
