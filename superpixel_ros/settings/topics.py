"""A camera's topics, and what their names say by the conventions of image_transport."""

import re
from functools import cache
from posixpath import basename, dirname

TRANSPORTS = ("compressed", "compressedDepth")
RECTIFIED_NAMES = ("image_rect", "image_undistorted")  # from image_proc, and from an Orbbec
STATIC_TRANSFORMS = "/tf_static"
# The optional topics whose messages go with frames. Each is a topic of the node, a launch argument
# of this description, and a `--<name>-topic` flag of `bag`.
SIDE_INPUTS = {
    "camera_info": "The calibration's topic. Default: camera_info beside the image.",
    "mask": "The mask's topic.",
    "attention": "The topic of weights that say where regions go.",
    "depth": "The topic of depth that is aligned with the image. Default: none.",
}
SIDE_FILES = ("mask_file", "attention_file")  # parameters: an image that serves every frame


def without_transport(topic: str) -> str:
    """Return the base topic: `/front/image_raw` for `/front/image_raw/compressed`."""
    return dirname(topic) if basename(topic) in TRANSPORTS else topic


def beside(topic: str, name: str) -> str:
    """Return the topic of this name in an image's namespace, where drivers put `camera_info`."""
    namespace, slash, _ = without_transport(topic).rpartition("/")
    return namespace + slash + name


@cache
def is_rectified(topic: str, calibration: str = "auto") -> bool:
    """Tell whether a topic's frames are rectified, given the node's `calibration` parameter."""
    if calibration == "auto":
        return basename(without_transport(topic)).startswith(RECTIFIED_NAMES)
    return calibration == "rectified"


def is_ros_name(name: str) -> bool:
    """Tell whether this can name a namespace or a node. It has no slash at either end."""
    return bool(re.fullmatch(r"(/[A-Za-z_]\w*)+", f"/{name}", re.ASCII))
