import warnings

import cv2
import numpy as np
import pytest

from superpixel_ros.graph import pooling
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Superpixels

COUNT = 6


@pytest.fixture
def superpixels():
    labels = (np.arange(9 * 14).reshape(9, 14) // 5 % COUNT).astype(np.uint16)
    labels[2:4, 3:9] = MASKED
    return Superpixels(labels, None, None)


def by_numpy(labels, values, reduction="mean"):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # for a region that is all NaN
        reduce = getattr(np, f"nan{reduction}")
        return np.array([reduce(values[labels == n].astype(float), axis=0) for n in range(COUNT)])


@pytest.mark.parametrize("reduction", ["mean", "sum", "min", "max", "median", "std"])
@pytest.mark.parametrize("channels", [(), (1,), (3,), (67,), (2, 5)])
def test_pooling_leaves_out_nan_and_masked_pixels(superpixels, reduction, channels):
    random = np.random.default_rng(0)
    values = random.normal(size=(9, 14, *channels)).astype(np.float32)
    values[random.random(values.shape) < 0.3] = np.nan
    values[superpixels.labels == 4] = np.nan
    pooled = superpixels.pool(values, reduction)
    assert pooled.shape == (COUNT, *channels)
    np.testing.assert_allclose(pooled, by_numpy(superpixels.labels, values, reduction))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, ">u2", float])
def test_pooling_takes_any_real_type(superpixels, dtype):
    values = np.random.default_rng(1).integers(0, 256, (9, 14, 2)).astype(dtype)
    np.testing.assert_allclose(superpixels.pool(values), by_numpy(superpixels.labels, values))


def test_pooling_takes_transposed_and_strided_views(superpixels):
    random = np.random.default_rng(2)
    for values in (random.random((5, 9, 14)).transpose(1, 2, 0), random.random((18, 14))[::-2]):
        np.testing.assert_allclose(superpixels.pool(values), by_numpy(superpixels.labels, values))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.float32, np.uint32, np.int64, np.float64])
def test_planes_pool_alike_in_blocks_of_any_size(superpixels, monkeypatch, dtype):
    monkeypatch.setattr(pooling, "BLOCK_BYTES", 1)
    monkeypatch.setattr(pooling, "FEWEST_PIXELS", 25)  # leaves a last block of one pixel
    values = np.random.default_rng(0).integers(-99, 99, (5, 9, 14)).astype(dtype).transpose(1, 2, 0)
    assert np.allclose(superpixels.pool(values), by_numpy(superpixels.labels, values))


def mode_by_numpy(values):
    kinds, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return kinds[counts.argmax()] if len(kinds) else np.nan


@pytest.mark.parametrize("reduction", pooling.REDUCTIONS)
@pytest.mark.parametrize("size", [(1, 1), (3, 7), (4, 5), (9, 14), (20, 3), (31, 50)])
def test_a_map_of_any_size_pools_as_its_enlargement(superpixels, reduction, size):
    random = np.random.default_rng(3)
    values = random.integers(-3, 4, (*size, 3)).astype(np.float32)
    values[random.random(values.shape) < 0.3] = np.nan
    channels = values.transpose(2, 0, 1).copy()  # OpenCV 4.5.4 cannot resize one pixel of three.
    enlarged = np.dstack(
        [cv2.resize(c, (14, 9), interpolation=cv2.INTER_NEAREST) for c in channels]
    )
    of_regions = [enlarged[superpixels.labels == label] for label in range(COUNT)]
    if reduction == "count":
        expected = [np.isfinite(own).sum(axis=0) for own in of_regions]
    elif reduction == "mode":
        expected = [[mode_by_numpy(channel) for channel in own.T] for own in of_regions]
    else:
        expected = by_numpy(superpixels.labels, enlarged, reduction)
    planes = channels.transpose(1, 2, 0)
    for given in values, planes, values.astype(float):
        np.testing.assert_allclose(superpixels.pool(given, reduction), expected, atol=1e-12)


def test_a_small_spread_far_from_zero_is_kept(superpixels):
    values = np.random.default_rng(0).normal(1e9, 1e-2, (9, 14))
    expected = by_numpy(superpixels.labels, values, "std")
    np.testing.assert_allclose(superpixels.pool(values, "std"), expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(384, 30, 40), (3, 30, 40), (1, 21, 30, 40), (64, 48)])
def test_a_map_with_its_axes_in_another_order_is_refused(shape):
    with pytest.raises(ValueError, match="channels last"):
        Superpixels(np.zeros((48, 64), np.uint16), None, None).pool(np.ones(shape))


def test_a_large_region_loses_no_precision():
    whole = Superpixels(np.zeros((1000, 1000), np.uint16), None, None)
    assert whole.pool(np.full((1000, 1000), 0.1, np.float32)) == pytest.approx(np.float32(0.1))


def test_painted_values_pool_back_to_themselves(superpixels):
    values = np.arange(COUNT * 3.0).reshape(COUNT, 3)
    painted = superpixels.paint(values)
    assert np.isnan(painted[superpixels.labels == MASKED]).all()
    np.testing.assert_array_equal(superpixels.pool(painted), values)


def test_painting_keeps_the_type_and_fills_masked_pixels(superpixels):
    masked = superpixels.labels == MASKED
    np.testing.assert_array_equal(superpixels.paint(np.ones(COUNT, bool)), ~masked)
    painted = superpixels.paint(np.zeros((COUNT, 3), np.uint8), fill=(1, 2, 3))
    assert painted.dtype == np.uint8
    np.testing.assert_array_equal(painted, masked[..., None] * (1, 2, 3))


def test_a_fully_masked_frame_pools_to_nothing():
    empty = Superpixels(np.full((2, 3), MASKED, np.uint16), None, None)
    assert empty.pool(np.ones((2, 3, 4))).shape == (0, 4)
    for reduction in pooling.REDUCTIONS:
        assert empty.pool(np.ones((1, 1, 4)), reduction).shape == (0, 4)
    assert np.isnan(empty.paint(np.empty(0))).all()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda each: each.pool(np.ones((3, 9, 14))), "channels last"),
        (lambda each: each.pool(np.ones((9, 14), complex)), "real numbers"),
        (lambda each: each.pool(np.ones((9, 14)), "middle"), "reduction must be"),
        (lambda each: each.paint(np.ones(COUNT + 1)), "each of 6 regions"),
        (lambda each: each.paint(np.ones(COUNT, np.uint8), fill=-1), "fill"),
        (lambda each: each.paint(np.ones(COUNT, int), fill=np.nan), "fill"),
        (lambda each: each.neighbours(0), "graph=True"),
    ],
)
def test_misuse_names_its_cause(superpixels, misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(superpixels)
