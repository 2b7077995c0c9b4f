"""Canny's contours on a bilateral filter, and the robust luminance of Eq 11.

OpenCV's filters round differently from one CPU to the next and know no masks, so these are
integer kernels. They read luminance as uint16, which is ABSENT in the padding and under the mask.
"""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.images.relief import shaded_luma
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.lane_memory import list_flagged, load_inside, store_inside
from superpixel_ros.kernels.lanes import WIDTH, Flags, Lanes, first, greater, lesser, where
from superpixel_ros.regions.labels import column_list
from superpixel_ros.regions.padding import fill_padding, inner, inner_shape, padded_shape

ABSENT = 1024  # so far above any grey that the bilateral filter gives it no weight
REACH = 28  # the bilateral weight is (REACH − the difference in grey) / 256, and at least zero
STRONG_SHARE = 0.7  # of all cells have a gradient below Canny's upper limit
USUAL_LIMIT = 50
SIMILAR = 16.0  # grey levels; the root of the paper's M_T
CLIFF = 2  # times that is a contour, though Canny misses it round a tiny target
FAINTEST = 12  # least upper limit; Sobel's response to a step of one grey level is 4
SAMPLES = 2048

# What a cell is. WEAK ridges become CONTOUR or OPEN.
OPEN, CONTOUR, WEAK, HIDDEN = range(4)


class Surface(NamedTuple):
    """A level as SSCE sees it. Both arrays are padded, and uint8."""

    luminance: np.ndarray
    kinds: np.ndarray  # OPEN, CONTOUR, or HIDDEN where it is masked and in the padding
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
    shape = padded_shape(*level.colour.shape[1:])
    padded, smooth, gradients, ridges = buffers.array("ssce filters", (4, *shape), np.uint16)
    padded[:], luma = ABSENT, shaded_luma(level)
    inner(padded)[:] = np.where(level.valid, luma, np.uint16(ABSENT)) if level.valid.size else luma
    bilateral(padded, smooth)
    sobel(smooth, gradients)
    stride = padded.size // SAMPLES | 1
    sample = gradients.ravel()[::stride][padded.ravel()[::stride] != ABSENT] >> 2
    rank = int(STRONG_SHARE * len(sample))
    upper = max(int(np.partition(sample, rank)[rank]) if len(sample) else 0, FAINTEST)
    suppress_non_maxima(gradients, upper // 2, upper, ridges)
    stack = buffers.array("ssce stack", (ridges.size,), np.int64)
    hysteresis(ridges, column_list(shape[1]), stack)

    luminance, kinds = buffers.array("ssce surface", (2, *shape), np.uint8)
    surface = Surface(luminance, kinds, upper / USUAL_LIMIT)
    trimmed_mean(padded, ridges, int(CLIFF * surface.similar), luminance, kinds)
    return surface


@inline
def neighbour(padded: np.ndarray, y: int, x: int, centre: Lanes) -> Lanes:
    """An absent cell counts as the centre, so the edge of a mask or frame is no contour."""
    value = load_inside(padded, (y, x))
    return where(value == ABSENT, centre, value)


@kernel
def bilateral(padded: np.ndarray, smooth: np.ndarray) -> None:
    """Move each cell towards its eight neighbours, by weights that fall with their difference."""
    height, width = inner_shape(padded)
    fill_padding(smooth, ABSENT)
    for y in range(height):
        for x in range(0, width, WIDTH):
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
    height, width = inner_shape(smooth)
    fill_padding(gradients, 0)
    for y in range(height):
        for x in range(0, width, WIDTH):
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
    height, width = inner_shape(gradients)
    fill_padding(ridges, OPEN)
    for y in range(1, height + 1):
        for x in range(1, width + 1, WIDTH):
            gradient = load_inside(gradients, (y, x))
            magnitude = gradient >> 2
            kind = where(magnitude < lower, OPEN, where(magnitude < upper, WEAK, CONTOUR))
            for direction, (dy, dx) in enumerate(((0, 1), (1, 0), (1, 1), (1, -1))):
                before = load_inside(gradients, (y - dy, x - dx)) >> 2
                after = load_inside(gradients, (y + dy, x + dx)) >> 2
                beaten = ~(magnitude > before) | (magnitude < after)
                kind = where(((gradient & 3) == direction) & beaten, OPEN, kind)
            store_inside(ridges, (y, x), kind)


@inline
def near_contour(ridges: np.ndarray, y: int, x: int) -> Flags:
    """Flag the cells that are on or beside a contour."""
    near = first(0)
    for dy in range(3):
        for dx in range(3):
            near = near | (load_inside(ridges, (y - 1 + dy, x - 1 + dx)) == CONTOUR)
    return near


@kernel
def hysteresis(ridges: np.ndarray, columns: np.ndarray, stack: np.ndarray) -> None:
    """Make a contour of every weak ridge that leads to one."""
    height, width = inner_shape(ridges)
    cells, stride, size = ridges.flat, ridges.shape[1], 0
    for y in range(1, height + 1):
        count = 0
        for x in range(1, width + 1, WIDTH):
            touches = (load_inside(ridges, (y, x)) == WEAK) & near_contour(ridges, y, x)
            count += list_flagged(columns, (count,), touches, x)
        for x in columns[:count]:
            ridges[y, x], stack[size], size = CONTOUR, y * stride + x, size + 1
    while size:
        size -= 1
        cell = stack[size]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                beside = np.uint64(cell + dy * stride + dx)
                if cells[beside] == WEAK:
                    cells[beside] = CONTOUR
                    stack[size] = beside
                    size += 1


@kernel
def trimmed_mean(
    padded: np.ndarray, ridges: np.ndarray, cliff: int, luminance: np.ndarray, kinds: np.ndarray
) -> None:
    """Average each 3×3 block without its two extremes, and close the gaps in contours.

    A cell on or beside a contour keeps its own value, as its block holds two surfaces.
    """
    height, width = inner_shape(padded)
    fill_padding(luminance, 0)
    fill_padding(kinds, HIDDEN)
    for y in range(height):
        for x in range(0, width, WIDTH):
            place = y + 1, x + 1
            least = most = centre = load_inside(padded, place)
            total, contour = centre * 0, load_inside(ridges, place) == CONTOUR
            for dy in range(3):
                for dx in range(3):
                    value = neighbour(padded, y + dy, x + dx, centre)
                    total, least, most = total + value, lesser(value, least), greater(value, most)
                    if (dy + dx) % 2:
                        on_ridge = load_inside(ridges, (y + dy, x + dx)) == CONTOUR
                        contour = contour | (~on_ridge & (centre - value > cliff))
            total = total - least - most + 4
            mean = (total * 36 + (total >> 1)) >> 8  # a seventh
            keeps_value = contour | near_contour(ridges, y + 1, x + 1) | (centre == ABSENT)
            store_inside(luminance, place, where(keeps_value, centre, mean))
            kind = where(contour, CONTOUR, OPEN)
            store_inside(kinds, place, where(centre == ABSENT, HIDDEN, kind))
