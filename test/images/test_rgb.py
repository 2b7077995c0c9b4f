"""Red first, as notebooks have it."""

import numpy as np
import pytest

from superpixel_ros import segment
from testbed.digests import film

(BGR,) = film(48, 64)
RGB = BGR[..., ::-1]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i8", "f2", "f4", "f8"])
def test_rgb_of_any_type_is_its_bgr(dtype):
    expected = segment(BGR.astype(dtype))
    for image, encoding in (RGB, "rgb"), (np.dstack([RGB, RGB[..., 0]]), "rgba"), (BGR, "bgr"):
        result = segment(image.astype(dtype), encoding)
        assert np.array_equal(result.labels, expected.labels)
        assert np.array_equal(result.regions["mean_r"], expected.regions["mean_r"])


def test_a_type_that_does_not_fit_its_encoding_is_told_the_cure():
    with pytest.raises(ValueError, match="'rgb' takes any type"):
        segment(RGB / 255, "rgb8")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK", "YCbCr"])
def test_a_pil_image_has_its_own_colours(mode):
    image = pytest.importorskip("PIL.Image").fromarray(RGB).convert(mode)
    result = segment(image)
    red = np.asarray(image.convert("RGB"))[..., 0]
    np.testing.assert_allclose(result.regions["mean_r"], result.pool(red), atol=1e-3)


def test_a_deep_grey_pil_image_keeps_its_values():
    image = pytest.importorskip("PIL.Image").fromarray(np.full((8, 8), 30_000, np.uint16))
    assert set(segment(image).regions["mean"]) == {30_000}
