"""The size that an image file claims, read before any memory is taken for its pixels."""

import re
import struct
from collections.abc import Callable, Iterator
from mmap import mmap

from superpixel_ros.images.encodings import check_size

Stored = bytes | mmap
Sizes = Iterator[tuple[int, int]]  # each width and height that a decoder would allocate

PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND"
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
JPEG_SEGMENT = re.compile(rb"\xff([^\x00\xff])(..)", re.DOTALL)  # marker and length
JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the markers that state the size
JPEG_SCAN = 0xDA
TIFF_SIZE_TAGS = (256, 257), (322, 323)  # of the image, and of a tile
TIFF_INTEGERS = {1: "B", 3: "H", 4: "I", 6: "b", 8: "h", 9: "i", 16: "Q", 17: "q"}
NETPBM_SIZE = re.compile(rb"P." + rb"(?:\s|#[^\r\n]*[\r\n])+(\d{1,18})" * 2 + rb"[\s#]")
NETPBM_HEADER_BYTES = 65_536


def file_format(stored: Stored) -> str:
    """Return the format's name, or "" if it is none that is read."""
    return next((name for name, (start, _) in FORMATS.items() if re.match(start, stored[:16])), "")


def check_header(stored: Stored) -> None:
    """Refuse an unknown format, a size beyond the limits, and a JPEG or PNG with no end."""
    if not (name := file_format(stored)):
        raise ValueError(f"the data is not an image of a known format ({', '.join(FORMATS)})")
    try:
        for width, height in FORMATS[name][1](stored):
            check_size(width, height, name)
    except (struct.error, LookupError, OverflowError) as error:
        raise ValueError(f"the {name} of {len(stored)} bytes is truncated or corrupt") from error


def jpeg_sizes(stored: Stored) -> Sizes:
    """OpenCV may fill the missing part of a JPEG with grey, and report success."""
    position = len(JPEG_START)
    while segment := JPEG_SEGMENT.search(stored, position):
        marker, content = segment[1][0], segment.end()
        if marker in JPEG_FRAMES:
            height, width = struct.unpack_from(">xHH", stored, content)
            yield width, height
        if marker == JPEG_SCAN and stored.rfind(JPEG_END, content) >= 0:
            return
        has_length = marker != 0x01 and not 0xD0 <= marker <= 0xD9
        position = segment.start(2) + (int.from_bytes(segment[2], "big") if has_length else 0)
    raise LookupError("no end")


def png_sizes(stored: Stored) -> Sizes:
    if stored[12:16] != b"IHDR":
        raise LookupError("no header")
    yield struct.unpack_from(">II", stored, 16)
    if stored.rfind(PNG_END, 24) < 0:
        raise LookupError("no end")


def tiff_sizes(stored: Stored) -> Sizes:
    """Read the first directory. BigTIFF has the same one with wider numbers."""
    order = "<" if stored[:2] == b"II" else ">"
    word, count = ("Q", "Q") if b"+" in stored[2:4] else ("I", "H")
    word_size = struct.calcsize(order + word)
    (directory,) = struct.unpack_from(order + word, stored, word_size)
    (entries,) = struct.unpack_from(order + count, stored, directory)
    first, entry_size = directory + struct.calcsize(order + count), 4 + 2 * word_size
    listed = stored[first : first + min(entries, 2**16) * entry_size]
    tags: dict[int, int] = {}
    for tag, kind, _, value in struct.iter_unpack(f"{order}HH{word}{word_size}s", listed):
        if tag in sum(TIFF_SIZE_TAGS, ()):
            (size,) = struct.unpack_from(order + TIFF_INTEGERS[kind], value)
            tags[tag] = max(tags.get(tag, 0), size)
    image, tile = TIFF_SIZE_TAGS
    yield tags[image[0]], tags[image[1]]
    yield tags.get(tile[0]) or 1, tags.get(tile[1]) or 1


def bmp_sizes(stored: Stored) -> Sizes:
    is_os2 = struct.unpack_from("<I", stored, 14) == (12,)
    width, height = struct.unpack_from("<HH" if is_os2 else "<ii", stored, 18)
    yield width, abs(height)  # It is negative if the top row comes first.


def webp_sizes(stored: Stored) -> Sizes:
    chunk = stored[12:16]
    if chunk == b"VP8 ":  # lossy
        width, height = struct.unpack_from("<HH", stored, 26)
        yield width % 2**14, height % 2**14
    elif chunk == b"VP8L":  # lossless
        (bits,) = struct.unpack_from("<I", stored, 21)
        yield bits % 2**14 + 1, (bits >> 14) % 2**14 + 1
    elif chunk == b"VP8X":  # either, with alpha or metadata
        width, height = struct.unpack_from("3s3s", stored, 24)
        yield int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    else:
        raise LookupError("no header")


def netpbm_sizes(stored: Stored) -> Sizes:
    if not (size := NETPBM_SIZE.match(stored[:NETPBM_HEADER_BYTES])):
        raise LookupError("no header")
    yield int(size[1]), int(size[2])


FORMATS: dict[str, tuple[bytes, Callable[[Stored], Sizes]]] = {
    "PNG": (re.escape(PNG_START), png_sizes),
    "JPEG": (JPEG_START, jpeg_sizes),
    "BMP": (rb"BM", bmp_sizes),
    "TIFF": (rb"II[*+]\x00|MM\x00[*+]", tiff_sizes),
    "WebP": (rb"(?s)RIFF....WEBP", webp_sizes),
    "PGM": (rb"P[1245]\s", netpbm_sizes),
    "PPM": (rb"P[36]\s", netpbm_sizes),
    "PFM": (rb"P[fF]\s", netpbm_sizes),
}
