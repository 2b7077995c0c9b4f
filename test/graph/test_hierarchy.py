from itertools import pairwise

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.regions.labels import MASKED
from testbed.digests import film

(IMAGE,) = film(64, 96)


@pytest.fixture(scope="module")
def result():
    return segment(IMAGE, n_segments=60)


def greedy(result, features, n):
    """Merge the cheapest pair, working every cost out afresh each time."""
    owners, area = np.arange(result.count), result.regions["area"].astype(float)
    lengths = result.to_scipy().toarray()

    def cost(pair):
        one, other = (owners == each for each in pair)
        means = [np.average(features[part], 0, area[part]) for part in (one, other)]
        squared = np.square(means[0] - means[1]).sum()
        return area[one].sum() * area[other].sum() * squared / lengths[one][:, other].sum()

    for _ in range(result.count - n):
        ends = zip(owners[result.edges["source"]], owners[result.edges["target"]], strict=True)
        kept, gone = min({tuple(sorted(pair)) for pair in ends if pair[0] != pair[1]}, key=cost)
        owners[owners == gone] = kept
    return np.unique(owners, return_inverse=True)[1]


@pytest.mark.parametrize("n", [2, 9, 40])
def test_the_cheapest_neighbours_merge_first_in_any_unit(result, n):
    features = np.random.default_rng(n).normal(size=(result.count, 5))
    expected = greedy(result, features, n)
    for unit in 1e-9, 1, 1e9:
        assert np.array_equal(result.coarsen(n, features * unit).parents, expected)


def test_every_count_is_met_and_the_levels_nest(result):
    levels = [result.coarsen(n) for n in range(result.count, 0, -1)]
    assert [level.count for level in levels] == list(range(result.count, 0, -1))
    for finer, coarser in pairwise(levels):
        assert np.array_equal(coarser.parents[result.labels], coarser.labels)
        assert len(set(zip(finer.parents, coarser.parents, strict=True))) == finer.count


def test_a_merged_result_merges_further(result):
    middle = result.merge(12)
    top = middle.coarsen(3)
    assert np.array_equal(top.parents[middle.parents[result.labels]], top.labels)


def test_islands_are_the_floor_and_the_count_is_the_ceiling():
    mask = np.tile(np.arange(96) % 32 > 1, (64, 1))
    islands = segment(IMAGE, mask=mask, n_segments=60)
    assert [islands.coarsen(n).count for n in (1, 3, 4, 10**9)] == [3, 3, 4, islands.count]
    assert np.array_equal(islands.coarsen(3).labels == MASKED, ~mask)
    assert segment(IMAGE, mask=mask & False).coarsen(5).count == 0


def test_classes_stay_apart(result):
    classes = np.where(result.regions["mean_r"] > 100, "red", "other")
    patches = result.merge_by_class(classes)
    assert 1 < patches.count < result.count
    assert np.array_equal(result.coarsen(1, classes=classes).parents, patches.parents)
    finer = result.coarsen(patches.count + 5, classes=classes)
    assert len(set(zip(finer.parents, classes, strict=True))) == patches.count + 5


def test_unknown_features_do_not_join_what_differs(result):
    side = np.where(result.regions["u"] < 48, 0.0, 1.0)
    known = np.arange(result.count) % 3 > 0
    parents = result.coarsen(6, np.where(known, side, np.nan)).parents
    assert len(set(zip(parents[known], side[known], strict=True))) == len(set(parents[known]))


def test_a_flat_frame_coarsens_evenly():
    areas = segment(np.zeros((128, 128), np.uint8), n_segments=256).coarsen(8).regions["area"]
    assert areas.max() <= 4 * areas.min()


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda result: result.coarsen(0), "at least 1"),
        (lambda result: result.coarsen(2.5), "whole number"),
        (lambda result: result.coarsen(5, IMAGE), "`pool` makes those"),
        (lambda result: result.coarsen(5, np.full(result.count, np.inf)), "finite"),
        (lambda result: result.merge_by_class(np.ones((result.count, 3))), "argmax"),
    ],
)
def test_misuse_names_its_cause(result, misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(result)
