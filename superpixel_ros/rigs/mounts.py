"""Each camera's lens and pose, from the rig file, a calibration file, camera info or /tf_static."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from posixpath import basename
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import OPTICAL_TO_BODY, TransformTree, as_pose, states_axes
from superpixel_ros.rigs.calibration import mounts_in, unstated_axes
from superpixel_ros.rigs.views import CLEAR_HEIGHT, Mount, naming_camera
from superpixel_ros.settings.join import JoinSettings, RigCalibration, open_calibration

USUAL_FRAME = "base_link"
WRITTEN_CURE = "give its pose `axes: body`, or `axes: optical` if it does look up"
PUBLISHED_CURE = "give it `frame_axes: body`, or `frame_axes: optical` if it does look up"


class RigMounts:
    """What files say is checked at once, with a ValueError. Messages fill in the rest.

    A camchain says only where its cameras are among themselves. The first camera places it on the
    robot, or else lends it its own frame.
    """

    def __init__(self, settings: JoinSettings) -> None:
        self._settings = settings
        self._members = {member.name: member for member in settings.members}
        self._first = settings.members[0].name
        self._tree = TransformTree()
        self._tf_fault = ""
        self._frame_ids: dict[str, str] = {}
        self._infos: dict[str, Any] = {}
        self._poses: dict[str, np.ndarray] = {}
        self._filed: dict[str, Mount] = {}
        self._known: dict[str, Mount] = {}
        self._with_lens: set[str] = set()  # in the file
        self._cures: dict[str, str] = {}  # by camera, if it looks up; "" if its axes are stated
        file = open_calibration(settings.calibration_file) if settings.calibration_file else None
        self._is_chain = bool(file and file.is_chain)
        if file:
            self._take_from(file)
        for name, member in self._members.items():
            with naming_camera(name):
                if member.calibrated_as and not file:
                    raise ValueError("calibrated_as needs a calibration_file under join")
                if member.pose is None:
                    continue
                self._poses[name] = as_pose(member.pose)
                self._cures[name] = "" if states_axes(member.pose) else WRITTEN_CURE
                if self._is_chain and name != self._first:
                    raise ValueError(f"the camchain places it, so give only {self._first} a pose")
        self._is_own_frame = self._is_chain and not (settings.frame or self._poses)
        for name in self.needing_tf:
            self._cures[name] = PUBLISHED_CURE if self._members[name].frame_axes == "auto" else ""

    def _take_from(self, file: RigCalibration) -> None:
        mounts, unstated, takers = mounts_in(file), unstated_axes(file), dict[str, str]()
        for name, member in self._members.items():
            with naming_camera(name):
                key = file.name_of(member)
                if takers.setdefault(key, name) != name:
                    raise ValueError(f"it and {takers[key]} are both {key}; see calibrated_as")
            self._filed[name] = mounts[key]
            self._cures[name] = WRITTEN_CURE if key in unstated else ""
            if file.has_lens_of(member):
                self._with_lens.add(name)

    @property
    def frame(self) -> str:
        """The frame that the poses are in."""
        if self._is_own_frame:
            return self._frame_ids.get(self._first) or self._first
        return self._settings.frame or USUAL_FRAME

    @property
    def needing_tf(self) -> list[str]:
        """The cameras whose poses no file gives."""
        if self._is_chain:
            return [] if self._is_own_frame or self._poses else [self._first]
        return [name for name in self._members if name not in self._poses | self._filed]

    @property
    def doubts(self) -> dict[str, str]:
        """A line for each camera, of those mounted so far, that seems to have the wrong axes."""
        poses = {name: mount.pose for name, mount in self._known.items() if self._cures[name]}
        is_z_up = basename(self.frame).startswith("base_")  # by REP 105
        return {name: skyward(name, self._cures[name]) for name in body_poses(poses, is_z_up)}

    def needs_camera_info(self, name: str) -> bool:
        return name not in self._with_lens

    def add_transforms(self, transforms: Iterable[Any]) -> None:
        """Note the `transforms` of a `TFMessage`. A bad one matters only if it is needed."""
        self._known.clear()
        for transform in transforms:
            try:
                self._tree.add_message(transform)
            except ValueError as error:
                self._tf_fault = f"; {error}"

    def add_camera_info(self, name: str, info: Any) -> None:
        if self.needs_camera_info(name):
            self._infos[name] = info
            with suppress(ValueError):
                if name in self._known and self._lens(name) == self._known[name].camera:
                    return
            self._known.pop(name, None)

    def add_frame_id(self, name: str, frame_id: str) -> None:
        if self._frame_ids.get(name) != frame_id:
            self._frame_ids[name] = frame_id
            self._known.clear()

    def mount(self, name: str) -> Mount:
        """Return a camera's lens and pose, or raise a ValueError that says what it lacks."""
        if name not in self._known:
            with naming_camera(name):
                self._known[name] = Mount(self._lens(name), self._pose(name))
        return self._known[name]

    def _lens(self, name: str) -> CameraModel:
        member = self._members[name]
        if not self.needs_camera_info(name):
            return self._filed[name].camera
        if (info := self._infos.get(name)) is None:
            raise ValueError(f"no camera info has come on {member.camera_info}")
        if (lens := CameraModel.from_camera_info(info, member.is_rectified)) is None:
            raise ValueError(f"{member.camera_info} is uncalibrated; see calibration_file")
        return lens

    def _pose(self, name: str) -> np.ndarray:
        if self._is_chain:
            return self._chain_pose() @ self._filed[name].pose
        if name in self._poses:
            return self._poses[name]
        return self._filed[name].pose if name in self._filed else self._published_pose(name)

    def _chain_pose(self) -> np.ndarray:
        """Where the first camera has never run, the next that has stands in for it."""
        name = self._first
        if self._is_own_frame or self._poses:
            pose = self._poses.get(name, self._to_frame_id(name))
        else:
            name = next((each for each in self._members if each in self._frame_ids), name)
            pose = self._published_pose(name)
        return pose @ np.linalg.inv(self._filed[name].pose)

    def _published_pose(self, name: str) -> np.ndarray:
        cure = f"give {name} a pose in the rig file, or publish it on {self._settings.tf_topic}"
        if not (frame := self._frame_ids.get(name)):
            raise ValueError(f"its frames have no frame_id; {cure}")
        if self._members[name].frame_axes == "auto":
            frame = self._tree.optical_frame(frame)  # Simulators name the x-forward link.
        try:
            return self._tree.pose(frame, self.frame) @ self._to_frame_id(name)
        except ValueError as error:
            raise ValueError(f"{error}{self._tf_fault}; {cure}") from error

    def _to_frame_id(self, name: str) -> np.ndarray:
        return OPTICAL_TO_BODY if self._members[name].frame_axes == "body" else np.eye(4)


def body_poses(poses: Mapping[str, np.ndarray], is_z_up: bool = False) -> list[str]:
    """Return the cameras whose poses look like a body's: their z points up, and their y is level.

    A camera in a frame whose z is forward has such a pose too. So unless z is known to be up, one
    of them must stand high, or be turned about z.
    """
    found = {name: pose for name, pose in poses.items() if is_skyward(pose)}
    is_z_up |= any(pose[2, 3] >= CLEAR_HEIGHT or pose[1, 1] < 0.9 for pose in found.values())
    return list(found) if is_z_up else []


def is_skyward(pose: np.ndarray) -> bool:
    """Allow for a body that is pitched by 65° and rolled by 12°."""
    return pose[2, 2] > 0.4 and abs(pose[2, 1]) < 0.2


def skyward(name: str, cure: str = WRITTEN_CURE) -> str:
    return f"camera {name}: it looks at the sky, as if posed as an x-forward link; {cure}"
