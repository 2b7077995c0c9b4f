"""A camera's messages as the bag library has them, and a short bag of a calibrated, masked one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from superpixel_ros.bags.records import CAMERA_INFO, IMAGE, build
from superpixel_ros.bags.writer import BagWriter
from superpixel_ros.images.encodings import encoding_of, frame_size
from superpixel_ros.io.messages import image_fields

WIDTH, HEIGHT, FOCAL = 64, 48, 50.0
STAMPS = [7_000_000_000 + index * 40_000_000 for index in range(6)]
FRAMES = np.random.default_rng(0).integers(0, 256, (len(STAMPS), HEIGHT * 3 // 2, WIDTH), np.uint8)
MASK = np.tri(HEIGHT, WIDTH, 20, np.uint8)


class Entry(NamedTuple):
    """One message of a bag."""

    topic: str
    time: int  # when it was recorded, in nanoseconds
    message: Any


def stamped(topic: str, stamp: int, kind: str, **fields: Any) -> Entry:
    """Return a message that was recorded at its stamp."""
    time = build("builtin_interfaces/msg/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    header = build("std_msgs/msg/Header", stamp=time, frame_id="eye")
    return Entry(topic, stamp, build(kind, header=header, **fields))


def image_entry(topic: str, stamp: int, image: np.ndarray, encoding: str = "") -> Entry:
    encoding = encoding or encoding_of(image)
    height, _ = frame_size(image, encoding)
    return stamped(topic, stamp, IMAGE, **image_fields(image, encoding) | {"height": height})


def calibration_entry(topic: str, stamp: int, focal: float = FOCAL) -> Entry:
    window = dict.fromkeys(("x_offset", "y_offset", "height", "width"), 0)
    return stamped(
        topic,
        stamp,
        CAMERA_INFO,
        height=HEIGHT,
        width=WIDTH,
        distortion_model="plumb_bob",
        d=np.full(5, 0.01),
        k=np.array([focal, 0, WIDTH / 2, 0, focal, HEIGHT / 2, 0, 0, 1]),
        r=np.eye(3).ravel(),
        p=np.zeros(12),
        binning_x=0,
        binning_y=0,
        roi=build("sensor_msgs/msg/RegionOfInterest", **window, do_rectify=False),
    )


def camera_entries(camera: str = "/eye") -> list[Entry]:
    """Return nv12 frames on `<camera>/image`, with `camera_info` and `mask` beside them."""
    return [
        entry
        for stamp, frame in zip(STAMPS, FRAMES, strict=True)
        for entry in (
            calibration_entry(f"{camera}/camera_info", stamp),
            image_entry(f"{camera}/mask", stamp, MASK),
            image_entry(f"{camera}/image", stamp, frame, "nv12"),
        )
    ]


def write_bag(
    path: Path, entries: Iterable[Entry], storage: str = "mcap", compress: bool = False
) -> Path:
    """Write a ROS 2 bag folder."""
    with BagWriter(path, storage, compress, overwrite=False, origins={}) as bag:
        for entry in entries:
            bag.write(*entry)
    return path


def write_camera_bag(path: Path, camera: str = "/eye") -> Path:
    return write_bag(path, camera_entries(camera))
