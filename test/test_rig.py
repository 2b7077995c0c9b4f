"""A rig, on drawn scenes whose geometry is known."""

import copy
import time
import warnings
from functools import cache

import cv2
import numpy as np
import pytest

from superpixel_ros import CameraModel, Rig, Segmenter
from superpixel_ros.camera.model import CalibrationWarning
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays
from superpixel_ros.io.rig_view import draw_rig
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.rig import share_out
from superpixel_ros.rigs.views import Mount
from testbed.rigs import (
    Truth,
    bearings_of,
    count_components,
    degrees_between,
    drawn_panorama,
    fisheye,
    is_across,
    render,
    ring,
)

SMALL = pinhole(75, 240, 180)
LENSES = ("equidistant", "omni", "double_sphere")


@cache
def scene(lens="pinhole"):
    mounts = ring(6) if lens == "pinhole" else ring(4, fisheye(lens, 320, 240))
    truth, rig = Truth(mounts), Rig(mounts)
    images = truth.render(drawn_panorama())
    return truth, rig, images, rig(images)


def two_cameras(apart_deg, camera=SMALL):
    turned = as_pose({"rpy_deg": (0, 0, apart_deg), "axes": "body"})
    return {"a": ring(1, camera)["cam0"], "b": Mount(camera, turned)}


@pytest.mark.parametrize("lens", ["pinhole", *LENSES])
class TestAgainstTheGeometry:
    def test_bearings_are_the_mean_ray_of_each_region(self, lens):
        truth, _, _, graph = scene(lens)
        assert np.percentile(truth.bearing_errors(graph), 95) < 0.3

    def test_solid_angles_are_those_of_the_pixels(self, lens):
        truth, _, _, graph = scene(lens)
        ratios = graph.regions["solid_angle"] / graph.pool(truth.pixel_angles, "sum")
        assert np.percentile(abs(ratios - 1), 95) < 0.03

    def test_regions_that_overlap_have_an_edge_and_distant_ones_have_none(self, lens):
        truth, _, _, graph = scene(lens)
        assert np.mean(truth.overlaps_found(graph)) >= 0.98
        assert np.mean(truth.edge_gaps(graph) < 2) >= 0.95
        assert count_components(graph) == 1

    def test_overlap_is_the_solid_angle_that_both_see(self, lens):
        truth, _, _, graph = scene(lens)
        shared = truth.overlaps(graph)
        true = [shared.get(pair, 0) for pair in graph.edges[["source", "target"]].tolist()]
        assert abs(graph.edges["overlap"] - true).sum() < 0.15 * sum(true)

    def test_an_object_across_a_seam_is_one_group(self, lens):
        truth, rig, images, _ = scene(lens)
        random = np.random.default_rng(0)
        assert sum(truth.is_one_group(rig, images, random) for _ in range(20)) >= 19


def test_each_camera_keeps_the_labels_and_edges_that_it_has_alone():
    _, _, images, graph = scene()
    pairs = graph.edges[["source", "target"]].tolist()
    assert pairs == sorted(set(pairs))
    for index, name in enumerate(images):
        alone, rows = Segmenter()(images[name]), graph.rows[name]
        np.testing.assert_array_equal(graph.labels[name], alone.labels)
        assert (graph.regions["camera"][rows] == index).all()
        np.testing.assert_array_equal(graph.regions["label"][rows], np.arange(alone.count))
        np.testing.assert_array_equal(graph.regions["mean_g"][rows], alone.regions["mean_g"])
        own = graph.edges[~is_across(graph)]
        own = own[graph.regions["camera"][own["source"]] == index]
        np.testing.assert_array_equal(own["target"] - rows.start, alone.edges["target"])
        np.testing.assert_array_equal(own["contrast"], alone.edges["contrast"])


