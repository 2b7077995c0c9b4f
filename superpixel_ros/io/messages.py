"""The layout of every output as plain fields, so that the node and bags write the same bytes.

Keys are the ROS message's field names, less `header`. Nested messages are dicts, and `data` is a
flat uint8 array. The readers take any object that has a message's attributes.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from superpixel_ros.result import Stats

LABELS_ENCODING = "16UC1"
OK, WARN, ERROR = 0, 1, 2  # DiagnosticStatus levels
POINT_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
CHECKSUM_WORDS = 509  # a prime, so that no usual row of pixels is a multiple of it
POINT_FIELD_CODES = {np.dtype(name): code for code, name in POINT_FIELD_TYPES.items()}


def image_fields(image: np.ndarray, encoding: str) -> dict[str, Any]:
    """Lay out a `sensor_msgs/Image`."""
    height, width = image.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": image.nbytes // height,
        "data": flat_bytes(image),
    }


def cloud_fields(table: np.ndarray) -> dict[str, Any]:
    """Lay out `~/regions` or `~/edges` as a `sensor_msgs/PointCloud2` with one point per row."""
    columns: Any = table.dtype.fields
    return {
        "height": 1,
        "width": len(table),
        "fields": [
            {"name": name, "offset": offset, "datatype": POINT_FIELD_CODES[dtype], "count": 1}
            for name, (dtype, offset) in columns.items()
        ],
        "is_bigendian": False,
        "point_step": table.itemsize,
        "row_step": table.nbytes,
        "data": flat_bytes(table),
        "is_dense": "x" not in columns or bool(np.isfinite(table["x"]).all()),
    }


def stats_fields(stats: Stats, inputs: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Lay out the one `diagnostic_msgs/DiagnosticStatus` of `~/stats`.

    `inputs` says which topic, mask and camera info the frame came from.
    """
    values = {
        "elapsed_ms": f"{stats.elapsed_ms:.3f}",
        **{f"stages_ms.{stage}": f"{time:.3f}" for stage, time in stats.stages_ms.items()},
        "stopped_by": stats.stopped_by,
        "overran": str(stats.overran).lower(),
        "work": stats.work.to_json(),
        **(inputs or {}),
    }
    cost = stats.degraded
    faults = ["overran its budget"] * stats.overran + [f"degraded: {cost}"] * bool(cost)
    message = "; ".join(faults) or f"stopped by {stats.stopped_by}"
    return status_fields("superpixels", WARN if faults else OK, message, values)


def status_fields(name: str, level: int, message: str, values: dict[str, str]) -> dict[str, Any]:
    """Lay out a `diagnostic_msgs/DiagnosticStatus`. `level` is an int; rclpy wants one byte."""
    return {
        "level": level,
        "name": name,
        "message": message,
        "hardware_id": "",
        "values": [{"key": key, "value": value} for key, value in values.items()],
    }


def flat_bytes(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def read_labels(image: Any) -> np.ndarray:
    """Return a `~/labels` message as a height × width uint16 view of its data."""
    return np.frombuffer(image.data, np.uint16).reshape(image.height, image.width)


def read_table(cloud: Any) -> np.ndarray:
    """Return a `~/regions` or `~/edges` message as a structured view of its data."""
    layout: Any = {
        "names": [field.name for field in cloud.fields],
        "formats": [POINT_FIELD_TYPES[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    return np.frombuffer(cloud.data, np.dtype(layout))


def read_values(diagnostics: Any) -> dict[str, str]:
    """Return the keys and values of a `~/stats` message. Its `work` replays the frame."""
    return {pair.key: pair.value for status in diagnostics.status for pair in status.values}


def read_stamp(message: Any) -> int:
    """Return the stamp of a message's header in nanoseconds."""
    return int(message.header.stamp.sec) * 1_000_000_000 + int(message.header.stamp.nanosec)


def checksum(data: Any, seed: int = 0) -> str:
    """Return eight hex digits that depend on every byte of an array.

    Summing blocks first makes it as quick as reading the memory, and several times a CRC's speed.
    """
    octets = flat_bytes(np.asarray(data))
    blocks, rest = np.split(octets, [len(octets) - len(octets) % (8 * CHECKSUM_WORDS)])
    sums = blocks.view("<u8").reshape(-1, CHECKSUM_WORDS).sum(axis=0, dtype="<u8")
    return f"{zlib.crc32(rest.data, zlib.crc32(sums.data, seed)):08x}"


def message_checksum(message: Any) -> str:
    """Return a checksum of an image or a camera info, but for its header."""
    if hasattr(message, "roi"):
        roi, binning = message.roi, (message.binning_x, message.binning_y)
        window = roi.x_offset, roi.y_offset, roi.width, roi.height, message.width, message.height
        content = np.concatenate((message.d, message.k, message.r, message.p, window, binning))
        layout = message.distortion_model
    else:
        content = np.frombuffer(message.data, np.uint8)
        layout = getattr(message, "format", None)
        layout = f"{message.encoding} {message.width}" if layout is None else layout
    return checksum(content, zlib.crc32(layout.encode()))
