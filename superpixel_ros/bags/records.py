"""What a bag holds, whatever its format: topics, and records that become ROS 2 messages."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_typestore

from superpixel_ros.bags.unpacking import (
    MOST_BYTES,
    TRUSTED_BYTES,
    ZSTD_START,
    RefusedError,
    unpack,
    zstd_pieces,
    zstd_size,
)
from superpixel_ros.images.encodings import check_size
from superpixel_ros.io.messages import LABELS_ENCODING, cloud_fields, image_fields, stats_fields
from superpixel_ros.result import Result, Stats

TYPES = get_typestore(Stores.ROS2_JAZZY)  # The types used here are alike in every distribution.
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, POINT_CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
HEAD_BYTES = 4096  # hold an image's header and size
MOST_BYTES_PER_PIXEL = 32  # of 64FC4
ZEROED_BYTES = 4  # Little-endian CDR has a 1 among its first four.
NESTED = {
    "fields": "sensor_msgs/msg/PointField",
    "status": "diagnostic_msgs/msg/DiagnosticStatus",
    "values": "diagnostic_msgs/msg/KeyValue",
}


class Topic(NamedTuple):
    """One topic of a bag."""

    type: str
    messages: int


class Record(NamedTuple):
    """One message, still serialized."""

    topic: str
    type: str
    time: int  # when it was recorded, in nanoseconds
    data: bytes
    is_ros1: bool = False

    @property
    def is_zeroed(self) -> bool:
        """Whether it starts as a lost disk block does. A ROS 1 message may, with a stamp of 0."""
        return not self.is_ros1 and self.data.startswith(bytes(ZEROED_BYTES))

    def message(self) -> Any:
        """Return an object with the ROS 2 message's fields, or raise a ValueError."""
        try:
            return TYPES.deserialize_cdr(self._as_cdr(), self.type)
        except RefusedError:
            raise
        except Exception as error:  # The deserializer fails in whichever way the bytes lead it.
            raise ValueError(f"the message is not a valid {self.type}") from error

    def _as_cdr(self) -> memoryview:
        if self.is_ros1:
            # ROS 1 ignores what follows a message. The RealSense SDK puts the depth unit there.
            definition: Any = TYPES.get_msgdef(self.type)
            size, _ = definition.getsize_ros1_to_cdr(self.data, 0, None, 0, TYPES)
            return TYPES.ros1_to_cdr(memoryview(self.data)[:size], self.type)
        if not self.data.startswith(ZSTD_START):
            return memoryview(self.data)
        claimed = zstd_size(self.data)
        limit = MOST_BYTES
        if self.type == IMAGE and not 0 < claimed <= TRUSTED_BYTES:
            limit = min(limit, image_bytes(next(zstd_pieces(self.data, HEAD_BYTES))))
        return memoryview(unpack(self.data, "zstd", "the message", claimed, limit))


def image_bytes(head: bytes) -> int:
    """Return how long a serialized `Image` that starts like this can be."""
    order = "<" if head[1] else ">"
    (frame_id_length,) = struct.unpack_from(f"{order}I", head, 12)
    height, width = struct.unpack_from(f"{order}II", head, 16 + -(-frame_id_length // 4) * 4)
    try:
        check_size(width, height, "image")
    except ValueError as error:
        raise RefusedError(str(error)) from error
    return TRUSTED_BYTES + width * height * MOST_BYTES_PER_PIXEL


def ros2_type(name: str) -> str:
    """Return `sensor_msgs/msg/Image`, also for ROS 1's `sensor_msgs/Image`."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def output_messages(result: Result, header: Any) -> dict[str, Any]:
    """Return `labels`, `classes` if it has any and, with the graph, `regions` and `edges`."""
    messages = {
        "labels": build(IMAGE, header=header, **image_fields(result.labels, LABELS_ENCODING))
    }
    if result.has_classes:
        classes = image_fields(result.class_image(), "mono8")
        messages["classes"] = build(IMAGE, header=header, **classes)
    for name, table in ("regions", result.regions), ("edges", result.edges):
        if table is not None:
            messages[name] = build(POINT_CLOUD, header=header, **cloud_fields(table))
    return messages


def stats_message(stats: Stats, inputs: Mapping[str, str], header: Any) -> Any:
    return build(DIAGNOSTICS, header=header, status=[stats_fields(stats, inputs)])


def build(message_type: str, **fields: Any) -> Any:
    for name in fields.keys() & NESTED.keys():
        fields[name] = [build(NESTED[name], **each) for each in fields[name]]
    return TYPES.types[message_type](**fields)
