"""Carry labels from a coarse level to full size, moving their borders onto edges on the way."""

from functools import partial

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.refine.choice import MOST_SMOOTHNESS
from superpixel_ros.refine.measures import borrow_tallies, mean_gradient, measure_means
from superpixel_ros.refine.rows import Source
from superpixel_ros.refine.sweep import MOST_PASSES, Sweep, enlarge, sweep_band
from superpixel_ros.refine.window import thread_window
from superpixel_ros.regions.labels import MASKED

# While regions have fewer cells than this, moves shift their means, which are measured anew.
SMALL_REGION = 160
SPARSE_REGION = 3000  # cells; in larger regions, many runs of 32 cells hold no border
PASSES_AT_START = 6  # if regions are small there
PASSES_WHILE_SMALL = 3
PASSES_WHEN_LARGE = 2
PASSES_AT_FULL_SIZE = 1
# The smoothness weight is the colour distance that a like neighbour makes up for. Here it is per
# `compactness` and `mean_gradient`: at full size, at half size, and below.
SMOOTHNESS = (0.062, 0.046, 0.031)
LEAST_SMOOTHNESS = 2


class Refinement:
    """One frame's labels on their way down the pyramid. Regions keep their labels and stay whole.

    Only a mask's finer detail can cut one, which `RimWatch` repairs at the end.
    """

    def __init__(
        self, pyramid: Pyramid, labels: np.ndarray, factor: int, count: int, compactness: float
    ) -> None:
        self._pyramid, self._buffers = pyramid, pyramid.buffers
        self.labels, self.factor = labels, factor  # the last level reached, in a borrowed buffer
        self._start, self._count, self._compactness = factor, count, compactness
        self._sweeps, self._finished = 0, False

    def wanted_passes(self, factor: int) -> int:
        """Return the passes at a level beyond which little is gained."""
        if self._is_small(factor):
            return PASSES_AT_START if factor == self._start else PASSES_WHILE_SMALL
        if factor == self._start:
            return PASSES_WHILE_SMALL
        return PASSES_WHEN_LARGE if factor > 1 else PASSES_AT_FULL_SIZE

    def refine(self, factor: int, passes: int, inertia: int = 0) -> None:
        """Make passes at the labels' level or the next finer one. A move must gain `inertia`."""
        level = self._pyramid.level(factor)
        while passes:
            if self.factor == self._start or self._is_small(self.factor):
                self._measure()
            now = min(passes, MOST_PASSES)
            passes -= now
            self._sweep(level, now, inertia, last=factor == 1 and not passes)

    def skip_to(self, labels: np.ndarray) -> None:
        """Go on from the same regions on the next finer level, with the means that they have."""
        self._measure()
        self.labels, self.factor = labels, self.factor // 2

    def full_size(self) -> np.ndarray:
        """Return the labels at full size, in an array that is the caller's to keep."""
        if self._finished:
            return self.labels
        full = self._pyramid.level(1)
        labels = self._buffers.labels(full.colour.shape[1:])
        job = partial(enlarge, self.labels, self.factor, full.valid, labels)
        self._pyramid.threads.in_bands(job, len(labels), cost_ns=labels.size * 0.15)
        return labels

    def _measure(self) -> None:
        if not self._sweeps:
            self._means = self._buffers.array("means", (MASKED + 1,), np.uint32)
            self._tallies = borrow_tallies(self._pyramid.planes, self._count, self._buffers)
        colour, is_update = self._pyramid.level(self.factor).colour, self.factor < self._start
        measure_means(colour, self.labels, is_update, self._tallies, self._means)

    def _is_small(self, factor: int) -> bool:
        height, width = self._pyramid.shape(factor)
        return height * width < SMALL_REGION * self._count

    def _smoothness(self, factor: int) -> int:
        """Borders must resist texture and noise, yet follow faint edges in a smooth frame."""
        pyramid, share = self._pyramid, SMOOTHNESS[min(factor // 2, 2)]
        if pyramid.mean_gradient is None:
            pyramid.mean_gradient = mean_gradient(pyramid.level(2))
        weight = round(share * self._compactness * pyramid.mean_gradient)
        return min(max(weight, LEAST_SMOOTHNESS), MOST_SMOOTHNESS)

    def _sweep(self, level: Level, passes: int, inertia: int, last: bool) -> None:
        array, shape = self._buffers.array, level.colour.shape[1:]
        self._sweeps += 1
        purpose = "labels", level.factor, self._sweeps % 2
        target = self._buffers.labels(shape) if last else array(purpose, shape, np.uint16)
        smoothness = self._smoothness(level.factor)
        source = Source(self.labels, level.factor < self.factor, self._means)
        is_sparse = target.size > SPARSE_REGION * self._count
        sweep = Sweep(passes, smoothness, inertia, is_sparse, target)

        def band(top: int, bottom: int) -> None:
            sweep_band(level, source, sweep, thread_window(), top, bottom)

        self._pyramid.threads.in_bands(band, shape[0], cost_ns=target.size * (0.4 + 1.2 * passes))
        self.labels, self.factor, self._finished = target, level.factor, last
