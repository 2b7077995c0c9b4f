"""The optional topics whose messages go with frames. Imports without numba, for launch files.

An entry here is a topic of the node, a launch argument, a `--<name>-topic` flag of `bag` and a
`<name>_stamp` in `~/stats`. Its value reaches the segmenter as the keyword of its name.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class SideInput(NamedTuple):
    """One kind of side input."""

    description: str  # of its launch argument
    read: Callable[[Any], Any]  # from a message to its value; may raise
    # A calibration is a `CameraInfo` beside the image, and changes no label. The others are images.
    is_calibration: bool = False
    # A measurement holds for one instant, so it pairs with the nearest stamp or not at all. It is
    # read only when asked for: many robots have such a topic for other purposes.
    is_named_only: bool = False


def decode_mask(message: Any) -> Any:
    from superpixel_ros.images.stream import read_mask_message

    return read_mask_message(message)


def decode_attention(message: Any) -> Any:
    from superpixel_ros.images.attention import checked_attention
    from superpixel_ros.images.encodings import decode
    from superpixel_ros.images.stream import read_frame

    weights = decode(*read_frame(message)).values
    checked_attention(weights)  # Otherwise one bad message would cost every frame after it.
    return weights


SIDE_INPUTS = {
    "camera_info": SideInput(
        "The calibration's topic. Default: camera_info beside the image.",
        lambda info: info,
        is_calibration=True,
    ),
    "mask": SideInput("The mask's topic.", decode_mask),
    "attention": SideInput("The topic of weights that say where regions go.", decode_attention),
    "depth": SideInput(
        "The topic of depth that is aligned with the image. Default: none.",
        lambda message: message,
        is_named_only=True,
    ),
}
