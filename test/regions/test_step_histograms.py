import numpy as np
import pytest

from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.merging import BINS, step_histograms


@pytest.mark.parametrize("width", [1, 2, 17, 200])
def test_steps_count_only_between_two_pixels_of_one_region(width):
    random = np.random.default_rng(width)
    labels = random.choice([0, 1, 2, MASKED], (30, width)).repeat(3, 1)[:, :width].astype("u2")
    luma = random.integers(0, 256, labels.shape, np.uint8)
    bins = np.sqrt(4 * abs(np.diff(luma.astype(int)))).astype(int)
    inside = [(labels[:, 1:] == label) & (labels[:, :-1] == label) for label in range(3)]
    expected = [np.bincount(bins[each], minlength=BINS) for each in inside]
    assert np.array_equal(step_histograms(labels, luma, 3), expected)


def test_every_step_has_the_bin_of_twice_its_root():
    steps = np.arange(256)
    labels, luma = np.c_[steps, steps].astype("u2"), np.c_[0 * steps, steps].astype("u1")
    assert np.array_equal(step_histograms(labels, luma, 256).argmax(1), np.sqrt(4 * steps) // 1)
