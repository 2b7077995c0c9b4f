"""What MCAP files and ROS 1 bags share: records in chunks, of which any may be damaged."""

from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import IO

from superpixel_ros.bags.records import Record
from superpixel_ros.bags.unpacking import Report

MOST_HELD_BYTES = 2**28  # of chunks whose times overlap; beyond it they are read one by one


def read_body(file: IO[bytes], size: int, end: int, zeros: int) -> bytes:
    """Return what is left of a record's body, which is short if the file is cut or zeroed there.

    No record starts with `zeros` zero bytes. If the next one does, the damage may begin in this.
    """
    body = file.read(max(0, min(size, end - file.tell())))
    if not body.endswith(b"\0"):
        return body
    following = file.read(zeros)
    file.seek(-len(following), 1)
    return body.rstrip(b"\0") if following == bytes(zeros) else body


def surviving(records: Iterable[Record], report: Report) -> Iterator[Record]:
    """Yield records up to any damage, and report that in place of raising it."""
    try:
        yield from records
    except Exception as error:  # The libraries fail in whichever way the bytes lead them.
        report(error)


def in_time_order(
    chunks: Iterable[tuple[int, int]], read: Callable[[int], Iterable[Record]], report: Report
) -> Iterator[Record]:
    """Merge the records of chunks, each given as its earliest time and its offset in the file."""
    held: list[tuple[int, int, Record]] = []
    size, numbers = 0, count()
    for start, offset in sorted(chunks):
        while held and (held[0][0] <= start or size > MOST_HELD_BYTES):
            size -= len(held[0][2].data)
            yield heappop(held)[2]
        for record in surviving(read(offset), report):
            heappush(held, (record.time, next(numbers), record))
            size += len(record.data)
    while held:
        yield heappop(held)[2]