@pytest.mark.parametrize("gap_deg, components", [(0, 1), (0.9, 1), (3, 2)])
@pytest.mark.parametrize("by_mask", [False, True])
def test_views_are_joined_over_a_gap_of_a_degree(gap_deg, components, by_mask):
    mounts = two_cameras(50 if by_mask else 75 + gap_deg)
    masks = {}
    for side, (name, mount) in zip((-1, 1), mounts.items(), strict=True):
        x, y, _ = np.moveaxis(pixel_rays(mount), -1, 0)
        masks[name] = side * (np.degrees(np.arctan2(y, x)) - 25) > gap_deg / 2
    graph = Rig(mounts)(render(drawn_panorama(), mounts), mask=masks if by_mask else None)
    assert count_components(graph) == components


def tiles_seen_from(mount, surface):
    """Render squares of 0.5 m on the ground, or of 15° on a sphere of 2 m."""
    rays, origin = pixel_rays(mount), mount.pose[:3, 3]
    if surface == "ground":
        cells = (origin + rays * (origin[2] / -rays[..., 2:]))[..., :2] / 0.5
    else:
        along = rays @ origin
        x, y, z = np.moveaxis(
            origin + rays * (np.sqrt(along**2 + 4 - origin @ origin) - along)[..., None], -1, 0
        )
        cells = np.degrees(np.dstack((np.arctan2(y, x), np.arcsin(z / 2)))) / 15
    colours = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    return colours[tuple(np.moveaxis(np.floor(cells).astype(int) % 64, -1, 0))]


@pytest.mark.parametrize(
    "surface, placement, setting",
    [
        ("ground", {"height": 1.2, "pitch_deg": 60}, {"ground_z": 0}),
        ("sphere", {}, {"distance": 2}),
    ],
)
def test_views_are_matched_where_the_scene_is(surface, placement, setting):
    mounts = ring(6, pinhole(90, 240, 180), radius=0.5, **placement)
    images = {name: tiles_seen_from(mount, surface) for name, mount in mounts.items()}

    def agreement(**keywords):
        edges = Rig(mounts, **keywords)(images).edges
        return np.average(edges["contrast"] < 20, weights=edges["overlap"])

    assert agreement(**setting) > 0.85
    assert agreement(distance=np.inf) < 0.5


@pytest.mark.parametrize(
    "placement, in_frame, keywords, ground_z",
    [
        ({"height": 1.2, "pitch_deg": 60}, np.eye(4), {}, 0),
        ({"height": 0.3}, np.eye(4), {}, 0),
        ({"height": 2, "pitch_deg": 90}, np.eye(4), {}, 0),
        ({"height": 0.1}, np.eye(4), {}, None),
        ({"height": 1.2}, np.eye(4), {"distance": 3}, None),
        ({"height": 1.2}, np.eye(4), {"ground_z": -1}, -1),
        ({"height": -1}, np.diag([1, -1, -1, 1]), {}, None),
        ({}, as_pose({"translation": [0, 0, 2], "rpy_deg": [90, 0, 0]}), {}, None),
    ],
    ids=["tilted", "level", "downward", "low", "sphere", "given", "z down", "y down"],
)
@pytest.mark.filterwarnings("ignore:.*looks at the sky")
def test_the_ground_is_the_default_for_cameras_clearly_above_it(
    placement, in_frame, keywords, ground_z
):
    mounts = ring(4, SMALL, radius=0.5, **placement)
    cameras = {name: (lens, in_frame @ pose) for name, (lens, pose) in mounts.items()}
    assert Rig(cameras, **keywords).joiner.surface.ground_z == ground_z


def test_with_no_options_a_vehicles_overlaps_on_the_ground_have_an_edge():
    mounts = ring(4, fisheye("equidistant", 320, 240), radius=1.5, height=0.9, pitch_deg=35)
    truth, images = Truth(mounts, on_ground=True), render(drawn_panorama(), mounts)
    assert np.mean(truth.overlaps_found(Rig(mounts)(images))) > 0.95
    assert np.mean(truth.overlaps_found(Rig(mounts, distance=np.inf)(images))) < 0.5


