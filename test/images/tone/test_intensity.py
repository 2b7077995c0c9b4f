import json

import cv2
import numpy as np
import pytest

from superpixel_ros.images.tone.intensity import IntensityScale, to_8bit


def scene(seed=0, channels=()):
    """Smooth blobs that fill 0..200."""
    coarse = np.random.default_rng(seed).random((6, 8, *channels)).astype(np.float32)
    return cv2.resize(coarse, (160, 120), interpolation=cv2.INTER_LINEAR) * 200


def mapped(pixels, scale=None, valid=None, intensity_range=()):
    intensity = (scale or IntensityScale()).measure(pixels, valid, intensity_range)
    return to_8bit(pixels, intensity).astype(int)


def test_8_bit_frames_pass_untouched():
    pixels = scene().astype(np.uint8)
    assert to_8bit(pixels, IntensityScale().measure(pixels, None, ())) is pixels


@pytest.mark.parametrize(
    ("gain", "offset", "dtype"),
    [(20, 30_000, np.uint16), (300, 0, np.uint16), (0.01, -20, np.float32), (1e-9, 0, np.float32)],
)
def test_units_and_offset_do_not_matter(gain, offset, dtype):
    grey = mapped((scene() * gain + offset).astype(dtype))
    assert np.abs(grey - mapped(scene())).max() <= 2
    assert np.ptp(grey) > 180


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_colour_becomes_its_8_bit_self(bits):
    colour = scene(channels=(3,)).astype(np.uint8)
    assert np.array_equal(mapped(colour.astype(np.uint16) << (bits - 8)), colour)
    assert np.array_equal(mapped(colour / np.float32(255)), colour)


def test_colour_on_an_offset_is_stretched():
    assert np.ptp(mapped((scene(channels=(3,)) + 30_000).astype(np.uint16))) > 180


