import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from superpixel_ros import Segmenter, segment
from superpixel_ros.io.messages import (
    LABELS_ENCODING,
    checksum,
    read_stamp,
    stats_fields,
)
from superpixel_ros.ros import client as client_module
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.endpoints import diagnostics_message, to_cloud, to_image
from testbed.footage import mosaic, panned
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
        labels.publish(to_image(header(), result.labels, LABELS_ENCODING))
    for result in second, third:
        regions.publish(to_cloud(header(), result.regions))
        edges.publish(to_cloud(header(), result.edges))

    (got,) = session.wait_for(lambda: frames)
    assert np.array_equal(got.labels, third.labels)
    assert np.array_equal(got.regions["area"], third.regions["area"])
    assert np.array_equal(got.edges, third.edges)
    assert capfd.readouterr().err.count("message ignored") == 2


@pytest.mark.parametrize("stamps", [(1, 2, 3, 4), (0, 0, 0, 0), (7, 7, 8, 8)])
@pytest.mark.parametrize("encoding", ["rgb8", "mono16", "yuyv", "bayer_rggb8"])
def test_a_frame_brings_its_own_image_though_the_node_skips_some(
    session, picture, stamps, encoding
):
    session.node(budget_ms=0, yuv_range="full")
    frames = []
    SuperpixelClient(session.probe, frames.append, image="image")
    camera = session.publisher(qos=qos_profile_sensor_data)
    session.wait_for(lambda: camera.get_subscription_count() == 2)
    session.spin(0.3)  # Both readers turn best effort.
    channels = {"rgb8": slice(3), "yuyv": slice(2)}.get(encoding, 0)
    dtype = np.uint16 if encoding == "mono16" else np.uint8
    images = [picture(seed)[..., channels].astype(dtype) for seed in range(4)]
    for pair in (0, 1), (2, 3):
        frames.clear()
        for index in pair:
            camera.publish(frame(images[index], stamps[index], encoding))
        session.wait_for(lambda last=images[index]: frames and (frames[-1].image == last).all())
        for got in frames:
            expected = segment(got.image, got.encoding, yuv_range="full")
            assert np.array_equal(got.labels, expected.labels)


@pytest.mark.parametrize("stamps", [[0] * 9, [5, 5, 5, 6, 6, 6, 7, 7, 7], [1, 2, 3] * 3])
@pytest.mark.parametrize("projection", ["planar", "equirectangular", "dual_fisheye"])
def test_every_frame_comes_with_its_own_partners_whatever_the_stamps(
    session, picture, capfd, stamps, projection
):
    session.node(budget_ms=0, n_segments=40, projection=projection)
    frames, topics = [], {"ball": (PointStamped, "ball")}
    SuperpixelClient(session.probe, frames.append, image="image", topics=topics)
    camera, balls = session.publisher(), session.publisher("ball", PointStamped)
    for index, stamp in enumerate(stamps):
        balls.publish(PointStamped(header=header(stamp), point=Point(x=float(index))))
        got = session.ask(camera, frame(picture(index, 128, 64), stamp), frames)
        assert np.array_equal(got.image, picture(index, 128, 64))
        assert got.messages["ball"].point.x == index
    assert "skipped" not in capfd.readouterr().err


def test_a_slow_topics_message_of_the_last_loop_is_not_taken(session, picture):
    session.node(budget_ms=0)
    frames = []
    SuperpixelClient(session.probe, frames.append, topics={"ball": (PointStamped, "ball")})
    edges, camera = session.output("edges"), session.publisher()
    balls = session.publisher("ball", PointStamped)
    for index, stamp in enumerate([1, 2, 3] * 2):
        session.ask(camera, frame(picture(index), stamp), edges)
        ball = PointStamped(header=header(stamp), point=Point(x=float(index)))
        session.ask(balls, ball, frames)
    assert [got.messages["ball"].point.x for got in frames] == list(range(6))


