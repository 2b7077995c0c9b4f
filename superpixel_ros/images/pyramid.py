"""A frame as luma, chroma and perhaps a fourth plane: at full size, half size and so on."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from superpixel_ros.images.halving import halve
from superpixel_ros.images.level import COLOUR_PLANES, MOST_PLANES, UNKNOWN_ROWS, Level
from superpixel_ros.images.luma_chroma import split_colours, split_yuv
from superpixel_ros.images.projection import row_scales
from superpixel_ros.images.relief import SMOOTH, fill_relief
from superpixel_ros.images.ridges import keep_ridges, strengthen_ridges
from superpixel_ros.images.yuv import Yuv
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import bind, read_only
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.settings.options import Options

ALL_VALID = np.empty((0, 0), np.uint8)


class Pyramid:
    """Makes each level when it is first asked for. Masked pixels leave no trace in any.

    `pixels` is uint8, grey or with three channels, or YUV. `valid` and `whole_rows` are as in
    `Level`. The fourth plane holds the relief of `depth`, the `band`, or their sum about SMOOTH.
    The levels live in borrowed buffers, so the next frame overwrites them.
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
        whole_rows: np.ndarray = UNKNOWN_ROWS,
        band: np.ndarray | None = None,
    ) -> None:
        self.height, self.width = pixels.shape[:2]
        self.buffers, self.threads = buffers or BufferPool(), threads or ThreadPool()
        self.threads.expect(self.height * self.width)
        self._options, self._whole_rows, self._band = options, whole_rows, band
        self._valid, self._depth, self.is_masked = valid, depth, valid is not None
        if not isinstance(pixels, Yuv):
            pixels = np.ascontiguousarray(pixels, np.uint8).reshape(self.height, -1)
        self._pixels, self._rgb = pixels, rgb
        self.planes = COLOUR_PLANES if depth is None and band is None else MOST_PLANES
        self._coarsest = 0
        self.mean_gradient: float | None = None  # once refinement has measured it
        view = options.projection, options.vertical_fov_deg
        self.layout = self.height, self.width, self.planes, self.is_masked, view
        bound = self.layout, type(pixels), rgb, id(valid), id(whole_rows)
        self._levels: dict[int, Level] = self.buffers.kept("levels", bound, dict)
        self._kernels: dict[int, Callable[..., None]] = self.buffers.kept("fills", bound, dict)

    def shape(self, factor: int) -> tuple[int, int]:
        """Return a level's height and width, without making it."""
        return -(-self.height // factor), -(-self.width // factor)

    def level(self, factor: int) -> Level:
        """Return the level whose cells are `factor` pixels wide, a power of two."""
        if factor > self._coarsest:
            self._make(factor)
        return self._levels[factor]

    def _make(self, factor: int) -> None:
        widest = self._options.line_width
        if widest and factor > 1:  # Ridges reach across bands, so levels are made one by one.
            self.level(factor // 2)
        elif self.planes == MOST_PLANES and factor > 1:
            self.level(1)
        finest, self._coarsest = 2 * self._coarsest or 1, factor
        if factor not in self._kernels:
            self._bind(factor)
        cost_ns = 0.6 * self.height * self.width / (finest * finest)
        rows = len(self._levels[factor].row_scale)
        self.threads.in_bands(partial(self._fill, finest, factor), rows, cost_ns)
        if finest == 1 and self.planes == MOST_PLANES:
            self._fill_fourth(self._levels[1])
        if widest and factor == 1:
            strengthen_ridges(self._levels[1], widest, self.buffers, self.threads)
        elif widest:
            keep_ridges(self._levels[factor // 2], self._levels[factor], self.buffers, self.threads)

    def _bind(self, factor: int) -> None:
        """Lay out the levels up to this one, each with the kernel that fills it."""
        levels, kernels, pixels = self._levels, self._kernels, self._pixels
        if not kernels:
            full, half = levels[1], levels[2] = self._blank(1), self._blank(2)
            if isinstance(pixels, Yuv):
                kernels[1] = bind(split_yuv, full, half, like=(pixels, True, 0, 0))
            else:
                like = read_only(pixels), True, 0, 0
                kernels[1] = bind(split_colours, self._rgb, full, half, like=like)
        for coarser in (2**power for power in range(len(kernels), factor.bit_length())):
            levels[coarser] = levels.get(coarser) or self._blank(coarser)
            kernels[coarser] = bind(halve, levels[coarser // 2], levels[coarser], like=(0, 0))

    def _fill(self, factor: int, coarsest: int, top: int, bottom: int) -> None:
        """From `factor` on, make the part of each level under these rows of the coarsest."""
        if factor == 1:
            rows = top * coarsest, min(bottom * coarsest, self.height)
            self._kernels[1](self._pixels, coarsest > 1, *rows)
            factor = 4
        while factor <= coarsest:
            scale = coarsest // factor
            self._kernels[factor](top * scale, min(bottom * scale, -(-self.height // factor)))
            factor *= 2

    def _fill_fourth(self, full: Level) -> None:
        plane, regions = full.colour[COLOUR_PLANES], self._options.n_segments
        if self._depth is None:
            plane[:] = SMOOTH
        else:
            fill_relief(self._depth, full, regions, self.buffers, self.threads)
        if self._band is not None:
            cv2.addWeighted(plane, 1, self._band, 1, -SMOOTH, plane)

    def _blank(self, factor: int) -> Level:
        shape, array = self.shape(factor), self.buffers.array
        valid, whole_rows = self._valid, self._whole_rows  # The full size takes the frame's own.
        if valid is not None and factor > 1:
            valid = array(("valid", factor), shape, np.uint8)
            whole_rows = array(("whole rows", factor), shape[:1], bool)
        return Level(
            array(("colour", factor), (self.planes, *shape), np.uint8),
            ALL_VALID if valid is None else valid,
            row_scales(self.height, self.width, factor, self._options),
            self._options.projection == "equirectangular",
            factor,
            whole_rows,
        )
