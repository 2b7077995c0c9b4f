"""Each lens model, both ways, against OpenCV or its paper's formula."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from superpixel_ros import CameraModel
from superpixel_ros.camera.lenses import normalised

K = np.array([[300.0, 0, 320], [0, 310, 240], [0, 0, 1]])
RADTAN, STILL = np.array([-0.1, 0.02, 0.001, -0.002]), np.zeros(3)


def rays_within(degrees):
    rays = normalised(np.random.default_rng(0).normal(size=(2000, 3)))
    return rays[rays[:, 2] > np.cos(np.radians(degrees))]


def from_info(model, d):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    sensor = {"width": 640, "height": 480, "binning_x": 0, "binning_y": 0, "roi": roi}
    info = SimpleNamespace(k=K.ravel(), d=d, distortion_model=model, **sensor)
    return CameraModel.from_camera_info(info)


def pinhole(rays, d):
    return cv2.projectPoints(rays, STILL, STILL, K, np.array(d))[0][:, 0]


def equidistant(rays, d):
    return cv2.fisheye.projectPoints(rays[None], STILL, STILL, K, np.array(d))[0][0]


def omni(rays, d):
    return pinhole(np.add(rays, (0, 0, d[0])), d[1:])


def double_sphere(rays, d):
    (xi, alpha), (x, y, z) = d, rays.T
    depth = alpha * np.sqrt(x * x + y * y + (xi + z) ** 2) + (1 - alpha) * (xi + z)
    return pinhole(np.column_stack((x, y, depth)), np.zeros(4))


def eucm(rays, d):
    (alpha, beta), (x, y, z) = d, rays.T
    depth = alpha * np.sqrt(beta * (x * x + y * y) + z * z) + (1 - alpha) * z
    return pinhole(np.column_stack((x, y, depth)), np.zeros(4))


@pytest.mark.parametrize(
    "model, d, reference, degrees",
    [
        ("plumb_bob", [*RADTAN, 0.001], pinhole, 50),
        ("rational_polynomial", [*RADTAN, *[0.002] * 8, 0.02, -0.01], pinhole, 50),
        ("equidistant", RADTAN / 10, equidistant, 85),
        ("omni", [0.9, *RADTAN], omni, 100),
        ("Mei", [3.0, 0.3, 8.0, -0.002, 0.001], omni, 105),
        ("double_sphere", [-0.2, 0.6], double_sphere, 110),
        ("ds", [0.3, 0.4], double_sphere, 110),
        ("eucm", [0.62, 1.1], eucm, 110),
        ("EUCM", [0.4, 0.8], eucm, 110),
    ],
)
def test_rays_go_to_pixels_and_back(model, d, reference, degrees):
    camera, rays = from_info(model, d), rays_within(degrees)
    pixels = reference(rays, d)
    np.testing.assert_allclose(camera.pixels(3 * rays, 640, 480), pixels, atol=1e-3)
    np.testing.assert_allclose(camera.bearings(*pixels.T, 640, 480), rays, atol=1e-5)
    np.testing.assert_allclose(camera.pixels(rays, 320, 240), (pixels + 0.5) / 2 - 0.5, atol=1e-3)


@pytest.mark.parametrize(
    "model, d",
    [("plumb_bob", [-0.3, 0, 0, 0]), ("omni", [3.0]), ("ds", [-0.2, 0.7]), ("eucm", [0.7, 1.3])],
)
def test_no_hidden_ray_folds_back_into_the_frame(model, d):
    camera, rays = from_info(model, d), rays_within(180)
    pixels = camera.pixels(rays, 640, 480)
    seen = np.isfinite(pixels[:, 0])
    assert 100 < seen.sum() < len(rays)
    errors = np.linalg.norm(camera.rays(*pixels[seen].T, 640, 480) - rays[seen], axis=1)
    assert np.mean(errors < 1e-4) > 0.95  # The fold is known only to a degree.


@pytest.mark.parametrize("size", [(640, 480), (100, 75)])
@pytest.mark.parametrize(
    "model, d",
    [("equidistant", [-0.2]), ("omni", [1.5, *RADTAN]), ("ds", [0.1, 0.9]), ("eucm", [0.8, 1.7])],
)
def test_the_lens_mask_is_zero_exactly_where_a_fisheye_has_no_ray(model, d, size):
    camera, (v, u) = from_info(model, d), np.indices(size[::-1]).reshape(2, -1)
    mask = camera.lens_mask(*size[::-1])
    assert mask.dtype == np.uint8 and 0.2 < mask.mean() < 0.95
    np.testing.assert_array_equal(mask.ravel(), np.isfinite(camera.rays(u, v, *size)[:, 0]))
    assert from_info(model, d).lens_mask(*size[::-1]) is mask


def test_there_is_no_lens_mask_for_a_pinhole_a_whole_fisheye_or_another_frames_calibration():
    assert from_info("plumb_bob", [-0.5]).lens_mask(480, 640) is None
    assert from_info("equidistant", []).lens_mask(480, 640) is None
    assert from_info("omni", [3.0]).lens_mask(480, 480) is None
    assert CameraModel(9, 9, 900, 900, "omni", xi=3).lens_mask(48, 64) is None


def test_xi_may_come_first_or_last_but_not_be_missing():
    assert from_info("omni", [*RADTAN, 1.2]) == from_info("omni", [1.2, *RADTAN])
    with pytest.raises(ValueError, match=r"omni needs D = \[xi"):
        from_info("omni", RADTAN)
    with pytest.raises(ValueError, match="alpha above 0"):
        from_info("ds", [0.6, -0.2])
