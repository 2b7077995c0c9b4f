"""Read any bag, whole or damaged, as a stream of records."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import NamedTuple

import zstandard

from superpixel_ros.bags.paths import METADATA, recorded_counts, storage_files
from superpixel_ros.bags.records import Record, Topic
from superpixel_ros.bags.storage import mcap_file, ros1_file, sqlite_file
from superpixel_ros.bags.storage.chunks import surviving
from superpixel_ros.bags.unpacking import ZSTD_START, RefusedError, Report, unpack_file, zstd_head

FORMATS = (mcap_file, sqlite_file, ros1_file)
HEAD_BYTES = 2**18  # hold the first block of a zstd file


class Part(NamedTuple):
    """One file of a bag."""

    source: Path
    path: Path  # the source, or its decompressed copy
    storage: ModuleType
    topics: dict[str, Topic]
    is_indexed: bool


class Bag:
    """A ROS 1 or ROS 2 bag, as a folder or a bare file. Use it in a `with` statement.

    A damaged file yields the messages that are whole, and adds a line to `damage`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.topics: dict[str, Topic] = {}
        self.damage: list[str] = []
        self._parts: list[Part] = []
        self._failed: set[Path] = set()
        with ExitStack() as self._scratch:
            for file in storage_files(self.path):
                self._add(file)
            self._check_metadata()
            if self.damage and not self.topics:
                raise ValueError(f"{self.damage[0]}, and no message can be read")
            self._scratch = self._scratch.pop_all()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield these topics' messages in the order of recording. Each call reads for itself."""
        for part in self._parts:
            left = sum(of.messages for name, of in part.topics.items() if name in topics)
            if not left:
                continue
            report = partial(self._note_error, part.source)
            if part.is_indexed:
                records = part.storage.read_indexed(part.path, topics, report)
            else:
                records = part.storage.scan(part.path, report)
            for record in surviving(records, report):
                if record.topic in topics:
                    left -= 1
                    yield record
            if left > 0 and part.source not in self._failed:
                report(ValueError("the index lists more messages"))

    def _add(self, source: Path) -> None:
        if not source.exists():
            self.note(f"{source} is missing")
            return
        errors: list[Exception] = []
        part = self._open(source, errors.append)
        twin = source.with_suffix("")
        if errors and source.suffix == ".zstd" and twin.is_file():
            # A recorder that was killed while it compressed a file leaves the whole original.
            twin_errors: list[Exception] = []
            unpacked = self._open(twin, twin_errors.append)
            if not twin_errors:
                part, errors = unpacked, []
        for error in errors:
            self._note_error(source, error)
        if part:
            self._parts.append(part)
            for name, topic in part.topics.items():
                add_count(self.topics, name, topic)

    def _open(self, source: Path, report: Report) -> Part | None:
        path, head = source, head_of(source)
        try:
            if head.startswith(ZSTD_START):
                storage = storage_for(zstd_head(head, 100))
                path = Path(self._scratch.enter_context(TemporaryDirectory())) / source.stem
                unpack_file(source, path, report)
            else:
                storage = storage_for(head)
        except (RefusedError, zstandard.ZstdError) as error:
            report(error)
            return None
        try:
            return Part(source, path, storage, storage.read_topics(path), is_indexed=True)
        except Exception:  # The scan tells a file that only lacks an index from a damaged one.
            topics: dict[str, Topic] = {}
            for record in surviving(storage.scan(path, report), report):
                add_count(topics, record.topic, Topic(record.type, 1))
            return Part(source, path, storage, topics, is_indexed=False)

    def _check_metadata(self) -> None:
        for name, listed in recorded_counts(self.path).items():
            found = self.topics[name].messages if name in self.topics else 0
            if found < listed and not self.damage:
                self.note(
                    f"{self.path} is truncated or damaged: {METADATA} lists {listed} messages "
                    f"on {name}, and its files hold {found}"
                )

    def _note_error(self, source: Path, error: Exception) -> None:
        self._failed.add(source)
        is_explained = isinstance(error, RefusedError)
        self.note(f"{source}: {error}" if is_explained else f"{source} is truncated or damaged")

    def note(self, damage: str) -> None:
        """Add a line to `damage`, once."""
        if damage not in self.damage:
            self.damage.append(damage)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def storage_for(head: bytes) -> ModuleType:
    for storage in FORMATS:
        if head.startswith(storage.START):
            return storage
    raise RefusedError("this is not an MCAP, sqlite3 or ROS 1 bag")


def add_count(topics: dict[str, Topic], name: str, more: Topic) -> None:
    earlier = topics[name].messages if name in topics else 0
    topics[name] = Topic(more.type, earlier + more.messages)
