"""How depth shapes the regions."""

import cv2
import numpy as np
import pytest

from superpixel_ros import Segmenter, segment
from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.evaluation.scores import score
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.images.relief import SMOOTH
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.settings.options import Options
from testbed.digests import film

ROWS, COLUMNS = np.indices((240, 320))
RANDOM = np.random.default_rng(0)
GRASS = RANDOM.normal((40, 130, 50), 3, (240, 320, 3)).astype(np.uint8)
GROUND = (300 / (ROWS + 0.1 * COLUMNS + 20)).astype(np.float32)  # a plane, from 15 m to 1 m
SPECKLE = RANDOM.random(GROUND.shape) < 0.1
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def with_rock(u=171, v=133, radius=22):
    rock = np.hypot(COLUMNS - u, ROWS - v) < radius
    return np.where(rock, GROUND[v + radius, u] - np.float32(0.15), GROUND), rock


def overlap(labels, wanted):
    """Return the intersection over union of an area and the regions that lie mostly in it."""
    share = np.bincount(labels.ravel(), wanted.ravel()) / np.bincount(labels.ravel()).clip(1)
    found = share[labels] > 0.5
    return (found & wanted).sum() / (found | wanted).sum()


def relief_of(depth, **options):
    return Pyramid(GRASS, False, None, Options(**options), depth=depth).level(1).colour[3]


@each_algorithm
@pytest.mark.parametrize("radius", [9, 22, 60])
def test_a_rock_of_the_grass_s_colour_gets_regions_of_its_own(algorithm, radius):
    depth, rock = with_rock(radius=radius)
    segmenter = Segmenter(algorithm=algorithm, n_segments=150)
    assert overlap(segmenter(GRASS).labels, rock) < 0.9
    assert overlap(segmenter(GRASS, depth=depth).labels, rock) > 0.97


def test_a_rock_is_found_through_missing_readings_and_beside_its_shadow():
    depth, rock = with_rock()
    shadow = np.roll(rock, -5, axis=1) & ~rock
    labels = segment(GRASS, depth=np.where(SPECKLE | shadow, 0, depth), n_segments=150).labels
    assert overlap(labels[~shadow], rock[~shadow]) > 0.9


@each_algorithm
@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -1])
def test_slopes_and_holes_change_no_label(algorithm, hole):
    (image,), segmenter = film(240, 320), Segmenter(algorithm=algorithm)
    holed = np.where(SPECKLE | with_rock()[1], hole, GROUND)
    for depth in GROUND, holed, np.full(GROUND.shape, float(hole)):
        assert np.array_equal(segmenter(image, depth=depth).labels, segmenter(image).labels)


@pytest.mark.parametrize("metres", [0.3, 1, 1.9, 7, 300])
def test_a_step_counts_by_its_share_of_the_distance(metres):
    faint, clear = (np.where(COLUMNS < 100, metres, metres * far) for far in (1.015, 1.04))
    assert (relief_of(faint.astype(np.float32)) == SMOOTH).all()
    near, far = relief_of(clear.astype(np.float32))[120, 99:101]
    assert near > SMOOTH + 50 and far < SMOOTH - 50


def test_steps_in_a_scene_of_flat_colours_are_not_lined_with_thin_regions():
    image, depth = Garden().draw_with_depth(1)
    result = segment(image, depth=depth, n_segments=600)
    edges, areas = result.edges, result.regions["area"]
    borders = sum(np.bincount(edges[end], edges["length"], 600) for end in ("source", "target"))
    widths = 2 * areas / borders[: len(areas)]
    assert (widths < 0.15 * np.sqrt(areas.mean())).mean() < 0.1


def test_a_stereo_camera_s_noise_is_no_step_and_hides_no_near_rock():
    depth, rock = with_rock(v=190)
    noise = np.random.default_rng(2).normal(0, 0.004, depth.shape)  # in disparity, per metre
    noisy = (1 / (1 / depth + noise)).astype(np.float32)
    assert (relief_of(noisy)[:60] != SMOOTH).mean() < 0.02  # from 3 to 15 m
    assert overlap(segment(GRASS, depth=noisy, n_segments=150).labels, rock) > 0.95


