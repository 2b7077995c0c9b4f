"""Minima and maxima of `Lanes`, each taken as signed."""

from typing import Any

from llvmlite import ir
from numba import types

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_neon import call
from superpixel_ros.kernels.lanes import VECTOR, Lanes, primitive, where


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
