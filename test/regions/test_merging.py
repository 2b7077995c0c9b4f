import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.merging import merge_similar
from superpixel_ros.settings.options import Options

SIDE = 16


def tiles(values):
    return np.repeat(np.array([values] * SIDE), SIDE, axis=1)


def merged(image, threshold, labels=None, wraps=False):
    """Return what becomes of each tile's label in a row of tiles."""
    labels = tiles(range(image.shape[1] // SIDE) if labels is None else labels).astype(np.uint16)
    options = Options(projection="equirectangular", vertical_fov_deg=90) if wraps else Options()
    pyramid = Pyramid(image.astype(np.uint8), False, None, options)
    count, _ = merge_similar(labels, int(labels[labels != MASKED].max()) + 1, pyramid, threshold)
    assert count == len(set(labels.ravel().tolist()) - {MASKED})
    assert np.array_equal(labels, tiles(labels[0, ::SIDE]))
    return labels[0, ::SIDE].tolist()


def test_only_alike_neighbours_merge():
    assert merged(tiles([100, 104, 160, 100]), 0.2) == [0, 0, 1, 2]


def test_black_merges_with_nearly_black():
    assert merged(tiles([0, 0, 2]), 0.1) == [0, 0, 0]


def test_texture_keeps_regions_of_one_grey_apart():
    noise = np.random.default_rng(0).integers(-20, 21, (SIDE, 4 * SIDE)) * tiles([0, 0, 1, 1])
    assert merged(100 + noise, 0.2) == [0, 0, 1, 1]


def test_colour_keeps_regions_of_one_luma_apart():
    assert merged(tiles([(0, 0, 255), (0, 130, 0), (0, 132, 0)]), 0.2) == [0, 1, 1]


def test_a_gradient_does_not_chain_into_one_region():
    assert 4 <= max(merged(tiles(range(50, 250, 10)), 0.2)) + 1 <= 10


def test_nothing_merges_across_a_mask():
    assert merged(tiles([9, 9, 9, 9]), 0.2, [0, 1, MASKED, 2]) == [0, 0, MASKED, 1]


@pytest.mark.parametrize(("wraps", "expected"), [(False, [0, 1, 2]), (True, [0, 1, 0])])
def test_only_a_panorama_merges_across_its_seam(wraps, expected):
    assert merged(tiles([50, 200, 50]), 0.2, wraps=wraps) == expected


def test_the_threshold_is_on_the_papers_similarity():
    image = np.random.default_rng(1).integers(0, 2, (SIDE, 2 * SIDE)) * tiles([0, 3]) + 80
    flat, rough = np.hsplit(image, 2)
    share = np.mean(np.diff(rough) != 0)
    entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
    difference = 1 - ((flat.mean() + 16) / (rough.mean() + 16) + 0.5 / (entropy + 0.5)) / 2
    assert merged(image, difference - 0.005) == [0, 1]
    assert merged(image, difference + 0.005) == [0, 0]


@pytest.mark.parametrize("algorithm", ["plant", "snic", "ssce", "cici"])
def test_every_algorithm_merges_two_surfaces_into_two_regions(algorithm):
    image = np.full((96, 128), 30_000, np.uint16)
    image[:, 48:] += 200
    result = segment(image, algorithm=algorithm, n_segments=40, merge_threshold=0.2)
    assert np.array_equal(result.labels != result.labels[0, 0], image > 30_000)
    assert sorted(result.regions["mean"]) == [30_000, 30_200]
    assert result.edges["length"].tolist() == [96]
