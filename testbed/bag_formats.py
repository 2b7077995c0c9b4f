"""The same frames as every kind of bag, each written into the current folder."""

from functools import partial
from pathlib import Path

import mcap.writer
import numpy as np
import yaml
import zstandard
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import TYPES
from testbed.camera_bag import image_entry, write_bag

# Noise does not compress, so half of any file holds about half of the frames.
FRAMES = np.random.default_rng(0).integers(0, 256, (12, 160, 200, 3), np.uint8)
ENTRIES = [image_entry("/image", 10**9 + index, frame) for index, frame in enumerate(FRAMES)]
PLAIN = mcap.writer.CompressionType.NONE


def ros2_folder(storage, compress=False):
    return write_bag(Path("a bag"), ENTRIES, storage, compress).rename("a bag #1?")


def data_file(bag):
    return max(bag.iterdir(), key=lambda file: file.stat().st_size) if bag.is_dir() else bag


def bare_file(storage):
    return data_file(ros2_folder(storage)).rename("renamed.data")


def zstd_file(storage):
    """As `ros2 bag record --compression-mode file` leaves it."""
    bag = ros2_folder(storage)
    plain, metadata = data_file(bag), yaml.safe_load((bag / "metadata.yaml").read_text())
    Path(f"{plain}.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [f"{plain.name}.zstd"]
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return bag


def serialized(message, encoding):
    data = TYPES.serialize_cdr(message, message.__msgtype__)
    return bytes(TYPES.cdr_to_ros1(data, message.__msgtype__) if encoding == "ros1" else data)


def foreign_mcap(encoding="cdr", **settings):
    """As recorders other than rosbag2 write it: no profile and no metadata."""
    with Path("foreign.mcap").open("wb") as file:
        writer = mcap.writer.Writer(file, **{"chunk_size": 200_000} | settings)
        writer.start(profile="")
        name = "sensor_msgs/Image" if encoding == "ros1" else "sensor_msgs/msg/Image"
        channel = writer.register_channel("/image", encoding, writer.register_schema(name, "", b""))
        for _, time, message in ENTRIES:
            writer.add_message(channel, time, serialized(message, encoding), time)
        writer.finish()
    return Path("foreign.mcap")


def ros1(compression="", trailer=b""):
    writer, kind = rosbag1.Writer("old.bag"), "sensor_msgs/msg/Image"
    writer.chunk_threshold = 200_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        types = get_typestore(Stores.ROS1_NOETIC)
        connection = writer.add_connection("/image", kind, typestore=types)
        for _, time, message in ENTRIES:
            writer.write(connection, time, serialized(message, "ros1") + trailer)
    return Path("old.bag")


FORMATS = {
    "mcap": partial(ros2_folder, "mcap"),
    "mcap, zstd chunks": partial(ros2_folder, "mcap", compress=True),
    "mcap, bare": partial(bare_file, "mcap"),
    "mcap, zstd file": partial(zstd_file, "mcap"),
    "mcap, foreign": partial(foreign_mcap, compression=mcap.writer.CompressionType.LZ4),
    "mcap, no chunks": partial(foreign_mcap, use_chunking=False),
    "mcap, chunk CRCs": partial(foreign_mcap, compression=PLAIN),
    "mcap, file CRC": partial(
        foreign_mcap, compression=PLAIN, enable_crcs=False, enable_data_crcs=True
    ),
    "mcap, no statistics": partial(foreign_mcap, compression=PLAIN, use_statistics=False),
    "mcap, schemas not repeated": partial(foreign_mcap, repeat_schemas=False),
    "mcap, channels not repeated": partial(foreign_mcap, repeat_channels=False),
    "mcap, ROS 1 messages": partial(foreign_mcap, "ros1"),
    "sqlite3": partial(ros2_folder, "sqlite3"),
    "sqlite3, zstd messages": partial(ros2_folder, "sqlite3", compress=True),
    "sqlite3, bare": partial(bare_file, "sqlite3"),
    "sqlite3, zstd file": partial(zstd_file, "sqlite3"),
    "ros1": ros1,
    "ros1, RealSense SDK": partial(ros1, trailer=np.float32(0.001).tobytes()),
    "ros1, bz2": partial(ros1, "BZ2"),
    "ros1, lz4": partial(ros1, "LZ4"),
}


def read_pixels(bag):
    """Return the bytes of each frame, and the damage that was reported."""
    with Bag(bag) as opened:
        return [bytes(each.message().data) for each in opened.records(["/image"])], opened.damage