def test_poses_of_bodies_that_are_not_called_so_get_a_warning():
    def rig(**axes):
        return Rig({str(yaw): (SMALL, {"rpy_deg": [0, 20, yaw], **axes}) for yaw in (0, 90)})

    with pytest.warns(CalibrationWarning, match="looks at the sky.*`axes: body`") as caught:
        rig()
    assert len(caught) == 2
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rig(axes="body"), rig(axes="optical"), Rig(ring(4, SMALL, height=1))
        Rig({"a": (SMALL, np.eye(4)), "b": (SMALL, {"rpy_deg": [0, 30, 0]})})  # in a's own frame


def test_merging_pooling_and_painting_span_cameras():
    _, _, images, graph = scene()
    merged, green = graph.merge(12), {name: image[..., 1] for name, image in images.items()}
    np.testing.assert_allclose(graph.pool(green), graph.regions["mean_g"], atol=1e-3)
    np.testing.assert_allclose(merged.pool(green), merged.regions["mean_g"], atol=1e-3)
    small = {name: each[::4, ::4] for name, each in green.items()}
    large = {name: each.repeat(4, 0).repeat(4, 1) for name, each in small.items()}
    np.testing.assert_array_equal(merged.pool(small, "median"), merged.pool(large, "median"))
    assert graph.coarsen(5).count == 5
    assert np.intersect1d(merged.labels["cam0"], merged.labels["cam1"]).size
    for name, painted in graph.paint(merged.parents).items():
        np.testing.assert_array_equal(painted, merged.labels[name])
    for region in merged.regions:
        v, u = np.nonzero(merged.labels[merged.cameras[region["camera"]]] == region["label"])
        assert (region["u"], region["v_max"]) == (pytest.approx(u.mean(), abs=0.01), v.max())
    a, b = graph.edges[is_across(graph)][["source", "target"]][0]
    assert b in graph.neighbours(a) and graph.to_scipy()[[a], [b]] > 0


def test_cameras_may_differ_and_contrast_compares_only_like_with_like():
    mounts = ring(4, pinhole(100, 160, 120))
    images = render(drawn_panorama(), mounts)
    images["cam1"] = cv2.resize(images["cam1"], (80, 60))[..., ::-1]
    images["cam2"] = images["cam2"][..., 1].astype(np.uint16) * 9 + np.uint16(29_000)
    images["cam3"] = images["cam3"][..., 1]
    mask = np.indices((120, 160))[0] > 9
    cameras = {**mounts, "cam2": (*mounts["cam2"], {"n_segments": 30, "algorithm": "snic"})}
    graph = Rig(cameras, n_segments=100)(images, {"cam1": "rgb8"}, {"cam0": mask})
    assert len(graph.regions[graph.rows["cam2"]]) < 40 and count_components(graph) == 1
    np.testing.assert_array_equal(graph.labels["cam0"] != MASKED, mask)
    for each in graph, graph.merge(10):
        kinds = np.array([0, 0, 1, 2])[each.regions["camera"]]
        differ = kinds[each.edges["source"]] != kinds[each.edges["target"]]
        np.testing.assert_array_equal(np.isnan(each.edges["contrast"]), differ)
        np.testing.assert_array_equal(np.isnan(each.regions["mean"]), kinds == 0)


def test_track_ids_are_unique_and_last_while_another_camera_is_away():
    _, _, images, _ = scene()
    rig = Rig(ring(6), n_segments=60, temporal=True)
    first, second = rig(images), rig({**images, "cam0": None})
    assert len(set(first.regions["track"])) == first.count
    assert list(second.labels) == list(images)[1:] and second.regions["camera"].min() == 1
    before, after = (each.regions["track"][each.rows["cam3"]] for each in (first, second))
    assert np.isin(after, before).mean() > 0.9


def test_threads_and_copies_change_nothing():
    _, rig, images, graph = scene()
    for other in Rig(ring(6), threads=3), copy.deepcopy(rig):
        again = other(images)
        assert again.regions.tobytes() == graph.regions.tobytes()
        assert again.edges.tobytes() == graph.edges.tobytes()