def test_a_frame_that_lost_a_part_is_warned_of(session, picture, capfd):
    frames = []
    SuperpixelClient(session.probe, frames.append)
    labels = session.publisher("superpixels/labels", Image)
    tables = {
        name: session.publisher(f"superpixels/{name}", PointCloud2) for name in ("regions", "edges")
    }
    for index in range(3):
        result = segment(picture(index), n_segments=30)
        labels.publish(to_image(header(), result.labels, LABELS_ENCODING))
        for name, topic in tables.items() if index != 1 else ():
            topic.publish(to_cloud(header(), getattr(result, name)))
    session.wait_for(lambda: len(frames) == 2)
    assert capfd.readouterr().err.count("did not all come; frame skipped") == 1


def test_a_frame_waits_for_a_slow_topic_and_brings_the_camera(session, picture, capfd):
    session.node(budget_ms=0)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    k = [100.0, 0.0, 48.0, 0.0, 100.0, 32.0, 0.0, 0.0, 1.0]
    infos = session.probe.create_publisher(CameraInfo, "camera_info", latched)
    infos.publish(CameraInfo(header=header(99), width=96, height=64, k=k))
    frames, topics = [], {"ball": (PointStamped, "ball")}
    client = SuperpixelClient(session.probe, frames.append, depth=3, image="image", topics=topics)
    edges, camera = session.output("edges"), session.publisher()
    balls = session.publisher("ball", PointStamped)
    session.spin(0.5)  # No frame waits for the latched calibration.
    for stamp in range(1, 7):
        session.ask(camera, frame(picture(stamp), stamp), edges)
    assert not frames
    got = session.ask(balls, PointStamped(header=header(5)), frames)
    assert read_stamp(got) == read_stamp(got.messages["ball"]) == 5
    assert np.array_equal(got.image, picture(5))
    assert got.camera.fx == 100
    assert "\n" not in repr(got)
    assert "/ball: nothing for a frame came within 3 frames" in capfd.readouterr().err
    client.close()
    session.wait_for(lambda: not balls.get_subscription_count())


def test_the_qos_is_the_one_given(session):
    SuperpixelClient(session.probe, print, qos=qos_profile_sensor_data)
    (reader,) = session.probe.get_subscriptions_info_by_topic("superpixels/edges")
    assert reader.qos_profile.reliability == qos_profile_sensor_data.reliability


@pytest.mark.parametrize("given", ["scores", (Header, "scores"), ("scores", Image)])
def test_a_topic_that_cannot_be_paired_is_refused(session, given):
    with pytest.raises(ValueError, match=r"topics\['scores'\] must be a message type"):
        SuperpixelClient(session.probe, print, topics={"scores": given})


def test_a_frame_carries_values_from_the_last_one_that_arrived(session):
    frames = []
    SuperpixelClient(session.probe, frames.append)
    labels = session.publisher("superpixels/labels", Image)
    tables = {
        name: session.publisher(f"superpixels/{name}", PointCloud2) for name in ("regions", "edges")
    }
    results = list(map(Segmenter(temporal=True, n_segments=60), panned(mosaic(120, 200), 0, 4, 4)))
    for stamp in 0, 1, 3:
        labels.publish(to_image(header(stamp), results[stamp].labels, LABELS_ENCODING))
        for name, topic in tables.items():
            topic.publish(to_cloud(header(stamp), getattr(results[stamp], name)))
    session.wait_for(lambda: len(frames) == 3)

    first, second, fourth = frames
    assert np.isnan(first.carry(np.zeros(1))).all()
    columns = first.regions["u"]
    assert np.array_equal(second.carry(columns), results[1].carry(columns), equal_nan=True)
    moved = fourth.regions["u"] - fourth.carry(second.regions["u"])
    assert np.nanmedian(moved) == pytest.approx(-8, abs=1)


def test_a_frame_tells_whether_it_is_degraded(session, picture):
    node, frames = session.node(budget_ms=0, n_segments=200), []
    SuperpixelClient(session.probe, frames.append)
    camera = session.publisher()
    whole = session.ask(camera, frame(picture(), 1), frames).stats
    assert whole.work == segment(picture(), n_segments=200, budget_ms=0).stats.work
    assert whole.elapsed_ms > 0 and whole.stages_ms and not whole.overran
    assert not whole.degraded
    node.set_parameters([Parameter("budget_ms", value=0.001)])
    hurried = session.ask(camera, frame(picture(), 2), frames).stats
    assert hurried.overran and hurried.degraded


