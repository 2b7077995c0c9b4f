"""Decompression within limits, since a few kilobytes can unpack to gigabytes."""

import bz2
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard

ZSTD_START = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero
MOST_BYTES = 2**30  # of a message or chunk; 64 MP of 16 bytes each fit
MOST_FILE_RATIO = 1000  # of a larger file to its compressed form
TRUSTED_BYTES = 32 * 2**20  # More is first measured, which takes time but no memory.
PIECE_BYTES = 8 * 2**20
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
}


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
    size = min(limit + 1, PIECE_BYTES)
    if limit > TRUSTED_BYTES:
        for _ in within(pieces(data, compression, size), limit, excess):
            pass
    return b"".join(within(pieces(data, compression, size), limit, excess))


def unpack_file(source: Path, copy: Path) -> None:
    """Write a zstd file's content up to any damage, which raises a ZstdError."""
    limit = max(MOST_BYTES, source.stat().st_size * MOST_FILE_RATIO)
    too_large = RefusedError(
        f"it unpacks to more than the limit of {MOST_BYTES // 2**20} MiB or {MOST_FILE_RATIO} "
        "times its size; if you trust it, unpack it with `zstd -d` and give that file"
    )
    try:
        with source.open("rb") as packed, copy.open("wb") as plain:
            # Small pieces, since damage takes the whole piece with it.
            plain.writelines(within(zstd_pieces(packed, zstandard.BLOCKSIZE_MAX), limit, too_large))
    except OSError as error:
        cure = "set TMPDIR to a folder with room for it"
        raise ValueError(f"cannot unpack {source} to {copy}: {error.strerror}; {cure}") from error


def within(unpacked: Iterable[bytes], limit: int, excess: Exception) -> Iterator[bytes]:
    for piece in unpacked:
        limit -= len(piece)
        if limit < 0:
            raise excess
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


def zstd_size(packed: bytes) -> int:
    """Return the size that zstd data claims for its content, or 0 if it claims none."""
    size = zstandard.get_frame_parameters(packed).content_size
    return 0 if size == zstandard.CONTENTSIZE_UNKNOWN else size
