"""Operations on `Lanes` for the ways in which cameras interleave their channels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_memory import store
from superpixel_ros.kernels.lane_neon import shuffle
from superpixel_ros.kernels.lanes import LANES, VECTOR, WIDTH, Lanes, primitive

Triple = tuple[Lanes, Lanes, Lanes]


@inline
def store_triples(rows: np.ndarray, y: int, x: int, triple: Triple) -> None:
    """Write sixteen pixels of three channels, from column `x` on."""
    first, second, third = interleave(rows, triple)
    store(rows, (y, 3 * x), first)
    store(rows, (y, 3 * x + WIDTH), second)
    store(rows, (y, 3 * x + 2 * WIDTH), third)


@primitive
def interleave(_typing: Any, array: Any, triple: Any) -> Any:
    """Weave three sets of lanes that fit the array's type. LLVM is slow at one shuffle of 48."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        a, b, c = cgutils.unpack_tuple(builder, values[1])
        parts = [[divmod(part * WIDTH + lane, 3) for lane in range(WIDTH)] for part in range(3)]
        woven = []
        if array.dtype.bitwidth == 8:
            byte_lanes = ir.VectorType(ir.IntType(8), 2 * WIDTH)
            both = builder.bitcast(builder.or_(a, builder.shl(b, VECTOR(8))), byte_lanes)
            for part in parts:
                order = [2 * pixel + (0, 1, 2 * WIDTH)[way] for pixel, way in part]
                narrow = shuffle(builder, both, builder.bitcast(c, byte_lanes), order)
                woven.append(builder.zext(narrow, VECTOR))
        else:
            for part in parts:
                both = shuffle(builder, a, b, [pixel + WIDTH * (way == 1) for pixel, way in part])
                order = [WIDTH + at if way == 2 else lane for lane, (at, way) in enumerate(part)]
                woven.append(shuffle(builder, both, c, order))
        return cgutils.pack_array(builder, woven)

    return types.UniTuple(LANES, 3)(array, triple), build
