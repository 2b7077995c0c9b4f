"""Moving scenes, drawn here, for trying the node without a camera or a data set."""

from collections.abc import Callable
from typing import Any

from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.demo.scenes.lenses import FisheyePair
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.demo.scenes.soccer import Soccer
from superpixel_ros.demo.scenes.thermal import Thermal

# Each takes a width and a height, and has a usual size of its own. A scene's `draw(seconds)`
# gives a grey or BGR picture that moves without a cut, for as long as it is asked.
SCENES: dict[str, Callable[..., Any]] = {
    "soccer": Soccer,
    "thermal": Thermal,
    "panorama": Panorama,
    "dual_fisheye": FisheyePair,
    "rgbd": Garden,
}
