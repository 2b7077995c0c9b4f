"""Shape and place, each against the pixels. Results are rebuilt as the client has them."""

import cv2
import numpy as np
import pytest

from superpixel_ros import CameraModel, segment
from superpixel_ros.result import Superpixels
from testbed.digests import film

(IMAGE,) = film(64, 128)
CAMERA = CameraModel(100, 100, 63.5, 31.5)
LEVEL = np.array([[0, 0, 1, 2], [-1, 0, 0, 3], [0, -1, 0, 0.5], [0, 0, 0, 1]])  # looks along x


@pytest.fixture(scope="module", params=["planar", "equirectangular"])
def frame(request):
    mask = np.tri(64, 128, 110)
    result = segment(IMAGE, mask=mask, n_segments=50, projection=request.param, algorithm="snic")
    assert (result.regions["u_min"] > result.regions["u_max"]).any() == result.wraps
    return Superpixels(result.labels, result.regions, result.edges)


def pixels_of(frame):
    """Yield each region's u and v, with u running on past the seam."""
    for label, region in enumerate(frame.regions):
        v, u = np.nonzero(frame.labels == label)
        yield u + 128 * (u < region["u_min"]), v


def test_second_moments_are_the_covariance(frame):
    expected = [np.cov(u, v, bias=True) for u, v in pixels_of(frame)]
    np.testing.assert_allclose(frame.second_moments(), expected, atol=1e-9)


def test_an_outline_holds_its_region_and_what_that_surrounds(frame):
    for polygon, (u, v) in zip(frame.outlines(), pixels_of(frame), strict=True):
        outside = np.zeros((66, 258), np.uint8)
        outside[v + 1, u + 1] = 1
        cv2.floodFill(outside, None, (0, 0), 2, flags=8)
        assert cv2.contourArea(polygon, oriented=True) == np.count_nonzero(outside != 2)
        assert (*polygon.min(axis=0), *polygon.max(axis=0)) == (
            *(u.min() - 0.5, v.min() - 0.5, u.max() + 0.5, v.max() + 0.5),
        )
    assert sum(map(len, frame.outlines(1.5))) < sum(map(len, frame.outlines())) / 2


def test_a_ring_round_a_panorama_is_cut_at_the_seam():
    whole = segment(IMAGE, projection="equirectangular").coarsen(1)
    assert cv2.boundingRect(whole.outlines()[0] + 0.5) == (0, 0, 129, 65)


def test_interior_points_lie_inside_even_where_centroids_do_not(frame):
    u, v = frame.interior_points().T
    assert np.array_equal(frame.labels[v, u], np.arange(frame.count))
    labels = np.zeros((41, 41), np.uint16)
    labels[10:31, 10:31] = 1
    ring, middle = Superpixels(labels, None, None).interior_points()
    assert middle.tolist() == [20, 20] and 14 <= abs(ring - 20).max() <= 16


def test_spread_and_peaks_are_those_of_the_pixels(frame):
    heat = np.random.default_rng(0).permutation(64 * 128).reshape(64, 128).astype(np.uint16)
    rows = zip(frame.colour_spread(IMAGE), frame.peaks(heat), pixels_of(frame), strict=True)
    for spread, peak, (u, v) in rows:
        assert spread == pytest.approx(np.sqrt(IMAGE[v, u % 128].var(axis=0).sum()))
        hottest = heat[v, u % 128].argmax()
        assert peak.tolist() == [u[hottest] % 128, v[hottest]]
    assert np.isnan(frame.peaks(np.full((64, 128), np.nan))).all()


@pytest.mark.parametrize("image", [IMAGE[..., 0], IMAGE / np.float32(3), 0 * IMAGE + 255])
def test_spread_is_that_of_any_kind_of_image(frame, image):
    expected = [
        np.sqrt(image[v, u % 128].var(axis=0, dtype=float).sum()) for u, v in pixels_of(frame)
    ]
    np.testing.assert_allclose(frame.colour_spread(image), expected, atol=1e-9)


def test_ground_points_and_feet_are_where_a_level_camera_sees_them():
    result = segment(IMAGE, camera=CAMERA, n_segments=50)
    u, v, bottom = (result.regions[name] for name in ("u", "v", "v_max"))
    ahead = np.where(v > 31.5, 0.5 * 100 / (v - 31.5), np.nan)
    expected = np.column_stack([2 + ahead, 3 - ahead * (u - 63.5) / 100, 0 * ahead])
    np.testing.assert_allclose(result.ground_points(LEVEL), expected, rtol=1e-4, atol=1e-4)
    feet = result.foot_points(LEVEL, CAMERA)
    assert np.array_equal(np.isnan(feet[:, 0]), bottom < 32)
    rows = 31.5 + 50 / (feet[bottom > 31, 0] - 2)
    assert np.median(bottom[bottom > 31] - rows) == pytest.approx(0, abs=0.01)


def test_feet_on_a_panorama_need_no_camera():
    result = segment(IMAGE, projection="equirectangular", n_segments=50)
    down = ((result.regions["v_max"] + 0.5) / 64 - 0.5) * np.pi
    distances = np.linalg.norm(result.foot_points(LEVEL) - (2, 3, 0), axis=1)
    np.testing.assert_allclose(distances, np.where(down > 0, 0.5 / np.tan(down), np.nan))


def test_a_fully_masked_frame_has_no_shapes():
    empty = segment(IMAGE, mask=np.zeros((64, 128)))
    answers = empty.second_moments(), empty.outlines(), empty.interior_points()
    answers += empty.colour_spread(IMAGE), empty.peaks(IMAGE[..., 0])
    assert not any(
        map(len, (*answers, empty.ground_points(LEVEL), empty.foot_points(LEVEL, CAMERA)))
    )


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda result: result.outlines(-1), "tolerance"),
        (lambda result: result.peaks(IMAGE), "one channel"),
        (lambda result: result.colour_spread(IMAGE[::2]), "the labels'"),
        (lambda result: result.ground_points(np.eye(3)), "16 or 12"),
        (lambda result: result.ground_points(LEVEL.T), "transposed"),
        (lambda result: result.ground_points(np.eye(4)), "height of 0"),
        (lambda result: result.foot_points(LEVEL), "CameraModel"),
    ],
)
def test_misuse_names_its_cause(misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(segment(IMAGE))