def test_one_budget_covers_all_cameras_and_the_frame_can_be_replayed():
    _, _, images, _ = scene()
    rushed = Rig(ring(6), budget_ms=0.01)(images)
    assert rushed.stats.overran and count_components(rushed) == 1
    assert {stats.stopped_by for stats in rushed.stats.cameras.values()} == {"deadline"}
    records = {name: stats.work for name, stats in rushed.stats.cameras.items()}
    assert Rig(ring(6))(images, replay=records).edges.tobytes() == rushed.edges.tobytes()
    calm = Rig(ring(6), budget_ms=60_000)(images)
    assert {stats.stopped_by for stats in calm.stats.cameras.values()} == {"count"}
    assert sum(each.elapsed_ms for each in calm.stats.cameras.values()) < calm.stats.elapsed_ms


def test_a_stall_costs_no_camera_its_regions():
    _, _, images, whole = scene()
    stalled = Rig(ring(6), budget_ms=60_000)(images, started_ns=time.monotonic_ns() - 10**11)
    assert stalled.stats.overran and stalled.count == whole.count


def test_time_and_threads_are_shared_by_pixels(monkeypatch):
    assert share_out({"a": 1, "b": 3, "c": 2}, 2) == [{"b": 3}, {"c": 2, "a": 1}]
    spent_ns, call = [], Segmenter.__call__

    def watched(segmenter, **frame):
        spent_ns.append(frame["spent_ns"])
        return call(segmenter, **frame)

    monkeypatch.setattr(Segmenter, "__call__", watched)
    small = drawn_panorama()[:180, :240]
    Rig(two_cameras(60), budget_ms=60_000)({"a": small, "b": cv2.resize(small, (480, 360))})
    assert [1 - each / 6e10 for each in spent_ns] == pytest.approx([0.8, 1], abs=0.03)


@pytest.mark.parametrize(
    "lens",
    [
        CameraModel(250, 250, 100, 100, "omni", xi=3),
        CameraModel(60, 60, 100, 100, "equidistant", (-0.1,)),
        CameraModel(60, 60, 100, 100, "eucm", alpha=0.7, beta=1.2),
    ],
)
def test_pixels_beyond_a_fisheyes_reach_are_masked(lens):
    image = drawn_panorama()[:200, :200]
    graph = Rig({"a": (lens, np.eye(4))})({"a": image})
    np.testing.assert_array_equal(graph.labels["a"], Segmenter()(image, camera=lens).labels)
    np.testing.assert_array_equal(graph.labels["a"] != MASKED, lens.lens_mask(200, 200))
    assert np.isfinite(bearings_of(graph.regions)).all()
    assert (graph.regions["solid_angle"] > 0).all()


def test_regions_beyond_a_pinholes_polynomial_have_no_bearing_and_merge_like_others():
    folding = CameraModel(100, 100, 100, 100, distortion=(-0.2,))
    graph = Rig({"a": (folding, np.eye(4))})({"a": drawn_panorama()[:200, :200]})
    assert np.isnan(graph.regions["x"][graph.labels["a"][0, 0]])
    assert degrees_between(bearings_of(graph.merge(1e9).regions), np.eye(3)[2]) < 10
    for coarse in graph.coarsen(30), graph.coarsen(90).coarsen(30):
        assert coarse.count == 30 and coarse.regions["area"].max() < 0.3 * 200 * 200


def test_the_picture_shows_the_scene_with_edges_only_at_the_seams():
    _, rig, images, graph = scene()
    picture = draw_rig(rig.joiner, graph, images, width=1024)[210:300].astype(int)
    assert np.median(abs(picture - drawn_panorama()[210:300])) < 5
    is_edge = (picture == (255, 255, 0)).all(axis=2)
    assert is_edge[:, 590:605].any() and not is_edge[:, 507:517].any()


