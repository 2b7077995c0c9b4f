"""A hint to the CPU, for memory that is soon to be read in an order that it cannot foresee."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from superpixel_ros.kernels.buffers import CACHE_LINE
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lanes import primitive

FOR_READING, INTO_L2, AS_DATA = 0, 2, 1  # the arguments of llvm.prefetch


@inline
def prefetch(array: np.ndarray, start: int, end: int) -> None:
    """Start to load a contiguous array's elements, counted as if flat. Any range is harmless."""
    for offset in range(start * array.itemsize, end * array.itemsize, CACHE_LINE):
        prefetch_byte(array, offset)


@primitive
def prefetch_byte(_typing: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [values[1]])
        hints = [cgutils.int32_t(hint) for hint in (FOR_READING, INTO_L2, AS_DATA)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(function, [address, *hints])

    return types.void(array, types.int64), build
