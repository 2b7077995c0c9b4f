"""What the file formats share: a file is read by its index, or else from its front."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from superpixel_ros.bags.records import Record, Topic

MOST_HELD_BYTES = 2**28  # of chunks whose times overlap; beyond it they are read one by one


class Storage(ABC):
    """One file of a bag. Damage is passed to `report`, and reading goes on where it can."""

    START: bytes  # the file's first bytes
    REPAIR: str  # upstream's command for a damaged file

    def __init__(self, path: Path, report: Callable[[Exception], None]) -> None:
        self.path, self.report = path, report
        try:
            self.topics, self.is_indexed = summed(self.read_index()), True
        except Exception:  # The scan tells a file that only lacks an index from a damaged one.
            found = ((each.topic, Topic(each.type, 1)) for each in self.surviving(self.scan()))
            self.topics, self.is_indexed = summed(found), False

    @abstractmethod
    def read_index(self) -> Iterable[tuple[str, Topic]]:
        """List the topics, or raise unless the file has a whole index."""

    @abstractmethod
    def indexed(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield at least these topics' messages, in the order of their times."""

    @abstractmethod
    def scan(self) -> Iterator[Record]:
        """Yield every whole message from the file's front."""

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if not (left := sum(of.messages for name, of in self.topics.items() if name in topics)):
            return
        for record in self.surviving(self.indexed(topics) if self.is_indexed else self.scan()):
            if record.topic in topics:
                left -= 1
                yield record
        if left > 0:
            self.report(ValueError("the index lists more messages"))

    def surviving(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield records up to any damage, and report that in place of raising it."""
        try:
            yield from records
        except Exception as error:  # The libraries fail in whichever way the bytes lead them.
            self.report(error)


class ChunkPlace(NamedTuple):
    """What an index says of a chunk, which is a run of messages that are compressed together."""

    start_time: int
    offset: int
    end: int
    topics: set[str]


class ChunkedStorage(Storage):
    """MCAP files and ROS 1 bags.

    The libraries read the index and parse the records. We step through the chunks, because their
    readers unpack without a limit, lose all of the chunk that a power loss cut, and take the zeros
    that it leaves for pixels.
    """

    chunks: list[ChunkPlace]

    @abstractmethod
    def walk(self, file: BinaryIO, end: int) -> Iterator[Record]:
        """Yield the messages from here to the offset `end`, of the file or of an unpacked chunk."""

    def indexed(self, topics: Collection[str]) -> Iterator[Record]:
        held: list[tuple[int, int, Record]] = []
        size, numbers = 0, count()
        with self.path.open("rb") as file:
            for chunk in sorted(each for each in self.chunks if each.topics.intersection(topics)):
                while held and (held[0][0] <= chunk.start_time or size > MOST_HELD_BYTES):
                    size -= len(held[0][2].data)
                    yield heappop(held)[2]
                file.seek(chunk.offset)
                for record in self.surviving(self.walk(file, chunk.end)):
                    heappush(held, (record.time, next(numbers), record))
                    size += len(record.data)
        while held:
            yield heappop(held)[2]


def read_body(file: BinaryIO, size: int, end: int, zeros: int) -> bytes:
    """Return what is left of a record's body, which is short if the file is cut or zeroed there.

    No record starts with `zeros` zero bytes. If the next one does, the damage may begin in this.
    """
    body = file.read(max(0, min(size, end - file.tell())))
    following = file.read(zeros)
    file.seek(-len(following), 1)
    is_damaged = len(body) < size or following == bytes(zeros)
    return body.rstrip(b"\0") if is_damaged else body


def summed(counts: Iterable[tuple[str, Topic]]) -> dict[str, Topic]:
    """Add up the messages of topics that are listed more than once."""
    topics: dict[str, Topic] = {}
    for name, more in counts:
        earlier = topics[name].messages if name in topics else 0
        topics[name] = Topic(more.type, earlier + more.messages)
    return topics
