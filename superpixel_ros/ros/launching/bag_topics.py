"""A ROS 2 bag's topics, read without the bag libraries, which `ros2 launch` may lack."""

import os
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from posixpath import basename

from superpixel_ros.bags.paths import INFORMATION, METADATA, listed_topics, read_metadata

MCAP_MAGIC = b"\x89MCAP0\r\n"
MCAP_FOOTER = struct.Struct("<Q12x8s")  # the file's end: where the summary starts, and the magic
MCAP_RECORD = struct.Struct("<BQ")  # opcode, length
SCHEMA, CHANNEL = 3, 4  # opcodes


def recorded_topics(bag: Path) -> dict[str, str] | None:
    """Return each topic's type, such as "Image", or None if the bag has no index to say so."""
    if bag.name.lower().endswith((".bag", ".bag.active")) and bag.is_file():
        raise ValueError(f"{bag} is a ROS 1 bag; play it with `superpixels camera`, or convert it")
    if metadata := read_metadata(bag):
        try:
            listed = listed_topics(metadata[INFORMATION])
        except (KeyError, TypeError) as error:
            cure = "run `ros2 bag reindex`"
            raise ValueError(f"the {METADATA} of {bag} lists no topics; {cure}") from error
        return {name: basename(kind) for name, kind, count in listed if count}
    readers = {".mcap": mcap_topics, ".db3": sqlite_topics}
    files = sorted(bag.iterdir()) if bag.is_dir() else [bag]
    try:
        found = [readers[end](file) for file in files if (end := file.suffix.lower()) in readers]
    except (OSError, ValueError, KeyError, struct.error, sqlite3.Error):
        return None  # The player says what is wrong with a damaged file, or plays what is left.
    topics = {name: basename(kind) for each in found for name, kind in each.items()}
    return topics if found and all(found) else None


def sqlite_topics(file: Path) -> dict[str, str]:
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
        return dict(database.execute("SELECT name, type FROM topics"))


def mcap_topics(file: Path) -> dict[str, str]:
    """Read the summary at the file's end. A recording that was cut has none."""
    types, schemas = {}, {}
    with file.open("rb") as stream:
        end = stream.seek(-MCAP_FOOTER.size, os.SEEK_END)
        start, magic = MCAP_FOOTER.unpack(stream.read())
        if magic != MCAP_MAGIC or not 0 < start < end:
            return {}
        stream.seek(start)
        summary = memoryview(stream.read(end - start))
    while len(summary) > MCAP_RECORD.size:
        opcode, length = MCAP_RECORD.unpack_from(summary)
        record, summary = summary[MCAP_RECORD.size :], summary[MCAP_RECORD.size + length :]
        if opcode == SCHEMA:
            schema, size = struct.unpack_from("<HI", record)
            types[schema] = str(record[6 : 6 + size], "utf-8")
        elif opcode == CHANNEL:
            schema, size = struct.unpack_from("<2xHI", record)
            schemas[str(record[8 : 8 + size], "utf-8")] = schema
    return {topic: types[schema] for topic, schema in schemas.items()}
