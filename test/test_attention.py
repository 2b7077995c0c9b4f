"""Regions go where the weights say, and weights are checked, cached and recorded."""

import pickle

import numpy as np
import pytest

from superpixel_ros import Result, Segmenter, segment
from superpixel_ros.images.attention import scaled_attention
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS
from testbed.digests import film

HEIGHT, WIDTH = 256, 512
FLAT = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
NOISY = np.random.default_rng(0).normal(120, 3, FLAT.shape).astype(np.uint8)
RIGHT = np.array([[1, 4]])
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def share_on_right(result: Result) -> float:
    return float(np.mean(result.regions["u"] > (WIDTH - 1) / 2))


@each_algorithm
@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("image", [FLAT, NOISY], ids=["flat", "noisy"])
def test_weights_of_one_and_four_share_out_the_regions(algorithm, refine, image):
    options = {"algorithm": algorithm, "refine": refine}
    mask = np.ones((HEIGHT, WIDTH), bool)
    mask[90:166, 128:384] = False
    assert 0.75 <= share_on_right(segment(image, attention=RIGHT, **options)) <= 0.85
    assert 0.75 <= share_on_right(segment(image, mask=mask, attention=RIGHT, **options)) <= 0.85
    below = segment(image, attention=RIGHT.T, **options).regions["v"] > (HEIGHT - 1) / 2
    assert 0.75 <= below.mean() <= 0.85
    if ALGORITHMS[algorithm].on_sphere:
        sphere = segment(image, attention=RIGHT, projection="equirectangular", **options)
        assert 0.75 <= share_on_right(sphere) <= 0.85


@each_algorithm
@pytest.mark.parametrize("weight", [2, 3, 9])
def test_density_is_proportional_to_the_weight(algorithm, weight):
    result = segment(FLAT, attention=[[1, weight]], algorithm=algorithm, n_segments=600)
    assert share_on_right(result) == pytest.approx(weight / (1 + weight), abs=0.05)


@each_algorithm
def test_zero_gets_few_regions_and_masks_nothing(algorithm):
    result = segment(NOISY, attention=[[False, True]], algorithm=algorithm)
    assert share_on_right(result) > 0.93
    assert MASKED not in result.labels


@pytest.mark.parametrize("algorithm", ["plant", "snic"])
def test_the_count_holds_though_one_pixel_has_all_the_attention(algorithm):
    weights = np.zeros((HEIGHT, WIDTH))
    weights[100, 300] = 1
    assert 360 <= segment(NOISY, attention=weights, algorithm=algorithm).count <= 400


@each_algorithm
def test_any_weights_on_any_small_frame_give_whole_labels(algorithm):
    random = np.random.default_rng(1)
    for _ in range(40):
        shape = tuple(random.integers(1, 40, 2))
        image, mask = random.integers(0, 256, shape, np.uint8), random.random(shape) < 0.8
        mask |= random.random() < 0.5
        weights = random.random(random.integers(1, 60, 2)) ** 20
        weights *= random.random(weights.shape) < 0.5
        count = int(random.choice([1, 3, 50, 5000]))
        result = segment(image, mask=mask, attention=weights, algorithm=algorithm, n_segments=count)
        assert np.array_equal(result.labels != MASKED, mask)
        assert np.array_equal(np.unique(result.labels[mask]), np.arange(result.count))


@pytest.mark.parametrize("value", [0, 0.3, 255])
def test_even_weights_ask_for_nothing(value):
    result = segment(NOISY, attention=np.full((700, 901), value))
    assert np.array_equal(result.labels, segment(NOISY).labels)
    assert result.stats.work.attention is None


@pytest.mark.parametrize(
    "weights",
    [
        RIGHT.astype(np.uint8) * 60,
        RIGHT.astype(">f2"),
        RIGHT * 1e-60,
        RIGHT * 1e300,
        np.dstack([RIGHT] * 3),
        RIGHT.repeat(HEIGHT, 0).repeat(WIDTH // 2, 1),
        np.asfortranarray(RIGHT.repeat(777, 0).repeat(1001, 1)),
    ],
)
def test_neither_size_nor_type_nor_scale_matters(weights):
    expected = segment(NOISY, attention=RIGHT).labels
    assert np.array_equal(segment(NOISY, attention=weights).labels, expected)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[1, np.nan]], "NaN or infinity"),
        ([[1, np.inf]], "NaN or infinity"),
        ([[1, -0.5]], "negative"),
        ([1, 4], "height × width"),
        (np.ones((0, 4)), "height × width"),
        (np.ones((2, 30, 40)), "height × width"),
        ("field.png", "height × width"),
    ],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"attention.*{message}"):
        segment(FLAT, attention=weights)


def test_weights_are_scaled_once_but_an_edit_in_place_counts():
    weights, segmenter = np.array([[1.0, 4.0]]), Segmenter()
    scaled = scaled_attention(weights, (HEIGHT, WIDTH))
    assert scaled_attention(weights.copy(), (HEIGHT, WIDTH), scaled) is scaled
    assert scaled_attention(weights, (WIDTH, HEIGHT), scaled) is not scaled
    assert share_on_right(segmenter(FLAT, attention=weights)) > 0.7
    weights[0, 0] = 16
    assert share_on_right(pickle.loads(pickle.dumps(segmenter))(FLAT, attention=weights)) < 0.3
    assert share_on_right(segmenter(FLAT, attention=weights)) < 0.3
    assert np.array_equal(segmenter(FLAT).labels, segment(FLAT).labels)


@each_algorithm
def test_a_replay_needs_the_weights_that_were_used(algorithm):
    (image,) = film(HEIGHT, WIDTH)
    first = segment(image, attention=RIGHT, algorithm=algorithm, budget_ms=2)
    work = first.stats.work.to_json()
    assert np.array_equal(segment(image, attention=RIGHT, replay=work).labels, first.labels)
    with pytest.raises(ValueError, match="attention, and none was given"):
        segment(image, replay=work)
    with pytest.raises(ValueError, match="attention, and other weights were given"):
        segment(image, attention=RIGHT.T, replay=work)


def test_a_replay_ignores_weights_that_were_not_used():
    first = segment(NOISY)
    again = segment(NOISY, attention=RIGHT, replay=first.stats.work)
    assert np.array_equal(again.labels, first.labels)


@each_algorithm
@pytest.mark.parametrize("pan", [0, 4])
def test_tracked_regions_follow_the_weights_and_their_changes(algorithm, pan):
    segmenter = Segmenter(algorithm=algorithm, temporal=True)
    for time in range(16):
        weights, share = (RIGHT, 0.8) if time < 10 else (RIGHT[:, ::-1], 0.2)
        result = segmenter(np.roll(NOISY, -pan * time, axis=1), attention=weights)
        # ssce has few regions here, and a pan carries small ones out before they are replaced.
        lag = 0.11 if pan and algorithm == "ssce" else 0.06
        assert share_on_right(result) == pytest.approx(share, abs=lag)


@pytest.mark.parametrize(
    ("fault", "words"), [(-1e-3, "negative"), (np.nan, "NaN"), (np.inf, "NaN")]
)
@pytest.mark.parametrize("shape", [(5, 7), (481, 643)])
def test_one_bad_float32_is_found_in_any_corner(shape, fault, words):
    for corner in np.ndindex(2, 2):
        weights = np.ones(shape, np.float32)
        weights[-corner[0], -corner[1]] = fault
        with pytest.raises(ValueError, match=words):
            scaled_attention(weights, (481, 643))
