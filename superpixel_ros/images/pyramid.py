"""A frame as luma, chroma and, with depth, relief: at full size, half size and so on."""

import math
from functools import partial

import numpy as np

from superpixel_ros.images.halving import halve
from superpixel_ros.images.level import COLOUR_PLANES, MOST_PLANES, Level
from superpixel_ros.images.projection import row_scales
from superpixel_ros.images.relief import fill_relief
from superpixel_ros.images.ridges import keep_ridges, strengthen_ridges
from superpixel_ros.images.yuv import NEUTRAL, Yuv, load_yuv
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import load, load_triples, store
from superpixel_ros.kernels.lanes import WIDTH, Lanes, where
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.options import Options

ALL_VALID = np.empty((0, 0), np.uint8)
PIVOT = 160  # the luma below which chroma is raised, and above which it is lowered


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
        self._valid, self._depth = valid, depth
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
            missing = [2**power for power in range(len(self._levels), factor.bit_length())]
            self._levels |= {each: self._blank(each) for each in missing}
            if missing[0] == 1 and self._depth is not None:
                full, regions = self._levels[1], self._options.n_segments
                fill_relief(self._depth, self._valid, full, regions, self.buffers, self.threads)
            cost_ns = 0.7 * math.prod(self.shape(missing[0]))
            self.threads.in_bands(partial(self._fill, missing), self.shape(factor)[0], cost_ns)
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


@kernel
def split_colours(
    rows: np.ndarray, rgb: bool, valid: np.ndarray, colour: np.ndarray, top: int, bottom: int
) -> None:
    """Convert to BT.601 luma and chroma, in fixed point."""
    width = colour.shape[2]
    for y in range(top, bottom):
        for x in range(0, width, WIDTH):
            if rows.shape[1] == width:
                blue = green = red = load(rows, (y, x))
            else:
                blue, green, red = load_triples(rows, (y, 3 * x))
                if rgb:
                    blue, red = red, blue
            luma = (blue * 29 + green * 150 + red * 77 + 128) >> 8
            blue, green, red = lifted(blue), lifted(green), lifted(red)
            cb = (blue * 128 - green * 85 - red * 43 + (NEUTRAL * 256 + 127)) >> 8
            cr = (red * 128 - green * 107 - blue * 21 + (NEUTRAL * 256 + 127)) >> 8
            store_cells(colour, valid, y, x, (luma, cb, cr))


@kernel
def split_yuv(frame: Yuv, valid: np.ndarray, colour: np.ndarray, top: int, bottom: int) -> None:
    """Keep the frame's own luma, whatever its range: stretching it would clip both ends."""
    for y in range(top, bottom):
        for x in range(0, colour.shape[2], WIDTH):
            luma, cb, cr = load_yuv(frame, y, x)
            cells = luma, lifted_chroma(cb, luma), lifted_chroma(cr, luma)
            store_cells(colour, valid, y, x, cells)


@inline
def store_cells(colour: np.ndarray, valid: np.ndarray, y: int, x: int, cells: tuple) -> None:
    """Masked pixels become black."""
    luma, cb, cr = cells
    if valid.size:
        counts = load(valid, (y, x)) != 0
        luma = where(counts, luma, 0)
        cb, cr = where(counts, cb, NEUTRAL), where(counts, cr, NEUTRAL)
    store(colour, (0, y, x), luma)
    store(colour, (1, y, x), cb)
    store(colour, (2, y, x), cr)


@inline
def lifted_chroma(chroma: Lanes, luma: Lanes) -> Lanes:
    """Do to chroma what `lifted` does. The gain fades with saturation, so that nothing clips."""
    hue = chroma - NEUTRAL
    room = ((hue * (abs(hue) * -1 + NEUTRAL) + 4096) >> 6) - 64  # 2 × hue near grey
    return chroma + ((room * (luma * -1 + PIVOT) + 16384 + 256) >> 9) - 32


@inline
def lifted(value: Lanes) -> Lanes:
    """Brighten the shadows, so that a difference of hue counts in them as it does in the light."""
    return value + (value * (value * -1 + 255) >> 9)
