"""Tells zeroed disk blocks from black pixels, at the one place where SQLite cannot.

A long message is a chain of pages. Zeros over a link break the chain, but the last page has no
link, so zeros near a message's end leave the database valid.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

from superpixel_ros.bags.records import IMAGE, Record

SHORTEST_RUN = 32  # bytes; fewer zeros may be a few dark pixels
CONTEXT_PAGES = 8  # before the zeros; they hold a row or more of a frame


def has_lost_block(
    record: Record, page_size: int, ends_file: bool, neighbours: Callable[[], Iterable[bytes]]
) -> bool:
    """Tell whether a message's last two pages hold zeros that no scene explains.

    Black in a scene goes on in the rows above, or in the `neighbours` on its topic, or fills whole
    rows. A lost block is about a page long, but a file's lost tail has any length.
    """
    data, run, near_end = record.data, bytes(SHORTEST_RUN), -2 * page_size
    if len(data) < page_size or (start := data.find(run, near_end)) < 0:
        return False
    rest = data[start:].lstrip(b"\0")
    length = len(data) - start - len(rest)
    # SQLite fills at least seven eighths of a last page, less a few bytes.
    is_block = page_size * 7 // 8 - SHORTEST_RUN <= length <= page_size + SHORTEST_RUN
    if not (is_block or (ends_file and not rest)):
        return False
    before = data[max(0, start - CONTEXT_PAGES * page_size) : start]
    if before.endswith(b"\0") or run in before or run in rest or is_rows(record, length):
        return False
    others = list(neighbours())
    return bool(others) and all(other.find(run, near_end) < 0 for other in others)


def is_rows(record: Record, length: int) -> bool:
    with suppress(ValueError, ZeroDivisionError):
        return record.type == IMAGE and length % record.message().step == 0
    return False
