"""Poses as 4×4 matrices, from what people write and from a tree of static transforms.

A pose takes points from a child frame, such as a camera's optical frame, to its parent's.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np

from superpixel_ros.camera.model import LARGEST_NUMBER, is_rotation

UNIT_TOLERANCE = 0.01  # of a quaternion's length, since people type 0.707 or 0.71
ROTATION_KEYS = ("quaternion", "rpy", "rpy_deg", "rotation")
POSE_KEYS = ("translation", *ROTATION_KEYS, "matrix", "axes")
# From an optical frame (x right, y down, z forward) to a body's (x forward, y left, z up).
OPTICAL_TO_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
# A link's optical frame (REP 103) is a child that is turned by OPTICAL_TO_BODY, within these.
OPTICAL_DEGREES, OPTICAL_METRES = 3.0, 0.2


def as_pose(given: Any) -> np.ndarray:
    """Return a rigid 4×4 matrix, or raise a ValueError.

    `given` is a 4×4 or 3×4 matrix, or a mapping of POSE_KEYS.
    """
    if isinstance(given, Mapping):
        return written_pose(given)
    entries = numbers(given, "the pose", 16, 12)
    if np.ndim(given) > 1 and np.shape(given)[-1] != 4:
        raise ValueError(f"the pose must be 4×4, got the shape {np.shape(given)}")
    if len(entries) == 16 and not np.allclose(entries[12:], (0, 0, 0, 1)):
        raise ValueError("the pose's last row must be 0, 0, 0, 1; is the matrix transposed?")
    rows = entries[:12].reshape(3, 4)
    return rigid(rows[:, :3], rows[:, 3])


def states_axes(given: Any) -> bool:
    return isinstance(given, Mapping) and "axes" in given


def written_pose(entries: Mapping[str, Any]) -> np.ndarray:
    for key in entries.keys() - set(POSE_KEYS):
        raise ValueError(f"a pose may hold {', '.join(POSE_KEYS)}, but not {key}")
    if entries.get("axes") == "body" and entries.keys() <= {"axes", "translation"}:
        entries = {**entries, "rpy": (0, 0, 0)}
    kinds = [key for key in (*ROTATION_KEYS, "matrix") if key in entries]
    if len(kinds) != 1 or {"matrix", "translation"} <= entries.keys():
        raise ValueError(
            f"a pose needs a matrix, or a translation with one of {', '.join(ROTATION_KEYS)}; "
            f"got {', '.join(map(str, entries)) or 'nothing'}"
        )
    if (axes := entries.get("axes", "optical")) not in ("optical", "body"):
        raise ValueError(f"axes must be optical (z forward) or body (x forward), got {axes!r}")
    if kinds == ["matrix"]:
        pose = as_pose(entries["matrix"])
    else:
        translation = vector(entries.get("translation", (0, 0, 0)), "translation", "xyz")
        pose = rigid(written_rotation(kinds[0], entries[kinds[0]]), translation)
    return pose @ OPTICAL_TO_BODY if axes == "body" else pose


def written_rotation(key: str, value: Any) -> np.ndarray:
    if key == "rotation" and not isinstance(value, Mapping):
        entries = numbers(value, key, 9, 4)
        return entries.reshape(3, 3) if len(entries) == 9 else quaternion_rotation(entries)
    if key in ("rotation", "quaternion"):
        return quaternion_rotation(vector(value, key, "xyzw"))
    angles = vector(value, key, ("roll", "pitch", "yaw"))
    if key == "rpy" and np.abs(angles).max() > 2 * np.pi + 0.01:
        raise ValueError(f"rpy is in radians, got {angles.tolist()}; for degrees, write rpy_deg")
    # As in URDF, it turns about the parent's x, then its y, then its z.
    turns = np.diag(angles if key == "rpy" else np.radians(angles))
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in turns)
    return z @ y @ x


def quaternion_rotation(quaternion: np.ndarray) -> np.ndarray:
    """Take x, y, z, w, as in ROS."""
    length = np.linalg.norm(quaternion)
    if abs(length - 1) > UNIT_TOLERANCE:
        raise ValueError(f"the quaternion is no rotation: its length is {length:.3g}, not 1")
    x, y, z, w = quaternion / length
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def rigid(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """Return the pose with the nearest exact rotation, since files round theirs."""
    if not is_rotation(rotation):
        fault = "mirrors" if is_rotation(-rotation) else "scales or shears"
        raise ValueError(f"the pose's 3×3 part is no rotation: it {fault}")
    left, _, right = np.linalg.svd(rotation)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = left @ right, translation
    return pose


def turn_degrees(one: np.ndarray, other: np.ndarray) -> float:
    """Return the angle of the rotation between two poses."""
    cosine = (np.sum(one[:3, :3] * other[:3, :3]) - 1) / 2
    return float(np.degrees(np.arccos(cosine.clip(-1, 1))))


def vector(value: Any, name: str, fields: str | tuple[str, ...]) -> np.ndarray:
    """Read a list, or a mapping or message with these fields."""
    if isinstance(value, Mapping):
        if value.keys() != set(fields):
            raise ValueError(f"{name} needs {', '.join(fields)}, got {', '.join(map(str, value))}")
        value = [value[field] for field in fields]
    elif hasattr(value, fields[0]):
        value = [getattr(value, field) for field in fields]
    return numbers(value, name, len(fields))


def numbers(value: Any, name: str, *counts: int) -> np.ndarray:
    """Return finite numbers in a row, from nested lists or from text such as URDF's `0 0 1.5`."""
    wanted = f"{' or '.join(map(str, counts))} " * bool(counts)
    listed = value.replace(",", " ").split() if isinstance(value, str) else value
    try:
        entries = np.array(listed, float).ravel()
    except (TypeError, ValueError, OverflowError):
        entries = np.array([np.nan])
    if not (abs(entries) < LARGEST_NUMBER).all() or (counts and len(entries) not in counts):
        shown = " ".join(repr(value).split())
        raise ValueError(f"{name} must be {wanted}finite numbers, got {shown:.120}")
    return entries


