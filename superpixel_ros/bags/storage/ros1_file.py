"""ROS 1 bags, through `rosbags`.

A chunk is read from its front, since some recorders misplace the offsets that `rosbags` follows.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, Reader, RecordType, normalize, read_uint32

from superpixel_ros.bags.records import Record, Topic, ros2_type
from superpixel_ros.bags.storage import ChunkedStorage, ChunkPlace, read_body
from superpixel_ros.bags.unpacking import unpack


class Ros1File(ChunkedStorage):
    START, REPAIR = b"#ROSBAG V2.0\n", "rosbag reindex FILE"

    def read_index(self) -> Iterator[tuple[str, Topic]]:
        self.connections: dict[int, tuple[str, str]] = {}  # the topic and type of each
        self.chunks = []
        with Reader(self.path) as reader:
            self.connections = {each.id: (each.topic, each.msgtype) for each in reader.connections}
            for info in reader.chunk_infos:
                if not all(info.connection_counts.values()):
                    raise ValueError("the index is zeroed")
                size, start, _ = reader.chunks[info.pos]
                topics = {self.connections[number][0] for number in info.connection_counts}
                self.chunks.append(ChunkPlace(info.start_time, info.pos, start + size, topics))
            for each in reader.connections:
                yield each.topic, Topic(each.msgtype, each.msgcount)

    def scan(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            file.seek(len(self.START))
            yield from self.walk(file, self.path.stat().st_size)
        raise ValueError("the file has no index")

    def walk(self, file: BinaryIO, end: int) -> Iterator[Record]:
        while file.tell() < end:
            header = Header.read(file)
            kind = header.get_uint8("op")
            if kind == RecordType.CONNECTION:
                topic, name = header.get_string("topic"), Header.read(file).get_string("type")
                self.connections[header.get_uint32("conn")] = normalize(topic), ros2_type(name)
                continue
            size = read_uint32(file)
            body = read_body(file, size, end, zeros=4)
            if kind == RecordType.CHUNK and not isinstance(file, BytesIO):
                yield from self.surviving(self._unpacked(header, body))
            if len(body) < size:
                raise ValueError("a record is cut short")
            if kind == RecordType.MSGDATA:
                topic, name = self.connections[header.get_uint32("conn")]
                yield Record(topic, name, header.get_time("time"), body, is_ros1=True)

    def _unpacked(self, header: Header, body: bytes) -> Iterator[Record]:
        size = header.get_uint32("size")
        content = unpack(body, header.get_string("compression"), "a chunk", size)
        yield from self.walk(BytesIO(content), len(content))
        if len(content) < size:
            raise ValueError("a chunk is shorter than it claims")
