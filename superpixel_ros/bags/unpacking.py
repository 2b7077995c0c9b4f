"""Decompression within limits, since a few kilobytes can unpack to gigabytes."""

import bz2
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard

ZSTD_START = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero
MOST_BYTES = 2**30  # of a message or chunk; 64 MP of 16 bytes each fit
MOST_FILE_RATIO = 1000  # of a larger file to its compressed form
TRUSTED_BYTES = 32 * 2**20  # More is first measured, which takes time but no memory.
TRUSTED_FILE_RATIO = 20
PIECE_BYTES = 8 * 2**20
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
}

Report = Callable[[Exception], None]  # is told of damage, after which reading goes on


class RefusedError(ValueError):
    """Input that is not read, for a reason that the user is to see."""


def unpack(
    data: bytes, compression: str, what: str, claimed: int, limit: int = MOST_BYTES
) -> bytes:
    """Return as much as the data holds, which may be cut short. `claimed` is 0 if unknown."""
    if compression in ("", "none"):
        return data
    too_large = RefusedError(
        f"{what} unpacks to more than the limit of {limit // 2**20} MiB, so it is damaged or was "
        "not made by a camera"
    )
    if claimed > limit:
        raise too_large
    excess = ValueError(f"{what} is longer than it claims") if claimed else too_large
    limit = claimed or limit
    start = partial(pieces, data, compression, min(limit + 1, PIECE_BYTES))
    unpacked = within(start, limit, TRUSTED_BYTES, excess)
    content = BytesIO(next(unpacked, b""))  # A single piece is never copied.
    content.seek(0, 2)
    content.writelines(unpacked)
    return content.getvalue()


def unpack_file(source: Path, copy: Path, report: Report) -> None:
    """Write as much as can be read of a zstd file's content."""
    size = source.stat().st_size
    limit = max(MOST_BYTES, size * MOST_FILE_RATIO)
    too_large = RefusedError(
        f"it unpacks to more than the limit of {MOST_BYTES // 2**20} MiB or {MOST_FILE_RATIO} "
        "times its size; if you trust it, unpack it with `zstd -d` and give that file"
    )

    def start() -> Iterator[bytes]:
        with source.open("rb") as packed:
            if zstd_size(packed.read(100)) > limit:
                raise too_large
            packed.seek(0)
            try:
                # Small pieces, since damage takes the whole piece with it.
                yield from zstd_pieces(packed, zstandard.BLOCKSIZE_MAX)
            except zstandard.ZstdError as error:
                report(error)

    try:
        with copy.open("wb") as plain:
            trusted = max(TRUSTED_BYTES, size * TRUSTED_FILE_RATIO)
            plain.writelines(within(start, limit, trusted, too_large))
    except OSError as error:
        cure = "set TMPDIR to a folder with room for it"
        raise ValueError(f"cannot unpack {source} to {copy}: {error.strerror}; {cure}") from error


def within(
    start: Callable[[], Iterator[bytes]], limit: int, trusted: int, excess: Exception
) -> Iterator[bytes]:
    """Yield a stream's pieces, but no more than `trusted` bytes of one that exceeds the limit."""

    def counted() -> Iterator[tuple[int, bytes]]:
        size = 0
        for piece in start():
            size += len(piece)
            if size > limit:
                raise excess
            yield size, piece

    for size, piece in counted():
        if size - len(piece) <= trusted < size:
            for _ in counted():
                pass
        yield piece


def pieces(data: bytes, compression: str, size: int) -> Iterator[bytes]:
    if compression == "zstd":
        yield from zstd_pieces(data, size)
        return
    decompressor = DECOMPRESSORS[compression]()
    while not decompressor.eof and (piece := decompressor.decompress(data, size)):
        data = b""
        yield piece


def zstd_pieces(packed: bytes | IO[bytes], size: int) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    return iter(partial(reader.read, size), b"")


def zstd_head(packed: bytes, size: int) -> bytes:
    return next(zstd_pieces(packed, size), b"")


def zstd_size(packed: bytes) -> int:
    """Return the size that zstd data claims for its content, or 0 if it claims none."""
    size = zstandard.get_frame_parameters(packed).content_size
    return 0 if size == zstandard.CONTENTSIZE_UNKNOWN else size
