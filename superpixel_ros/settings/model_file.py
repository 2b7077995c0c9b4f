"""The file of a trained classifier, as far as a launch file can read it, which has no numba."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from superpixel_ros.settings.options import OPTIONS, Options
from superpixel_ros.settings.user_text import cause_line, user_path

MARK, FORMAT = "superpixel_ros classifier", 1
LARGEST_BYTES = 16_000_000  # A bag that is named by mistake must not be read into memory.
OF_THE_RUN = ("budget_ms", "threads", "graph", "classifier")  # options that no model records
Made = TypeVar("Made")


def is_model(file: Path) -> bool:
    """Tell whether a file has our mark, though it may be damaged or of a later release."""
    is_small = file.is_file() and file.stat().st_size < LARGEST_BYTES
    return is_small and f'"{MARK}"'.encode() in file.read_bytes()


def read_model(path: str, make: Callable[[dict[str, Any], str], Made]) -> Made:
    """Return what `make` makes of a model's JSON and its path, or raise a ValueError."""
    try:
        if not is_model(file := user_path(path)):
            fault = "it is no model" if file.exists() else "there is no such file"
            raise ValueError(f"{fault}; name one that `superpixels train` wrote")
        if (record := json.loads(file.read_bytes()))["format"] not in range(1, FORMAT + 1):
            newest = f"this release reads up to {FORMAT}; upgrade superpixel_ros"
            raise ValueError(f"its format version is {record['format']}, and {newest}")
        return make(record, path)
    except (AttributeError, KeyError, OverflowError, TypeError, json.JSONDecodeError) as error:
        cause = f"it is damaged ({cause_line(error)}); train it again"
        raise ValueError(f"classifier {path}: {cause}") from error
    except (OSError, RecursionError, ValueError) as error:
        raise ValueError(f"classifier {path}: {cause_line(error)}") from error


def stored_options(record: dict[str, Any], _path: str = "") -> dict[str, Any]:
    options = Options.from_record(record["options"])
    return {name: getattr(options, name) for name in record["options"]}


def with_model(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Add the options of the `classifier` that these parameters name, if any, beneath them."""
    path = OPTIONS["classifier"].checked(parameters.get("classifier", ""))
    return {**(read_model(path, stored_options) if path else {}), **parameters}
