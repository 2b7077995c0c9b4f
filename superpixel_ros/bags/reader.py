"""Read any bag, whole or damaged, as a stream of records."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from zstandard import ZstdError

from superpixel_ros.bags.paths import METADATA, listed_topics, storage_files
from superpixel_ros.bags.records import Record
from superpixel_ros.bags.storage import Storage, summed
from superpixel_ros.bags.storage.mcap_file import McapFile
from superpixel_ros.bags.storage.ros1_file import Ros1File
from superpixel_ros.bags.storage.sqlite_file import SqliteFile
from superpixel_ros.bags.unpacking import ZSTD_START, RefusedError, unpack_file

FORMATS = (McapFile, SqliteFile, Ros1File)


class Bag(ExitStack):
    """A ROS 1 or ROS 2 bag, as a folder or a bare file. Use it in a `with` statement.

    A damaged file yields the messages that are whole, and adds a line to `damage`.
    """

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.path = Path(path)
        self.damage: list[str] = []
        self._failed: set[Path] = set()
        with ExitStack() as self._scratch:  # which cleans up at once if this fails
            self._files = list(filter(None, map(self._open, storage_files(self.path))))
            self.topics = summed(each for file in self._files for each in file.topics.items())
            self._check_counts()
            if self.damage and not self.topics:
                raise ValueError(f"{self.damage[0]}, and no message can be read")
            self.push(self._scratch.pop_all())

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield these topics' messages in the order of recording. Each call reads for itself."""
        for file in self._files:
            yield from file.records(topics)

    def note(self, damage: str) -> None:
        """Add a line to `damage`, once."""
        if damage not in self.damage:
            self.damage.append(damage)

    def _open(self, source: Path) -> Storage | None:
        if not source.is_file():
            self.note(f"{source} is missing" if not source.exists() else f"{source} is not a file")
            return None
        try:
            # A recorder that was killed may leave a compressed file that is still empty.
            path = self._unpacked(source) if ZSTD_START.startswith(head_of(source)[:4]) else source
            for storage in FORMATS:
                if head_of(path).startswith(storage.START):
                    return storage(path, partial(self._report, source, storage.REPAIR))
            raise RefusedError("this is not an MCAP, sqlite3 or ROS 1 bag")
        except RefusedError as error:
            self.note(f"{source}: {error}")
            return None

    def _unpacked(self, source: Path) -> Path:
        copy = Path(self._scratch.enter_context(TemporaryDirectory())) / source.stem
        # A recorder that was killed while it compressed a file leaves the whole original.
        original = source.with_suffix("")
        has_original = source.suffix == ".zstd" and original.is_file()
        try:
            unpack_file(source, copy)
        except ZstdError:
            if not has_original:
                self.note(f"{source} is truncated or damaged")
                self._failed.add(source)
        return original if has_original and original.stat().st_size >= copy.stat().st_size else copy

    def _check_counts(self) -> None:
        for name, (_, listed) in listed_topics(self.path).items():
            found = self.topics[name].messages if name in self.topics else 0
            if found < listed and not self.damage:
                self.note(
                    f"{self.path} is truncated or damaged: {METADATA} lists {listed} messages "
                    f"on {name}, and its files hold {found}"
                )

    def _report(self, source: Path, repair: str, error: Exception) -> None:
        if isinstance(error, RefusedError):
            self.note(f"{source}: {error}")
        elif source not in self._failed:
            self.note(f"{source} is truncated or damaged (to repair it: `{repair}`)")
        self._failed.add(source)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(max(len(storage.START) for storage in FORMATS))
