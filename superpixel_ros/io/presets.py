"""A preset as the library takes it."""

from pathlib import Path
from typing import Any

from superpixel_ros.io.parameter_files import read_preset
from superpixel_ros.io.settings import library_options
from superpixel_ros.io.side_inputs import SIDE_FILES


def preset_options(preset: str | Path) -> dict[str, Any]:
    """Return the options of a preset, given its name or a path, or none for "".

    Its deadline is for a live node, and is left out: it would make labels depend on the machine.
    """
    if not isinstance(preset, str | Path):
        raise ValueError(f"preset must be a name or a path, got {preset!r}")
    parameters = read_preset(preset) if preset else {}
    for name in filter(parameters.get, SIDE_FILES):
        taken = "a mask" if name == "mask_file" else "attention"
        raise ValueError(f"preset {preset} sets {name}; the library takes {taken} with each frame")
    parameters.pop("budget_ms", None)
    return library_options(parameters)
