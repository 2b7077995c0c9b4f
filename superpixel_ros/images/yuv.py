"""YUV frames, read where they lie: as luma and chroma for the pyramid, or as BGR."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only
from superpixel_ros.kernels.lane_colours import repeat_pairs, store_triples
from superpixel_ros.kernels.lane_memory import load, load_pairs
from superpixel_ros.kernels.lanes import WIDTH, Lanes, where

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
def load_yuv(frame: Yuv, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return Y, Cb and Cr of the pixels from an even column on."""
    if frame.packing == NV24:
        cb, cr = load_pairs(frame.chroma, (y, 2 * x))
        return load(frame.luma, (y, x)), cb, cr
    if frame.packing == YUYV:
        luma, chroma = load_pairs(frame.luma, (y, 2 * x))
    elif frame.packing == UYVY:
        chroma, luma = load_pairs(frame.luma, (y, 2 * x))
    else:
        luma, chroma = load(frame.luma, (y, x)), load(frame.chroma, (y >> 1, x))
    cb, cr = repeat_pairs(chroma)
    return (luma, cr, cb) if frame.packing == NV21 else (luma, cb, cr)


@kernel
def convert(frame: Yuv, matrix: Matrix, rows: np.ndarray) -> None:
    for y in range(frame.shape[0]):
        for x in range(0, frame.shape[1], WIDTH):
            luma, cb, cr = load_yuv(frame, y, x)
            luma, cb, cr = luma - matrix.black, cb - NEUTRAL, cr - NEUTRAL
            grey = (where(luma > 0, luma, 0) * matrix.twice_luma) >> 1
            blue = to_byte(grey + cb * matrix.blue_cb)
            green = to_byte(grey + cb * matrix.green_cb + cr * matrix.green_cr)
            red = to_byte(grey + cr * matrix.red_cr)
            store_triples(rows, y, x, (blue, green, red))


@inline
def to_byte(fixed: Lanes) -> Lanes:
    level = ((fixed + ((2 * HEADROOM + 1) << (BITS - 1))) >> BITS) - HEADROOM
    level = where(level < 0, 0, level)
    return where(level > 255, 255, level)
