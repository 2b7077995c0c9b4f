import numpy as np
import pytest

from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.images.encodings import encoding_of

each_scene = pytest.mark.parametrize("name", SCENES)


def change(before, after):
    return np.abs(after.astype(float) - before).mean()


@each_scene
@pytest.mark.parametrize(("width", "height"), [(16, 16), (161, 121), (40, 900), (1920, 64)])
def test_a_scene_has_the_size_asked_for_and_its_encoding(name, width, height):
    scene = SCENES[name](width, height)
    for seconds in (0, 2.3, 6.7, 1e6):
        image = scene.draw(seconds)
        assert image.shape[:2] == (height, width)
        assert encoding_of(image) == ("mono16" if name == "thermal" else "bgr8")


@each_scene
def test_a_scene_moves_without_a_cut_and_repeats_from_run_to_run(name):
    scene = SCENES[name]()
    now, next_frame, later = (scene.draw(seconds) for seconds in (1, 1 + 1 / 60, 3))
    assert 0 < change(now, next_frame) < change(now, later) / 3
    assert np.array_equal(SCENES[name]().draw(1), now)


def test_the_thermal_scene_is_a_narrow_band_of_centikelvin_with_small_hot_targets():
    celsius = SCENES["thermal"]().draw(1) / 100 - 273.15
    assert 5 < celsius.min() < celsius.max() < 40
    assert 0 < (celsius > 26).mean() < 0.005


def test_the_panorama_is_two_to_one_and_has_no_seam():
    image = SCENES["panorama"]().draw(0)
    steps = np.abs(np.roll(image, 1, axis=1).astype(float) - image)[: len(image) // 4].mean((0, 2))
    assert image.shape[1] == 2 * image.shape[0]
    assert steps[0] <= steps[1:].max()
