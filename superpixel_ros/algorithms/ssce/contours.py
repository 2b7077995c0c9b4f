"""Canny's contours on a bilateral filter, and the robust luminance of Eq 11.

OpenCV's filters round differently from one CPU to the next and know no masks, so these are
integer kernels. They read *padded* luminance: uint16, with ABSENT all round and where it is masked.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.relief import shaded_luma
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import load_inside, store, store_inside
from superpixel_ros.kernels.lanes import WIDTH, Lanes, where

ABSENT = 1024  # so far above any grey that the bilateral filter gives it no weight
REACH = 28  # the bilateral weight is (REACH − the difference in grey) / 256, and at least zero
STRONG_SHARE = 0.7  # of all cells have a gradient below Canny's upper limit
USUAL_LIMIT = 50
SIMILAR = 16.0  # grey levels; the root of the paper's M_T
CLIFF = 2  # times that is a contour, though Canny misses it round a tiny target
FAINTEST = 12  # least upper limit; Sobel's response to a step of one grey level is 4

# What a cell is. WEAK ridges become CONTOUR or OPEN.
OPEN, CONTOUR, WEAK, HIDDEN = range(4)


class Surface(NamedTuple):
    """A level as SSCE sees it. Both arrays are uint8, and of the level's size."""

    luminance: np.ndarray
    kinds: np.ndarray  # OPEN, CONTOUR, or HIDDEN by the mask
    clutter: float = 1.0  # Canny's upper limit over its usual value

    @property
    def tolerance(self) -> float:
        """How many times wider limits on grey levels must be, lest noise shatter the regions."""
        return max(self.clutter - 1, 1.0)

    @property
    def similar(self) -> float:
        return SIMILAR * self.tolerance


