"""A hint to the CPU, for memory that is soon to be read in an order that it cannot foresee."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from superpixel_ros.kernels.lanes import primitive

FOR_READING, INTO_L2, AS_DATA = 0, 2, 1  # the arguments of llvm.prefetch


@primitive
def prefetch_at(_typing: Any, array: Any, place: Any) -> Any:
    """Start to load the cache line at a contiguous array's last indices, whatever they are."""

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        stored = context.make_array(array)(context, builder, values[0])
        typed = zip(cgutils.unpack_tuple(builder, values[1]), place, strict=True)
        indices = [context.cast(builder, *index, types.int64) for index in typed]
        shape = cgutils.unpack_tuple(builder, stored.shape)[-len(indices) :]
        element = cgutils.get_item_pointer2(
            context, builder, stored.data, shape, shape, "C", indices
        )
        address = builder.bitcast(element, cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (FOR_READING, INTO_L2, AS_DATA)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(function, [address, *hints])

    return types.void(array, place), build
