"""What a rig file says about joining its cameras. Imports without numba, for launch files."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from superpixel_ros.settings.options import OPTIONS, Option

JOIN_OPTIONS = {
    each.name: each
    for each in (
        Option("name", "rig", "The joining node's name, and so the prefix of its outputs."),
        Option("frame", "", "The robot's frame, in which the bearings are."),
        Option("calibration_file", "", "A Kalibr camchain, or a list of cameras with poses."),
        Option("tf_topic", "/tf_static", "Where the poses come from that no file gives."),
        Option("tolerance_ms", 60.0, "How far from the rig's a stamp may be.", limits=(0, 60_000)),
        Option("timeout_ms", 250.0, "How long a silent camera is awaited.", limits=(1, 600_000)),
        Option("distance", math.inf, "Metres at which views are matched.", limits=(1e-3, math.inf)),
        Option("ground_z", math.nan, "The ground's height in metres.", limits=(-1e4, 1e4)),
    )
}


class RigMember(NamedTuple):
    """A camera whose graph is joined. Topics without a leading slash are relative to the rig's."""

    name: str  # its namespace
    node: str
    image: str
    camera_info: str
    is_rectified: bool = False
    n_segments: int = OPTIONS["n_segments"].default
    pose: Any = None  # as written
    calibrated_as: str = ""  # its entry in the calibration file


@dataclass(frozen=True)
class JoinSettings:
    """The members, in the order of the `camera` field, and a value for each of JOIN_OPTIONS."""

    members: tuple[RigMember, ...]
    name: str
    frame: str
    calibration_file: str
    tf_topic: str
    tolerance_ms: float
    timeout_ms: float
    distance: float
    ground_z: float  # NaN for none
