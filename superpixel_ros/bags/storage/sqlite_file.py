"""rosbag2's sqlite3 files, through Python's `sqlite3`.

`rosbags` refuses a file that a power loss cut, and ignores the messages in a write-ahead log.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from superpixel_ros.bags.records import Record, Topic
from superpixel_ros.bags.storage import Storage

# The index on time is left aside, so that damage to it costs no message.
ROWS = "SELECT id, topic_id, timestamp FROM messages NOT INDEXED"
STATISTICS = "SELECT name FROM sqlite_master WHERE name GLOB 'sqlite_stat[0-9]'"
ROW_OVERHEAD = 64  # bytes, at most; a row that is longer than a page goes on in further pages

Row = tuple[int, int, int]


class SqliteFile(Storage):
    START, REPAIR = b"SQLite format 3", "sqlite3 FILE .recover | sqlite3 NEW.db3"

    def read_index(self) -> Iterator[tuple[str, Topic]]:
        with closing(connect(self.path)) as database:
            # SQLite notices neither a cut within the last page nor, until they are read, zeros.
            if self.path.stat().st_size % page_size(database):
                raise ValueError("the file is cut short")
            database.execute("SELECT data FROM messages ORDER BY id DESC LIMIT 1").fetchone()
            for (table,) in database.execute(STATISTICS).fetchall():  # A writer adds them last.
                database.execute(f'SELECT * FROM "{table}"').fetchall()
            names = topic_names(database)
            yield from ((name, Topic(kind, 0)) for name, kind in names.values())
            query = f"SELECT topic_id, count(*) FROM ({ROWS}) GROUP BY topic_id"
            for number, count in database.execute(query).fetchall():
                name, kind = names[number]  # A zeroed row has no topic, and raises.
                yield name, Topic(kind, count)

    def indexed(self, topics: Collection[str]) -> Iterator[Record]:
        with closing(connect(self.path)) as database:
            names = topic_names(database)
            wanted = ", ".join(str(number) for number in names if names[number][0] in topics)
            query = f"{ROWS} WHERE topic_id IN ({wanted}) ORDER BY timestamp, id"
            for number, topic, time in database.execute(query):
                if (data := message_data(database, number)) is not None:
                    yield Record(*names[topic], time, data)

    def scan(self) -> Iterator[Record]:
        with closing(connect(self.path)) as database:
            database.execute("PRAGMA writable_schema = ON")  # Lets SQLite open a file that is cut.
            # The first query also loads statistics, which a writer may have left on the last page.
            with suppress(sqlite3.DatabaseError):
                topic_names(database)
            names, rows = topic_names(database), list(readable_rows(database))
            cut = cut_messages(database, rows, self.path.stat().st_size)
            for number, topic, time in rows:
                if (
                    topic in names
                    and number not in cut
                    and (data := message_data(database, number))
                ):
                    yield Record(*names[topic], time, data)
        raise ValueError("the database is damaged")


def connect(path: Path) -> sqlite3.Connection:
    log = Path(f"{path.resolve()}-wal")
    access = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{access}", uri=True, check_same_thread=False)


def page_size(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA page_size").fetchone()[0]


def topic_names(database: sqlite3.Connection) -> dict[int, tuple[str, str]]:
    rows = database.execute("SELECT id, name, type FROM topics")
    return {number: (name, kind) for number, name, kind in rows if name and kind}


def message_data(database: sqlite3.Connection, number: int) -> bytes | None:
    """Fetch a message by itself, so that a damaged one ends no query. That one is None."""
    with suppress(sqlite3.DatabaseError, TypeError):
        return database.execute("SELECT data FROM messages WHERE id = ?", (number,)).fetchone()[0]
    return None


def readable_rows(database: sqlite3.Connection) -> Iterator[Row]:
    """Ask for one row at a time, since a cursor reads ahead and loses the row before damage."""
    query, last = f"{ROWS} WHERE id > ? ORDER BY id LIMIT 1", 0
    with suppress(sqlite3.DatabaseError):
        while (row := database.execute(query, (last,)).fetchone()) and row[0] > last:
            last = row[0]
            yield row


def cut_messages(database: sqlite3.Connection, rows: list[Row], file_size: int) -> list[int]:
    """Return the ids of the messages that SQLite may have filled up with zeros at the file's end.

    Pages are used in turn, so that is the last long message that can be read, or a short one after.
    """
    page = page_size(database)
    filling = bytes(-file_size % page)
    cut: list[int] = []
    for number, *_ in reversed(rows):
        data = message_data(database, number) or b""
        if len(data) > page - ROW_OVERHEAD:
            return [*cut, number] if data.endswith(b"\0") else cut
        if filling and data.endswith(filling) and not cut:
            cut = [number]
    return cut
