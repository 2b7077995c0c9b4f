"""The outputs for people: markers and overlay."""

import numpy as np
import pytest
import yaml
from visualization_msgs.msg import Marker

from superpixel_ros import CameraModel, segment
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.node import outputs
from superpixel_ros.ros.node.markers import graph_markers
from superpixel_ros.settings.parameter_files import CONFIG
from testbed.session import frame, header


def markers_of(result):
    return graph_markers(header(), result.regions, result.edges, *result.labels.shape).markers


def places(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


def test_without_a_camera_the_graph_lies_on_a_plane_in_the_regions_colours(picture):
    result = segment(picture(), n_segments=30)
    dots, lines = markers_of(result)
    assert places(dots)[:, 0] * 96 + 47.5 == pytest.approx(result.regions["u"], abs=1e-4)
    assert places(dots)[:, 1] * 96 + 31.5 == pytest.approx(result.regions["v"], abs=1e-4)
    assert (places(dots)[:, 2] == 1).all()
    assert [255 * each.r for each in dots.colors] == pytest.approx(result.regions["mean_r"], abs=1)
    assert np.array_equal(places(lines)[0::2], places(dots)[result.edges["source"]])
    assert np.array_equal(places(lines)[1::2], places(dots)[result.edges["target"]])


@pytest.mark.parametrize(
    "keywords",
    [
        {"camera": CameraModel(40, 40, 64, 32), "n_segments": 30},
        {"projection": "equirectangular", "n_segments": 30},
        {"projection": "equirectangular", "n_segments": 2},
    ],
    ids=["camera", "panorama", "hemispheres"],
)
def test_with_bearings_the_graph_follows_the_sphere(picture, keywords):
    result = segment(picture(0, 128, 64), **keywords)
    dots, lines = markers_of(result)
    bearings = np.column_stack([result.regions[axis] for axis in "xyz"])
    assert np.array_equal(places(dots), bearings)
    starts, ends = places(lines)[0::2], places(lines)[1::2]
    assert np.linalg.norm((starts + ends) / 2, axis=1) == pytest.approx(1, abs=0.012)
    cosines = (bearings[result.edges["source"]] * bearings[result.edges["target"]]).sum(axis=1)
    arcs = np.arccos(cosines.clip(-1, 1)).sum()
    assert np.linalg.norm(starts - ends, axis=1).sum() == pytest.approx(arcs, rel=0.005)


def test_a_region_without_a_bearing_is_left_out_with_its_edges(picture):
    result = segment(picture(), camera=CameraModel(400, 400, 48, 32), n_segments=30)
    for axis in "xyz":
        result.regions[axis][0] = np.nan
    dots, lines = markers_of(result)
    assert np.array_equal(places(dots)[:, 0], result.regions["x"][1:])
    assert len(lines.points) == 2 * np.count_nonzero(result.edges["source"])


def test_a_fully_masked_frame_deletes_the_markers(picture):
    result = segment(picture(), mask=np.zeros((64, 96)))
    assert [each.action for each in markers_of(result)] == [Marker.DELETE, Marker.DELETE]


@pytest.mark.parametrize("patience_s", [1e12, 0])
def test_waiting_frames_go_before_the_overlay_while_its_patience_lasts(
    session, picture, monkeypatch, patience_s
):
    monkeypatch.setattr(outputs, "VIEW_PATIENCE_S", patience_s)
    session.node(queue_depth=20)
    labels, overlays = session.output("labels"), session.output("overlay")
    camera = session.publisher()
    for stamp in range(20):
        camera.publish(frame(picture(), stamp))
    session.wait_for(lambda: overlays and read_stamp(overlays[-1]) == 19)
    assert len(labels) == 20
    assert (len(overlays) == 1) if patience_s else (len(overlays) > 5)


def test_a_frame_that_waits_in_dds_goes_before_the_overlay_too(session, picture, monkeypatch):
    def send_the_next(_self, header, _result):
        if (stamp := header.stamp.nanosec) < 9:
            camera.publish(frame(picture(), stamp + 1))

    monkeypatch.setattr(outputs, "VIEW_PATIENCE_S", 1e12)
    monkeypatch.setattr(outputs.Publishers, "publish_result", send_the_next)
    session.node()
    overlays, camera = session.output("overlay"), session.publisher()
    assert read_stamp(session.ask(camera, frame(picture(), 0), overlays)) == 9
    assert len(overlays) == 1


def test_the_rviz_displays_name_outputs_that_exist():
    displays = yaml.safe_load((CONFIG / "superpixels.rviz").read_text())
    displays = displays["Visualization Manager"]["Displays"]
    shown = {
        each["Topic"]["Value"]: each["Class"].rpartition("/")[2]
        for each in displays
        if "Topic" in each
    }
    assert set(shown.values()) == {"Image", "PointCloud2", "MarkerArray"}
    for topic, kind in shown.items():
        assert outputs.MESSAGE_TYPES[topic.removeprefix("/superpixels/")].__name__ == kind
