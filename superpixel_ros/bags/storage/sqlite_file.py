"""rosbag2's sqlite3 files. With no checksums, damage shows in their structure or as zeros."""

import struct
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import apsw

from superpixel_ros.bags.records import Record, Topic
from superpixel_ros.bags.storage.lost_blocks import has_lost_last_page
from superpixel_ros.bags.unpacking import Report

START = b"SQLite format 3"
HEADER = struct.Struct(">16xH6xII60xI")  # page size, changes, pages, changes when pages was set
# The index on time is left aside, so that damage to it costs no message.
ROWS = "SELECT id, topic_id, timestamp FROM messages NOT INDEXED"


def read_topics(path: Path) -> dict[str, Topic]:
    if has_pending_log(path):
        raise ValueError("some messages are in the write-ahead log")
    with closing(connect(path, "immutable=1")) as database:
        if is_suspect(last_page(path)):
            check_structure(database)
        names = topic_names(database)
        counts = {name: 0 for name, _ in names.values()}
        row: Any
        for row in database.execute(f"SELECT topic_id, count(*) FROM ({ROWS}) GROUP BY topic_id"):
            counts[names[row[0]][0]] += row[1]  # A zeroed row has no topic, and raises.
    return {name: Topic(kind, counts[name]) for name, kind in names.values()}


def read_indexed(path: Path, topics: Collection[str], report: Report) -> Iterator[Record]:
    with closing(connect(path, "immutable=1")) as database:
        wanted = [number for number, (name, _) in topic_names(database).items() if name in topics]
        listed = ", ".join(map(str, wanted))
        query = f"{ROWS} WHERE topic_id IN ({listed}) ORDER BY timestamp, id"
        yield from whole_records(database, query, report)


def scan(path: Path, report: Report) -> Iterator[Record]:
    has_log = has_pending_log(path)
    access = "mode=ro" if has_log else f"immutable=1&vfs={WHOLE_PAGES.name}"
    with closing(connect(path, access)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Lets SQLite open a file that is cut.
        # With the schema, SQLite loads the statistics that a writer may have left on the last page.
        with suppress(apsw.CorruptError):
            topic_names(database)
        yield from whole_records(database, f"{ROWS} ORDER BY id", report)
        database.execute("PRAGMA writable_schema = RESET")
        check_structure(database)
    if not has_log:
        last_page(path)


def whole_records(database: apsw.Connection, query: str, report: Report) -> Iterator[Record]:
    """Fetch each message by itself, so that a damaged one does not end the query."""
    names = topic_names(database)
    page_size, last = database.pragma("page_size"), None
    with suppress(apsw.Error):  # A cut file has lost its last row.
        last = database.execute("SELECT max(id) FROM messages").get
    rows: Any = database.execute(query)
    for number, topic, time in rows:
        try:
            record = Record(*names[topic], time, message_data(database, number))
            others = partial(neighbours, database, number, topic)
            if has_lost_last_page(record, page_size, number == last, others):
                raise ValueError("a message's last page is zeroed")
        except (apsw.Error, KeyError, ValueError) as error:
            report(error)
        else:
            yield record


def message_data(database: apsw.Connection, number: int) -> bytes:
    with closing(database.blob_open("main", "messages", "data", number, False)) as blob:
        return blob.read()


def neighbours(database: apsw.Connection, number: int, topic: int) -> Iterator[bytes]:
    """Yield the messages before and after this one on its topic, if they can be read."""
    for side in "id < ? ORDER BY id DESC", "id > ? ORDER BY id":
        query = f"{ROWS} WHERE topic_id = ? AND {side} LIMIT 1"
        with suppress(apsw.Error):
            rows: Any = database.execute(query, (topic, number)).fetchall()
            yield from (message_data(database, row[0]) for row in rows)


def connect(path: Path, access: str) -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    return apsw.Connection(f"{path.absolute().as_uri()}?{access}", flags)


def topic_names(database: apsw.Connection) -> dict[int, tuple[str, str]]:
    rows: Any = database.execute("SELECT id, name, type FROM topics")
    return {number: (name, kind) for number, name, kind in rows if name and kind}


def has_pending_log(path: Path) -> bool:
    log = path.with_name(f"{path.name}-wal")
    return log.exists() and log.stat().st_size > 0


def last_page(path: Path) -> bytes:
    """Return the file's last page, or raise if the file's end is cut off or zeroed."""
    with path.open("rb") as file:
        page_size, changes, pages, valid_for = HEADER.unpack(file.read(HEADER.size))
        page_size = 2**16 if page_size == 1 else page_size
        size = file.seek(0, 2)
        if size % page_size or (changes == valid_for and size < pages * page_size):
            raise ValueError("the file is cut short")
        file.seek(size - 2 * page_size)
        before, page = file.read(page_size), file.read()
    # A long message is a chain of pages, and SQLite cannot tell a lost last link from black
    # pixels. But those would hardly begin just where a page does.
    is_link = int.from_bytes(before[:4], "big") == size // page_size
    if is_link and all(before[-8:]) and not any(page):
        raise ValueError("the last page is zeroed")
    return page


def is_suspect(page: bytes) -> bool:
    """Tell whether a last page may be zeroed, which is worth a check of the whole file.

    A page of rows fills from its end. One that ends a long message starts with 0, and is padded.
    """
    return page.endswith(bytes(4)) if page[0] else not any(page)


def check_structure(database: apsw.Connection) -> None:
    if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise ValueError("the database is damaged")


class WholePagesFile(apsw.VFSFile):
    """SQLite fills a page that is cut short with zeros, which would pass for black pixels."""

    def xRead(self, amount: int, offset: int) -> bytes:  # noqa: N802
        data = super().xRead(amount, offset)
        if len(data) < amount:
            raise apsw.CorruptError("the file ends within a page")
        return data


class WholePages(apsw.VFS):
    name = "superpixel_whole_pages"

    def xOpen(self, name: Any, flags: Any) -> apsw.VFSFile:  # noqa: N802
        return WholePagesFile("", name, flags)


WHOLE_PAGES = WholePages(WholePages.name, base="")
