"""The stored classifier of the drawn match, and altered copies of it."""

import json
from pathlib import Path
from typing import Any

MODEL = Path(__file__).parents[1] / "test" / "released" / "model_format_1.json"


def altered_model(path: Path, **changes: Any) -> Path:
    """Write the model with these of its keys changed."""
    path.write_text(json.dumps(json.loads(MODEL.read_text()) | changes))
    return path


def other_model(path: Path) -> Path:
    """Write a model of the same options, which gives every region another class."""
    return altered_model(path, classes=[10, 11, 12, 13])