def test_every_number_type_and_layout_gives_the_same_labels():
    mm = np.where(SPECKLE, 0, np.rint(with_rock()[0] * 1000)).astype(np.uint16)
    expected = segment(GRASS, depth=mm).labels
    whole = [mm.astype(kind) for kind in (">u2", "i2", "i4", "i8")]
    metres = [(mm / 1000).astype(kind) for kind in ("f4", ">f4", "f8")]
    hidden = np.ma.array(np.where(SPECKLE, 500, mm), mask=SPECKLE)
    for depth in *whole, *metres, mm[..., None], np.asfortranarray(mm), hidden:
        assert np.array_equal(segment(GRASS, depth=depth).labels, expected)


@pytest.mark.parametrize(
    ("depth", "words"),
    [
        (GROUND[::2, ::2], r"depth must have the image's shape \(240, 320\), got \(120, 160\)"),
        (np.dstack([GROUND] * 3), "depth must have the image's shape"),
        (GROUND.astype(np.uint8), "depth must be uint16 millimetres or float32 metres, got uint8"),
        (GROUND > 2, "depth must be uint16"),
        ("depth.png", "depth must be uint16"),
    ],
)
def test_what_is_not_aligned_depth_is_refused_by_name(depth, words):
    with pytest.raises(ValueError, match=words):
        segment(GRASS, depth=depth)


def test_depth_under_a_mask_leaves_no_trace():
    depth, rock = with_rock()
    one, other = (segment(GRASS, mask=~rock, depth=each).labels for each in (depth, GROUND))
    assert np.array_equal(one, other)


def test_a_step_counts_across_a_panorama_s_seam():
    depth, sphere = with_rock(u=22)[0], {"projection": "equirectangular", "vertical_fov_deg": 120}
    turned = relief_of(np.roll(depth, 100, axis=1), **sphere)
    assert np.array_equal(np.roll(relief_of(depth, **sphere), 100, axis=1), turned)
    across = np.roll(with_rock()[1], -171, axis=1)
    labels = segment(GRASS, depth=np.where(across, 2.0, 3.0), **sphere).labels
    assert overlap(labels, across) > 0.97


def test_threads_change_no_label():
    image, depth = (cv2.resize(each, (1283, 961)) for each in (GRASS, with_rock()[0]))
    one, several = (segment(image, depth=depth, threads=threads).labels for threads in (1, 3))
    assert np.array_equal(one, several)


@each_algorithm
@pytest.mark.parametrize("budget_ms", [0, 0.01, 1.5])
def test_a_frame_with_depth_replays_exactly(algorithm, budget_ms):
    depth = with_rock()[0]
    result = segment(GRASS, depth=depth, algorithm=algorithm, budget_ms=budget_ms)
    again = segment(GRASS, depth=depth, replay=result.stats.work.to_json())
    assert np.array_equal(again.labels, result.labels)


def test_a_replay_asks_for_the_depth_that_was_used_and_ignores_one_that_was_not():
    depth = with_rock()[0]
    with pytest.raises(ValueError, match="segmented with depth, and none was given"):
        segment(GRASS, replay=segment(GRASS, depth=depth).stats.work.to_json())
    plain = segment(GRASS)
    assert np.array_equal(segment(GRASS, depth=depth, replay=plain.stats.work).labels, plain.labels)


@each_algorithm
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 2), (33, 65)])
def test_tiny_frames_take_depth(algorithm, shape):
    depth = np.random.default_rng(1).integers(0, 4000, shape, np.uint16)
    result = segment(np.zeros(shape, np.uint8), depth=depth, algorithm=algorithm, n_segments=9)
    assert score(result.labels, []).regions == len(result.regions) == result.labels.max() + 1


