"""Paths as people type them."""

import os
from pathlib import Path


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
