"""Ids of merged regions, from frame to frame."""

import pickle

import numpy as np
import pytest

from superpixel_ros import Rig, Segmenter, segment
from superpixel_ros.demo.scenes.lenses import pinhole
from testbed.rigs import ring


def squares(*lefts, width=128):
    """Return a dark frame with a bright square at each of these columns."""
    image = np.random.default_rng(sum(lefts)).integers(20, 26, (64, width), np.uint8)
    for left in lefts:
        image[20:40, (left + np.arange(20)) % width] = 200
    return image


def follow(images, segmenter=None):
    """Yield the rows of the bright patches in each frame, from left to right."""
    segmenter, patches = segmenter or Segmenter(n_segments=100), None
    for image in images:
        result = segmenter(image)
        patches = result.merge_by_class(result.regions["mean"] > 100, previous=patches)
        assert len(set(patches.regions["track"])) == patches.count
        yield np.sort(patches.regions[patches.regions["mean"] > 100], order="u")


@pytest.mark.parametrize("temporal", [False, True])
@pytest.mark.parametrize("projection", ["planar", "equirectangular"])
def test_a_moving_patch_keeps_its_id_and_ages(projection, temporal):
    segmenter = Segmenter(n_segments=100, projection=projection, temporal=temporal)
    lefts = range(0, 100, 5) if projection == "planar" else range(70, 170, 5)  # across the seam
    rows = np.concatenate(list(follow(map(squares, lefts), segmenter)))
    assert len(set(rows["track"])) == 1 and rows["age"].tolist() == list(range(20))


def test_an_id_that_has_ended_is_not_given_out_again():
    first, _, third = follow([squares(10, 90), squares(10), squares(10, 90)])
    assert third["track"][0] == first["track"][0] and third["track"][1] > first["track"].max()
    assert third["age"].tolist() == [2, 0]


def test_the_larger_part_of_a_split_keeps_the_id():
    (whole,), parts = follow([squares(10, 30, 50, 70), squares(10, 50, 70)])
    assert (parts["track"] == whole["track"]).tolist() == [False, True]


def test_an_id_does_not_pass_to_another_class():
    result = segment(squares(10))
    bright = result.regions["mean"] > 100
    before = result.merge_by_class(1 * bright, previous=None)
    after = result.merge_by_class(2 * bright, previous=before)
    assert np.array_equal(after.regions["age"], after.regions["mean"] < 100)


@pytest.mark.parametrize(
    "merging", [lambda x, **k: x.merge(50, **k), lambda x, **k: x.coarsen(2, **k)]
)
def test_merge_and_coarsen_follow_too_and_leave_the_last_result_alone(merging):
    before = pickle.loads(pickle.dumps(merging(segment(squares(10)), previous=None)))
    kept, result = before.regions.tobytes(), segment(squares(14))
    after = merging(result, previous=before)
    assert (
        after.regions["track"][after.labels[30, 20]]
        == before.regions["track"][before.labels[30, 20]]
    )
    assert after.regions["age"].tolist() == [1, 1] and before.regions.tobytes() == kept
    assert "track" not in merging(result).regions.dtype.names


def test_ids_start_afresh_after_a_frame_of_another_size_or_with_no_region():
    patches, highest = None, 0
    for image, mask in (
        (squares(9), None),
        (squares(9, width=99), None),
        (squares(9), 0),
        (squares(9), None),
    ):
        result = segment(image, mask=None if mask is None else 0 * image)
        patches = result.merge(50, previous=patches)
        assert not patches.regions["age"].any() and (patches.regions["track"] > highest).all()
        highest = patches.regions["track"].max(initial=highest)


def test_a_rigs_patch_keeps_its_id_from_camera_to_camera():
    rig, patches, ids = Rig(ring(4, pinhole(120, 128, 64)), n_segments=100), None, set()
    for in_front, at_right in (90, None), (104, 25), (None, 30):
        lefts = {"cam0": in_front, "cam1": None, "cam2": None, "cam3": at_right}
        result = rig({name: squares(*[left] * (left is not None)) for name, left in lefts.items()})
        patches = result.merge_by_class(result.regions["mean"] > 100, previous=patches)
        ids |= set(patches.regions["track"][patches.regions["mean"] > 100])
    assert len(ids) == 1 and patches.features().shape == (2, len(patches.feature_names))


def test_previous_must_be_a_merged_result():
    result = segment(squares(10))
    of_rig = Rig(ring(1, pinhole(90, 128, 64)))({"cam0": squares(10)}).merge(9, previous=None)
    for previous in result, result.labels, of_rig:
        with pytest.raises(ValueError, match="previous must be a merged result"):
            result.merge(9, previous=previous)
