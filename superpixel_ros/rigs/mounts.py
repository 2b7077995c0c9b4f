"""Each camera's lens and pose, from the rig file, a calibration file, camera info or /tf_static."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import TransformTree, as_pose
from superpixel_ros.rigs.calibration import mounts_in
from superpixel_ros.rigs.views import Mount, naming_camera
from superpixel_ros.settings.join import JoinSettings, open_calibration

USUAL_FRAME = "base_link"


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
        file = open_calibration(path) if (path := settings.calibration_file) else None
        mounts = mounts_in(file) if file else {}
        self._is_chain = bool(file and file.is_chain)
        self._with_lens: set[str] = set()  # in the file
        keys: dict[str, str] = {}
        for name, member in self._members.items():
            with naming_camera(name):
                if member.pose is not None:
                    self._poses[name] = as_pose(member.pose)
                if member.calibrated_as and not file:
                    raise ValueError("calibrated_as needs a calibration_file under join")
                if file:
                    key = file.name_of(member)
                    if keys.setdefault(key, name) != name:
                        raise ValueError(f"it and {keys[key]} are both {key}; see calibrated_as")
                    self._filed[name] = mounts[key]
                    if file.has_lens_of(member):
                        self._with_lens.add(name)
                if self._is_chain and name in self._poses and name != self._first:
                    raise ValueError(f"the camchain places it, so give only {self._first} a pose")
        self._is_own_frame = self._is_chain and not (settings.frame or self._poses)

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
            pose = self._poses.get(name, np.eye(4))
        else:
            name = next((each for each in self._members if each in self._frame_ids), name)
            pose = self._published_pose(name)
        return pose @ np.linalg.inv(self._filed[name].pose)

    def _published_pose(self, name: str) -> np.ndarray:
        cure = f"give {name} a pose in the rig file, or publish it on {self._settings.tf_topic}"
        if not self._frame_ids.get(name):
            raise ValueError(f"its frames have no frame_id; {cure}")
        try:
            return self._tree.pose(self._frame_ids[name], self.frame)
        except ValueError as error:
            raise ValueError(f"{error}{self._tf_fault}; {cure}") from error
