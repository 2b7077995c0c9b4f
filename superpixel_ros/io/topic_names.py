"""What the name of a camera's topic says, by the conventions of image_transport and image_proc."""

import re
from posixpath import basename, dirname

TRANSPORTS = ("compressed", "compressedDepth")


def without_transport(topic: str) -> str:
    """Return the base topic: `/front/image_raw` for `/front/image_raw/compressed`."""
    return dirname(topic) if basename(topic) in TRANSPORTS else topic


def beside(topic: str, name: str) -> str:
    """Return the topic of this name in an image's namespace, where drivers put `camera_info`."""
    namespace, slash, _ = without_transport(topic).rpartition("/")
    return namespace + slash + name


def is_rectified(topic: str, calibration: str = "auto") -> bool:
    """Tell whether a topic's frames are rectified, given the node's `calibration` parameter."""
    if calibration == "auto":
        return basename(without_transport(topic)).startswith("image_rect")
    return calibration == "rectified"


def is_ros_name(name: str) -> bool:
    """Tell whether this can name a namespace or a node. It has no slash at either end."""
    return bool(re.fullmatch(r"(/[A-Za-z_]\w*)+", f"/{name}", re.ASCII))
