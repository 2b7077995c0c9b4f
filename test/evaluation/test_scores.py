import numpy as np
import pytest

from superpixel_ros.evaluation.scores import explained_variation, score
from superpixel_ros.regions.labels import MASKED


def tiles(height, width, side):
    rows, columns = np.indices((height, width)) // side
    return (rows * width + columns).astype(np.uint16)


def step(height, width, at):
    return np.tile(np.arange(width) >= at, (height, 1)).astype(np.uint8)


def test_squares_that_follow_the_truth_score_perfectly():
    truth = step(20, 20, 10)
    assert score(tiles(20, 20, 10), [truth], truth) == pytest.approx((4, 1, 1, 0, np.pi / 4, 1))


@pytest.mark.parametrize(("offset", "recall"), [(2, 1), (3, 0)])
def test_a_boundary_is_recalled_within_two_pixels_and_leaks_count_twice(offset, recall):
    scores = score(step(10, 20, 10), [step(10, 20, 10 + offset)])
    assert (scores.br, scores.asa, scores.ue) == pytest.approx(
        (recall, 1 - offset / 20, 2 * offset / 20)
    )


def test_leakage_matches_a_dense_overlap_table():
    labels, truth = np.random.default_rng(0).integers(0, 3, (2, 9, 11))
    overlap = np.histogram2d(labels.ravel(), truth.ravel(), 3)[0]
    leaked = np.minimum(overlap, overlap.sum(axis=1, keepdims=True) - overlap)
    scores = score(labels - 1, [truth])
    assert scores.asa == pytest.approx(overlap.max(axis=1).sum() / 99)
    assert scores.ue == pytest.approx(leaked.sum() / 99)


def test_masking_a_margin_equals_cropping_it():
    random = np.random.default_rng(1)
    labels, truth, image = tiles(24, 30, 7), tiles(24, 30, 11), random.random((24, 30, 3))
    cropped = score(labels[:, :22], [truth[:, :22]], image[:, :22])
    labels[:, 22:], image[:, 22:] = MASKED, np.nan
    assert score(labels, [truth], image) == pytest.approx(cropped)


def test_turning_a_panorama_changes_no_score():
    planes = tiles(24, 48, 7), tiles(24, 48, 11), np.random.default_rng(2).random((24, 48))
    weights = np.sin((np.arange(24) + 0.5) * np.pi / 24)

    def turned_by(columns):
        labels, truth, image = (np.roll(plane, columns, axis=1) for plane in planes)
        return score(labels, [truth], image, row_weights=weights, wraps=True)

    assert turned_by(3) == pytest.approx(turned_by(0))


def test_errors_in_a_row_count_by_its_weight():
    labels, truth = np.zeros((2, 4), np.uint16), np.array([[0, 0, 0, 0], [1, 1, 0, 0]])
    assert score(labels, [truth], row_weights=np.array([3, 1])).asa == pytest.approx(14 / 16)


def test_explained_variation_is_one_less_the_residual_share():
    labels, image = tiles(8, 8, 4), np.random.default_rng(3).random((8, 8, 3))
    residual = sum(image[labels == label].var(axis=0).sum() for label in np.unique(labels)) / 4
    expected = 1 - residual / image.var(axis=(0, 1)).sum()
    assert explained_variation(labels, image) == pytest.approx(expected)


def test_a_truth_of_another_size_is_refused():
    with pytest.raises(ValueError, match="ground truth"):
        score(tiles(8, 8, 4), [tiles(8, 9, 4)])
