"""MCAP files of any profile, through `mcap`. `rosbags` refuses all profiles but rosbag2's."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO
from zlib import crc32

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from mcap.summary import Summary

from superpixel_ros.bags.records import Record, Topic, ros2_type
from superpixel_ros.bags.storage import ChunkedStorage, ChunkPlace, read_body
from superpixel_ros.bags.unpacking import PIECE_BYTES, unpack

MAGIC = b"\x89MCAP0\r\n"
PREFIX = struct.Struct("<BQ")  # opcode, length
DATA_END = struct.Struct("<B8xI")  # opcode, CRC of the file so far
FOOTER = struct.Struct("<9xQ8xI8s")  # start of the summary, its CRC, magic
WANTED = (Opcode.CHUNK, Opcode.MESSAGE, Opcode.CHANNEL, Opcode.SCHEMA)


class McapFile(ChunkedStorage):
    START, REPAIR = MAGIC, "mcap recover FILE -o NEW.mcap"

    def read_index(self) -> Iterator[tuple[str, Topic]]:
        self.summary = Summary()  # A scan adds the schemas and channels that it meets.
        with self.path.open("rb") as file:
            data_end = checked_footer(file)
            self.summary = SeekingReader(file).get_summary() or self.summary
            chunks, statistics = self.summary.chunk_indexes, self.summary.statistics
            if not (statistics and chunks and len(chunks) == statistics.chunk_count):
                raise ValueError("the file has no index")
            file.seek(chunks[0].chunk_start_offset + PREFIX.size)
            if not Chunk.read(ReadDataStream(file)).uncompressed_crc:
                check_data(file, data_end)  # Otherwise each chunk is checked when it is read.
        channels, counts = self.summary.channels, statistics.channel_message_counts
        if sum(counts.get(number, 0) for number in channels) != statistics.message_count:
            raise ValueError("the summary lacks channels or their counts, which are optional")
        self.chunks = [
            ChunkPlace(
                each.message_start_time,
                each.chunk_start_offset,
                each.chunk_start_offset + each.chunk_length,
                {channels[number].topic for number in each.message_index_offsets or channels},
            )
            for each in chunks
        ]
        for number, channel in channels.items():
            yield channel.topic, Topic(self._type_of(channel), counts.get(number, 0))

    def scan(self) -> Iterator[Record]:
        found = 0
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            for record in self.walk(file, self.path.stat().st_size):
                found += 1
                yield record
            check_data(file, checked_footer(file))
        if self.summary.statistics and found < self.summary.statistics.message_count:
            raise ValueError("the statistics list more messages")

    def walk(self, file: BinaryIO, end: int) -> Iterator[Record]:
        while file.tell() < end:
            opcode, size = PREFIX.unpack(file.read(PREFIX.size))
            if not opcode:
                raise ValueError("a record is zeroed")
            if opcode == Opcode.DATA_END:
                return
            if opcode not in WANTED:
                file.seek(size, 1)
                continue
            body = read_body(file, size, end, zeros=1)
            stream, is_cut = ReadDataStream(BytesIO(body)), len(body) < size
            if opcode == Opcode.CHUNK and not isinstance(file, BytesIO):
                yield from self.surviving(self._unpacked(Chunk.read(stream), is_cut))
            if is_cut:
                raise ValueError("a record is cut short")
            if opcode == Opcode.MESSAGE:
                message = Message.read(stream, size)
                channel = self.summary.channels[message.channel_id]
                kind, is_ros1 = self._type_of(channel), channel.message_encoding == "ros1"
                yield Record(channel.topic, kind, message.log_time, message.data, is_ros1)
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(stream)
                self.summary.channels[channel.id] = channel
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(stream)
                self.summary.schemas[schema.id] = schema

    def _unpacked(self, chunk: Chunk, is_cut: bool) -> Iterator[Record]:
        size, crc = chunk.uncompressed_size, chunk.uncompressed_crc
        content = unpack(chunk.data, chunk.compression, "a chunk", size)
        if not is_cut and (len(content) != size or (crc and crc != crc32(content))):
            raise ValueError("a chunk fails its check")
        yield from self.walk(BytesIO(content), len(content))

    def _type_of(self, channel: Channel) -> str:
        return ros2_type(self.summary.schemas[channel.schema_id].name) if channel.schema_id else ""


def checked_footer(file: BinaryIO) -> int:
    """Check the footer and the summary's CRC, which `mcap` does not. Return where the data end."""
    footer = file.seek(-FOOTER.size, 2)
    summary, crc, magic = FOOTER.unpack(file.read())
    if magic != MAGIC:
        raise ValueError("the file has no footer")
    if summary:
        check_crc(file, summary, file.tell() - len(MAGIC) - 4, crc)
    file.seek(0)
    return (summary or footer) - DATA_END.size


def check_data(file: BinaryIO, data_end: int) -> None:
    file.seek(data_end)
    opcode, crc = DATA_END.unpack(file.read(DATA_END.size))
    if opcode == Opcode.DATA_END:
        check_crc(file, 0, data_end, crc)


def check_crc(file: BinaryIO, start: int, end: int, expected: int) -> None:
    if not expected:  # The writer computed none.
        return
    file.seek(start)
    crc = 0
    for offset in range(start, end, PIECE_BYTES):
        crc = crc32(file.read(min(PIECE_BYTES, end - offset)), crc)
    if crc != expected:
        raise ValueError("the file fails its check")