def test_colour_keeps_its_depth_when_the_light_dims():
    scale, colour = IntensityScale(), scene(channels=(3,)).astype(np.uint16)
    mapped(colour * 16, scale)
    assert np.array_equal(mapped(colour * 4, scale), colour // 4)


def test_dead_pixels_and_a_small_fire_leave_the_scene_its_contrast():
    pixels = (scene() + 30_000).astype(np.uint16)
    pixels[::17, ::13], pixels[5::17, ::13], pixels[:20, :20] = 0, 65_535, 60_000
    assert mapped(pixels)[pixels // 1000 == 30].std() > 0.5 * mapped(scene()).std()


def test_tails_are_compressed_and_not_clipped():
    pixels = np.array([[-1e30, -40, -10, 0, 100, 140, 200, 400, 1e30]], np.float32)
    assert (np.diff(mapped(pixels, intensity_range=(0, 100))) > 0).all()


def test_a_fixed_range_maps_every_depth_alike():
    greys = [
        mapped(scene().round().astype(dtype), intensity_range=(50, 90))
        for dtype in (np.uint8, np.uint16, np.float32)
    ]
    assert np.array_equal(greys[0], greys[1]) and np.array_equal(greys[0], greys[2])


@pytest.mark.parametrize(("sigma", "dtype"), [(1, np.uint16), (30, np.uint16), (0.05, np.float32)])
def test_an_empty_sky_stays_flat(sigma, dtype):
    sky = np.random.default_rng(0).normal(3000, sigma, (120, 160)).astype(dtype)
    assert mapped(sky).std() < 2.5


@pytest.mark.parametrize("kept", [80, 2])
def test_masked_and_non_finite_pixels_are_ignored(kept):
    valid = np.zeros((120, 160), np.uint8)
    valid[:, :kept] = 1
    greys = [
        mapped(np.where(valid, scene(), np.float32(junk)), valid=valid)[:, :kept]
        for junk in (0, 1e9, np.nan, np.inf)
    ]
    assert all(np.array_equal(grey, greys[0]) for grey in greys) and np.ptp(greys[0]) > 100


def test_a_hot_object_entering_barely_moves_the_rest():
    scale, pixels = IntensityScale(), scene()
    before = mapped(pixels, scale)
    pixels[:, :40] = 5000
    assert np.abs(mapped(pixels, scale) - before)[:, 40:].max() <= 3


def test_the_scale_settles_on_a_lasting_change():
    scale, pixels = IntensityScale(), scene()
    mapped(pixels, scale)
    pixels[:, :40] = 400
    for _ in range(200):
        grey = mapped(pixels, scale)
    assert np.abs(grey - mapped(pixels)).max() <= 4


@pytest.mark.parametrize("jump", [-5000, 20, 900])
@pytest.mark.parametrize("shutter_noise", [0, 3])
@pytest.mark.parametrize("motor", [0, 2000])
def test_an_offset_jump_is_undone_at_once_even_after_flat_frames(jump, shutter_noise, motor):
    scale, pixels = IntensityScale(), (scene() + 30_000).astype(np.uint16)
    mapped(pixels, scale)
    pixels[:30, :30] += np.uint16(motor)  # The stream's curve now differs from a fresh one.
    before = mapped(pixels, scale)
    shutter = np.random.default_rng(0).normal(8000, shutter_noise, pixels.shape)
    mapped(shutter.astype(np.uint16), scale)
    assert np.abs(mapped((pixels.astype(int) + jump).astype(np.uint16), scale) - before).max() <= 2


def test_a_new_scene_is_scaled_afresh():
    scale = IntensityScale()
    mapped(scene(1) * 50, scale)
    assert np.array_equal(mapped(scene(2), scale), mapped(scene(2)))


@pytest.mark.parametrize("value", [0, 1e-44, 7, -3e38, np.nan])
@pytest.mark.parametrize("shape", [(1, 1), (9, 5), (9, 5, 3)])
def test_flat_frames_stay_flat(value, shape):
    assert np.ptp(mapped(np.full(shape, value, np.float32))) == 0


def test_the_intensity_of_another_kind_of_frame_is_refused():
    with pytest.raises(ValueError, match="does not fit a float32 frame"):
        to_8bit(scene(), ())


@pytest.mark.parametrize(
    "intensity",
    [
        (0.0, 1.0),
        (0.0, 1.0, 2.0, 0.0, 9.0),
        (1.0, 1.0, 0.0, 9.0),
        (0.0, 2.0, 1.0, 0.0, 5.0, 9.0),
        (0.0, 1.0, 2.0, 0.0, 9.0, 5.0),
        (0.0, 1.0, 2.0, -1.0, 5.0, 9.0),
        (0.0, 1.0, 2.0, 0.0, 5.0, 300.0),
        (0.0, 1.0, np.inf, 0.0, 5.0, 9.0),
        (0.0, 1.0, 2.0, 0.0, np.nan, 9.0),
    ],
)
def test_a_damaged_intensity_is_refused(intensity):
    with pytest.raises(ValueError, match="does not fit"):
        to_8bit(scene(), intensity)


@pytest.mark.parametrize(("dtype", "error"), [(np.uint16, 0), (np.float32, 1)])
def test_pixels_follow_the_lines_between_the_knots(dtype, error):
    values, levels = (100.0, 356.0, 4452.0, 4580.0), (2.0, 130.0, 162.0, 256.0)
    pixels = np.arange(6000).reshape(3, -1).astype(dtype)
    expected = np.interp(pixels, values, levels).clip(0, 255).astype(int)
    assert np.abs(to_8bit(pixels, values + levels) - expected).max() <= error


@pytest.mark.parametrize("no_data", [-9999, 1e12, -3e38, 3e38])
def test_a_large_area_of_a_no_data_value_leaves_the_scene_its_contrast(no_data):
    pixels = scene() / 25
    pixels[:, :40] = no_data
    assert len(np.unique(mapped(pixels)[:, 40:])) > 140


@pytest.mark.parametrize(
    ("gain", "offset", "dtype"),
    [(1, 0, np.uint16), (1, 30_000, np.uint16), (10, 27_000, np.uint16), (0.04, -3, np.float32)],
)
def test_a_scene_that_fits_8_bits_becomes_those(gain, offset, dtype):
    grey = (scene() / 4 + 20).astype(int)
    grey[50, 50], grey[70:73, 70:73] = 0, 255
    assert np.array_equal(mapped((grey * gain + offset).astype(dtype)), grey)


def test_dead_pixels_rows_and_columns_get_no_levels():
    random, pixels = np.random.default_rng(0), (scene() * 5 + 30_000).astype(np.uint16)
    damaged = np.where(random.random(pixels.shape) < 0.001, np.uint16(65_535), pixels)
    damaged[:, 77], damaged[60] = 0, 65_535
    assert np.abs(mapped(damaged) - mapped(pixels))[damaged == pixels].max() <= 3


def test_a_hot_object_gets_no_levels_for_the_noise_around_it():
    sky = np.random.default_rng(0).normal(3000, 30, (120, 160)).astype(np.uint16)
    sky[:20] += np.uint16(20_000)
    grey = mapped(sky)
    assert grey[20:].std() < 2.5 and grey[:20].min() > grey[20:].max() + 30


def test_a_hot_object_that_enters_has_contrast_within_it_at_once():
    scale, pixels = IntensityScale(), scene() / 25 + 20
    mapped(pixels, scale)
    pixels[:40, :40], pixels[10:20, 10:20] = 80, 95
    grey = mapped(pixels, scale)
    assert grey[15, 15] - 10 > grey[0, 0] > grey[40:].max() + 10


def test_a_still_scene_keeps_its_curve_through_noise():
    random, scale, pixels = np.random.default_rng(0), IntensityScale(), scene() * 4 + 29_000
    pixels[:30, :30] = 35_000
    frames = random.normal(pixels, 4, (20, *pixels.shape)).astype(np.uint16)
    greys = [to_8bit(frames[0], scale.measure(frame, None, ())).astype(int) for frame in frames]
    assert np.abs(np.diff(greys, axis=0)).mean() < 0.2


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_any_stream_gives_short_records_that_keep_the_order_of_values(dtype):
    random, scale = np.random.default_rng(0), IntensityScale()
    exponents = (0, 4.8) if dtype == np.uint16 else (-44, 38)
    for index in range(300):
        if index % 10 == 0:
            pixels = scene(index)[:40, :50].astype(float) / 200 * 10 ** random.uniform(*exponents)
        y, x = random.integers(0, 40, 2)
        pixels[y : y + 9, x : x + 9] = 10 ** random.uniform(*exponents) * random.choice((-1, 1, 1))
        frame = (pixels.clip(0, 65_535) if dtype == np.uint16 else pixels).astype(dtype)
        intensity = tuple(json.loads(json.dumps(scale.measure(frame, None, ()), allow_nan=False)))
        grey = to_8bit(frame, intensity).ravel()[frame.ravel().argsort()]
        assert len(intensity) < 120 and (np.diff(grey.astype(int)) >= 0).all()


def test_the_slopes_of_a_tiny_sensor_are_not_taken_for_noise():
    assert np.ptp(mapped(scene()[::5, ::5] / 25 + 20)) > 60