def test_tracked_regions_follow_a_rock_that_only_depth_shows():
    stream, replayed = (Segmenter(temporal=True, n_segments=150) for _ in range(2))
    for frame in range(12):
        depth, rock = with_rock(u=100 + 4 * frame)
        given = None if frame in (0, 1, 6) else depth
        result = stream(GRASS, depth=given)
        again = replayed(GRASS, depth=given, replay=result.stats.work)
        assert np.array_equal(again.labels, result.labels)
        if frame in (4, 5, 10, 11):
            assert overlap(result.labels, rock) > 0.95


@pytest.mark.parametrize(
    ("per_metre", "kind"), [(5000, "u2"), (1000, "u2"), (4000, "i4"), (1000, "f4"), (1, "f8")]
)
def test_depth_scale_gives_the_unit(per_metre, kind):
    rock = with_rock()[1]
    depth = (np.where(rock, 1, 2) * per_metre).astype(kind)
    result = segment(GRASS, depth=depth, depth_scale=1 / per_metre)
    assert np.quantile(result.regions["depth"], [0, 1]) == pytest.approx([1, 2])
    assert overlap(result.labels, rock) > 0.97


def test_float_millimetres_are_refused_with_the_cure_and_a_far_sky_is_not():
    with pytest.raises(ValueError, match=r"set depth_scale to 0\.001"):
        segment(GRASS, depth=np.where(SPECKLE, np.nan, GROUND * 1000))
    assert segment(GRASS, depth=GROUND * 1000, depth_scale=1).regions["depth"].min() > 1000
    assert segment(GRASS, depth=np.where(ROWS < 180, 1000, GROUND)).regions["depth"].max() == 1000


SPARSE = {
    "one in four": (ROWS % 2 == 0) & (COLUMNS % 2 == 0),
    "one in five": (ROWS % 5**0.5 < 1) & (COLUMNS % 5**0.5 < 1),
    "one in sixteen": (ROWS % 4 == 1) & (COLUMNS % 4 == 3),
    "every other row": ROWS % 2 == 1,
    "at random": np.random.default_rng(3).random(GROUND.shape) < 0.2,
}


@pytest.mark.parametrize("kept", SPARSE.values(), ids=SPARSE)
@pytest.mark.parametrize(("hole", "unit"), [(np.nan, 1), (0, 1000), (65_535, 1000)])
def test_sparse_readings_shape_the_regions_and_only_they_count_in_the_tables(kept, hole, unit):
    depth, rock = with_rock(radius=30)
    given = np.where(kept, depth * unit, hole).astype("f4" if unit == 1 else "u2")
    result = segment(GRASS, depth=given, n_segments=150)
    assert overlap(result.labels, rock) > 0.9
    medians = result.pool(np.where(kept, depth, np.nan), "median")
    np.testing.assert_allclose(result.regions["depth"], medians, atol=0.002)
    np.testing.assert_allclose(result.regions["depth_share"], result.pool(kept), rtol=1e-6)


@pytest.mark.parametrize("kept", SPARSE.values(), ids=SPARSE)
def test_a_sparse_slope_is_no_staircase(kept):
    assert (relief_of(GROUND * kept) != SMOOTH).mean() < 0.01


def test_sparse_depth_under_a_mask_leaves_no_trace():
    depth, rock = with_rock()
    kept = SPARSE["one in four"]
    one, other = (segment(GRASS, mask=~rock, depth=each * kept) for each in (depth, GROUND))
    assert np.array_equal(one.labels, other.labels)


@pytest.mark.parametrize(
    ("kind", "scale"), [("u2", 0), ("u2", 0.0005), ("i4", 0), ("f4", 0), ("f4", 0.001)]
)
def test_65535_is_no_reading(kind, scale):
    rock = with_rock()[1]
    saturated, holed = (
        segment(GRASS, depth=np.where(rock, hole, 200).astype(kind), depth_scale=scale)
        for hole in (65_535, 0)
    )
    assert np.array_equal(saturated.labels, holed.labels)
    assert saturated.regions.tobytes() == holed.regions.tobytes()
