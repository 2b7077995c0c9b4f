"""Bearings, held against the forward projection of each camera model."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.camera.model import CalibrationWarning, CameraModel

K = np.array([[420.0, 0, 331], [0, 410, 236], [0, 0, 1]])
DISTORTIONS = {
    "plumb_bob": (-0.29, 0.08, 0.001, -0.002, -0.005),
    "rational_polynomial": (0.5, -2.5, 0.0007, -0.0002, 1.5, 0.38, -2.3, 1.43),
    "equidistant": (-0.01, 0.03, -0.008, 0.001),
}


def camera_info(model="plumb_bob", d=(), k=K, binning=(0, 0), roi=(0, 0, 0, 0), p=None, r=None):
    return SimpleNamespace(
        width=640,
        height=480,
        k=k.ravel(),
        d=d,
        p=np.zeros(12) if p is None else np.c_[p, [-40, 0, 0]].ravel(),
        r=(np.eye(3) if r is None else r).ravel(),
        distortion_model=model,
        binning_x=binning[0],
        binning_y=binning[1],
        roi=SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3]),
    )


def projected(rays, model):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    still = np.zeros(3)
    points, _ = project(rays[:, None].astype(float), still, still, K, np.array(DISTORTIONS[model]))
    return points.reshape(-1, 2)


@pytest.mark.parametrize("model", DISTORTIONS)
def test_a_regions_bearing_projects_onto_its_centroid(model):
    camera = CameraModel.from_camera_info(camera_info(model, DISTORTIONS[model]))
    regions = segment(np.zeros((480, 640), np.uint8), camera=camera).regions
    rays = np.column_stack([regions[axis] for axis in "xyz"])
    np.testing.assert_allclose(np.linalg.norm(rays, axis=1), 1, atol=1e-6)
    centroids = np.column_stack((regions["u"], regions["v"]))
    np.testing.assert_allclose(projected(rays, model), centroids, atol=0.05)


@pytest.mark.parametrize(
    ("details", "size", "on_sensor"),
    [
        ({"binning": (2, 4)}, (320, 120), (20.5, 81.5)),
        ({"roi": (100, 50, 200, 100)}, (200, 100), (110, 70)),
        ({"roi": (100, 50, 200, 100), "binning": (2, 2)}, (100, 50), (120.5, 90.5)),
        ({}, (320, 240), (20.5, 40.5)),
    ],
    ids=["binning", "roi", "both", "scaled"],
)
def test_binning_and_roi_lead_back_to_the_sensor(details, size, on_sensor):
    info = camera_info("plumb_bob", DISTORTIONS["plumb_bob"], **details)
    rays = CameraModel.from_camera_info(info).bearings(np.array([10]), np.array([20]), *size)
    np.testing.assert_allclose(projected(rays, "plumb_bob"), [on_sensor], atol=0.01)


def test_a_fisheye_sees_behind_itself():
    camera, angle = CameraModel(100, 100, 320, 240, "equidistant"), np.radians(110)
    rays = camera.bearings(np.array([320 + 100 * angle]), np.array([240]), 640, 480)
    np.testing.assert_allclose(rays, [[np.sin(angle), 0, np.cos(angle)]], atol=1e-6)


def test_an_uncalibrated_camera_gives_no_bearing():
    camera = CameraModel.from_camera_info(camera_info("", k=np.zeros((3, 3))))
    assert np.isnan(segment(np.zeros((8, 8), np.uint8), camera=camera).regions["x"]).all()


def test_a_fully_masked_frame_has_no_bearings():
    camera = CameraModel.from_camera_info(camera_info(d=DISTORTIONS["plumb_bob"]))
    assert len(segment(np.zeros((8, 8)), mask=np.zeros((8, 8)), camera=camera).regions) == 0


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (camera_info("scaramuzza", (0.1, 0.5)), "distortion model 'scaramuzza'"),
        (camera_info("ftheta", (0,) * 5), "distortion model 'ftheta'"),
        (camera_info("\uff46\uff49\uff53\uff48\uff45\uff59\uff45", (0.1,)), "unknown distortion"),
        (camera_info("???", (0.1,)), "unknown distortion model"),
        (camera_info(roi=(0, 0, 4e12, 480)), "width and height must be whole numbers"),
        (camera_info(k=np.eye(3)), "K is a placeholder"),
        (camera_info(k=np.eye(3), d=(0.2,), p=K), "K is a placeholder"),
        (camera_info(d=(np.nan,) * 5), "finite"),
        (camera_info("equidistant", (0.1,) * 5), "5 coefficients"),
    ],
)
def test_a_camera_info_that_cannot_be_used_says_why(info, cause):
    with pytest.raises(ValueError, match=cause):
        CameraModel.from_camera_info(info)


PIXELS = np.mgrid[5:640:70, 5:480:67].reshape(2, -1).T.astype(float)


def rays_of(info, size=(640, 480), **keywords):
    return CameraModel.from_camera_info(info, **keywords).bearings(*PIXELS.T, *size)


def test_a_rectified_pixel_has_the_bearing_of_the_raw_pixel_that_it_shows():
    d, r = DISTORTIONS["plumb_bob"], cv2.Rodrigues(np.array([0.02, -0.05, 0.01]))[0]
    p = np.array([[380.0, 0, 310], [0, 380, 250], [0, 0, 1]])
    raw, _ = cv2.initUndistortRectifyMap(K, np.array(d), r, p, (640, 480), cv2.CV_32FC2)
    rays = rays_of(camera_info(d=d, p=p, r=r), rectified=True)
    u, v = PIXELS.astype(int).T
    np.testing.assert_allclose(projected(rays, "plumb_bob"), raw[v, u], atol=0.01)


def test_without_distortion_either_matrix_stands_in_for_a_missing_other():
    expected = rays_of(camera_info())
    assert np.array_equal(rays_of(camera_info(k=np.eye(3), p=K)), expected)
    assert np.array_equal(rays_of(camera_info(), rectified=True), expected)
    with pytest.raises(ValueError, match="P is a placeholder"):
        rays_of(camera_info(d=(0.2,)), rectified=True)


@pytest.mark.parametrize("name", ["radtan", "Brown Conrady", "plumb bob", ""])
def test_other_names_of_plumb_bob(name):
    d = DISTORTIONS["plumb_bob"]
    assert np.array_equal(rays_of(camera_info(name, d)), rays_of(camera_info(d=d)))


def test_thin_prism_and_tilt_are_undone():
    d = np.array((*DISTORTIONS["rational_polynomial"], 0.002, -0.001, 0.003, 0.001, 0.03, -0.02))
    rays, still = rays_of(camera_info("rational_polynomial", d)).astype(float), np.zeros(3)
    points = cv2.projectPoints(rays[:, None], still, still, K, d)[0]
    np.testing.assert_allclose(points.reshape(-1, 2), PIXELS, atol=0.01)


@pytest.mark.parametrize("size", [(640, 360), (480, 640), (1280, 1024)])
def test_a_frame_of_another_aspect_has_no_bearings(size):
    with pytest.warns(CalibrationWarning, match="640x480"):
        assert np.isnan(rays_of(camera_info(), size)).all()


@pytest.mark.parametrize(("model", "d"), [("plumb_bob", (-0.5, 0.06)), ("equidistant", (-0.4,))])
def test_bearings_beyond_the_models_reach_are_nan(model, d):
    with pytest.warns(CalibrationWarning, match="does not reach"):
        rays = rays_of(camera_info(model, d))
    radii = np.hypot(*((PIXELS - K[:2, 2]) / np.diag(K)[:2]).T)
    assert np.isnan(rays[radii > 0.7]).all() and np.isfinite(rays[radii < 0.5]).all()


def test_lists_and_arrays_give_the_same_model_as_tuples():
    listed = CameraModel(9, 9, 4, 3, window=[0, 0, 8.0, 6], rectification=np.eye(3).ravel())
    assert {listed} == {
        CameraModel(9, 9, 4, 3, window=(0, 0, 8, 6), rectification=(1, 0, 0, 0) * 2 + (1,))
    }


def test_a_k_that_is_stored_by_columns_is_refused():
    info = camera_info()
    info.k = np.reshape(info.k, (3, 3)).T.ravel()
    with pytest.raises(ValueError, match="K is transposed"):
        CameraModel.from_camera_info(info)
