import cv2
import numpy as np
import pytest

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.settings.options import Options

RANDOM = np.random.default_rng(0)


def level(image, factor, valid=None, rgb=False):
    return Pyramid(image, rgb, valid, Options()).level(factor)


def test_colours_are_opencvs_luma_and_chroma_in_either_order():
    image = RANDOM.integers(0, 256, (9, 53, 3), np.uint8)
    lifted = (image + image * (255.0 - image) / 512).astype(np.uint8)
    luma, chroma = (cv2.cvtColor(each, cv2.COLOR_BGR2YCrCb) for each in (image, lifted))
    expected = np.array([luma[..., 0], chroma[..., 2], chroma[..., 1]])
    assert np.abs(level(image, 1).colour.astype(int) - expected).max() <= 1
    assert np.array_equal(level(image[..., ::-1], 1, rgb=True).colour, level(image, 1).colour)


@pytest.mark.parametrize("shape", [(1, 1), (6, 64), (7, 33)])
def test_noise_is_averaged_and_an_odd_last_cell_counts_twice(shape):
    image = RANDOM.integers(100, 110, shape, np.uint8)
    even = np.pad(image, [(0, side % 2) for side in shape], "edge").astype(int)
    sums = even.reshape(len(even) // 2, 2, -1, 2).sum(axis=(1, 3))
    assert np.array_equal(level(image, 2).colour[0], (sums + 2) // 4)


def test_an_edge_gains_no_colour_between_its_two_sides():
    image = np.where(np.tri(45, 70, 3, bool), 40, 200).astype(np.uint8)
    assert set(np.unique(level(image, 8).colour[0])) == {40, 200}


def test_a_cell_has_the_colour_of_its_valid_pixels_alone():
    valid = (RANDOM.random((32, 72)) < 0.1).astype(np.uint8)
    coarse = level(np.where(valid, 90, 255).astype(np.uint8), 4, valid)
    assert np.array_equal(coarse.valid, valid.reshape(8, 4, 18, 4).max(axis=(1, 3)))
    assert (coarse.colour[0][coarse.valid > 0] == 90).all()
