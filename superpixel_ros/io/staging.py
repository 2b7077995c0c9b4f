"""Outputs are written aside, take their names only when whole, and replace only our own."""

import os
import re
import shutil
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TypeVar
from zlib import crc32

import cv2
import numpy as np

from superpixel_ros.settings.user_text import user_path

UNFINISHED = "superpixels-unfinished-"  # begins the name of a scratch folder
# Our mark is a text chunk before the end of both PNGs. It lists the CRC of each of an image's
# outputs without it, so it also vouches for the tables, where a comment would upset CSV readers,
# and for no file that was edited since.
MARK = b"tEXtSoftware\0superpixel_ros "
PNG_END = 12  # bytes of the last chunk
MARKED_END = re.compile(rb".{4}%b([0-9a-f ]{1,35}).{4}(.{%d})\Z" % (MARK, PNG_END), re.DOTALL)
Self = TypeVar("Self")


class Output(ABC):
    """A new file or folder. Use it in a `with` statement.

    With `overwrite`, an earlier output stays until the new one is closed. It stays for good after
    an exception, or if `is_complete` was cleared: the new one then goes beside it, with a warning.
    If nothing was written, or the disk fails, there is no new one.
    """

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self.is_complete = path, True
        self._target, self._overwrite = user_path(path).resolve(), overwrite
        if obstacle := self._obstacle():
            raise ValueError(obstacle)

    @abstractmethod
    def _finish(self) -> Path | None:
        """Close and return what was written in `_scratch`, or raise an OSError."""

    @abstractmethod
    def _is_ours(self) -> bool:
        """Tell whether all that lies at the target carries our mark."""

    def _is_free(self) -> bool:
        return not os.path.lexists(self._target)

    @cached_property
    def _scratch(self) -> Path:
        """A folder beside the target, so on the same disk. It is made when first used."""
        self._target.parent.mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=UNFINISHED, dir=self._target.parent))

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            written = self._finish()
        except OSError as error:
            self._clear()
            raise write_failure(self.path, error) from error
        is_complete, spare = self.is_complete and not error_type, None
        # Files may have been put there while the run went on.
        if written and (self._is_free() or (is_complete and not self._obstacle())):
            self._replace(written)
        elif written:
            spare = written.rename(self._spare_name(written))
        self._clear()
        if spare and is_complete:
            raise ValueError(f"{self.path} changed meanwhile, so the new output is {spare}")
        if spare:
            warnings.warn(
                f"{self.path} stays as it was; this run's frames are in {spare}", stacklevel=1
            )

    def _obstacle(self) -> str:
        if os.path.ismount(self._target):
            return f"{self.path} is a mount point; name a new place inside it"
        if self._is_free():
            return ""
        if not self._is_ours():
            return not_ours(self.path)
        if not self._overwrite:
            return f"{self.path} exists; choose another output, or replace it with --overwrite"
        return ""

    def _replace(self, written: Path) -> Path:
        if written.is_file() or self._is_free():
            return replace_file(written, self._target)
        for file in written.iterdir():
            flush(file)
        earlier = self._target.rename(self._scratch / "earlier")
        try:
            return written.rename(self._target)
        except OSError:
            earlier.rename(self._target)
            raise

    def _spare_name(self, written: Path) -> Path:
        suffix = self._target.suffix if written.is_file() else ""
        stem = self._target.name.removesuffix(suffix)
        names = (f"{stem}.partial{number if number > 1 else ''}{suffix}" for number in count(1))
        return next(
            each for each in map(self._target.with_name, names) if not os.path.lexists(each)
        )

    def _clear(self) -> None:
        if "_scratch" in vars(self):
            shutil.rmtree(self._scratch)


def not_ours(path: Path) -> str:
    return (
        f"{path} exists and holds data that this command did not write, or did not mark as its "
        "own; choose another output, or remove it yourself"
    )


def replace_file(written: Path, target: Path) -> Path:
    if target.is_file():
        flush(written)
    return written.replace(target)


def flush(file: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot take both it and the old one."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())


def is_same_file(one: Path, other: Path) -> bool:
    """See through links, and through case on a disk that ignores it."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)  # `resolve` raises on a loop.


def lies_in(path: Path, place: Path) -> bool:
    """Tell whether a path is `place`, or is somewhere below it."""
    return any(is_same_file(each, place) for each in (path, *Path(os.path.realpath(path)).parents))


def write_failure(target: Path, error: Exception) -> OSError:
    cause = getattr(error, "strerror", None) or error
    return OSError(f"cannot write {target}: {cause}; free some space, or choose another place")


def as_png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def marked(contents: list[bytes]) -> list[bytes]:
    """Return files that belong together, with our mark in the PNGs."""
    text = MARK + b" ".join(map(checksum, contents))
    chunk = (len(text) - len(b"tEXt")).to_bytes(4, "big") + text + crc32(text).to_bytes(4, "big")
    return [x[:-PNG_END] + chunk + x[-PNG_END:] if x[1:4] == b"PNG" else x for x in contents]


def first_stranger(files: list[Path]) -> Path | None:
    """Return the first of one image's outputs that no mark among them lists."""
    listed: list[bytes] = []
    for file in files:
        content = file.read_bytes() if file.is_file() else b""
        if mark := MARKED_END.search(content, max(0, len(content) - 256)):
            listed += mark[1].split()
            content = content[: mark.start()] + mark[2]
        if checksum(content) not in listed:
            return file
    return None


def checksum(content: bytes) -> bytes:
    return b"%08x" % crc32(content)


def write_together(targets: list[Path], contents: list[bytes]) -> None:
    """Replace all of an image's outputs, or none. Those past the end of `contents` are removed."""
    folder = targets[0].parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=UNFINISHED, dir=folder) as scratch:
            written = [Path(scratch, target.name) for target in targets[: len(contents)]]
            for file, content in zip(written, marked(contents), strict=True):
                file.write_bytes(content)
            for target in targets[len(contents) :]:
                target.unlink(missing_ok=True)  # Earlier tables would not fit the new labels.
            for file in written:
                replace_file(file, folder / file.name)
    except OSError as error:
        raise write_failure(targets[0], error) from error
