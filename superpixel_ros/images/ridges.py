"""Keep thin bright and dark structures, such as lines and cables, in sight at every level.

A thin line holds few pixels, so it gains a region only if its contrast is high. And halving drops
a line that is one cell wide, or leaves it in dashes.
"""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.margins import with_margin
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load, load_pairs, store
from superpixel_ros.kernels.lanes import WIDTH, Lanes, any_of, where
from superpixel_ros.kernels.threads import ThreadPool

# Each grey level of contrast from FAINTEST to STRONGEST adds GAIN levels to a line. Dark ones start
# later, since seams and shadows between other things would take the regions.
BRIGHT_FAINTEST, BRIGHT_STRONGEST, BRIGHT_GAIN = 3, 13, 10
DARK_FAINTEST, DARK_STRONGEST, DARK_GAIN = 8, 18, 8
KEPT_CONTRAST = 60  # grey levels, once strengthened; a cell that stands out so speaks for its block


class Padded(NamedTuple):
    """A level's luma and `valid`, with margins."""

    luma: np.ndarray
    valid: np.ndarray  # 0 × 0 without a mask


def padded(level: Level, margin: int, buffers: BufferPool) -> Padded:
    height, width = level.colour.shape[1:]
    shape = 2, height + 2 * margin, width + 2 * margin
    luma, valid = buffers.array(("padded", level.factor, margin), shape, np.uint8)
    return Padded(
        with_margin(level.colour[0], margin, level.wraps, luma),
        with_margin(level.valid, margin, level.wraps, valid) if level.valid.size else level.valid,
    )


def strengthen_ridges(level: Level, widest: int, buffers: BufferPool, threads: ThreadPool) -> None:
    """Add the white top-hat to a level's luma and take the black one away, both with a cap."""
    reach = (widest + 1) // 2
    square, margin = np.ones((2 * reach + 1,) * 2, np.uint8), 2 * reach
    source = padded(level, margin + 1, buffers)
    height, width = level.colour.shape[1:]

    def band(top: int, bottom: int) -> None:
        shape = 3, bottom - top + 2 * margin, width + 2 * margin
        planes = buffers.array(("top-hats", top), shape, np.uint8)
        smooth, opened, closed = planes
        blur(source, top, smooth)
        for target, operation, neutral in (
            (opened, cv2.MORPH_OPEN, 255),
            (closed, cv2.MORPH_CLOSE, 0),
        ):
            if level.valid.size:
                smooth[source.valid[top + 1 :, 1:-1][: len(smooth)] == 0] = neutral
            cv2.morphologyEx(smooth, operation, square, dst=target)
        add_top_hats(planes, margin, level, top, bottom)

    threads.in_bands(band, height, cost_ns=1.0 * height * width)


def keep_ridges(fine: Level, coarse: Level, buffers: BufferPool, threads: ThreadPool) -> None:
    """Give each coarse cell the colour of a ridge one cell wide, if its block holds one."""
    source = padded(fine, 1, buffers)
    contrasts = buffers.array(("ridges", fine.factor), fine.colour.shape[1:], np.uint8)

    def band(top: int, bottom: int) -> None:
        measure_ridges(source, contrasts, 2 * top, min(2 * bottom, len(contrasts)))
        take_ridges(contrasts, fine.colour, coarse.colour, top, bottom)

    threads.in_bands(band, coarse.colour.shape[1], cost_ns=0.3 * contrasts.size)


@inline
def neighbour(source: Padded, y: int, x: int, centre: Lanes) -> Lanes:
    """A masked cell counts as the centre, so that nothing stands out against it."""
    value = load(source.luma, (y, x))
    return where(load(source.valid, (y, x)) != 0, value, centre) if source.valid.size else value


@inline
def lesser(one: Lanes, other: Lanes) -> Lanes:
    return where(one < other, one, other)


@inline
def greater(one: Lanes, other: Lanes) -> Lanes:
    return where(one > other, one, other)


@kernel
def blur(source: Padded, top: int, smooth: np.ndarray) -> None:
    """Apply a 3 × 3 binomial filter. OpenCV's knows no mask, and may round otherwise on ARM."""
    for row in range(len(smooth)):
        for x in range(0, smooth.shape[1], WIDTH):
            centre = load(source.luma, (top + row + 1, x + 1))
            total = centre * 0 + 8
            for dy in range(3):
                for dx in range(3):
                    value = neighbour(source, top + row + dy, x + dx, centre)
                    total = total + value * ((1 + dy % 2) * (1 + dx % 2))
            store(smooth, (row, x), total >> 4)


@kernel
def add_top_hats(planes: np.ndarray, margin: int, level: Level, top: int, bottom: int) -> None:
    """A cell must stand out both as it is and blurred: one keeps lines thin, one ignores noise."""
    colour, valid = level.colour, level.valid
    for y in range(top, bottom):
        row = y - top + margin
        for x in range(0, colour.shape[2], WIDTH):
            luma, smooth = load(colour, (0, y, x)), load(planes, (0, row, x + margin))
            bright = lesser(luma, smooth) - load(planes, (1, row, x + margin))
            dark = load(planes, (2, row, x + margin)) - greater(luma, smooth)
            bright = lesser(greater(bright, BRIGHT_FAINTEST), BRIGHT_STRONGEST) - BRIGHT_FAINTEST
            dark = lesser(greater(dark, DARK_FAINTEST), DARK_STRONGEST) - DARK_FAINTEST
            luma = lesser(greater(luma + bright * BRIGHT_GAIN - dark * DARK_GAIN, 0), 255)
            if valid.size:
                luma = where(load(valid, (y, x)) != 0, luma, 0)
            store(colour, (0, y, x), luma)


@kernel
def measure_ridges(source: Padded, contrasts: np.ndarray, top: int, bottom: int) -> None:
    """Write how far each cell lies above, or below, both its neighbours in a row or a column."""
    for y in range(top, bottom):
        for x in range(0, contrasts.shape[1], WIDTH):
            centre = load(source.luma, (y + 1, x + 1))
            contrast = centre * 0
            for dy, dx in ((0, 1), (1, 0)):
                before = neighbour(source, y + 1 - dy, x + 1 - dx, centre)
                after = neighbour(source, y + 1 + dy, x + 1 + dx, centre)
                contrast = greater(contrast, centre - greater(before, after))
                contrast = greater(contrast, lesser(before, after) - centre)
            if source.valid.size:
                contrast = where(load(source.valid, (y + 1, x + 1)) != 0, contrast, 0)
            store(contrasts, (y, x), contrast)


@kernel
def take_ridges(
    contrasts: np.ndarray, fine: np.ndarray, coarse: np.ndarray, top: int, bottom: int
) -> None:
    for y in range(top, bottom):
        upper, lower = 2 * y, min(2 * y + 1, len(contrasts) - 1)
        for x in range(0, coarse.shape[2], WIDTH):
            a, b = load_pairs(contrasts, (upper, 2 * x))
            c, d = load_pairs(contrasts, (lower, 2 * x))
            most = greater(greater(a, b), greater(c, d))
            is_ridge = ~(most < KEPT_CONTRAST)
            for plane in range(len(coarse) if any_of(is_ridge) else 0):
                at_a, at_b = load_pairs(fine, (plane, upper, 2 * x))
                at_c, at_d = load_pairs(fine, (plane, lower, 2 * x))
                value = where(a == most, at_a, where(b == most, at_b, where(c == most, at_c, at_d)))
                store(coarse, (plane, y, x), where(is_ridge, value, load(coarse, (plane, y, x))))
