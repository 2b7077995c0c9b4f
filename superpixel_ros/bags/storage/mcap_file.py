"""MCAP files, of any profile. The library's readers pass over zeros, and unpack without limit."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from zlib import crc32

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, ChunkIndex, Schema, Statistics

from superpixel_ros.bags.records import Record, Topic, ros2_type
from superpixel_ros.bags.storage.chunks import in_time_order, read_body, surviving
from superpixel_ros.bags.storage.lost_blocks import has_lost_block
from superpixel_ros.bags.unpacking import PIECE_BYTES, Report, unpack

START = b"\x89MCAP"
MAGIC = START + b"0\r\n"
LONGEST_NAME = 100  # of a compression
PREFIX = struct.Struct("<BQ")  # opcode, length
MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
CHUNK = struct.Struct("<16xQII")  # unpacked size, its CRC, length of the compression's name
DATA_END = struct.Struct("<BQI")  # opcode, length, CRC of the file so far
FOOTER = struct.Struct("<BQQ8xI8s")  # opcode, length, start of the summary, its CRC, magic


class McapFile:
    """An open file, and what its records have said of it so far."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.size = file, file.seek(0, 2)
        self.types = {0: ""}  # by schema; 0 stands for none
        self.channels: dict[int, Channel] = {}
        self.chunks: list[ChunkIndex] = []
        self.statistics: Statistics | None = None
        self.unwanted: set[int] = set()  # channels whose messages are passed over unread

    def records(
        self,
        file: IO[bytes],
        end: int,
        report: Report,
        in_chunk: bool = False,
        has_crc: bool = False,
    ) -> Iterator[Record]:
        """Yield the messages of the file or of a chunk, up to the offset `end`."""
        while file.tell() < end:
            opcode, size = PREFIX.unpack(file.read(PREFIX.size))
            if not opcode:
                raise ValueError("a record is zeroed")
            if opcode == Opcode.CHUNK and not in_chunk:
                after = file.tell() + size
                yield from surviving(self.chunk_records(after, report), report)
                file.seek(after)
            elif opcode == Opcode.MESSAGE:
                number, time = MESSAGE.unpack(file.read(MESSAGE.size))
                if number in self.unwanted and size >= MESSAGE.size:
                    file.seek(size - MESSAGE.size, 1)
                    continue
                data = whole_body(file, size - MESSAGE.size, end)
                channel = self.channels[number]
                kind, is_ros1 = self.types[channel.schema_id], channel.message_encoding == "ros1"
                record = Record(channel.topic, kind, time, data, is_ros1)
                if has_crc or not has_lost_block(record):
                    yield record
                else:
                    report(ValueError("a block is zeroed"))
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.CHUNK_INDEX, Opcode.STATISTICS):
                self._learn(opcode, ReadDataStream(BytesIO(whole_body(file, size, end))))
            elif opcode == Opcode.DATA_END:
                self.check_data_crc(file.tell() - PREFIX.size)
            else:
                file.seek(size, 1)
        if file.tell() > end:
            raise ValueError("a record is cut short")

    def chunk_records(self, end: int, report: Report) -> Iterator[Record]:
        """Yield the messages of the chunk that starts here. Of one that is cut, those before."""
        size, crc, name_length = CHUNK.unpack(self.file.read(CHUNK.size))
        compression = self.file.read(min(name_length, LONGEST_NAME)).decode()
        (packed_size,) = struct.unpack("<Q", self.file.read(8))
        if (
            not (compression or crc)
            and size == packed_size == end - self.file.tell()
            and end <= self.size
        ):
            # There is nothing to unpack or check, so a copy of the chunk would only cost time.
            yield from self.records(self.file, end, report, in_chunk=True)
            return
        packed = read_body(self.file, packed_size, min(end, self.size), zeros=1)
        content = unpack(packed, compression, "a chunk", size)
        is_cut = len(packed) < packed_size
        if not is_cut and (len(content) != size or (crc and crc != crc32(content))):
            raise ValueError("a chunk fails its check")
        has_crc = bool(crc) and not is_cut
        yield from self.records(
            BytesIO(content), len(content), report, in_chunk=True, has_crc=has_crc
        )
        if is_cut or self.file.tell() != end:
            raise ValueError("a chunk is cut short")

    def _learn(self, opcode: int, stream: Any) -> None:
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self.types[schema.id] = ros2_type(schema.name)
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            self.channels[channel.id] = channel
        elif opcode == Opcode.CHUNK_INDEX:
            self.chunks.append(ChunkIndex.read(stream))
        else:
            self.statistics = Statistics.read(stream)

    def summary_start(self) -> int:
        """Check the footer and the summary's CRC. Without a summary, return the footer's offset."""
        footer = self.file.seek(self.size - FOOTER.size)
        opcode, _, start, crc, magic = FOOTER.unpack(self.file.read(FOOTER.size))
        if opcode != Opcode.FOOTER or magic != MAGIC:
            raise ValueError("the file has no footer")
        if start:
            self._check_crc(start, self.size - len(MAGIC) - 4, crc)
        return start or footer

    def read_summary(self) -> Statistics:
        """Raise unless the summary tells of every topic and chunk. All of it is optional."""
        self.file.seek(self.summary_start())
        if any(self.records(self.file, self.size - FOOTER.size, reraise)):
            raise ValueError("the summary holds messages")
        statistics = self.statistics
        if not (statistics and self.chunks and len(self.chunks) == statistics.chunk_count):
            raise ValueError("the file has no index")
        counts = statistics.channel_message_counts
        if sum(counts.get(number, 0) for number in self.channels) != statistics.message_count:
            raise ValueError("the summary lacks channels or their counts")
        return statistics

    def check_data_crc(self, data_end: int) -> None:
        self.file.seek(data_end)
        opcode, size, crc = DATA_END.unpack(self.file.read(DATA_END.size))
        if opcode == Opcode.DATA_END:
            self._check_crc(0, data_end, crc)
            self.file.seek(data_end + PREFIX.size + size)

    def _check_crc(self, start: int, end: int, expected: int) -> None:
        if not expected:  # The writer computed none.
            return
        self.file.seek(start)
        crc = 0
        for offset in range(start, end, PIECE_BYTES):
            crc = crc32(self.file.read(min(PIECE_BYTES, end - offset)), crc)
        if crc != expected:
            raise ValueError("the file fails its check")


