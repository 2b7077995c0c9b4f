"""Text from and for users: paths as they type them, numbered names, and errors in one line."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LONGEST_LINE = 400  # characters; a message's own strings can be of any length
CURES = {
    errno.ELOOP: "its symbolic links form a loop; remove one of them",
    errno.ENAMETOOLONG: "the name is too long for a file; shorten it",
}


def user_path(text: str | Path) -> Path:
    """Return the path with `~` expanded, or raise a ValueError if no file can have this name."""
    if "\0" in str(text):
        raise ValueError(f"the path {str(text)!r} holds a NUL character; remove it")
    path = Path(text)
    try:
        path = path.expanduser()
    except RuntimeError:
        if not os.path.lexists(first := path.parts[0]):
            cure = f"write ~/ for yours, or else ./{first}"
            raise ValueError(f"cannot find {text}: {first} is no user's home; {cure}") from None
        path = path.absolute()
    try:
        path.stat()
    except OSError as error:
        if error.errno in CURES:
            raise ValueError(f"cannot use {text}: {CURES[error.errno]}") from error
    except UnicodeError as error:
        raise ValueError(f"the path {str(text)!a} cannot name a file; correct it") from error
    return path


def utf8_path(path: str | Path) -> str:
    """Return a path as text for a library that needs UTF-8. OpenCV crashes on any other."""
    try:
        return str(path).encode().decode()
    except UnicodeError as error:
        raise ValueError(f"the path {str(path)!a} is not valid UTF-8; rename it") from error


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Begin a ValueError's text with what it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from error


def cause_line(cause: object) -> str:
    """Return one short line. A ValueError is worded for users; other errors need their name."""
    is_foreign = isinstance(cause, Exception) and type(cause) is not ValueError
    return one_line(f"{type(cause).__name__}: {cause}" if is_foreign else cause)[:LONGEST_LINE]


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts `frame_9` before `frame_10`."""
    parts = re.split(r"(\d+)", path.name)
    return [int(part) if part.isdecimal() else part for part in parts]