class TransformTree:
    """Static transforms, as `/tf_static` carries them. A frame's newest parent counts."""

    def __init__(self, transforms: Iterable[Any] = ()) -> None:
        self._parents: dict[str, tuple[str, np.ndarray]] = {}
        self._fault = ""
        self.add(transforms)

    def add(self, transforms: Iterable[Any]) -> None:
        """Note each `geometry_msgs/TransformStamped`. A bad one matters only if it is needed."""
        for each in transforms:
            parent = each.header.frame_id.lstrip("/")  # ROS 1 bags have the slash.
            child, moved = each.child_frame_id.lstrip("/"), each.transform
            try:
                if child in self._ancestors(parent):
                    raise ValueError("it would close a loop")
                pose = as_pose({"translation": moved.translation, "quaternion": moved.rotation})
                self._parents[child] = parent, pose
            except ValueError as error:
                self._fault = f"; the transform from {parent} to {child}: {error}"

    def pose(self, frame: str, reference: str) -> np.ndarray:
        """Return the matrix that takes points from `frame` to `reference`."""
        own, other = self._ancestors(frame.lstrip("/")), self._ancestors(reference.lstrip("/"))
        for shared in (name for name in own if name in other):
            return np.linalg.inv(other[shared]) @ own[shared]
        known = sorted({*self._parents, *(parent for parent, _ in self._parents.values())})
        raise ValueError(
            f"no static transforms join {frame!r} to {reference!r}; "
            f"the known frames are {', '.join(known) or 'none'}{self._fault}"
        )

    def optical_frame(self, frame: str) -> str:
        """Return the nearest optical frame below an x-forward link, or else the frame itself."""
        frame, offsets = frame.lstrip("/"), {}
        for child in self._parents:
            pose = self._ancestors(child).get(frame)
            if pose is not None and turn_degrees(pose, OPTICAL_TO_BODY) < OPTICAL_DEGREES:
                offsets[child] = float(np.linalg.norm(pose[:3, 3]))
        is_link = "optical" not in frame and min(offsets.values(), default=np.inf) < OPTICAL_METRES
        return min(offsets, key=offsets.__getitem__) if is_link else frame

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """Return a frame's pose in itself and in each frame above it, nearest first."""
        poses = {frame: np.eye(4)}
        while frame in self._parents:
            parent, step = self._parents[frame]
            poses[parent], frame = step @ poses[frame], parent
        return poses
