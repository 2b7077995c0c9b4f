import cv2
import numpy as np
import pytest

from benchmarks.encoders import PATTERNS, encode
from superpixel_ros import segment
from superpixel_ros.images.bayer import demosaic

# The paper's filters in 16ths, as their upper left quarters.
GREEN = [[0, 0, -2], [0, 0, 4], [-2, 4, 8]]
IN_ROW = [[0, 0, 1], [0, -2, 0], [-2, 8, 10]]
DIAGONAL = [[0, 0, -3], [0, 4, 0], [-3, 0, 12]]


def filtered(mosaic, quarter):
    weights = np.pad(np.array(quarter), (0, 2), "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(mosaic, 2, "reflect"), (5, 5))
    return ((windows * weights).sum(axis=(2, 3)) + 8) // 16


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(3, 3), (8, 32), (21, 53)])
@pytest.mark.parametrize("white", [255, 1023, 65535])
def test_colours_are_exactly_the_papers(pattern, shape, white):
    random = np.random.default_rng(0)
    mosaic = random.integers(-white, 2 * white, shape).clip(0, white)
    rows, columns = np.indices(shape) % 2
    letters = np.array(list(pattern)).reshape(2, 2)
    own, beside = letters[rows, columns], letters[rows, 1 - columns]
    wanted = [
        np.select(
            [own == colour, np.full(shape, colour == "g"), own != "g", beside == colour],
            [mosaic, *(filtered(mosaic, each) for each in (GREEN, DIAGONAL, IN_ROW))],
            filtered(mosaic, np.transpose(IN_ROW)),
        )
        for colour in "bgr"
    ]
    bgr = demosaic(mosaic.astype(np.min_scalar_type(white)), pattern)
    np.testing.assert_array_equal(bgr, np.dstack(wanted).clip(0, white))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_deep_mosaic_is_segmented_like_its_bytes(pattern, bits):
    scene = np.random.default_rng(0).integers(0, 256, (9, 13, 3)).repeat(15, 0).repeat(7, 1)
    shallow, deep = (
        segment(encode(scene, f"bayer_{pattern}{size}", bits), f"bayer_{pattern}{size}")
        for size in (8, 16)
    )
    np.testing.assert_array_equal(deep.labels, shallow.labels)
    means = deep.regions["mean_r"] / 2 ** (bits - 8)
    np.testing.assert_allclose(means, shallow.regions["mean_r"], atol=0.6)


def test_grey_edges_get_less_false_colour_than_from_bilinear_interpolation():
    scene = np.dstack([np.where(np.tri(40, 60, 7, bool), 60, 190)] * 3)
    mosaic = encode(scene, "bayer_rggb8")
    ours, bilinear = demosaic(mosaic, "rggb"), cv2.cvtColor(mosaic, cv2.COLOR_BayerBG2BGR)
    assert np.square(ours - scene).mean() < 0.6 * np.square(bilinear - scene).mean()
