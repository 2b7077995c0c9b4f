"""What a rig file says about joining its cameras. Imports without numba, for launch files."""

import math
import re
from dataclasses import dataclass, fields
from pathlib import Path
from posixpath import basename, join
from typing import Any, NamedTuple

from superpixel_ros.settings.options import OPTIONS, Option, option
from superpixel_ros.settings.topics import is_rectified, without_transport
from superpixel_ros.settings.yaml_files import mapping, read_yaml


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
    frame_axes: str = "auto"  # of its images' frame_id: optical (z forward) or body (x forward)


@dataclass(frozen=True)
class JoinSettings:
    """The members, in the order of the `camera` field, and the keys of a rig file's `join`."""

    members: tuple[RigMember, ...]
    name: str = option("rig", "The joining node's name, and so the prefix of its outputs.")
    frame: str = option("", "The robot's frame, in which the bearings are.")
    calibration_file: str = option("", "A Kalibr camchain, or a list of cameras with poses.")
    tf_topic: str = option("/tf_static", "Where the poses come from that no file gives.")
    tolerance_ms: float = option(60.0, "How far from the rig's a stamp may be.", limits=(0, 60_000))
    timeout_ms: float = option(250.0, "How long a silent camera is awaited.", limits=(1, 600_000))
    distance: float = option(math.nan, "Metres to where views match.", limits=(1e-3, math.inf))
    ground_z: float = option(math.nan, "The ground's height in metres.", limits=(-1e4, 1e4))


JOIN_OPTIONS = {x.name: Option(x.name, x.default, **x.metadata) for x in fields(JoinSettings)[1:]}


class RigCalibration(NamedTuple):
    """What a rig's calibration file has written for each camera."""

    path: str
    entries: dict[str, dict[str, Any]]
    is_chain: bool  # It is a Kalibr camchain, and no list of cameras.

    def name_of(self, member: RigMember) -> str:
        """Return a camera's name in the file, or raise a ValueError."""
        by_topic = [name for name in self.entries if self._has_topic(name, member)]
        usual = *by_topic, member.name, basename(member.name)
        for name in [member.calibrated_as] if member.calibrated_as else usual:
            if name in self.entries:
                return name
        raise ValueError(
            f"{self.path} has no {member.calibrated_as or member.name}; "
            f"set calibrated_as to one of {', '.join(self.entries)}"
        )

    def has_lens_of(self, member: RigMember) -> bool:
        """A lens calibrated on raw frames is not that of rectified ones, nor the reverse."""
        name = self.name_of(member)
        was_rectified = is_rectified(str(self.entries[name].get("rostopic")))
        return self._has_topic(name, member) or was_rectified == member.is_rectified

    def _has_topic(self, name: str, member: RigMember) -> bool:
        topics = str(self.entries[name].get("rostopic")), member.image
        return len({without_transport(join("/", topic)) for topic in topics}) == 1


def open_calibration(path: str | Path) -> RigCalibration:
    """Find the cameras in a calibration file, or raise a ValueError."""
    file = read_yaml(path)
    chain = [name for name in file if re.fullmatch(r"cam[0-9]+", str(name))]
    chain.sort(key=lambda name: int(name[3:]))  # Kalibr sorts as text: cam10 before cam2.
    listed = file.get("cameras", {name: file[name] for name in chain})
    if not (listed and isinstance(listed, dict)):
        raise ValueError(f"{path} must be a Kalibr camchain, or hold `cameras:` with one per name")
    entries = {str(name): mapping(listed[name], f"camera {name} of {path}") for name in listed}
    return RigCalibration(str(path), entries, "cameras" not in file)
