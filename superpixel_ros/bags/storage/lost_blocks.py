"""Tells zeroed disk blocks from black pixels, where no checksum does. In doubt, they are pixels."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from superpixel_ros.bags.records import IMAGE, Record

SHORTEST_RUN = 32  # bytes; fewer zeros may be a few dark pixels
CONTEXT = 2**15  # bytes beside the zeros; they hold a row or more of a frame
SECTOR, BLOCK = 512, 4096  # bytes
MOST_DARK_BYTES = 2  # that may adjoin lost sectors by chance
FEWEST_VALUES = 8  # in a sector of a photograph; masks and labels have fewer


def has_lost_block(record: Record) -> bool:
    """Tell whether a photograph is broken by a lone run of zeros, of whole sectors but not rows."""
    data = record.data
    if record.type != IMAGE or not may_hold_zero_block(data):
        return False
    if (start := data.find(bytes(BLOCK))) < SECTOR:
        return False
    end = end_of_zeros(data, start)
    return (
        (end - start) % SECTOR <= MOST_DARK_BYTES
        and len(set(data[end : end + SECTOR])) >= FEWEST_VALUES
        and is_unexplained(record, start, end)
    )


def has_lost_last_page(
    record: Record, page_size: int, ends_file: bool, neighbours: Callable[[], Iterable[bytes]]
) -> bool:
    """Tell whether an SQLite message ends in zeros that its `neighbours` on the topic lack.

    A long message is a chain of pages. Zeros over a link break the chain, but the last page has no
    link. A lost block is about a page long, and a file's lost tail has any length.
    """
    data, run, near_end = record.data, bytes(SHORTEST_RUN), -2 * page_size
    if len(data) < page_size or (start := data.find(run, near_end)) < 0:
        return False
    end = end_of_zeros(data, start)
    # SQLite fills at least seven eighths of a last page, less a few bytes.
    is_block = page_size * 7 // 8 - SHORTEST_RUN <= end - start <= page_size + SHORTEST_RUN
    is_tail = ends_file and end == len(data)
    if not ((is_block or is_tail) and is_unexplained(record, start, end)):
        return False
    others = list(neighbours())
    return bool(others) and all(other.find(run, near_end) < 0 for other in others)


def may_hold_zero_block(data: bytes) -> bool:
    """Sample two words of each block, which spares most frames a search of all their bytes."""
    words = np.frombuffer(data, np.uint64, len(data) // 8)
    return not words[:: BLOCK // 16].all()


def end_of_zeros(data: bytes, start: int) -> int:
    return len(data) - len(data[start:].lstrip(b"\0"))


def is_unexplained(record: Record, start: int, end: int) -> bool:
    """Black in a scene goes on in the rows above or below, or fills whole rows."""
    before, after = record.data[max(0, start - CONTEXT) : start], record.data[end : end + CONTEXT]
    if before.endswith(b"\0") or any(bytes(SHORTEST_RUN) in side for side in (before, after)):
        return False
    if record.type == IMAGE:
        with suppress(ValueError, ZeroDivisionError):
            rows, rest = divmod(end - start, record.message().step)
            return not rows or rest >= SHORTEST_RUN
    return True
