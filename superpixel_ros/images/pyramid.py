"""A frame as luma, chroma and, with depth, relief: at full size, half size and so on."""

import math
from functools import partial

import numpy as np

from superpixel_ros.images.halving import halve
from superpixel_ros.images.level import COLOUR_PLANES, MOST_PLANES, Level
from superpixel_ros.images.luma_chroma import split_colours, split_yuv
from superpixel_ros.images.projection import row_scales
from superpixel_ros.images.relief import fill_relief
from superpixel_ros.images.ridges import keep_ridges, strengthen_ridges
from superpixel_ros.images.yuv import Yuv
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import read_only
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.options import Options

ALL_VALID = np.empty((0, 0), np.uint8)


class Pyramid:
    """Makes each level when it is first asked for. Masked pixels leave no trace in any.

    `pixels` is uint8, grey or with three channels, or YUV. The levels live in borrowed
    buffers, so the next frame overwrites them.
    """

    def __init__(
        self,
        pixels: np.ndarray | Yuv,
        rgb: bool,
        valid: np.ndarray | None,
        options: Options,
        buffers: BufferPool | None = None,
        threads: ThreadPool | None = None,
        depth: np.ndarray | None = None,
    ) -> None:
        self.height, self.width = pixels.shape[:2]
        self.buffers, self.threads = buffers or BufferPool(), threads or ThreadPool()
        self.threads.expect(self.height * self.width)
        self._options = options
        self._valid, self._depth, self.is_masked = valid, depth, valid is not None
        self._split = (
            partial(split_yuv, pixels)
            if isinstance(pixels, Yuv)
            else partial(split_colours, read_only(pixels).reshape(self.height, -1), rgb)
        )
        self._levels: dict[int, Level] = {}

    def shape(self, factor: int) -> tuple[int, int]:
        """Return a level's height and width, without making it."""
        return -(-self.height // factor), -(-self.width // factor)

    def level(self, factor: int) -> Level:
        """Return the level whose cells are `factor` pixels wide, a power of two."""
        widest = self._options.line_width
        if factor not in self._levels:
            if widest and factor > 1:  # Ridges reach across bands, so levels are made one by one.
                self.level(factor // 2)
            elif self._depth is not None and factor > 1:
                self.level(1)
            missing = [2**power for power in range(len(self._levels), factor.bit_length())]
            self._levels |= {each: self._blank(each) for each in missing}
            cost_ns = 0.7 * math.prod(self.shape(missing[0]))
            self.threads.in_bands(partial(self._fill, missing), self.shape(factor)[0], cost_ns)
            if missing[0] == 1 and self._depth is not None:
                full, regions = self._levels[1], self._options.n_segments
                fill_relief(self._depth, self._valid, full, regions, self.buffers, self.threads)
            if widest and factor == 1:
                strengthen_ridges(self._levels[1], widest, self.buffers, self.threads)
            elif widest:
                fine, coarse = self._levels[factor // 2], self._levels[factor]
                keep_ridges(fine, coarse, self.buffers, self.threads)
        return self._levels[factor]

    def _fill(self, factors: list[int], top: int, bottom: int) -> None:
        """Make the part of each level that lies under these rows of the last one."""
        for factor in factors:
            level, scale = self._levels[factor], factors[-1] // factor
            start, end = top * scale, min(bottom * scale, level.colour.shape[1])
            if factor > 1:
                halve(self._levels[factor // 2][:2], level[:2], start, end)
                continue
            if self._valid is not None:
                level.valid[start:end] = self._valid[start:end]
            self._split(level.valid, level.colour, start, end)

    def _blank(self, factor: int) -> Level:
        shape, array = self.shape(factor), self.buffers.array
        planes = COLOUR_PLANES if self._depth is None else MOST_PLANES
        return Level(
            array(("colour", factor), (planes, *shape), np.uint8),
            array(("valid", factor), shape, np.uint8) if self._valid is not None else ALL_VALID,
            row_scales(self.height, self.width, factor, self._options),
            self._options.projection == "equirectangular",
            factor,
        )
