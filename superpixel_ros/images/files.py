"""Images on disk."""

import mmap
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from superpixel_ros.images.compressed import NO_ALPHA, unpack
from superpixel_ros.images.encodings import encoding_of, layout_of
from superpixel_ros.images.headers import check_header
from superpixel_ros.settings.user_text import natural_order

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pfm")


def read_image(path: str | Path, encoding: str | None = None) -> tuple[np.ndarray, str]:
    """Return a file's pixels, at full depth, and the given encoding or else their usual one.

    They are upright and without alpha. For an encoding of four channels, they are as stored.
    """
    flags = cv2.IMREAD_UNCHANGED if encoding and layout_of(encoding).channels == 4 else NO_ALPHA
    with naming(path):
        image = unpack(read_checked(Path(path)), flags)
        return image, encoding or encoding_of(image)


def read_checked(path: Path) -> bytes:
    """Return an image file's bytes. They stay on the disk until its header has passed."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise ValueError(f"it is {kind}; name an image file")
    if not status.st_size:
        raise ValueError("it is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        check_header(mapped)
        return file.read()


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Turn a failure to read into a ValueError of one line, with the path."""
    try:
        yield
    except (OSError, ValueError) as error:
        shown = path if str(path).isprintable() else repr(str(path))
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read {shown}: {cause}") from error


def image_paths(file_or_folder: str | Path) -> list[Path]:
    """Return the file, or the folder's images in natural order: frame2 before frame10."""
    source = Path(file_or_folder)
    with naming(source):
        exists, is_folder = source.exists(), source.is_dir()
        named = [path for path in sorted(source.iterdir()) if is_image(path)] if is_folder else []
    if not exists:
        raise ValueError(f"{source} does not exist")
    if not is_folder:
        return [source]
    if not named:
        raise ValueError(f"{source} holds no images ({', '.join(SUFFIXES)})")
    return sorted(named, key=natural_order)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