def read_topics(path: Path) -> dict[str, Topic]:
    with path.open("rb") as file:
        mcap = McapFile(file)
        counts = mcap.read_summary().channel_message_counts
        file.seek(mcap.chunks[0].chunk_start_offset + PREFIX.size)
        _, chunk_crc, _ = CHUNK.unpack(file.read(CHUNK.size))
        if not chunk_crc:  # Otherwise each chunk is checked when it is read, which costs less.
            mcap.check_data_crc(mcap.summary_start() - DATA_END.size)
    topics: dict[str, Topic] = {}
    for channel in mcap.channels.values():
        count = counts.get(channel.id, 0)
        count += topics[channel.topic].messages if channel.topic in topics else 0
        topics[channel.topic] = Topic(mcap.types[channel.schema_id], count)
    return topics


def read_indexed(path: Path, topics: Collection[str], report: Report) -> Iterator[Record]:
    with path.open("rb") as file:
        mcap = McapFile(file)
        mcap.read_summary()
        wanted = {number for number, channel in mcap.channels.items() if channel.topic in topics}
        mcap.unwanted = mcap.channels.keys() - wanted
        chunks = {
            chunk.chunk_start_offset: chunk
            for chunk in mcap.chunks
            if wanted.intersection(chunk.message_index_offsets or wanted)
        }

        def read_chunk(offset: int) -> Iterator[Record]:
            file.seek(offset)
            records = mcap.records(file, offset + chunks[offset].chunk_length, report)
            yield from (record for record in records if record.topic in topics)

        starts = [(chunk.message_start_time, offset) for offset, chunk in chunks.items()]
        yield from in_time_order(starts, read_chunk, report)


def scan(path: Path, report: Report) -> Iterator[Record]:
    with path.open("rb") as file:
        mcap, count = McapFile(file), 0
        try:
            mcap.summary_start()
            end = mcap.size - FOOTER.size
        except (ValueError, OSError) as error:
            report(error)
            end = mcap.size
        file.seek(len(MAGIC))
        for record in mcap.records(file, end, report):
            count += 1
            yield record
    if mcap.statistics and count < mcap.statistics.message_count:
        raise ValueError("the statistics list more messages")


def whole_body(file: IO[bytes], size: int, end: int) -> bytes:
    body = read_body(file, size, end, zeros=1)
    if len(body) != size:
        raise ValueError("a record is cut short")
    return body


def reraise(error: Exception) -> None:
    raise error
