"""The order in which numbered files were made."""

import re
from pathlib import Path


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts `frame_9` before `frame_10`."""
    parts = re.split(r"(\d+)", path.name)
    return [int(part) if part.isdecimal() else part for part in parts]
