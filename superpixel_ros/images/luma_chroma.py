"""The planes of the full-size level, from grey, colour or YUV pixels. Masked ones become black."""

import numpy as np

from superpixel_ros.images.halving import halve_rows, has_gaps
from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.images.yuv import NEUTRAL, NV24, Yuv, load_yuv, prefetch_yuv
from superpixel_ros.kernels.buffers import CACHE_LINE
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import Triple, prefetch_at, store_pairs
from superpixel_ros.kernels.lanes import Lanes, any_of, where
from superpixel_ros.kernels.wide_lanes import WIDTH, load_pairs, load_pixel_pairs

PIVOT = 160  # the luma below which chroma is raised, and above which it is lowered


@kernel
def split_colours(
    rgb: bool, level: Level, half: Level, rows: np.ndarray, halves: bool, top: int, bottom: int
) -> None:
    """Fill these rows of `level` and, if it `halves`, what they make of the next."""
    width = level.colour.shape[2]
    for y in range(top, bottom):
        for x in range(0, width, 2 * WIDTH):
            if rows.shape[1] == width:
                grey, odd_grey = load_pairs(rows, (y, x))
                neutral = grey * 0 + NEUTRAL
                even, odd = (grey, neutral, neutral), (odd_grey, neutral, neutral)
            else:
                for ahead in range(0, 6 * WIDTH, CACHE_LINE):
                    prefetch_at(rows, (y + 2, 3 * x + ahead))
                even, odd = load_pixel_pairs(rows, (y, 3 * x))
                if rgb:
                    even, odd = even[::-1], odd[::-1]
                even, odd = from_bgr(even), from_bgr(odd)
            store_cells(level, y, x, even, odd)
        if halves:
            halve_while_cached(level, half, y)


@inline
def halve_while_cached(level: Level, half: Level, y: int) -> None:
    if y & 1 or y + 1 == level.colour.shape[1]:
        halve_rows(level, half, COLOUR_PLANES, y >> 1, (y >> 1) + 1)


@inline
def from_bgr(bgr: Triple) -> Triple:
    """Return BT.601 luma and chroma, in fixed point."""
    blue, green, red = bgr
    luma = (blue * 29 + green * 150 + red * 77 + 128) >> 8
    blue, red = lifted(blue) - lifted(green), lifted(red) - lifted(green)
    cb = (blue * 128 - red * 43 + (NEUTRAL * 256 + 127)) >> 8
    return luma, cb, (red * 128 - blue * 21 + (NEUTRAL * 256 + 127)) >> 8


@inline
def lifted(value: Lanes) -> Lanes:
    """Brighten the shadows, so that a difference of hue counts in them as it does in the light."""
    return value + (value * (value * -1 + 255) >> 9)


@kernel
def split_yuv(level: Level, half: Level, frame: Yuv, halves: bool, top: int, bottom: int) -> None:
    """Keep the frame's own luma, whatever its range: stretching it would clip both ends."""
    for y in range(top, bottom):
        for x in range(0, level.colour.shape[2], 2 * WIDTH):
            prefetch_yuv(frame, y + 2, x)
            even, odd = load_yuv(frame, y, x)
            luma, odd_luma = even[0], odd[0]
            if frame.packing == NV24:
                cb, cr = lifted_chroma(even[1], luma), lifted_chroma(even[2], luma)
                odd_cb, odd_cr = lifted_chroma(odd[1], odd_luma), lifted_chroma(odd[2], odd_luma)
            else:
                shared = luma + odd_luma >> 1
                cb = odd_cb = lifted_chroma(even[1], shared)
                cr = odd_cr = lifted_chroma(even[2], shared)
            store_cells(level, y, x, (luma, cb, cr), (odd_luma, odd_cb, odd_cr))
        if halves:
            halve_while_cached(level, half, y)


@inline
def lifted_chroma(chroma: Lanes, luma: Lanes) -> Lanes:
    """Do to chroma what `lifted` does. The gain fades with saturation, so that nothing clips."""
    hue = chroma - NEUTRAL
    room = ((hue * (abs(hue) * -1 + NEUTRAL) + 4096) >> 6) - 64  # 2 × hue near grey
    return chroma + ((room * (luma * -1 + PIVOT) + 16384 + 256) >> 9) - 32


@inline
def store_cells(level: Level, y: int, x: int, even: Triple, odd: Triple) -> None:
    colour, valid = level.colour, level.valid
    if has_gaps(level, y):
        prefetch_at(valid, (y + 1, x))
        has_even, has_odd = load_pairs(valid, (y, x))
        if any_of((has_even == 0) | (has_odd == 0)):
            black = has_even * 0, has_even * 0 + NEUTRAL, has_even * 0 + NEUTRAL
            even, odd = where(has_even == 0, black, even), where(has_odd == 0, black, odd)
    store_pairs(colour, (0, y, x), even[0], odd[0])
    store_pairs(colour, (1, y, x), even[1], odd[1])
    store_pairs(colour, (2, y, x), even[2], odd[2])
    for plane in range(3):
        prefetch_at(colour, (plane, y + 2, x))
