"""Operations on `Lanes` for the ways in which cameras interleave their channels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from superpixel_ros.kernels.lane_memory import Span
from superpixel_ros.kernels.lanes import LANES, WIDTH, primitive, shuffle


@primitive
def store_triples(_typing: Any, array: Any, place: Any, triple: Any) -> Any:
    """Undo `load_triples`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        span = Span(context, builder, signature, values, 3 * WIDTH)
        narrow = ir.VectorType(span.vector.element, WIDTH)
        ways = cgutils.unpack_tuple(builder, values[2])
        a, b, c = (way if way.type == narrow else builder.trunc(way, narrow) for way in ways)
        both, last = (shuffle(builder, x, y, range(2 * WIDTH)) for x, y in ((a, b), (c, c)))
        order = [lane + way * WIDTH for lane in range(WIDTH) for way in range(3)]
        span.write(shuffle(builder, both, last, order), inside=False)

    return types.void(array, place, triple), build


@primitive
def repeat_pairs(_typing: Any, lanes: Any) -> Any:
    """Return the even lanes, each twice, and the odd lanes, each twice."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        orders = ([lane & ~1 | way for lane in range(WIDTH)] for way in range(2))
        repeated = [shuffle(builder, values[0], values[0], order) for order in orders]
        return cgutils.pack_array(builder, repeated)

    return types.UniTuple(LANES, 2)(lanes), build
