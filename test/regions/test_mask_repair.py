import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.level import Level
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.mask_repair import mark_rim, reconnect
from testbed.pieces import count_pieces

X = MASKED


@pytest.mark.parametrize(
    ("before", "flagged", "wraps", "after"),
    [
        ([1, 1, X, 1, 0, 0], [0, 1], False, [1, 1, X, 0, 0, 0]),
        ([1, 1, X, 1, 0, 0], [1], False, [1, 1, X, 0, 0, 0]),
        ([1, 1, X, 1, X, 0], [0, 1], False, [1, 1, X, 2, X, 0]),
        ([0, X, 1, 1, X, 1], [1], True, [0, X, 1, 1, X, 0]),
        ([0, X, 1, 1, X, 1], [1], False, [0, X, 1, 1, X, 2]),
    ],
)
def test_a_cut_off_piece_joins_a_neighbour_or_becomes_a_region(before, flagged, wraps, after):
    labels, at_rim = np.uint16([before]), np.isin(np.arange(MASKED + 1), flagged)
    count = reconnect(labels, 2, at_rim, wraps)
    assert (labels.tolist(), count) == ([after], len(set(after) - {X}))


@pytest.mark.parametrize("shift", [0, 2])
@pytest.mark.parametrize("width", [5, 64, 99])
def test_the_labels_on_both_sides_of_the_rim_are_flagged(width, shift):
    valid = np.ones((40, width), np.uint8)
    valid[7:20, width // 2 :] = valid[30, 0] = valid[35, min(32, width - 1)] = 0
    labels, at_rim = np.arange(4000, dtype=np.uint16).reshape(40, 100), np.zeros(MASKED + 1, bool)
    level = Level(valid[None], valid, np.ones(40, np.int32), False, 1, valid.all(axis=1))
    mark_rim(labels, shift, level, at_rim)
    ring = np.pad(np.pad(valid, ((0, 0), (1, 1)), "wrap"), ((1, 1), (0, 0)), "edge")
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    v, u = np.nonzero(cv2.morphologyEx(ring, cv2.MORPH_GRADIENT, cross)[1:-1, 1:-1])
    assert set(np.flatnonzero(at_rim)) == set(labels[v >> shift, u >> shift])


@pytest.mark.parametrize("seed", range(12))
def test_regions_stay_connected_when_wires_cut_them(seed):
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(0, 256, (30, 40, 3), np.uint8), (320, 240))
    mask = np.ones((240, 320), np.uint8)
    for ends in random.integers(0, 240, (4, 2, 2)).tolist():
        cv2.line(mask, *map(tuple, ends), 0, 1 + seed % 4)
    algorithm = ("plant", "snic", "ssce", "cici")[seed % 4]
    result = segment(image, mask=mask, algorithm=algorithm, n_segments=80, refine=seed % 3 > 0)
    assert np.array_equal(result.labels == MASKED, mask == 0)
    for label in range(result.count):
        assert cv2.connectedComponents(np.uint8(result.labels == label), connectivity=4)[0] == 2


@pytest.mark.parametrize("downscale", [4, 8])
def test_no_region_is_lost_where_a_mask_leaves_slivers_of_a_panorama(downscale):
    image = np.full((64, 128, 3), 128, np.uint8)
    mask = np.indices((64, 128))[1] // (downscale // 2) % 4 > 0
    options = {"downscale": downscale, "n_segments": mask.sum() // downscale**2}
    result = segment(image, mask=mask, projection="equirectangular", algorithm="snic", **options)
    assert result.regions["area"].all()
    assert count_pieces(result.labels, wraps=True) == result.count
