"""A rig's calibration file: a Kalibr camchain, or a list of cameras with their poses."""

import difflib
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from superpixel_ros.camera.calibration import SHAPE_KEYS, kalibr_lens, listed_lens, required
from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import POSE_KEYS, as_pose, numbers, turn_degrees
from superpixel_ros.rigs.dual_fisheye import LensPair
from superpixel_ros.rigs.views import Mount
from superpixel_ros.settings.join import RigCalibration, open_calibration
from superpixel_ros.settings.user_text import concerning, user_path

LENS_KEYS = ("model", "K", "D", *SHAPE_KEYS, "width", "height", "x_offset", "y_offset")
# How far two of a camchain's poses for one camera may differ. Valid files agree within 0.5°.
MOST_DEGREES, MOST_METRES = 0.75, 0.1


def read_lens(path: str | Path, name: str) -> CameraModel:
    """Return one camera's lens, or raise a ValueError. The file's poses are not read."""
    file = open_calibration(path)
    if name not in file.entries:
        known = ", ".join(file.entries)
        raise ValueError(f"{path} has no camera {name!r}; set calibrated_as to one of {known}")
    with concerning(f"camera {name} of {path}"):
        return (kalibr_lens if file.is_chain else listed_lens)(file.entries[name])


def cameras_in(file: RigCalibration) -> dict[str, tuple[CameraModel, Any]]:
    """Return each lens with its pose as a user would write it, or raise a ValueError."""
    cameras, chained = {}, chain_poses(file) if file.is_chain else {}
    for name, entry in file.entries.items():
        with concerning(f"camera {name} of {file.path}"):
            pose = {"matrix": chained[name], "axes": "optical"} if chained else listed_pose(entry)
            as_pose(pose)  # so that a fault names the file
            cameras[name] = kalibr_lens(entry) if chained else listed_lens(entry), pose
    return cameras


def read_lens_pair(path: str | Path) -> LensPair:
    """Return the two lenses of a dual-fisheye frame, or raise a ValueError.

    Their poses are in the first one's optical frame, which is what the image's header names.
    Without offsets they lie side by side, unless each was calibrated on the whole frame.
    """
    file = open_calibration(path)
    cameras, entries = cameras_in(file), file.entries
    if len(cameras) != 2:
        raise ValueError(f"{path} must hold two lenses, but has {', '.join(cameras)}")
    (first, origin), (second, _) = cameras.values()
    to_first = np.linalg.inv(as_pose(origin))
    mounts = {name: Mount(lens, to_first @ as_pose(pose)) for name, (lens, pose) in cameras.items()}
    width = first.window[2]
    share_frame = np.hypot(first.cx - second.cx, first.cy - second.cy) > width / 4
    has_offsets = any({"x_offset", "y_offset"} & entry.keys() for entry in entries.values())
    corners = []
    for index, (name, entry) in enumerate(entries.items()):
        usual = 0 if has_offsets or share_frame else index * width
        with concerning(f"camera {name} of {path}"):
            x, y = numbers([entry.get("x_offset", usual), entry.get("y_offset", 0)], "offsets", 2)
        corners.append((x, y))
    if corners[0] == corners[1] and not share_frame:
        raise ValueError(f"{path} puts both lenses in one place; check x_offset")
    return LensPair(mounts, tuple(corners))


def current_lens_pair(path: str) -> LensPair:
    """Return `read_lens_pair`, which runs again only when the file has changed."""
    file = user_path(path)
    return cached_lens_pair(path, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=2)
def cached_lens_pair(path: str, _modified_ns: int) -> LensPair:
    return read_lens_pair(path)


def chain_poses(file: RigCalibration) -> dict[str, np.ndarray]:
    """The rig's frame is the IMU's, or else the first camera's. Kalibr's matrices point away."""
    on_imu = {}
    for name, entry in file.entries.items():
        with concerning(f"camera {name} of {file.path}"):
            if "T_cam_imu" in entry:
                on_imu[name] = np.linalg.inv(matrix_pose(entry, "T_cam_imu"))
            if "T_imu_cam" in entry:  # as OpenVINS writes it
                pose = matrix_pose(entry, "T_imu_cam")
                require_agreement(on_imu.setdefault(name, pose), pose, "T_cam_imu and T_imu_cam")
    has_imu = len(on_imu) == len(file.entries)
    poses = on_imu if has_imu else {next(iter(file.entries)): np.eye(4)}
    for before, name in pairwise(file.entries):
        entry, follows = file.entries[name], f"cam{int(name[3:]) - 1}"
        is_next = int(name[3:]) == int(before[3:]) + 1
        if has_imu and not (is_next and "T_cn_cnm1" in entry):
            continue
        with concerning(f"camera {name} of {file.path}"):
            if not is_next:
                raise ValueError(f"its T_cn_cnm1 is from {follows}, which is missing; restore it")
            step = np.linalg.inv(matrix_pose(entry, "T_cn_cnm1"))
            if before in on_imu:
                pose = on_imu[before] @ step
                key = "T_cam_imu" if "T_cam_imu" in entry else "T_imu_cam"
                require_agreement(on_imu.setdefault(name, pose), pose, f"{key} and T_cn_cnm1")
            poses.setdefault(name, poses[before] @ step)
    return poses


def matrix_pose(entry: dict[str, Any], key: str) -> np.ndarray:
    given = required(entry, key)
    with concerning(key):
        return as_pose(given)


def require_agreement(one: np.ndarray, other: np.ndarray, keys: str) -> None:
    degrees, metres = turn_degrees(one, other), np.linalg.norm(one[:3, 3] - other[:3, 3])
    if degrees > MOST_DEGREES or metres > MOST_METRES:
        raise ValueError(
            f"{keys} disagree by {degrees:.1f}° and {metres:.2f} m; "
            "one may hold its inverse, so correct or remove it"
        )


def listed_pose(entry: dict[str, Any]) -> Any:
    """Return it as written. Other keys are the user's notes, unless they look like a slip."""
    known = {key.lower(): key for key in (*LENS_KEYS, *POSE_KEYS, "pose")}
    for key in entry.keys() - known.values():
        for similar in difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0.75):
            raise ValueError(f"unknown key {key}; did you mean {known[similar]}?")
    inline = {key: entry[key] for key in POSE_KEYS if key in entry}
    if inline and "pose" in entry:
        raise ValueError(f"it has both pose and {', '.join(inline)}; keep one")
    return entry.get("pose", inline)
