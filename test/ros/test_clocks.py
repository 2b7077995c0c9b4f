"""In replay, the node and `superpixels bag` agree on the calibration whatever the stamps."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import TYPES
from superpixel_ros.cli.main import main
from superpixel_ros.io.messages import read_table
from testbed.camera_bag import FRAMES, STAMPS, calibration_entry, image_entry, write_bag


@pytest.mark.parametrize(
    ("image_stamps", "info_stamps"),
    [
        (STAMPS, [stamp + 10**18 for stamp in STAMPS]),
        ([stamp + 10**18 for stamp in STAMPS], STAMPS),
        ([*STAMPS[:2], 0, *STAMPS[3:]], STAMPS),
    ],
    ids=["later", "earlier", "one stamp of 0"],
)
def test_every_frame_has_the_bag_commands_bearings(session, tmp_path, image_stamps, info_stamps):
    info, image = f"{session.namespace}/camera_info", f"{session.namespace}/image"
    entries = []
    for time, frame, *stamps in zip(STAMPS, FRAMES, info_stamps, image_stamps, strict=True):
        entries.append(calibration_entry(info, stamps[0])._replace(time=time))
        entries.append(image_entry(image, stamps[1], frame, "nv12")._replace(time=time + 1))
    session.node(preset="replay")
    live, kinds = session.output("regions"), {info: CameraInfo, image: Image}
    publishers = {topic: session.publisher(topic, kind) for topic, kind in kinds.items()}
    for topic, _, message in entries:
        data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
        publishers[topic].publish(deserialize_message(data, kinds[topic]))
    session.wait_for(lambda: len(live) == len(STAMPS))
    assert all(np.isfinite(read_table(regions)["z"]).all() for regions in live)

    bag = write_bag(tmp_path / "in", entries)
    assert main(["bag", str(bag), "-o", str(tmp_path / "out"), "--preset=replay"]) == 0
    with Bag(tmp_path / "out") as offline:
        records = offline.records(["/superpixels/regions"])
        assert live == [deserialize_message(each.data, PointCloud2) for each in records]
