"""Text from and for users: paths as they type them, numbered names, and errors in one line."""

import os
import re
from pathlib import Path

LONGEST_LINE = 400  # characters; a message's own strings can be of any length


def user_path(text: str | Path) -> Path:
    """Return the path with `~` expanded, or raise a ValueError if no file can have this name."""
    if "\0" in str(text):
        raise ValueError(f"the path {str(text)!r} holds a NUL character; remove it")
    path = Path(text)
    try:
        return path.expanduser()
    except RuntimeError:
        first = path.parts[0]
    if os.path.lexists(first):
        return path.absolute()
    raise ValueError(
        f"cannot find {text}: {first} is no user's home; write ~/ for yours, or else ./{first}"
    )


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
