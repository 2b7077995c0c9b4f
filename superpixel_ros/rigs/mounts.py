"""Each camera's lens and pose, from the rig file, a calibration file, camera info or /tf_static."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from posixpath import basename
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import OPTICAL_TO_BODY, TransformTree, as_pose, states_axes
from superpixel_ros.rigs.calibration import cameras_in
from superpixel_ros.rigs.views import CLEAR_HEIGHT, Mount
from superpixel_ros.settings.join import JoinSettings, open_calibration
from superpixel_ros.settings.user_text import concerning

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
        self._frame_ids: dict[str, str] = {}
        self._poses: dict[str, np.ndarray] = {}  # that a file gives in the rig's frame
        self._chain: dict[str, np.ndarray] = {}  # in a camchain's frame
        self._lenses: dict[str, CameraModel | str] = {}  # or why there is none
        self._cures: dict[str, str] = {}  # for the cameras whose axes are not stated
        file = open_calibration(settings.calibration_file) if settings.calibration_file else None
        filed, takers = cameras_in(file) if file else {}, dict[str, str]()
        for name, member in self._members.items():
            with concerning(f"camera {name}"):
                written = member.pose
                if file:
                    lens, pose = filed[key := file.name_of(member)]
                    if takers.setdefault(key, name) != name:
                        raise ValueError(f"it and {takers[key]} are both {key}; see calibrated_as")
                    if file.has_lens_of(member):
                        self._lenses[name] = lens
                    if file.is_chain:
                        self._chain[name] = as_pose(pose)
                    elif written is None:
                        written = pose
                elif member.calibrated_as:
                    raise ValueError("calibrated_as needs a calibration_file under join")
                if written is None:
                    continue
                if self._chain and name != self._first:
                    raise ValueError(f"the camchain places it, so give only {self._first} a pose")
                self._poses[name] = as_pose(written)
                if not states_axes(written):
                    self._cures[name] = WRITTEN_CURE
        self.needing_camera_info = self._members.keys() - self._lenses
        self._is_own_frame = bool(self._chain) and not (settings.frame or self._poses)
        placed = [] if self._is_own_frame else [self._first] if self._chain else self._members
        self.needing_tf = [name for name in placed if name not in self._poses]
        for name in (x for x in self.needing_tf if self._members[x].frame_axes == "auto"):
            self._cures[name] = PUBLISHED_CURE

    @property
    def frame(self) -> str:
        """The frame that the poses are in."""
        if self._is_own_frame:
            return self._frame_ids.get(self._first) or self._first
        return self._settings.frame or USUAL_FRAME

    @property
    def doubts(self) -> dict[str, str]:
        """A line for each camera, of those mounted so far, that seems to have the wrong axes."""
        is_z_up = basename(self.frame).startswith("base_")  # by REP 105
        return skyward(self.known[0], self._cures, is_z_up)

    @cached_property
    def known(self) -> tuple[dict[str, Mount], dict[str, str]]:
        """The cameras that have a lens and a pose, and a line on what each other one lacks."""
        mounts, lacking = {}, {}
        for name, member in self._members.items():
            lens = self._lenses.get(name, f"no camera info has come on {member.camera_info}")
            try:
                if isinstance(lens, str):
                    raise ValueError(lens)
                mounts[name] = Mount(lens, self._pose(name))
            except ValueError as error:
                lacking[name] = f"camera {name}: {error}"
        return mounts, lacking

    def add_transforms(self, transforms: Iterable[Any]) -> None:
        self._tree.add(transforms)
        vars(self).pop("known", None)

    def add_camera_info(self, name: str, info: Any) -> None:
        if name in self.needing_camera_info:
            member = self._members[name]
            uncalibrated = f"{member.camera_info} is uncalibrated; see calibration_file"
            try:
                lens = CameraModel.from_camera_info(info, member.is_rectified) or uncalibrated
            except ValueError as error:
                lens = str(error)
            self._note(self._lenses, name, lens)

    def add_frame_id(self, name: str, frame_id: str) -> None:
        self._note(self._frame_ids, name, frame_id)

    def _note(self, values: dict[str, Any], name: str, value: Any) -> None:
        if values.get(name) != value:
            values[name] = value
            vars(self).pop("known", None)

    def _pose(self, name: str) -> np.ndarray:
        if self._chain:
            return self._chain_pose() @ self._chain[name]
        return self._poses[name] if name in self._poses else self._published_pose(name)

    def _chain_pose(self) -> np.ndarray:
        """Where the first camera has never run, the next that has stands in for it."""
        name = self._first
        if self.needing_tf:
            name = next((each for each in self._members if each in self._frame_ids), name)
            pose = self._published_pose(name)
        else:
            pose = self._poses.get(name, self._to_frame_id(name))
        return pose @ np.linalg.inv(self._chain[name])

    def _published_pose(self, name: str) -> np.ndarray:
        cure = f"give {name} a pose in the rig file, or publish it on {self._settings.tf_topic}"
        if not (frame := self._frame_ids.get(name)):
            raise ValueError(f"its frames have no frame_id; {cure}")
        if self._members[name].frame_axes == "auto":
            frame = self._tree.optical_frame(frame)  # Simulators name the x-forward link.
        try:
            return self._tree.pose(frame, self.frame) @ self._to_frame_id(name)
        except ValueError as error:
            raise ValueError(f"{error}; {cure}") from error

    def _to_frame_id(self, name: str) -> np.ndarray:
        return OPTICAL_TO_BODY if self._members[name].frame_axes == "body" else np.eye(4)


def skyward(
    mounts: Mapping[str, Mount], cures: Mapping[str, str], is_z_up: bool = False
) -> dict[str, str]:
    """Return a line for each camera with a cure whose z points up and whose y is level.

    That is a body's pose, pitched by at most 65° and rolled by 12°. A camera in a frame whose z is
    forward has one too. So unless z is known to be up, one must stand high, or be turned about z.
    """
    poses = {name: mounts[name].pose for name in mounts if name in cures}
    found = {name: x for name, x in poses.items() if x[2, 2] > 0.4 and abs(x[2, 1]) < 0.2}
    is_z_up |= any(pose[2, 3] >= CLEAR_HEIGHT or pose[1, 1] < 0.9 for pose in found.values())
    cause = "it looks at the sky, as if posed as an x-forward link"
    return {name: f"camera {name}: {cause}; {cures[name]}" for name in found if is_z_up}
