import cv2
import numpy as np
import pytest

from benchmarks.encoders import YUV, yuv_samples
from superpixel_ros import segment
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.io.overlay import draw_overlay
from superpixel_ros.settings.options import Options

RANGES = ("limited", "full")
LEFT = np.indices((40, 70))[1] < 22


def nv24(y, u, v):
    return np.concatenate((y, np.dstack((u, v))), axis=None).astype("u1").reshape(-1, y.shape[1])


def test_bgr_is_opencvs_in_both_ranges():
    y, u, v = np.random.default_rng(1).choice([0, 255, *range(0, 256, 3)], (3, 200, 101))
    pairs = np.dstack((y, u, y, v)).astype(np.uint8).reshape(200, 202, 2)
    limited = cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2)[:, ::2]
    full = cv2.cvtColor(np.dstack((y, v, u)).astype(np.uint8), cv2.COLOR_YCrCb2BGR)
    for yuv_range, wanted in zip(RANGES, (limited, full), strict=True):
        assert cv2.absdiff(decode(nv24(y, u, v), "nv24", yuv_range).pixels, wanted).max() <= 1


def test_the_pyramid_gets_the_frames_luma_and_unclipped_chroma():
    y, u = np.indices((256, 256))
    frame = decode(nv24(y, u, 255 - u), "nv24").samples
    luma, cb, cr = Pyramid(frame, False, None, Options()).level(1).colour.astype(int)
    np.testing.assert_array_equal(luma, y)
    np.testing.assert_array_equal(cb, cr[:, ::-1])
    assert (cb[:, 128] == 128).all()
    assert (np.diff(cb) >= 0).all() and (cb[:, 4:] > cb[:, :-4]).all()


@pytest.mark.parametrize("encoding", YUV)
@pytest.mark.parametrize("yuv_range", RANGES)
@pytest.mark.parametrize("greys", [(0, 16), (236, 255)])
def test_no_range_hides_an_edge_near_black_or_white(encoding, yuv_range, greys):
    image = yuv_samples(np.dstack([np.where(LEFT, *greys)] * 3), encoding, "full")
    labels = segment(image, encoding, n_segments=4, yuv_range=yuv_range).labels
    assert not set(labels[LEFT]) & set(labels[~LEFT])


@pytest.mark.parametrize("encoding", YUV)
@pytest.mark.parametrize("yuv_range", RANGES)
def test_means_and_overlay_have_the_colours_of_the_chosen_range(encoding, yuv_range):
    scene = np.where(LEFT[..., None], (5, 8, 12), (250, 120, 30))
    image = yuv_samples(scene, encoding, yuv_range)
    result = segment(image, encoding, n_segments=4, yuv_range=yuv_range)
    means = np.column_stack([result.regions[f"mean_{colour}"] for colour in "bgr"])
    np.testing.assert_allclose(means[result.labels], scene, atol=2)
    overlay = draw_overlay(decode(image, encoding), result)
    np.testing.assert_allclose(overlay[0, [0, -1]], scene[0, [0, -1]], atol=2)
