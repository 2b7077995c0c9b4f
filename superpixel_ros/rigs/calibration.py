"""A rig's calibration file: a Kalibr camchain, or a list of cameras with their poses."""

import difflib
import re
from pathlib import Path
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CameraModel, lens_keywords
from superpixel_ros.camera.poses import POSE_KEYS, as_pose, numbers
from superpixel_ros.rigs.dual_fisheye import LensPair
from superpixel_ros.rigs.views import Mount, naming_camera
from superpixel_ros.settings.yaml_files import mapping, read_yaml

LENS_KEYS = ("model", "K", "D", "xi", "alpha", "width", "height", "x_offset", "y_offset")
# Each of Kalibr's models, with our name and what precedes fx, fy, cx and cy in its intrinsics.
KALIBR_MODELS = {
    "pinhole": ("", ()),
    "omni": ("omni", ("xi",)),
    "ds": ("double_sphere", ("xi", "alpha")),
}

Entries = dict[str, dict[str, Any]]


def read_rig_calibration(path: str | Path) -> dict[str, Mount]:
    """Return each camera with its pose, in the file's order, or raise a ValueError."""
    return read_cameras(path)[0]


def read_lens_pair(path: str | Path) -> LensPair:
    """Return the two lenses of a dual-fisheye frame, or raise a ValueError.

    Without offsets they lie side by side, unless each was calibrated on the whole frame.
    """
    mounts, entries = read_cameras(path)
    if len(mounts) != 2:
        raise ValueError(f"{path} must hold two lenses, but has {', '.join(mounts)}")
    first, second = (mount.camera for mount in mounts.values())
    width = first.window[2]
    share_frame = np.hypot(first.cx - second.cx, first.cy - second.cy) > width / 4
    has_offsets = any({"x_offset", "y_offset"} & entry.keys() for entry in entries.values())
    corners = []
    for index, (name, entry) in enumerate(entries.items()):
        usual = 0 if has_offsets or share_frame else index * width
        with naming_camera(f"{name} of {path}"):
            x, y = numbers([entry.get("x_offset", usual), entry.get("y_offset", 0)], "offsets", 2)
        corners.append((x, y))
    if corners[0] == corners[1] and not share_frame:
        raise ValueError(f"{path} puts both lenses in one place; check x_offset")
    return LensPair(mounts, tuple(corners))


def read_cameras(path: str | Path) -> tuple[dict[str, Mount], Entries]:
    file = read_yaml(path)
    is_chain = "cameras" not in file
    listed = chain_in_order(file) if is_chain else file["cameras"]
    if not (listed and isinstance(listed, dict)):
        raise ValueError(f"{path} must be a Kalibr camchain, or hold `cameras:` with one per name")
    mounts: dict[str, Mount] = {}
    entries: Entries = {}
    has_imu = all(isinstance(each, dict) and "T_cam_imu" in each for each in listed.values())
    previous = None
    for name, given in listed.items():
        with naming_camera(f"{name} of {path}"):
            entry = entries[str(name)] = mapping(given, "it")
            if is_chain:
                previous = chain_pose(entry, previous, has_imu)
                mounts[str(name)] = Mount(kalibr_camera(entry), previous)
            else:
                mounts[str(name)] = listed_mount(entry)
    return mounts, entries


def chain_in_order(file: dict[Any, Any]) -> dict[str, Any]:
    """Kalibr sorts its keys as text, which puts cam10 before cam2."""
    names = [name for name in file if re.fullmatch(r"cam\d+", str(name))]
    return {name: file[name] for name in sorted(names, key=lambda name: int(name[3:]))}


def chain_pose(entry: dict[str, Any], previous: np.ndarray | None, has_imu: bool) -> np.ndarray:
    """The rig's frame is the IMU's, or else the first camera's. Kalibr's matrices point away."""
    if has_imu:
        return np.linalg.inv(as_pose(entry["T_cam_imu"]))
    if previous is None:
        return np.eye(4)
    return previous @ np.linalg.inv(as_pose(required(entry, "T_cn_cnm1")))


def kalibr_camera(entry: dict[str, Any]) -> CameraModel:
    projection = str(required(entry, "camera_model"))
    if projection not in KALIBR_MODELS:
        raise ValueError(f"camera_model is {projection!r}; use one of {', '.join(KALIBR_MODELS)}")
    model, leading = KALIBR_MODELS[projection]
    distortion = str(entry.get("distortion_model", "none"))
    if model and distortion not in ("none", "radtan"):
        raise ValueError(f"{projection} with the distortion_model {distortion!r} is not supported")
    *spheres, fx, fy, cx, cy = numbers(
        required(entry, "intrinsics"), "intrinsics", len(leading) + 4
    )
    coefficients = tuple(numbers(entry.get("distortion_coeffs") or [], "distortion_coeffs"))
    window = window_of(required(entry, "resolution"), "resolution")
    named: dict[str, Any] = dict(zip(leading, spheres, strict=True))
    return CameraModel(fx, fy, cx, cy, model or distortion, coefficients, window, **named)


def listed_mount(entry: dict[str, Any]) -> Mount:
    """Other keys are the user's own notes, unless they look like a slip of the pen."""
    known = {key.lower(): key for key in (*LENS_KEYS, *POSE_KEYS, "pose")}
    for key in entry.keys() - known.values():
        for similar in difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0.75):
            raise ValueError(f"unknown key {key}; did you mean {known[similar]}?")
    k = numbers(required(entry, "K"), "K", 9)
    model, d = str(required(entry, "model")), tuple(numbers(entry.get("D") or [], "D"))
    lens: dict[str, Any] = {
        key: numbers(entry[key], key, 1)[0] for key in ("xi", "alpha") if key in entry
    }
    if lens or model == "pinhole":
        lens |= {"distortion_model": "plumb_bob" if model == "pinhole" else model, "distortion": d}
    window = window_of([required(entry, "width"), required(entry, "height")], "width and height")
    lens = lens or lens_keywords(model, d)
    camera = CameraModel(k[0], k[4], k[2], k[5], window=window, skew=k[1], **lens)
    inline = {key: entry[key] for key in POSE_KEYS if key in entry}
    if inline and "pose" in entry:
        raise ValueError(f"it has both pose and {', '.join(inline)}; keep one")
    return Mount(camera, as_pose(entry.get("pose", inline)))


def window_of(size: Any, name: str) -> tuple[int, int, int, int]:
    width, height = sides = numbers(size, name, 2)
    if (sides < 1).any() or (sides % 1).any():
        raise ValueError(f"{name} must be whole numbers of pixels, got {size}")
    return 0, 0, int(width), int(height)


def required(entry: dict[str, Any], key: str) -> Any:
    if entry.get(key) is None:
        raise ValueError(f"it lacks {key}")
    return entry[key]
