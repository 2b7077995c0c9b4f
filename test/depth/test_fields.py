"""The tables' depth fields, on labels that do not follow the depth."""

import cv2
import numpy as np
import pytest

from superpixel_ros import CameraModel, segment
from superpixel_ros.depth.fields import NORMAL, PLANE_FIELDS, POINT
from superpixel_ros.graph.shapes import borders
from superpixel_ros.graph.tables import describe
from superpixel_ros.images.encodings import decode
from superpixel_ros.result import Superpixels
from superpixel_ros.settings.options import Options
from testbed.digests import film

(IMAGE,) = film(240, 320)
PINHOLE = CameraModel(260, 260, 159.5, 119.5)
BARREL = CameraModel(260, 260, 159.5, 119.5, distortion=(-0.25, 0.08, 0.002, -0.001))
FISHEYE = CameraModel(200, 200, 159.5, 119.5, "equidistant", (0.02,))
TILT = np.array([0.2, -0.35, -0.9]) / np.linalg.norm([0.2, -0.35, -0.9])


@pytest.fixture(scope="module")
def base():
    return segment(IMAGE, n_segments=200, algorithm="snic")


def described(base, depth, camera=PINHOLE):
    tables = describe(decode(IMAGE), base.labels, base.count, Options(), camera=camera, depth=depth)
    return Superpixels(base.labels, *tables)


def plane(camera=PINHOLE):
    """Return each pixel's point on a tilted plane, 1.5 m from the camera."""
    v, u = np.indices((240, 320)).reshape(2, -1)
    rays = camera.bearings(u, v, 320, 240).reshape(240, 320, 3)
    return (-1.5 * rays / (rays @ TILT)[..., None]).astype(np.float32)


def vectors(result, names):
    return np.column_stack([result.regions[name] for name in names]).astype(float)


def degrees_off(result, normal=TILT):
    """A sliver has no plane, which counts as the worst."""
    angles = np.degrees(np.linalg.norm(vectors(result, NORMAL) - normal, axis=1))
    return np.nan_to_num(angles, nan=180)


@pytest.mark.parametrize("holes", [0, 0.5, 0.99])
@pytest.mark.parametrize("in_metres", [False, True])
def test_depth_is_the_median_of_the_readings(base, in_metres, holes):
    random = np.random.default_rng(0)
    depth = random.integers(300, 65_535, (240, 320)).astype(np.uint16)
    missing = random.random(depth.shape) < holes
    metres = np.where(missing, np.nan, depth / 1000)
    nothing = random.choice([0, -1, 65_535, np.nan, -np.nan, np.inf, -np.inf], depth.shape)
    none = random.choice(np.uint16([0, 65_535]), depth.shape)
    given = (
        np.where(missing, nothing, metres).astype("f4")
        if in_metres
        else np.where(missing, none, depth)
    )
    regions = described(base, given).regions
    np.testing.assert_allclose(regions["depth"], base.pool(metres, "median"), rtol=1e-4)
    np.testing.assert_allclose(regions["depth_share"], base.pool(~missing), rtol=1e-6)
    assert np.array_equal(np.isnan(regions["point_z"]), regions["depth_share"] == 0)


@pytest.mark.parametrize("scale", [1, np.float32(0.001)])
def test_the_median_of_a_region_of_a_million_readings_is_exact(scale):
    depth = np.random.default_rng(0).integers(1, 3000, (1100, 1024), np.uint16)
    result = segment(np.zeros(depth.shape, np.uint8), depth=depth * scale, n_segments=1)
    assert result.regions["depth"] == pytest.approx(np.median(depth) / 1000, rel=1e-4)
    assert result.regions["depth_share"] == 1


@pytest.mark.parametrize("camera", [PINHOLE, BARREL, FISHEYE])
def test_a_plane_has_its_normal_and_no_steps_through_any_lens(base, camera):
    points = plane(camera)
    result = described(base, np.rint(points[..., 2] * 1000).astype(np.uint16), camera)
    assert np.quantile(degrees_off(result), 0.95) < 0.5
    assert np.nanmax(result.regions["plane_error"]) < 0.001 and result.edges["step"].max() < 0.01
    offsets = np.linalg.norm(vectors(result, POINT) - base.pool(points), axis=1)
    assert np.quantile(offsets / result.regions["depth"], 0.95) < 0.005


def test_a_rectified_frame_has_its_planes_in_the_optical_frame(base):
    turn = cv2.Rodrigues(np.array([0.02, 0.1, 0.03]))[0]
    camera = CameraModel(260, 260, 159.5, 119.5, rectification=tuple(turn.ravel()))
    assert np.median(degrees_off(described(base, plane()[..., 2], camera), TILT @ turn)) < 0.01


@pytest.mark.parametrize("behind", [0.03, 0.3, 5])
def test_stray_readings_at_borders_tilt_no_plane_and_make_no_step(base, behind):
    strays = borders(base.labels, False)
    result = described(base, plane()[..., 2] + np.float32(behind) * strays)
    assert np.quantile(degrees_off(result), 0.9) < 0.5
    assert np.quantile(result.edges["step"], 0.9) < 0.005


def test_a_step_is_the_gap_at_the_border_and_unknown_beside_a_hole(base):
    raised, blind = base.regions["u"] > 160, np.arange(base.count) % 9 == 0
    level = np.where(blind, np.nan, 2 - 0.25 * raised)
    result = described(base, base.paint(level).astype("f4"))
    for each in result, result.merge_by_class(level):
        depth, edges = each.regions["depth"], each.edges
        expected = abs(depth[edges["source"]] - depth[edges["target"]])
        np.testing.assert_allclose(edges["step"], expected, atol=1e-4)
        assert np.isnan(vectors(each, PLANE_FIELDS)[each.regions["depth_share"] == 0]).all()