def test_a_client_without_stats_does_not_subscribe_to_them(session, picture):
    node, frames = session.node(), []
    SuperpixelClient(session.probe, frames.append, stats=False)
    assert session.ask(session.publisher(), frame(picture()), frames).stats is None
    assert not node.count_subscribers("superpixels/stats")


class Outputs:
    """A node's four topics, on which a test sends each frame's graph and stats as it likes."""

    def __init__(self, session, picture, stamps):
        self.frames, self._stamps = [], stamps
        self._results = [segment(picture(n), n_segments=20 + n) for n in range(len(stamps))]
        SuperpixelClient(session.probe, self.frames.append)
        self._labels = session.publisher("superpixels/labels", Image)
        self._tables = {
            name: session.publisher(f"superpixels/{name}", PointCloud2)
            for name in ("regions", "edges")
        }
        self.stats = session.publisher("superpixels/stats", DiagnosticArray)

    def send_graph(self, index):
        result, stamped = self._results[index], header(self._stamps[index])
        self._labels.publish(to_image(stamped, result.labels, LABELS_ENCODING))
        for name, topic in self._tables.items():
            topic.publish(to_cloud(stamped, getattr(result, name)))

    def send_stats(self, index):
        result = self._results[index]
        fields = stats_fields(result.stats, {"labels_checksum": checksum(result.labels)})
        self.stats.publish(diagnostics_message(header(self._stamps[index]), fields))

    def whose_stats(self):
        return [got.stats and got.stats.work.options.n_segments - 20 for got in self.frames]


@pytest.mark.parametrize("stamps", [(1, 2, 3, 4, 5), (0,) * 5, (1, 2, 1, 2, 1)])
@pytest.mark.parametrize("are_late", [True, False], ids=["late", "early"])
def test_a_frame_has_its_own_stats_or_none(session, picture, monkeypatch, stamps, are_late):
    monkeypatch.setattr(client_module, "PATIENCE_S", 600)
    outputs = Outputs(session, picture, stamps)
    outputs.stats.publish(DiagnosticArray(header=header(stamps[0])))
    topics = (outputs.send_graph, (0, 1, 3, 4)), (outputs.send_stats, (0, 2, 3, 4))
    for send, indices in topics if are_late else reversed(topics):
        assert not outputs.frames
        for index in indices:
            send(index)
        session.spin(0.2)  # The client may now see this alone.
    session.wait_for(lambda: len(outputs.frames) == 4)
    assert outputs.whose_stats() == [0, None, 3, 4]


def test_stats_that_stop_cost_no_frame_and_are_soon_not_awaited(
    session, picture, monkeypatch, capfd
):
    outputs = Outputs(session, picture, range(1, 5))
    for index, patience_s in enumerate((0.1, 0.1, 600)):
        monkeypatch.setattr(client_module, "PATIENCE_S", patience_s)
        outputs.send_graph(index)
        session.wait_for(lambda sent=index: len(outputs.frames) > sent)
    assert outputs.whose_stats() == [None] * 3
    assert capfd.readouterr().err.count("the frame comes without it") == 1


@pytest.mark.parametrize("stamps", [range(10**8, 5 * 10**8, 10**8), (0, 0, 0, 0)])
@pytest.mark.parametrize("given", [{"depth_image": "range"}, {"image": "image"}], ids=str)
def test_a_frame_brings_the_depth_that_it_was_segmented_with(session, picture, stamps, given):
    session.node("-r", "depth:=range", budget_ms=0, depth_wait_ms=10_000, depth_scale=0.0005)
    frames, without = [], []
    SuperpixelClient(session.probe, frames.append, **given)
    SuperpixelClient(session.probe, without.append, image="image", depth_image="")
    camera, ranges = session.publisher(), session.publisher("range")
    for index, stamp in enumerate(stamps):
        ranges.publish(frame(np.full((32, 48), 2000 * (index + 1), np.uint16), stamp, "16UC1"))
        got = session.ask(camera, frame(picture(index), stamp), frames)
        assert got.stats.work.depth
        if index or "depth_image" in given:  # The first frame's stats name the topic.
            assert np.array_equal(got.depth, np.full((64, 96), index + 1, np.float32))
    assert without and all(each.depth is None for each in without)
