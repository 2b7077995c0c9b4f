"""Minima, maxima and sums of `Lanes`. Minima and maxima are signed."""

from typing import Any

from llvmlite import ir
from numba import types

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_neon import call, shuffle
from superpixel_ros.kernels.lanes import LANES, VECTOR, WIDTH, Lanes, primitive, where

HALF = WIDTH // 2  # Lanes move cheaply only within a half, on AVX2 as on NEON.


@inline
def lesser(one: Lanes, other: Lanes) -> Lanes:
    return where(one < other, one, other)


@inline
def greater(one: Lanes, other: Lanes) -> Lanes:
    return where(one > other, one, other)


@primitive
def lowest(_typing: Any, lanes: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        found = call(builder, "llvm.vector.reduce.smin.v16i16", VECTOR.element, values[0])
        return builder.sext(found, ir.IntType(64))

    return types.int64(lanes), build


@primitive
def running_total(_typing: Any, lanes: Any) -> Any:
    """As `numpy.cumsum`."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums, zero = values[0], WIDTH  # the place of a zero, for `shuffle`
        orders = [[at - by if at % HALF >= by else zero for at in range(WIDTH)] for by in (1, 2, 4)]
        for order in (*orders, [zero] * HALF + [HALF - 1] * HALF):
            sums = builder.add(sums, shuffle(builder, sums, VECTOR(None), order))
        return sums

    return LANES(lanes), build
