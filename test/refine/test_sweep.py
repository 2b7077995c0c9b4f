"""The sweep against a plain statement of its rule."""

import numpy as np
import pytest

from superpixel_ros.images.level import EQUATOR, Level
from superpixel_ros.images.pyramid import ALL_VALID
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.refine.choice import NO_LUMA
from superpixel_ros.refine.measures import borrow_tallies, measure_means
from superpixel_ros.refine.rows import Source
from superpixel_ros.refine.sweep import Sweep, sweep_band
from superpixel_ros.refine.window import thread_window
from superpixel_ros.regions.labels import MASKED

WEIGHTS = np.array([1, 2, 2, 1])
CLOCKWISE = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])


def reference(planes, labels, means, passes, smoothness, inertia, wraps):
    """Move a quarter of the cells at a time, each to the nearer of two regions if that pays."""
    rows, columns = np.indices(labels.shape)

    def distance(region):
        gaps = abs(means[region] - planes.transpose(1, 2, 0)) @ WEIGHTS[: len(planes)]
        return np.where(region == MASKED, np.inf, gaps)

    def cost(region, sides):
        return distance(region) - smoothness * (sides == region).sum(0)

    for turn, row_parity, column_parity in np.ndindex(passes, 2, 2):
        padded = np.pad(labels, 1, constant_values=MASKED)
        if wraps:
            padded[1:-1, 0], padded[1:-1, -1] = labels[:, -1], labels[:, 0]
        around = np.array(
            [padded[rows + 1 + v, columns + 1 + u] for v, u in CLOCKWISE * (-1) ** turn]
        )
        like, sides = around == labels, around[::2]
        arcs = (like & ~(np.roll(like, -1, 0) & np.roll(like, -2, 0)))[::2].sum(0)
        upright, beside = np.where(sides[:2] == labels, sides[2:], sides[:2])
        rival = np.where(distance(beside) < distance(upright), beside, upright)
        moves = (cost(rival, sides) < cost(labels, sides) - inertia) & (labels != MASKED)
        moves &= (arcs == 1) & (rows % 2 == row_parity) & (columns % 2 == column_parity)
        labels = np.where(moves, rival, labels)
    return labels


@pytest.mark.parametrize("planes", [3, 4])
@pytest.mark.parametrize("seed", range(48))
def test_the_sweep_equals_its_reference(seed, planes):
    random = np.random.default_rng(seed)
    doubles, masked, wraps = (bool(seed >> bit & 1) for bit in range(3))
    height, width = random.integers(9, 40), random.integers(9, 90) & ~int(wraps)
    passes, smoothness, inertia = 1 + seed % 3, int(random.integers(2, 60)), seed % 5 * 4
    colour = random.integers(0, 256, (planes, height, width), np.uint8)
    rows, columns = np.indices((height, width))
    start = (rows // 4 * 16 + columns // 6).astype(np.uint16)
    source = start[::2, ::2].copy() if doubles else start.copy()
    valid = (random.random(start.shape) > 0.1).astype(np.uint8) if masked else ALL_VALID
    count = int(start.max()) + 1
    if masked:
        valid[height // 2 :] = 1
        start[valid == 0] = MASKED

    packed, means = np.full(MASKED + 1, NO_LUMA, np.uint32), np.zeros((MASKED + 1, planes))
    measure_means(colour, start, False, borrow_tallies(planes, count, BufferPool()), packed)
    for label in np.unique(start):
        cells = colour[:, start == label]
        means[label] = np.floor(cells.sum(1) * (1 / cells.shape[1]) + 0.5)
    level = Level(colour, valid, np.full(height, EQUATOR, np.int32), wraps, 1)
    sweep = Sweep(passes, smoothness, inertia, seed % 7 < 3, np.empty_like(start))
    for band in (0, 6), (6, height):
        sweep_band(level, Source(source, doubles, packed), sweep, thread_window(), *band)

    expected = reference(colour, start, means, passes, smoothness, inertia, wraps)
    assert (expected != start).any()
    assert np.array_equal(sweep.target, expected)


@pytest.mark.parametrize("passes", [1, 3])
def test_skipping_the_spans_without_a_border_changes_no_label(passes):
    """Otherwise labels would depend on how many lanes the CPU has."""
    random = np.random.default_rng(passes)
    rows, columns = np.indices((400, 256))
    start = ((columns + rows // 8 % 5 - 2) // 128).clip(0, 1).astype(np.uint16)
    colour = random.integers(0, 256, (3, *start.shape), np.uint8)
    level = Level(colour, ALL_VALID, np.full(len(start), EQUATOR, np.int32), False, 1)
    source = Source(start, False, np.resize(np.uint32([60, 200]), MASKED + 1))
    sweeps = [Sweep(passes, 2, 0, sparse, np.empty_like(start)) for sparse in (False, True)]
    for sweep in sweeps:
        sweep_band(level, source, sweep, thread_window(), 0, len(start))
    assert np.array_equal(*(sweep.target for sweep in sweeps))
