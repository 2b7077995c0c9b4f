"""`Quad`: four float64 that a kernel computes on at once, with `+ - * /` and `[index]`.

Each element is rounded just as it would be alone. A plain number on the right stands for all four.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from superpixel_ros.kernels.lanes import shuffle

SIZE = 4
VECTOR = ir.VectorType(ir.DoubleType(), SIZE)

Quad: TypeAlias = Any  # for annotations


class QuadType(types.Type):
    pass


@register_model(QuadType)
class QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: QuadType) -> None:
        super().__init__(manager, kind, VECTOR)


QUAD = QuadType("Quad")


def define_arithmetic(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda left, right: QUAD if left == QUAD else None)

    @lower_builtin(function, QuadType, QuadType)
    @lower_builtin(function, QuadType, types.Float)
    def lowering(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        left, right = operands
        if signature.args[1] != QUAD:
            number = context.cast(builder, right, signature.args[1], types.float64)
            first = builder.insert_element(VECTOR(None), number, ir.IntType(32)(0))
            right = shuffle(builder, first, first, [0] * SIZE)
        return getattr(builder, instruction)(left, right)


for name, instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    define_arithmetic(getattr(operator, name), instruction)
type_callable(operator.getitem)(
    lambda _: lambda quad, index: types.float64 if quad == QUAD else None
)
lower_builtin(operator.getitem, QuadType, types.Integer)(
    lambda _, builder, __, operands: builder.extract_element(*operands)
)


@intrinsic
def quad_of(_typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        quad = VECTOR(None)
        for index, value in enumerate(values):
            quad = builder.insert_element(quad, value, ir.IntType(32)(index))
        return quad

    return QUAD(*[types.float64] * SIZE), build


@intrinsic
def where_greater(_typing: Any, one: Any, other: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where(one > other, chosen, otherwise)`."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return QUAD(QUAD, QUAD, QUAD, QUAD), build


def quad_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, place = signature.args[:2]
    stored = context.make_array(array)(context, builder, values[0])
    typed = zip(cgutils.unpack_tuple(builder, values[1]), place, strict=True)
    indices = [context.cast(builder, *index, types.int64) for index in typed]
    start = cgutils.get_item_pointer(
        context, builder, array, stored, indices, boundscheck=context.enable_boundscheck
    )
    four = ir.VectorType(context.get_data_type(array.dtype), SIZE)
    return builder.bitcast(start, four.as_pointer())


@intrinsic
def load_quad(_typing: Any, array: Any, place: Any) -> Any:
    """Read float64 or unsigned integers from a tuple of indices on, none negative.

    The four must lie side by side.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(quad_pointer(context, builder, signature, values), align=1)
        return stored if array.dtype == types.float64 else builder.uitofp(stored, VECTOR)

    return QUAD(array, place), build


@intrinsic
def store_quad(_typing: Any, array: Any, place: Any, quad: Any) -> Any:
    """Undo `load_quad`, for float64."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], quad_pointer(context, builder, signature, values), align=1)

    return types.void(array, place, quad), build
