"""Superpixels and their region adjacency graph, within a time budget. Imports without ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superpixel_ros.camera.model import CameraModel
    from superpixel_ros.io.overlay import overlay
    from superpixel_ros.result import Result, Stats
    from superpixel_ros.rig import Rig
    from superpixel_ros.segmenter import Segmenter, segment

__all__ = ["CameraModel", "Result", "Rig", "Segmenter", "Stats", "overlay", "segment"]

MODULES = {
    "CameraModel": "camera.model",
    "Result": "result",
    "Rig": "rig",
    "Stats": "result",
    "overlay": "io.overlay",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    """Import on first use, since launch files run under a Python that may lack numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{MODULES.get(name, 'segmenter')}"), name)