def surface_of(level: Level, buffers: BufferPool) -> Surface:
    """Find a level's contours, and smooth what lies between them."""
    height, width = level.colour.shape[1:]
    shape = height + 2, width + 2 + WIDTH  # with room for a last, partly used set of lanes
    padded, smooth, gradients, ridges = buffers.array("ssce filters", (4, *shape), np.uint16)
    padded[:], smooth[:], gradients[:], ridges[:] = ABSENT, ABSENT, 0, OPEN
    valid = level.valid > 0 if level.valid.size else True
    np.copyto(padded[1:-1, 1 : width + 1], shaded_luma(level), where=valid)

    bilateral(padded, smooth)
    sobel(smooth, gradients)
    upper = upper_limit(gradients, padded)
    suppress_non_maxima(gradients, upper // 2, upper, ridges)
    stack = buffers.array("ssce stack", (height * width + 1,), np.int64)
    hysteresis(ridges.ravel(), shape[1], stack)

    luminance, kinds = buffers.array("ssce surface", (2, height, width), np.uint8)
    surface = Surface(luminance, kinds, upper / USUAL_LIMIT)
    trimmed_mean(padded, ridges, int(CLIFF * surface.similar), surface)
    return surface


def upper_limit(gradients: np.ndarray, padded: np.ndarray) -> int:
    stride = gradients.size // 2048 | 1
    some = np.sort(gradients.ravel()[::stride][padded.ravel()[::stride] != ABSENT]) >> 2
    return max(int(some[int(STRONG_SHARE * some.size)]) if some.size else 0, FAINTEST)


@inline
def neighbour(padded: np.ndarray, y: int, x: int, centre: Lanes) -> Lanes:
    """An absent cell counts as the centre, so the edge of a mask or frame is no contour."""
    value = load_inside(padded, (y, x))
    return where(value == ABSENT, centre, value)


@kernel
def bilateral(padded: np.ndarray, smooth: np.ndarray) -> None:
    """Move each cell towards its eight neighbours, by weights that fall with their difference."""
    for y in range(padded.shape[0] - 2):
        for x in range(0, padded.shape[1] - 2 - WIDTH, WIDTH):
            centre = load_inside(padded, (y + 1, x + 1))
            pull = centre * 0 + 256 * 8 + 128  # The offset keeps the shift below unsigned.
            for dy in range(3):
                for dx in range(3):
                    step = load_inside(padded, (y + dy, x + dx)) - centre
                    pull = where(abs(step) < REACH, pull - step * (abs(step) - REACH), pull)
            store_inside(smooth, (y + 1, x + 1), centre + (pull >> 8) - 8)


@kernel
def sobel(smooth: np.ndarray, gradients: np.ndarray) -> None:
    """Write 4 × magnitude + direction: 0 across, 1 down, 2 down right, 3 down left."""
    for y in range(smooth.shape[0] - 2):
        for x in range(0, smooth.shape[1] - 2 - WIDTH, WIDTH):
            centre = load_inside(smooth, (y + 1, x + 1))
            across = down = centre * 0
            for dy in range(3):
                for dx in range(3):
                    value = neighbour(smooth, y + dy, x + dx, centre)
                    across = across + value * ((dx - 1) * (1 + dy % 2))
                    down = down + value * ((dy - 1) * (1 + dx % 2))
            wide, high = abs(across), abs(down)
            direction = where(where(down < 0, across * -1, across) < 0, 3, 2)
            direction = where(high * 5 > wide * 2, direction, 0)
            direction = where(wide * 5 < high * 2, 1, direction)
            gradient = where(centre == ABSENT, 0, (wide + high) * 4 + direction)
            store_inside(gradients, (y + 1, x + 1), gradient)


@kernel
def suppress_non_maxima(gradients: np.ndarray, lower: int, upper: int, ridges: np.ndarray) -> None:
    """Mark the cells whose gradient is greatest along its own direction."""
    for y in range(1, gradients.shape[0] - 1):
        for x in range(1, gradients.shape[1] - 1 - WIDTH, WIDTH):
            gradient = load_inside(gradients, (y, x))
            magnitude = gradient >> 2
            kind = where(magnitude < lower, OPEN, where(magnitude < upper, WEAK, CONTOUR))
            for direction, (dy, dx) in enumerate(((0, 1), (1, 0), (1, 1), (1, -1))):
                before = load_inside(gradients, (y - dy, x - dx)) >> 2
                after = load_inside(gradients, (y + dy, x + dx)) >> 2
                beaten = ~(magnitude > before) | (magnitude < after)
                kind = where(((gradient & 3) == direction) & beaten, OPEN, kind)
            store_inside(ridges, (y, x), kind)


@kernel
def hysteresis(ridges: np.ndarray, stride: int, stack: np.ndarray) -> None:
    """Make a contour of every weak ridge that leads to one."""
    size = 0
    for cell, kind in enumerate(ridges):
        stack[np.uint64(size)] = cell
        size += kind == CONTOUR
    while size:
        size -= 1
        cell = stack[size]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                beside = np.uint64(cell + dy * stride + dx)
                if ridges[beside] == WEAK:
                    ridges[beside] = CONTOUR
                    stack[size] = beside
                    size += 1


@kernel
def trimmed_mean(padded: np.ndarray, ridges: np.ndarray, cliff: int, surface: Surface) -> None:
    """Average each 3×3 block without its two extremes, and close the gaps in contours.

    A cell on or beside a contour keeps its own value, as its block holds two surfaces.
    """
    height, width = surface.luminance.shape
    for y in range(height):
        for x in range(0, width, WIDTH):
            least = most = centre = load_inside(padded, (y + 1, x + 1))
            total, near_contour = centre * 0, centre == ABSENT
            contour = load_inside(ridges, (y + 1, x + 1)) == CONTOUR
            for dy in range(3):
                for dx in range(3):
                    value = neighbour(padded, y + dy, x + dx, centre)
                    total = total + value
                    least = where(value < least, value, least)
                    most = where(value > most, value, most)
                    on_ridge = load_inside(ridges, (y + dy, x + dx)) == CONTOUR
                    near_contour = near_contour | on_ridge
                    if (dy + dx) % 2:
                        contour = contour | (~on_ridge & (centre - value > cliff))
            total = total - least - most + 4
            mean = (total * 36 + (total >> 1)) >> 8  # a seventh
            store(surface.luminance, (y, x), where(near_contour | contour, centre, mean))
            kind = where(contour, CONTOUR, OPEN)
            store(surface.kinds, (y, x), where(centre == ABSENT, HIDDEN, kind))
