"""The file of a trained classifier, as far as it can be read without numba."""

import json
from typing import Any

from superpixel_ros.settings.options import Options
from superpixel_ros.settings.user_text import cause_line, user_path

MARK, FORMAT = "superpixel_ros classifier", 1
LARGEST_BYTES = 16_000_000  # A bag that is named by mistake must not be read into memory.
OF_THE_RUN = ("budget_ms", "threads", "graph", "classifier")  # options that no model records


def read_model(path: str) -> dict[str, Any]:
    """Return a model's JSON, with its format and options checked, or raise a ValueError."""
    file = user_path(path)
    try:
        if not file.is_file():  # Opening a pipe would wait for ever.
            raise ValueError("there is no such file; `superpixels train` writes one")
        record = parsed(file.read_bytes() if file.stat().st_size < LARGEST_BYTES else b"")
        if record.get("type") != MARK:
            raise ValueError("it is not a whole model; name a file that `superpixels train` wrote")
        if record["format"] not in range(1, FORMAT + 1):
            raise ValueError(
                f"its format version is {record['format']}, and this release reads up to "
                f"{FORMAT}; upgrade superpixel_ros"
            )
        Options.from_record(record["options"])
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"classifier {path}: {cause_line(error)}") from error
    return record


def parsed(text: bytes) -> dict[str, Any]:
    """Return a JSON object, or an empty one for any other content."""
    try:
        record = json.loads(text)
    except (RecursionError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def model_options(record: dict[str, Any]) -> dict[str, Any]:
    """Return the options that a model was trained with, which are the defaults beside it."""
    options = Options.from_record(record["options"])
    return {name: getattr(options, name) for name in record["options"] if name not in OF_THE_RUN}
