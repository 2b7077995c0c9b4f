"""ROS 1 bags. A chunk is read from its front, since some recorders misplace the offsets in it."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, normalize, read_bytes, read_uint32

from superpixel_ros.bags.records import Record, Topic, ros2_type
from superpixel_ros.bags.storage.chunks import in_time_order, read_body, surviving
from superpixel_ros.bags.unpacking import Report, unpack

START = b"#ROSBAG"
FIRST_RECORD = len(b"#ROSBAG V2.0\n")

Connections = dict[int, tuple[str, str]]  # the topic and type of each


class ChunkInfo(NamedTuple):
    """What the index says of a chunk."""

    start_time: int
    offset: int
    counts: dict[int, int]  # of messages, by connection


def read_topics(path: Path) -> dict[str, Topic]:
    with path.open("rb") as file:
        connections, chunks = read_index(file)
    counts = {topic: 0 for topic, _ in connections.values()}
    for chunk in chunks:
        for number, count in chunk.counts.items():
            counts[connections[number][0]] += count
    return {topic: Topic(kind, counts[topic]) for topic, kind in connections.values()}


def read_indexed(path: Path, topics: Collection[str], report: Report) -> Iterator[Record]:
    with path.open("rb") as file:
        connections, chunks = read_index(file)
        wanted = {number for number, (topic, _) in connections.items() if topic in topics}
        size = file.seek(0, 2)

        def read_chunk(offset: int) -> Iterator[Record]:
            file.seek(offset)
            header = Header.read(file, RecordType.CHUNK)
            records = chunk_records(file, header, size, connections, report)
            yield from (record for record in records if record.topic in topics)

        starts = [(each.start_time, each.offset) for each in chunks if wanted & set(each.counts)]
        yield from in_time_order(starts, read_chunk, report)


def scan(path: Path, report: Report) -> Iterator[Record]:
    with path.open("rb") as file:
        file.seek(FIRST_RECORD)
        yield from whole_records(file, path.stat().st_size, {}, report)
    raise ValueError("the file has no index")


def read_index(file: BinaryIO) -> tuple[Connections, list[ChunkInfo]]:
    file.seek(FIRST_RECORD)
    bag = Header.read(file, RecordType.BAGHEADER)
    if not file.seek(bag.get_uint64("index_pos")):
        raise ValueError("the file has no index")
    connections: Connections = {}
    for _ in range(bag.get_uint32("conn_count")):
        header = Header.read(file, RecordType.CONNECTION)
        connections[header.get_uint32("conn")] = read_connection(file, header)
    chunks = []
    for _ in range(bag.get_uint32("chunk_count")):
        header = Header.read(file, RecordType.CHUNK_INFO)
        counts = dict(struct.iter_unpack("<II", read_bytes(file, read_uint32(file))))
        if len(counts) != header.get_uint32("count") or not all(counts.values()):
            raise ValueError("the index is zeroed")
        chunks.append(
            ChunkInfo(header.get_time("start_time"), header.get_uint64("chunk_pos"), counts)
        )
    return connections, chunks


def read_connection(file: BinaryIO, header: Header) -> tuple[str, str]:
    return normalize(header.get_string("topic")), ros2_type(Header.read(file).get_string("type"))


def whole_records(
    file: BinaryIO, end: int, connections: Connections, report: Report
) -> Iterator[Record]:
    """Yield the messages of a file or chunk."""
    while file.tell() < end:
        header = Header.read(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            connections[header.get_uint32("conn")] = read_connection(file, header)
        elif kind == RecordType.CHUNK and not isinstance(file, BytesIO):
            yield from surviving(chunk_records(file, header, end, connections, report), report)
        else:
            size = read_uint32(file)
            if len(data := read_body(file, size, end, zeros=4)) < size:
                raise ValueError("a record is cut short")
            if kind == RecordType.MSGDATA:
                topic, name = connections[header.get_uint32("conn")]
                yield Record(topic, name, header.get_time("time"), data, is_ros1=True)


def chunk_records(
    file: BinaryIO, header: Header, end: int, connections: Connections, report: Report
) -> Iterator[Record]:
    size, packed_size = header.get_uint32("size"), read_uint32(file)
    packed = read_body(file, packed_size, end, zeros=4)
    content = unpack(packed, header.get_string("compression"), "a chunk", size)
    is_cut = len(packed) < packed_size
    if len(content) < size and not is_cut:
        raise ValueError("a chunk is shorter than it claims")
    yield from whole_records(BytesIO(content), len(content), connections, report)
    if is_cut:
        raise ValueError("a chunk is cut short")
