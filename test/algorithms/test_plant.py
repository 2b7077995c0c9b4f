import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.demo.scenes import SCENES

RANDOM = np.random.default_rng(0)
PAPER = {"downscale": 1, "refine": False}


def squared_error(*parts):
    return sum(part.var() * part.size for part in parts)


@pytest.mark.parametrize("shape", [(9, 30), (30, 9), (17, 17)])
def test_the_first_cut_is_the_best_of_all(shape):
    image = RANDOM.integers(0, 256, shape, np.uint8)
    cuts = (np.split(image, [at], axis) for axis in (0, 1) for at in range(1, shape[axis]))
    labels = segment(image, n_segments=2, compactness=0, **PAPER).labels
    ours = squared_error(image[labels == 0], image[labels == 1])
    assert ours == pytest.approx(min(squared_error(*halves) for halves in cuts))


def test_unrefined_regions_are_rectangles():
    regions = segment(SCENES["soccer"]().draw(0.0), refine=False).regions
    width, height = (regions[f"{axis}_max"] + 1 - regions[f"{axis}_min"] for axis in "uv")
    assert np.array_equal(regions["area"], width.astype(int) * height)


@pytest.mark.parametrize("algorithm", ["plant", "snic"])
@pytest.mark.parametrize("wanted", [1, 3, 10, 400, 20_000, 60_000])
def test_the_count_is_the_one_asked_for(algorithm, wanted):
    for image in np.zeros((240, 320), np.uint8), RANDOM.integers(0, 256, (240, 320), np.uint8):
        result = segment(image, algorithm=algorithm, n_segments=wanted)
        assert (len(result.regions), result.stats.stopped_by) == (wanted, "count")


def test_a_flat_frame_gets_even_compact_regions():
    area = segment(np.zeros((480, 640), np.uint8)).regions["area"]
    assert area.std() < 0.35 * area.mean()


def test_min_priority_follows_the_scene_and_not_the_resolution():
    busy = cv2.resize(SCENES["panorama"]().draw(0.0), (1920, 1080))
    frames = busy, cv2.resize(busy, (1280, 720), interpolation=cv2.INTER_AREA), busy // 32
    large, small, dull = (segment(each, n_segments=5000, min_priority=1e-7) for each in frames)
    assert large.stats.stopped_by == "priority"
    assert small.count == pytest.approx(large.count, rel=0.15)
    assert dull.count < large.count / 5


def test_a_distant_ball_gets_a_region_of_its_own():
    field = (RANDOM.normal(0, 4, (480, 640, 3)) + np.array([50, 140, 60])).astype(np.uint8)
    ball = np.hypot(*np.ogrid[-201:279, -333:307]) <= 4.5
    field[ball] = 255
    labels = segment(field).labels
    assert np.array_equal(labels == labels[201, 333], ball)
