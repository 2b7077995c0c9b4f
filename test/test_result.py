"""Using the graph: neighbours, groups, merging and exports, each against the pixels."""

import pickle

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.classes import CLASS_FIELDS
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.graph.tables import extended, widened
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Superpixels

IMAGE = SCENES["soccer"](96, 64).draw(0)


@pytest.fixture(scope="module")
def result():
    return segment(IMAGE, mask=np.tri(64, 96, 50), n_segments=40)


def shared_sides(labels):
    """Return the matrix of pixel sides that each two regions share."""
    count = labels[labels != MASKED].max() + 1
    sides = np.zeros((count, count), int)
    for first, second in (labels[:, 1:], labels[:, :-1]), (labels[1:], labels[:-1]):
        border = (first != second) & (first != MASKED) & (second != MASKED)
        np.add.at(sides, (first[border], second[border]), 1)
    return sides + sides.T


def test_neighbours_and_exports_agree_with_the_pixels(result):
    sides, graph = shared_sides(result.labels), result.to_networkx()
    assert np.array_equal(result.to_scipy().toarray(), sides)
    for label, row in enumerate(sides):
        assert np.array_equal(result.neighbours(label), np.flatnonzero(row))
        assert {other: edge["length"] for other, edge in graph[label].items()} == {
            other: row[other] for other in np.flatnonzero(row)
        }
        assert graph.nodes[label]["area"] == (result.labels == label).sum()


@pytest.mark.parametrize("threshold", [0, 15, 60, np.inf])
def test_merged_tables_are_those_of_the_merged_labels(result, threshold):
    merged = result.merge(threshold)
    cheap = result.edges[result.edges["contrast"] < threshold]
    groups = result.pool(merged.labels)
    assert np.array_equal(groups[cheap["source"]], groups[cheap["target"]])
    assert np.array_equal(merged.labels == MASKED, result.labels == MASKED)
    assert np.array_equal(merged.to_scipy().toarray(), shared_sides(merged.labels))
    for label, region in enumerate(merged.regions):
        v, u = np.nonzero(merged.labels == label)
        assert (region["area"], region["u_min"], region["v_max"]) == (len(u), u.min(), v.max())
        expected = u.mean(), v.mean(), IMAGE[v, u, 2].mean()
        assert (region["u"], region["v"], region["mean_r"]) == pytest.approx(expected, abs=1e-3)


def test_merging_nothing_keeps_every_region_and_merging_all_leaves_one(result):
    assert (result.merge(0).count, result.merge(np.inf).count) == (result.count, 1)


@pytest.mark.parametrize("left", [0, 58, 116, 124])
def test_a_merged_panorama_region_has_the_box_and_centre_of_its_pixels(left):
    image, columns = np.zeros((64, 128), np.uint8), (left + np.arange(12)) % 128
    image[24:40, columns] = 255
    regions = segment(image, projection="equirectangular", n_segments=300).merge(100).regions
    (band,) = regions[regions["mean"] > 200]
    assert (band["u_min"], band["u_max"]) == (columns[0], columns[-1])
    assert band["u"] == pytest.approx((left + 5.5) % 128, abs=0.1)
    assert regions["solid_angle"].sum() == pytest.approx(4 * np.pi)


def test_a_fully_masked_frame_merges_and_exports_to_nothing():
    empty = segment(IMAGE, mask=np.zeros((64, 96)))
    assert empty.merge(5).count == len(empty.to_networkx()) == 0
    assert empty.to_scipy().shape == (0, 0)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda result: result.neighbours(MASKED), "label must be one of"),
        (lambda result: result.merge(np.nan), "threshold must be a number"),
        (lambda result: result.merge(1, np.ones(3)), "the edges' shape"),
        (lambda result: result.groups(result.edges["length"]), "true or false"),
        (lambda _: segment(IMAGE, graph=False).to_scipy(), "graph=True"),
    ],
)
def test_misuse_names_its_cause(result, misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(result)


def test_indices_for_a_graph_network_are_int64(result):
    labels, ends = result.labels_int64, result.edge_index
    assert labels.dtype == ends.dtype == np.int64
    assert np.array_equal(labels, np.where(result.labels == MASKED, -1, result.labels.astype(int)))
    assert sorted(ends.T.tolist()) == np.argwhere(shared_sides(result.labels)).tolist()
    assert np.array_equal(ends[0, : len(result.edges)], result.edges["source"])


def test_a_result_prints_as_one_line(result):
    for each in result, result.coarsen(5), segment(IMAGE, graph=False):
        assert f"96x64, {each.count} regions" in repr(each) and len(repr(each)) < 80


def test_a_merged_result_can_be_pickled_before_its_labels_are_painted(result):
    assert np.array_equal(
        pickle.loads(pickle.dumps(result.merge(15))).labels, result.merge(15).labels
    )


def test_a_merged_regions_class_is_its_parts_vote_by_area_and_score(result):
    regions = widened(result.regions, extended(result.regions.dtype, CLASS_FIELDS))
    largest = regions["area"] == regions["area"].max()
    regions["class_id"], regions["score"] = np.where(largest, 1, 2), 0.8
    (whole,) = Superpixels(result.labels, regions, result.edges).merge(np.inf).regions
    share = regions["area"][~largest].sum() / regions["area"].sum()
    assert (whole["class_id"], whole["score"]) == (2, pytest.approx(0.8 * share))
