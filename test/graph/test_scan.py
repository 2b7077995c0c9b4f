"""Free space, against drawn courts and against every pixel's point on the ground."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from superpixel_ros import CameraModel, Rig, segment
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays
from superpixel_ros.result import Superpixels
from superpixel_ros.rigs.views import Mount
from testbed.courts import HEIGHT, LENSES, Court, share_right, shoot, through, tilted
from testbed.rigs import ring

COURT, CAMERA, POSE = Court(0), pinhole(75, 320, 240), tilted(20, ahead=0.2)
IMAGE, DEPTH = through(COURT, Mount(CAMERA, POSE))


@cache
def shot_through(lens):
    return shoot(COURT, lens, 320 if lens == "ring" else 640)


def every_pixel(result, free, beams=360):
    """Return the range of the nearest point on the ground of any pixel that is not free."""
    rays = pixel_rays(Mount(CAMERA, POSE))
    rays = rays[(rays[..., 2] < 0) & result.paint(~free)]
    x, y, _ = (POSE[:3, 3] - rays * HEIGHT / rays[:, 2:]).T
    ranges = np.full(beams, np.inf)
    beam = np.rint((np.arctan2(y, x) + np.pi) * beams / (2 * np.pi)).astype(int) % beams
    np.minimum.at(ranges, beam, np.hypot(x, y))
    return ranges


@pytest.mark.parametrize("with_depth", [False, True])
@pytest.mark.parametrize("beams", [360, 3600])
@pytest.mark.parametrize("lens", LENSES)
def test_beams_end_at_the_first_thing(lens, beams, with_depth):
    assert share_right(COURT, shot_through(lens), beams, with_depth) >= 0.95


@pytest.mark.parametrize("lens", LENSES)
def test_merged_regions_give_the_same_scan(lens):
    shot = shot_through(lens)
    merged = shot._replace(result=shot.result.merge_by_class(shot.free))
    np.testing.assert_array_equal(merged.scan(), shot.scan())


@pytest.mark.parametrize("seed", range(4))
def test_no_region_is_missed_however_small(seed):
    random = np.random.default_rng(seed)
    result = segment(random.integers(0, 256, IMAGE.shape, np.uint8), n_segments=3000)
    free = random.random(result.count) > 0.03
    found, exact = result.scan(free, POSE, CAMERA), every_pixel(result, free)
    near = exact < 5
    assert near.sum() > 40 and (found[near] < 1.01 * exact[near]).all()
    assert np.median(found[near] / exact[near]) > 0.98


@pytest.mark.parametrize("beams", [1, 7, 360, 360.0, 20_000])
def test_free_beams_are_infinite_and_unseen_ones_nan(beams):
    result = segment(IMAGE)
    ranges = result.scan(np.ones(result.count, bool), tilted(0), CAMERA, beams)
    degrees = abs(np.linspace(-180, 180, int(beams), endpoint=False)) - 180 / beams
    assert ranges.dtype == np.float32 and ranges.shape == (beams,)
    assert np.isposinf(ranges[degrees < 37]).all() and np.isnan(ranges[degrees > 38]).all()


@pytest.mark.parametrize("lens", ["mirror", "panorama", "dual fisheye"])
def test_a_lens_that_sees_all_round_leaves_no_beam_out(lens):
    result, pose, camera, _ = shot_through(lens)
    free = np.ones(result.count, bool)
    assert np.isposinf(result.scan(free, pose, camera, 1440)).all()
    assert (result.scan(~free, pose, camera) < 0.05).all()


def without_readings(hole):
    """Yield depth with each kind of missing reading in a hole."""
    yield from (np.where(hole, none, DEPTH) for none in (0, -1, np.nan, np.inf))
    yield from (np.where(hole, none, 1000 * DEPTH).astype(np.uint16) for none in (0, 65535))


def test_masked_pixels_are_not_seen():
    is_right = np.indices(DEPTH.shape)[1] >= 160
    for mask, depth in product((is_right, 0 * is_right), (None, DEPTH * is_right)):
        result = segment(IMAGE, mask=mask)
        ranges = result.scan(np.zeros(result.count, bool), POSE, CAMERA, depth=depth)
        assert np.isnan(ranges[182:]).all() and np.isfinite(ranges[150:179]).all() == mask.any()


def test_a_free_pixel_without_a_reading_clears_no_beam():
    result = segment(IMAGE)
    for depth in without_readings(np.indices(DEPTH.shape)[1] < 160):
        ranges = result.scan(np.ones(result.count, bool), POSE, CAMERA, depth=depth)
        assert np.isnan(ranges[182:]).all() and np.isposinf(ranges[150:179]).all()


def black_thing(rows):
    """Return a result, which of its regions are free, and the pixels of the rest."""
    image = np.full_like(IMAGE, 200)
    image[rows, 130:190] = 0
    result = segment(image)
    free = result.regions["mean_g"] > 100
    return result, free, result.paint(~free)


def test_a_thing_without_readings_stands_on_the_ground():
    result, free, thing = black_thing(slice(10, 180))
    by_ground = result.scan(free, POSE, CAMERA)
    assert (by_ground[175:186] < 2).all()
    for depth in without_readings(thing):
        found = result.scan(free, POSE, CAMERA, depth=depth)
        np.testing.assert_allclose(found, by_ground, rtol=1e-3)


@pytest.mark.parametrize(
    ("rows", "height"), [(slice(5, 30), HEIGHT), (slice(10, 180), 0), (slice(10, 180), -1)]
)
def test_a_thing_with_neither_readings_nor_ground_leaves_its_beams_unknown(rows, height):
    (result, free, thing), pose = black_thing(rows), tilted(20)
    pose[2, 3] = height
    for depth in without_readings(thing):
        ranges = result.scan(free, pose, CAMERA, depth=depth)
        assert np.isnan(ranges[175:186]).all() and np.isposinf(ranges[150:165]).all()


def test_depth_is_read_in_the_frames_units():
    quarters = np.rint(4000 * DEPTH).astype(np.uint16)
    plain, scaled = segment(IMAGE), segment(IMAGE, depth_scale=0.00025)
    free = plain.regions["mean_g"] > 130
    expected = plain.scan(free, POSE, CAMERA, depth=DEPTH)
    for result, depth in (plain, quarters // 4), (scaled, quarters):
        merged = result.merge(0)
        for each in result, merged:
            np.testing.assert_allclose(
                each.scan(free, POSE, CAMERA, 360, depth), expected, atol=0.01
            )


def test_a_rig_scans_with_the_cameras_that_it_has_and_in_any_frame():
    mounts = ring(2, CAMERA, 0.2, HEIGHT, 20)
    result = Rig(mounts, depth_scale=0.01)({"cam0": IMAGE, "cam1": None})
    free, own = result.regions["mean_g"] > 130, segment(IMAGE)
    alone = own.scan(free, POSE, CAMERA)
    np.testing.assert_allclose(result.scan(free, np.eye(4)), alone, rtol=1e-5)
    turned = replace(result, mounts={}).scan(free, {"rpy_deg": [0, 0, 90]}, mounts)
    np.testing.assert_allclose(turned, np.roll(alone, 90), rtol=1e-5)
    in_centimetres = result.merge(0).scan(free, np.eye(4), depth={"cam0": 100 * DEPTH})
    np.testing.assert_allclose(in_centimetres, own.scan(free, POSE, CAMERA, depth=DEPTH), rtol=1e-4)
    with pytest.raises(ValueError, match=r"cam0: it must be given as \(CameraModel, pose"):
        result.scan(free, np.eye(4), {"cam0": CAMERA})
    for misuse in {"depth": DEPTH}, {"depth": {"cam9": DEPTH}}, {"camera": CAMERA}:
        with pytest.raises(ValueError, match="dicts by name"):
            result.scan(free, np.eye(4), **misuse)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"free": np.ones(3, bool)}, "a row for each"),
        ({"free": "area"}, "true or false"),
        ({"pose": np.eye(4)}, "height of 0"),
        ({"camera": None}, "CameraModel"),
        ({"camera": CameraModel(9, 9, 5, 5, window=(0, 0, 100, 10))}, "no scaled copy"),
        *(({"beams": beams}, "beams must be") for beams in (0, 1.5, True)),
        ({"depth": DEPTH[::2]}, "the image's shape"),
    ],
)
def test_misuse_names_its_cause(changed, cause):
    result = segment(IMAGE)
    given = {"free": np.ones(result.count, bool), "pose": POSE, "camera": CAMERA} | changed
    if isinstance(given["free"], str):
        given["free"] = result.regions[given["free"]]
    with pytest.raises(ValueError, match=cause):
        result.scan(**given)


def test_two_lenses_are_never_taken_for_one():
    shot = shot_through("dual fisheye")
    bare = Superpixels(shot.result.labels, shot.result.regions, shot.result.edges)
    with pytest.raises(ValueError, match="stats"):
        bare.scan(shot.free, shot.pose, CAMERA)
