"""Carry labels from a coarse level to full size, moving their borders onto edges on the way."""

from functools import partial

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import bind
from superpixel_ros.kernels.wide_lanes import WIDTH
from superpixel_ros.refine.choice import MOST_SMOOTHNESS
from superpixel_ros.refine.measures import borrow_tallies, mean_gradient, measure_means
from superpixel_ros.refine.rows import Source
from superpixel_ros.refine.sweep import MOST_PASSES, Sweep, enlarge, sweep_band
from superpixel_ros.refine.window import thread_window
from superpixel_ros.regions.labels import MASKED

# While regions have fewer cells than this, moves shift their means, which are measured anew.
SMALL_REGION = 160
SPARSE_REGION = 12 * WIDTH**2  # cells; in larger regions, many spans hold no border
PASSES_AT_START = 6  # if regions are small there
PASSES_WHILE_SMALL = 3
PASSES_WHEN_LARGE = 2
PASSES_AT_FULL_SIZE = 1
# The smoothness weight is the colour distance that a like neighbour makes up for. Here it is per
# `compactness` and `mean_gradient`: at full size, at half size, and below.
SMOOTHNESS = (0.062, 0.046, 0.031)
LEAST_SMOOTHNESS = 2


class LevelKernels:
    """The kernels that refine a level, bound to it and to a stream's buffers."""

    def __init__(self, level: Level, buffers: BufferPool) -> None:
        shape = level.colour.shape[1:]
        self.means = buffers.array("means", (MASKED + 1,), np.uint32)
        self.targets = tuple(buffers.array(("labels", level.factor), (2, *shape), np.uint16))
        labels, tallies = self.targets[0], np.empty((0, 0), np.int64)
        source, sweep = Source(labels, False, self.means), Sweep(0, 0, 0, False, labels)
        self.mean_gradient = bind(mean_gradient, level)
        self.measure = bind(measure_means, level.colour, like=(labels, False, tallies, self.means))
        self._sweep = bind(sweep_band, level, like=(source, sweep, thread_window(), 0, 0))

    def sweep(self, source: Source, sweep: Sweep, top: int, bottom: int) -> None:
        self._sweep(source, sweep, thread_window(), top, bottom)


class Refinement:
    """One frame's labels on their way down the pyramid. Regions keep their labels and stay whole.

    Only a mask's finer detail can cut one, which `RimWatch` repairs at the end.
    """

    def __init__(
        self, pyramid: Pyramid, labels: np.ndarray, factor: int, count: int, compactness: float
    ) -> None:
        self._pyramid, self._buffers = pyramid, pyramid.buffers
        # Those of the last level reached, in a borrowed buffer.
        self.labels, self.factor = np.ascontiguousarray(labels, np.uint16), factor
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
        while passes:
            if self.factor == self._start or self._is_small(self.factor):
                self._measure()
            now = min(passes, MOST_PASSES)
            passes -= now
            self._sweep(factor, now, inertia, last=factor == 1 and not passes)

    def skip_to(self, labels: np.ndarray) -> None:
        """Go on from the same regions on the next finer level, with the means that they have."""
        self._measure()
        self.labels, self.factor = np.ascontiguousarray(labels, np.uint16), self.factor // 2

    def full_size(self) -> np.ndarray:
        """Return the labels at full size, in an array that is the caller's to keep."""
        if self._finished:
            return self.labels
        full = self._pyramid.level(1)
        labels = self._buffers.labels(full.colour.shape[1:])
        job = partial(enlarge, self.labels, self.factor, full.valid, labels)
        self._pyramid.threads.in_bands(job, len(labels), cost_ns=labels.size * 0.15)
        return labels

    def _kernels(self, factor: int) -> LevelKernels:
        level, buffers = self._pyramid.level(factor), self._buffers
        return buffers.kept(("refine", factor), id(level), LevelKernels, level, buffers)

    def _measure(self) -> None:
        kernels, is_update = self._kernels(self.factor), self.factor < self._start
        tallies = borrow_tallies(self._pyramid.planes, self._count, self._buffers)
        kernels.measure(self.labels, is_update, tallies, kernels.means)

    def _is_small(self, factor: int) -> bool:
        height, width = self._pyramid.shape(factor)
        return height * width < SMALL_REGION * self._count

    def _smoothness(self, factor: int) -> int:
        """Borders must resist texture and noise, yet follow faint edges in a smooth frame."""
        pyramid, share = self._pyramid, SMOOTHNESS[min(factor // 2, 2)]
        if pyramid.mean_gradient is None:
            pyramid.mean_gradient = self._kernels(2).mean_gradient()
        weight = round(share * self._compactness * pyramid.mean_gradient)
        return min(max(weight, LEAST_SMOOTHNESS), MOST_SMOOTHNESS)

    def _sweep(self, factor: int, passes: int, inertia: int, last: bool) -> None:
        kernels, self._sweeps = self._kernels(factor), self._sweeps + 1
        target = kernels.targets[self._sweeps % 2]
        if last:
            target = self._buffers.labels(target.shape)
        source = Source(self.labels, factor < self.factor, kernels.means)
        is_sparse = target.size > SPARSE_REGION * self._count
        sweep = Sweep(passes, self._smoothness(factor), inertia, is_sparse, target)
        cost_ns = target.size * (0.4 + 1.2 * passes)
        self._pyramid.threads.in_bands(partial(kernels.sweep, source, sweep), len(target), cost_ns)
        self.labels, self.factor, self._finished = target, factor, last