EYE, IMAGE = np.eye(4), np.zeros((180, 240, 3), np.uint8)


@pytest.mark.parametrize(
    "back, keywords, cause",
    [
        ((SMALL, 2 * EYE - np.diag([0, 0, 0, 1])), {}, "no rotation: it scales"),
        ((SMALL, np.diag([1, 1, -1, 1])), {}, "no rotation: it mirrors"),
        ((SMALL, np.eye(3)), {}, "16 or 12 finite numbers"),
        ((None, EYE), {}, "needs a calibration"),
        (SMALL, {}, r"\(CameraModel, pose\)"),
        ((SMALL, EYE, {"n_segment": 3}), {}, "did you mean n_segments"),
        ((SMALL, EYE, {"budget_ms": 3}), {}, "covers the whole rig"),
        ((SMALL, EYE), {"ground_z": 0}, "not above ground_z"),
        ((SMALL, EYE), {"distance": 0.2}, "distance must be more"),
    ],
)
def test_a_faulty_camera_is_named(back, keywords, cause):
    front = ring(1, SMALL, height=1)["cam0"]
    with pytest.raises(ValueError, match=f"^camera back: .*{cause}.*$"):
        Rig({"back": back, "front": front}, **keywords)


def test_a_pil_image_has_its_own_colours():
    red = pytest.importorskip("PIL.Image").new("RGB", (240, 180), (200, 0, 0))
    assert set(Rig(two_cameras(60))({"a": red, "b": red}).regions["mean_r"]) == {200}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "images, keywords, cause",
    [
        ({"a": IMAGE}, {}, "camera b: it has no image"),
        ({"a": IMAGE, "b": IMAGE, "c": IMAGE}, {}, "camera c: the rig has no such camera"),
        ({"a": IMAGE, "b": IMAGE[:90]}, {}, "camera b: .* 240x180, and a frame of 240x90"),
        ({"a": IMAGE, "b": "b.png"}, {}, "camera b: an image must be"),
        ({"a": IMAGE, "b": IMAGE}, {"encoding": {"b": "mono8"}}, "camera b: encoding mono8"),
        ({"a": IMAGE, "b": IMAGE}, {"mask": {"b": IMAGE[:9]}}, "camera b: mask must have"),
        ({"a": None, "b": None}, {}, "no camera has a frame"),
    ],
)
def test_a_faulty_frame_is_named_and_the_next_is_served(images, keywords, cause, threads):
    rig = Rig(two_cameras(70), n_segments=20, threads=threads)
    with pytest.raises(ValueError, match=f"^{cause}.*$"):
        rig(images, **keywords)
    assert count_components(rig({"a": IMAGE, "b": IMAGE})) == 1


def test_without_a_calibrated_size_a_frame_must_fit_the_principal_point_and_the_last_frame():
    rig = Rig({"a": (CameraModel(200, 200, 120, 90), EYE)})
    with pytest.raises(ValueError, match="camera a: a frame of 120x90 does not fit"):
        rig({"a": IMAGE[::2, ::2]})
    rig({"a": IMAGE})
    with pytest.raises(ValueError, match="camera a: its frames were 240x180"):
        rig({"a": IMAGE[:170]})


def test_depth_is_given_by_camera_and_its_points_are_in_the_rigs_frame():
    mounts = ring(4, pinhole(100, 160, 120), radius=1)
    depth = {"cam1": np.full((120, 160), 2, np.float32)}
    graph = Rig(mounts, n_segments=50)(render(drawn_panorama(), mounts), depth=depth)
    has_depth = graph.regions["camera"] == 1
    np.testing.assert_allclose(graph.regions["point_y"][has_depth], 3, atol=1e-3)
    assert np.nanmin(abs(graph.regions["normal_y"][has_depth])) > 0.999
    assert np.isnan(graph.regions["depth"][~has_depth]).all()
    assert np.isnan(graph.edges["step"][is_across(graph)]).all()
    assert count_components(graph.merge(10)) == 1