def test_plane_error_is_the_roughness_in_metres(base):
    noise = np.random.default_rng(0).normal(2, 0.004, (240, 320)).astype("f4")
    assert np.nanmedian(described(base, noise).regions["plane_error"]) == pytest.approx(
        0.004, rel=0.25
    )


def test_without_a_camera_there_are_no_planes_but_slopes_are_still_no_steps(base):
    result = described(base, plane()[..., 2], None)
    assert "point_x" not in result.regions.dtype.names
    assert np.quantile(result.edges["step"], 0.95) < 0.001


def test_merged_regions_keep_their_plane_and_a_bent_one_shows_its_error(base):
    points = plane()
    depth = points[..., 2] + base.paint(np.arange(base.count) == 7) * np.float32(0.5)
    assert degrees_off(described(base, depth).coarsen(1)).max() < 0.1
    merged = described(base, points[..., 2]).coarsen(8)
    assert degrees_off(merged).max() < 0.1 and merged.regions["plane_error"].max() < 0.001
    np.testing.assert_allclose(vectors(merged, POINT), merged.pool(points), atol=0.01)
    median = merged.pool(points[..., 2], "median")
    np.testing.assert_allclose(merged.regions["depth"], median, rtol=0.03)
    corner = described(base, np.minimum(points[..., 2], np.float32(1.6))).coarsen(1)
    assert corner.regions["plane_error"] > 0.02


def test_frames_without_readings_or_regions_give_nan_or_nothing(base):
    blind = described(base, np.zeros((240, 320), np.uint16)).coarsen(4)
    assert np.isnan(vectors(blind, ("depth", *PLANE_FIELDS))).all()
    empty = segment(IMAGE, mask=np.zeros((240, 320)))
    assert described(empty, plane()[..., 2]).coarsen(4).count == 0


@pytest.mark.parametrize("projection", ["planar", "equirectangular", "dual_fisheye"])
def test_a_frame_with_depth_has_the_fields(projection):
    depth = np.full((160, 640), 2000, np.uint16)[:, ::2]
    result = segment(IMAGE[:160], depth=depth, projection=projection)
    for each in result, result.coarsen(5):
        assert set(each.regions["depth"]) == {2} and np.nanmax(each.edges["step"]) < 1e-6


def floor(pitch, roll):
    """Return the millimetres of a floor 1 m below the camera, which is seen up to 15 m."""
    v, u = (np.indices((240, 320)) - np.reshape((119.5, 159.5), (2, 1, 1))) / 260
    inverse = np.cos(pitch) * (v * np.cos(roll) + u * np.sin(roll)) + np.sin(pitch)
    return (np.rint(1000 / inverse.clip(1 / 15)) * (inverse > 1 / 15)).astype(np.uint16)


@pytest.mark.parametrize("algorithm", ["plant", "snic"])
@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (0.3, 0.2), (0.6, 0)])
def test_an_exact_floor_has_no_step_even_beside_slivers(algorithm, pitch, roll):
    lined = IMAGE.copy()
    lined[130::23], lined[:, 40::61] = 255, 0
    keywords = {"depth": floor(pitch, roll), "camera": PINHOLE, "downscale": 1}
    result = segment(lined, algorithm=algorithm, **keywords)
    assert np.nanmax(result.edges["step"]) < 0.02
    is_seen = result.regions["depth_share"] == 1
    assert len(set(result.merge(0.02, "step").parents[is_seen])) == 1


@pytest.mark.parametrize("kind", ["u2", "f4"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_line_without_a_plane_has_its_step_from_the_readings_at_its_border(kind, transposed):
    rows = np.indices((40, 40))[1 if transposed else 0]
    labels = np.digitize(rows, (20, 21)).astype(np.uint16)
    depth = 1 / (0.2 + 0.01 * rows) - 0.3 * (labels == 2)
    depth = np.rint(depth * 1000).astype(kind) if kind == "u2" else depth.astype(kind)
    _, edges = describe(decode(IMAGE[:40, :40]), labels, 3, Options(), depth=depth)
    assert np.sort(edges, order="source")["step"] == pytest.approx([0, 0.3], abs=0.015)


def test_a_step_is_nan_where_the_border_lies_far_from_any_reading():
    rows = np.indices((80, 40))[0]
    depth = np.where(abs(rows - 40) > 30, 1 / (0.2 + 0.01 * rows), np.nan).astype("f4")
    labels = (rows >= 40).astype(np.uint16)
    regions, edges = describe(decode(IMAGE[:80, :40]), labels, 2, Options(), depth=depth)
    assert np.isfinite(regions["depth"]).all() and np.isnan(edges["step"]).all()


def test_a_step_across_a_panorama_s_seam_is_measured_there():
    columns = np.indices((40, 80))[1]
    labels, depth = (columns // 20).astype(np.uint16), (2 + columns / 100).astype("f4")
    options = Options(projection="equirectangular")
    _, edges = describe(decode(IMAGE[:40, :80]), labels, 4, options, depth=depth)
    is_seam = edges["target"] - edges["source"] == 3
    assert edges["step"][is_seam] == pytest.approx([0.8], abs=0.02)
    assert edges["step"][~is_seam].max() < 0.02
