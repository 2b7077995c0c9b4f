"""Write a ROS 2 bag that is readable however the run ends, and never at the cost of other data."""

import re
import sqlite3
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from superpixel_ros.bags.paths import METADATA, storage_files
from superpixel_ros.bags.provenance import is_our_output, original_metadata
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


class BagWriter(Output):
    """A new bag folder."""

    def __init__(
        self,
        path: Path,
        storage: str = "mcap",
        compress: bool = False,
        overwrite: bool = False,
        custom_data: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(path, overwrite)
        utf8_path(self._target if storage == "sqlite3" else self._target.name)
        if storage == "sqlite3" and (found := URI_SYNTAX.search(str(self._target))):
            raise ValueError(f"an sqlite3 bag cannot have {found[0]} in its path, {self._target}")
        self._plugin, self._compression = STORAGES[storage]
        self._compress, self._custom_data = compress, custom_data or {}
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
        for key, value in self._custom_data.items():
            writer.set_custom_data(key, value)
        self._writer = self._opened.enter_context(writer)
        return writer

    def _close(self) -> None:
        with self._opened:
            for job in self._pending:
                job.result()
