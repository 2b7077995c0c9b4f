"""YUV frames, read where they lie: as luma and chroma for the pyramid, or as BGR."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.buffers import CACHE_LINE
from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_memory import Triple, prefetch_at
from superpixel_ros.kernels.lanes import Lanes, clipped, greater
from superpixel_ros.kernels.wide_lanes import WIDTH, load_pairs, load_quads, store_pixel_pairs

YUYV, UYVY, NV12, NV21, NV24 = range(5)
NEUTRAL = 128  # the chroma of grey
BITS = 6
HEADROOM = 320  # grey levels added, so that no colour is negative before it is clipped


class Matrix(NamedTuple):
    """BT.601: the luma of black, and what each sample adds to a colour, in 64ths."""

    black: int
    twice_luma: int
    blue_cb: int
    green_cb: int
    green_cr: int
    red_cr: int


MATRICES = {
    "limited": Matrix(16, 149, 129, -25, -52, 102),
    "full": Matrix(0, 128, 113, -22, -46, 90),
}


class Yuv(NamedTuple):
    """A frame's rows of bytes. Where luma and chroma alternate, both arrays are the same."""

    luma: np.ndarray
    chroma: np.ndarray
    packing: int
    shape: tuple[int, int, int]  # as BGR


def as_yuv(image: np.ndarray, packing: int) -> Yuv:
    """Find the planes in an array as `encodings.view` returns it."""
    rows, width = read_only(image).reshape(len(image), -1), image.shape[1]
    if packing in (YUYV, UYVY):
        return Yuv(rows, rows, packing, (len(rows), width, 3))
    height, chroma_width = len(rows) // 3, 2 * width
    if packing != NV24:
        height, chroma_width = 2 * height, width
    return Yuv(rows[:height], rows[height:].reshape(-1, chroma_width), packing, (height, width, 3))


def yuv_to_bgr(frame: Yuv, yuv_range: str) -> np.ndarray:
    bgr = np.empty(frame.shape, np.uint8)
    convert(frame, MATRICES[yuv_range], bgr.reshape(len(bgr), -1))
    return bgr


@inline
def load_yuv(frame: Yuv, y: int, x: int) -> tuple[Triple, Triple]:
    """Return Y, Cb and Cr of the even and of the odd pixels, from an even column on."""
    if frame.packing == YUYV:
        even, cb, odd, cr = load_quads(frame.luma, (y, 2 * x))
    elif frame.packing == UYVY:
        cb, even, cr, odd = load_quads(frame.luma, (y, 2 * x))
    else:
        even, odd = load_pairs(frame.luma, (y, x))
        if frame.packing == NV24:
            cb, cr, odd_cb, odd_cr = load_quads(frame.chroma, (y, 2 * x))
            return (even, cb, cr), (odd, odd_cb, odd_cr)
        cb, cr = load_pairs(frame.chroma, (y >> 1, x))
        if frame.packing == NV21:
            cb, cr = cr, cb
    return (even, cb, cr), (odd, cb, cr)


@inline
def prefetch_yuv(frame: Yuv, y: int, x: int) -> None:
    if frame.packing <= UYVY:
        for ahead in range(0, 4 * WIDTH, CACHE_LINE):
            prefetch_at(frame.luma, (y, 2 * x + ahead))
    else:
        prefetch_at(frame.luma, (y, x))
        prefetch_at(frame.chroma, (y >> 1, x))


@kernel
def convert(frame: Yuv, matrix: Matrix, rows: np.ndarray) -> None:
    for y in range(frame.shape[0]):
        convert_row(frame, matrix, y, rows[y])


@inline
def convert_row(frame: Yuv, matrix: Matrix, y: int, row: np.ndarray) -> None:
    for x in range(0, frame.shape[1], 2 * WIDTH):
        prefetch_yuv(frame, y + 2, x)
        even, odd = load_yuv(frame, y, x)
        tint = odd_tint = tint_of(even, matrix)
        if frame.packing == NV24:
            odd_tint = tint_of(odd, matrix)
        store_pixel_pairs(
            row, (3 * x,), tinted(even[0], tint, matrix), tinted(odd[0], odd_tint, matrix)
        )


@inline
def tint_of(yuv: Triple, matrix: Matrix) -> Triple:
    """Return what chroma adds to blue, green and red, in 64ths, and half a level to round them."""
    cb, cr, half = yuv[1] - NEUTRAL, yuv[2] - NEUTRAL, (2 * HEADROOM + 1) << (BITS - 1)
    green = cb * matrix.green_cb + cr * matrix.green_cr
    return cb * matrix.blue_cb + half, green + half, cr * matrix.red_cr + half


@inline
def tinted(luma: Lanes, tint: Triple, matrix: Matrix) -> Triple:
    grey = (greater(luma - matrix.black, 0) * matrix.twice_luma) >> 1
    return to_byte(grey + tint[0]), to_byte(grey + tint[1]), to_byte(grey + tint[2])


@inline
def to_byte(fixed: Lanes) -> Lanes:
    return clipped((fixed >> BITS) - HEADROOM, 0, 255)
