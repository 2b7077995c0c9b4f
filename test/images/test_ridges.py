"""With `line_width`, thin lines get regions, and nothing else about a frame changes."""

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.settings.options import Options
from testbed.digests import film

LINES = {"line_width": 8, "n_segments": 1000}


def drawn_lines(width: int, contrast: int) -> tuple[np.ndarray, np.ndarray]:
    """Return five lines on noisy grass, and their pixels."""
    v, u = np.indices((480, 640))
    offsets = [v - 40 - 101 * index - slope * u for index, slope in enumerate((0, 0.03, 0.1, 0.2))]
    lines = np.any([offset // width == 0 for offset in (*offsets, u - 301 - 0.1 * v)], axis=0)
    grass = np.random.default_rng(0).normal((50, 100, 60), 3, (480, 640, 3))
    return (grass + contrast * lines[..., None]).clip(0, 255).astype(np.uint8), lines


def recall(labels: np.ndarray, lines: np.ndarray) -> float:
    areas = np.bincount(labels.ravel())
    return (2 * np.bincount(labels[lines], minlength=len(areas)) > areas)[labels[lines]].mean()


def levels(image: np.ndarray, valid: np.ndarray | None = None, **options) -> list[np.ndarray]:
    pyramid = Pyramid(image, False, valid, Options(**{"line_width": 8, **options}))
    return [pyramid.level(factor).colour for factor in (1, 2, 4)]


@pytest.mark.parametrize("contrast", [25, 80, -40, -70])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_thin_bright_and_dark_lines_get_regions(width, contrast):
    image, lines = drawn_lines(width, contrast)
    assert recall(segment(image, **LINES).labels, lines) > 0.85


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_finds_a_faint_line(algorithm):
    image, lines = drawn_lines(1, 30)
    assert recall(segment(image, algorithm=algorithm, **LINES).labels, lines) > 0.85


@pytest.mark.parametrize("column", [20, 21])
def test_a_step_is_no_line(column):
    image = np.full((41, 63), 60, np.uint8)
    image[:, column:] = image[column:] = 150
    assert all(map(np.array_equal, levels(image), levels(image, line_width=0)))


def test_tables_keep_the_sensors_values():
    image = drawn_lines(2, 30)[0][..., 1]
    result = segment(image, **LINES)
    means = np.bincount(result.labels.ravel(), image.ravel()) / result.regions["area"]
    assert np.allclose(result.regions["mean"], means)


def test_a_mask_makes_no_lines_and_hides_those_under_it():
    random = np.random.default_rng(0)
    valid = (random.random((45, 71)) < 0.9).astype(np.uint8)
    valid[:, 30:40] = 0
    valid[:, 35] = 1
    image = np.where(valid, 120, random.integers(0, 256, valid.shape)).astype(np.uint8)
    assert all(map(np.array_equal, levels(image, valid), levels(image, valid, line_width=0)))


def test_a_line_on_the_seam_is_like_any_other():
    image = np.full((32, 64), 80, np.uint8)
    image[:, -1] = 110
    on_seam, inside = (
        levels(each, projection="equirectangular") for each in (image, np.roll(image, 32, axis=1))
    )
    for level, turned in zip(on_seam, inside, strict=True):
        assert np.array_equal(np.roll(level, level.shape[2] // 2, axis=2), turned)
        assert (level[0, :, -1] > 170).all()


def test_threads_change_nothing():
    (image,) = film(721, 1283)
    alone, shared = (segment(image, threads=threads, **LINES).labels for threads in (1, 3))
    assert np.array_equal(alone, shared)
