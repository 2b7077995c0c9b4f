"""Moments and shared sides, against a plain count of every pixel."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from superpixel_ros.images.encodings import decode
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.regions.adjacency import shared_sides
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.survey import survey


class ThreeBands(ThreadPool):
    def in_bands(self, job, height, cost_ns):
        job(0, 100)
        with ThreadPoolExecutor(1) as other:
            other.submit(job, 100, 102).result()
        job(102, height)


def patchwork(random, count, width):
    """Labels in many pieces, with straight borders, ragged ones and a mask."""
    labels = random.integers(0, count, (50, width)).repeat(6, 0).repeat(5, 1)[:, :width]
    labels = np.where(random.random(labels.shape) < 0.1, np.roll(labels, 2, (0, 1)), labels)
    labels[:count, 0] = np.arange(count)
    labels[:, 1:][random.random((300, width - 1)) < 0.02] = MASKED
    return labels.astype(np.uint16)


def counted_sides(labels, wraps):
    lengths = Counter()
    ring = np.hstack([labels, labels[:, :1]]) if wraps else labels
    for one, other in (labels[1:], labels[:-1]), (ring[:, 1:], ring[:, :-1]):
        low, high = np.minimum(one, other), np.maximum(one, other)
        touching = (low != high) & (high != MASKED)
        lengths.update(zip(low[touching].tolist(), high[touching].tolist(), strict=True))
    return sorted(low << 48 | high << 32 | length for (low, high), length in lengths.items())


@pytest.mark.parametrize("threads", [ThreadPool, ThreeBands])
@pytest.mark.parametrize(
    ("encoding", "channels", "count", "width"),
    [("bgr8", 3, 9, 77), ("mono16", 1, 5, 1), ("yuyv", 2, 7, 34), ("mono8", 1, 60, 200)],
)
def test_a_survey_counts_each_pixel_and_side_once(encoding, channels, count, width, threads):
    random, wraps = np.random.default_rng(width), width % 2 == 0
    dtype = np.uint16 if encoding == "mono16" else np.uint8
    picture = decode(random.integers(0, 256, (300, width, channels)).astype(dtype), encoding)
    labels = patchwork(random, count, width)
    moments, sides = survey(picture, labels, count, wraps, BufferPool(), threads())

    assert sides.tolist() == counted_sides(labels, wraps)
    assert np.array_equal(shared_sides(labels, count, wraps, BufferPool()), sides)
    for label, region in enumerate(moments):
        (v, u), values = np.nonzero(labels == label), picture.pixels[labels == label]
        geometry = len(u), u.sum(), 2 * v.sum(), u.min(), v.min(), u.max(), v.max()
        assert region.tolist()[1:] == geometry
        sums = (values.sum(), values.min(), values.max()) if channels == 1 else values.sum(0)
        assert np.array_equal(region["values"][:3], sums)


@pytest.mark.parametrize("threads", [ThreadPool, ThreeBands])
@pytest.mark.parametrize("depth", [3, 4])
def test_a_survey_sums_each_plane_of_a_level(depth, threads):
    random = np.random.default_rng(depth)
    planes, labels = random.integers(0, 256, (depth, 300, 77), np.uint8), patchwork(random, 9, 77)
    moments, _ = survey(planes, labels, 9, False, BufferPool(), threads())
    sums = [planes[:, labels == label].sum(axis=1) for label in range(9)]
    assert np.array_equal(moments["values"], np.pad(sums, [(0, 0), (0, 4 - depth)]))
