import numpy as np
import pytest
from numba import njit

from superpixel_ros.kernels.lane_memory import list_flagged, store, store_pairs
from superpixel_ros.kernels.lanes import any_of, byte_gaps, where
from superpixel_ros.kernels.wide_lanes import (
    WIDTH,
    first,
    load,
    load_pairs,
    load_pixel_pairs,
    load_quads,
    store_pixel_pairs,
)

RANDOM = np.random.default_rng(0)


@njit
def compute(one, other, out):
    a, b = load(one, (0,)), load(other, (0,))
    store(out, (0, 0), (a * b + 7) >> 3)
    store(out, (1, 0), abs(a - b))
    store(out, (2, 0), where((a < b) & ~first(5), a, 9))


@njit
def deal(values, out, woven):
    for x in range(0, out.shape[1], WIDTH):
        for way, lanes in enumerate(load_quads(values, (4 * x,))):
            store(out, (way, x), lanes)
    for x in range(0, len(woven), 2 * WIDTH):
        even, odd = load_pairs(values, (x,))
        store_pairs(woven, (x,), odd, even)


@njit
def swap_pixels_and_channels(values, out):
    for x in range(0, len(values), 6 * WIDTH):
        (a, b, c), odd = load_pixel_pairs(values, (x,))
        store_pixel_pairs(out, (x,), odd, (c, b, a))


@njit
def flagged(values, out):
    return list_flagged(out, (0,), load(values, (0,)) != 0, 100)


@njit
def compare(one, other, gaps):
    a, b = load(one, (0,)), load(other, (0,))
    store(gaps, (0,), byte_gaps(a, b, 3))
    return any_of(a != b)


def test_a_difference_in_any_one_lane_is_seen_and_measured():
    a, gaps = RANDOM.integers(0, 2**16, WIDTH, np.uint16), np.empty(WIDTH, np.uint16)
    assert not compare(a, a, gaps)
    for lane in range(WIDTH):
        b = a.copy()
        b[lane] = ~a[lane]
        assert compare(a, b, gaps)
        expected = abs(a.view(np.uint8).astype(int) - b.view(np.uint8)).reshape(-1, 2).sum(axis=1)
        assert np.array_equal(gaps, 3 * expected)


def test_arithmetic_wraps_and_comparisons_are_signed():
    a, b = RANDOM.integers(0, 2**16, (2, WIDTH), np.uint16)
    out = np.empty((3, WIDTH), np.uint16)
    compute(a, b, out)
    less = (a.view(np.int16) < b.view(np.int16)) & (np.arange(WIDTH) >= 5)
    expected = (a * b + np.uint16(7)) >> 3, abs((a - b).view(np.int16)), np.where(less, a, 9)
    assert np.array_equal(out, expected)


@pytest.mark.parametrize("length", [2, 16, 18, 50])
def test_loads_and_stores_stop_at_the_end_of_a_row(length):
    values = RANDOM.integers(1, 256, 4 * length, np.uint8)
    out, guarded = np.ones((4, length + 1), np.uint8), np.zeros(length + 2 * WIDTH, np.uint16)
    deal(values, out, guarded[:length])
    assert np.array_equal(out[:, :-1].T.ravel(), values) and not out[:, -1].any()
    assert np.array_equal(guarded[:length], values[:length].reshape(-1, 2)[:, ::-1].ravel())
    assert not guarded[length:].any()


@pytest.mark.parametrize("pairs", [1, 16, 37])
def test_pixels_are_dealt_out_by_column_and_channel_and_woven_again(pairs):
    pixels, out = (
        RANDOM.integers(1, 256, (pairs, 2, 3), np.uint8),
        np.zeros(6 * pairs + 9, np.uint8),
    )
    swap_pixels_and_channels(pixels.ravel(), out[:-9])
    assert np.array_equal(out[:-9], np.hstack([pixels[:, 1], pixels[:, 0, ::-1]]).ravel())
    assert not out[-9:].any()


def test_flagged_lanes_are_listed_in_order():
    out = np.empty(WIDTH, np.uint16)
    for share in np.linspace(0, 1, 50):
        values = (RANDOM.random(WIDTH) < share).astype(np.uint8)
        assert np.array_equal(out[: flagged(values, out)], 100 + np.flatnonzero(values))
