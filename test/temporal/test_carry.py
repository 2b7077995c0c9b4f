"""Regions know how they have moved, and values follow them from frame to frame."""

import numpy as np
import pytest

from superpixel_ros import Segmenter
from superpixel_ros.graph.carrying import frames_apart
from testbed.footage import mosaic, noisy, panned, passing, turned

PICTURE = mosaic(480, 640)


@pytest.mark.parametrize(("down", "right"), [(0, 0), (0, 1), (2, 3), (11, 30)])
def test_regions_move_against_a_pan(down, right):
    first, second = map(Segmenter(temporal=True), noisy(panned(PICTURE, down, right, frames=2)))
    assert np.isnan(first.regions["du"]).all() and np.isnan(first.regions["dv"]).all()
    misses = np.hypot(second.regions["du"] + right, second.regions["dv"] + down)
    assert np.median(misses) < 0.35 and np.percentile(misses, 80) < 0.6


def test_a_moving_thing_has_its_own_motion():
    _, result = map(Segmenter(temporal=True), noisy(passing(frames=2)))
    du = result.paint(result.regions["du"])
    assert abs(du[90:150, 34:94] - 4).mean() < 0.5 and abs(du[:, 130:]).mean() < 0.1


@pytest.mark.parametrize("mergers", [(), (200,), (200, 100)])
@pytest.mark.parametrize("wraps", [False, True])
def test_carry_is_the_mean_of_the_values_under_the_pixels_moved_back(wraps, mergers):
    frames = turned(mosaic(180, 360), 12, 2) if wraps else panned(PICTURE, 5, 40, 2)
    segmenter = Segmenter(temporal=True, projection="equirectangular" if wraps else "planar")
    mask = np.ones(frames[0].shape[:2], bool)
    mask[50:90, 100:160] = False
    before, now = (segmenter(frame, mask=mask) for frame in frames)
    for count in mergers:
        now = now.coarsen(count)
    values = np.random.default_rng(0).random((before.count, 2))
    values[::7, 1] = np.nan

    (height, width), (v, u) = mask.shape, np.indices(mask.shape)
    v, u = (a - now.paint(np.rint(now.regions[d]).astype(int)) for a, d in ((v, "dv"), (u, "du")))
    inside = (v >= 0) & (v < height) & (((u >= 0) & (u < width)) | wraps)
    under = np.where(inside[..., None], before.paint(values)[v % height, u % width], np.nan)
    assert np.allclose(now.carry(values), now.pool(under), equal_nan=True)
    assert np.isnan(now.carry(values)[:, 0]).mean() < 0.1


def test_there_is_no_past_at_first_and_after_a_cut():
    first, cut = map(Segmenter(temporal=True), (PICTURE, mosaic(480, 640, seed=5)))
    for result in first, cut:
        carried = result.carry(np.ones((first.count, 3), np.uint8))
        assert carried.shape == (result.count, 3) and np.isnan(carried).all()


def test_carry_says_what_it_needs():
    _, result = map(Segmenter(temporal=True), [PICTURE] * 2)
    with pytest.raises(ValueError, match="last frame's 400 regions"):
        result.carry(np.ones(7))
    with pytest.raises(ValueError, match="temporal=True"):
        Segmenter()(PICTURE).carry(np.ones(400))


def test_ages_tell_how_many_frames_were_missed():
    tables = [each.regions for each in map(Segmenter(temporal=True), [PICTURE] * 4 + [~PICTURE])]
    assert [frames_apart(tables[0], each) for each in tables[1:]] == [1, 2, 3, 0]
