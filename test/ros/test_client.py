import numpy as np
from sensor_msgs.msg import Image, PointCloud2

from superpixel_ros import segment
from superpixel_ros.io.messages import cloud_fields, labels_fields, read_stamp
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.conversion import cloud_message, image_message
from testbed.session import frame, header


def test_one_callback_brings_a_frames_three_arrays(session, picture):
    node = session.node("-r", "__node:=left", budget_ms=0, n_segments=30)
    frames = []
    client = SuperpixelClient(session.probe, frames.append, "left")
    got = session.ask(session.publisher(), frame(picture(), stamp=5), frames)

    expected = segment(picture(), n_segments=30)
    assert read_stamp(got) == 5
    assert np.array_equal(got.labels, expected.labels)
    assert np.array_equal(got.edges, expected.edges)
    assert np.allclose(got.pool(picture()[..., 2]), got.regions["mean_r"])
    client.close()
    session.wait_for(lambda: not node.count_subscribers(f"{session.namespace}/left/labels"))


def test_lost_and_malformed_messages_pair_no_strangers(session, picture, capfd):
    frames = []
    SuperpixelClient(session.probe, frames.append)
    labels = session.publisher("superpixels/labels", Image)
    regions = session.publisher("superpixels/regions", PointCloud2)
    edges = session.publisher("superpixels/edges", PointCloud2)
    first, second, third = (segment(picture(seed), n_segments=30) for seed in range(3))

    labels.publish(Image(width=5, height=5, encoding="16UC1"))
    regions.publish(PointCloud2())
    for result in first, third:
        labels.publish(image_message(header(), labels_fields(result.labels)))
    for result in second, third:
        regions.publish(cloud_message(header(), cloud_fields(result.regions)))
        edges.publish(cloud_message(header(), cloud_fields(result.edges)))

    (got,) = session.wait_for(lambda: frames)
    assert np.array_equal(got.labels, third.labels)
    assert np.array_equal(got.regions["area"], third.regions["area"])
    assert np.array_equal(got.edges, third.edges)
    assert capfd.readouterr().err.count("message ignored") == 2
