"""`Lanes`: 16 integers of 16 bits that a kernel computes on at once, with ordinary operators.

LLVM turns them into the vectors that the CPU has (AVX2, SSE or NEON), with equal results.
Arithmetic wraps, `<`, `>`, `abs` and extremes are signed, `>>` fills with zeros, and a plain
integer stands for itself in every lane. Comparisons give `Flags`, which take `&`, `|` and `~`.

The loads of `wide_lanes` give as many lanes as suit the CPU. All else goes by its operands' width.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from superpixel_ros.kernels import lane_neon as neon
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lane_neon import shuffle

WIDTH = 16  # More would not fit AVX2's registers.
VECTOR = ir.VectorType(ir.IntType(16), WIDTH)
CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_AVX512 = "+avx512vbmi2" in CPU_FEATURES  # Ice Lake and Zen 4; earlier ones slow their clocks.

# For annotations. Their values exist only in compiled code.
Lanes: TypeAlias = Any
Flags: TypeAlias = Any
HALF = WIDTH // 2  # Lanes move cheaply only within a half, on AVX2 as on NEON.


class VectorType(types.Type):
    """Lanes, or flags, as numba sees them."""

    def __init__(self, width: int, is_flags: bool = False) -> None:
        super().__init__(f"{'Flags' if is_flags else 'Lanes'}{width}")
        self.width, self.is_flags = width, is_flags


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        bits = 1 if kind.is_flags and not neon.is_target() else 16
        super().__init__(manager, kind, vector(kind.width, bits))


LANES = VectorType(WIDTH)


def vector(width: int, bits: int = 16) -> Any:
    return ir.VectorType(ir.IntType(bits), width)


def select(builder: Any, *operands: Any) -> Any:
    return neon.select(builder, *operands) if neon.is_target() else builder.select(*operands)


def broadcast(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, VectorType):
        return value
    short = context.cast(builder, value, kind, types.int16)
    first = builder.insert_element(vector(width)(None), short, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * width)


def define_binary(function: Any, build: Callable[..., Any], compares: bool = False) -> None:
    @type_callable(function)
    def typing(_context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, VectorType) and (left == right or isinstance(right, types.Integer)):
                return VectorType(left.width, is_flags=True) if compares else left
            return None

        return result

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Integer)
    def lowering(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        right = broadcast(context, builder, operands[1], signature.args[1], signature.args[0].width)
        return build(builder, operands[0], right)


def define_unary(function: Any, build: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda kind: kind if isinstance(kind, VectorType) else None)
    lower_builtin(function, VectorType)(lambda _, builder, __, operands: build(builder, *operands))


def comparison(symbol: str) -> Callable[..., Any]:
    def build(builder: Any, left: Any, right: Any) -> Any:
        if neon.is_target():
            return neon.compare(builder, symbol, left, right)
        return builder.icmp_signed(symbol, left, right)

    return build


def absolute(builder: Any, value: Any) -> Any:
    zero = value.type(None)
    return builder.select(builder.icmp_signed("<", value, zero), builder.sub(zero, value), value)


for name in ("add", "sub", "mul", "and_", "or_"):
    define_binary(getattr(operator, name), getattr(ir.IRBuilder, name))
for name, symbol in {"eq": "==", "ne": "!=", "lt": "<", "gt": ">"}.items():
    define_binary(getattr(operator, name), comparison(symbol), compares=True)
define_binary(operator.rshift, ir.IRBuilder.lshr)
define_unary(operator.invert, ir.IRBuilder.not_)
define_unary(abs, absolute)


@intrinsic
def where(_typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`. Given two tuples of lanes, it chooses within each pair."""
    several = isinstance(chosen, types.UniTuple)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if several:
            pairs = zip(*(cgutils.unpack_tuple(builder, each) for each in values[1:]), strict=True)
            return cgutils.pack_array(builder, [select(builder, values[0], *two) for two in pairs])
        typed = zip(values, signature.args, strict=True)
        return select(builder, *(broadcast(context, builder, *pair, flags.width) for pair in typed))

    return (chosen if several else VectorType(flags.width))(flags, chosen, otherwise), build


def flag_first(context: Any, builder: Any, count: Any, width: int) -> Any:
    for symbol, bound in ("<", count.type(0)), (">", count.type(width)):
        count = builder.select(builder.icmp_signed(symbol, count, bound), bound, count)
    counts = broadcast(context, builder, count, types.int64, width)
    return comparison("<")(builder, counts.type(list(range(width))), counts)


def first_of(width: int) -> Any:
    def first(_typing: Any, count: Any) -> Any:
        """Flag the first `count` lanes: none if it is negative, and all if it is more."""

        def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return flag_first(context, builder, values[0], width)

        return VectorType(width, is_flags=True)(types.int64), build

    return intrinsic(first)


first = first_of(WIDTH)


@intrinsic
def any_of(_typing: Any, flags: Any) -> Any:
    """Tell whether any lane is flagged."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if neon.is_target():
            found = neon.add_across(builder, builder.or_(*neon.halves(builder, values[0])))
        else:
            found = builder.bitcast(values[0], ir.IntType(flags.width))
        return builder.icmp_unsigned("!=", found, found.type(0))

    return types.boolean(flags), build


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    """Add up the lanes, each taken as unsigned."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums = builder.zext(values[0], vector(lanes.width, 32))
        while (half := sums.type.count // 2) > 0:
            halves = (shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
            sums = builder.add(*halves)
        return builder.zext(builder.extract_element(sums, ir.IntType(32)(0)), ir.IntType(64))

    return types.int64(lanes), build


@intrinsic
def byte_gaps(_typing: Any, one: Any, other: Any, weight: Any) -> Any:
    """Return the absolute differences of the lanes' two bytes, added, times a weight below 64."""

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        weights = broadcast(context, builder, values[2], weight, one.width)
        if neon.is_target():
            return builder.mul(neon.byte_gaps(builder, *values[:2]), weights)
        words = weights.type
        a, b = (builder.bitcast(each, vector(2 * one.width, 8)) for each in values[:2])
        gaps = builder.select(
            builder.icmp_unsigned(">", a, b), builder.sub(a, b), builder.sub(b, a)
        )
        if "+avx2" in CPU_FEATURES:  # LLVM does not find this one instruction for the four below.
            name = "avx2.pmadd.ub.sw" if one.width == WIDTH else "avx512.pmaddubs.w.512"
            both = builder.bitcast(builder.mul(weights, words(257)), gaps.type)
            return neon.call(builder, f"llvm.x86.{name}", words, gaps, both)
        return builder.mul(builder.add(*unpack_bytes(builder, gaps)), weights)

    return one(one, other, weight), build


def unpack_bytes(builder: Any, stored: Any) -> list[Any]:
    """Return the even and the odd bytes, as lanes."""
    pairs = builder.bitcast(stored, vector(stored.type.count * stored.type.element.width // 16))
    return [builder.and_(pairs, pairs.type(255)), builder.lshr(pairs, pairs.type(8))]


def pack_bytes(builder: Any, even: Any, odd: Any) -> Any:
    pairs = builder.or_(builder.and_(even, even.type(255)), builder.shl(odd, odd.type(8)))
    return builder.bitcast(pairs, vector(2 * pairs.type.count, 8))


@inline
def lesser(one: Lanes, other: Lanes) -> Lanes:
    return where(one < other, one, other)


@inline
def greater(one: Lanes, other: Lanes) -> Lanes:
    return where(one > other, one, other)


@intrinsic
def lowest(_typing: Any, lanes: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        found = neon.call(builder, "llvm.vector.reduce.smin.v16i16", VECTOR.element, values[0])
        return builder.sext(found, ir.IntType(64))

    return types.int64(lanes), build


@intrinsic
def running_total(_typing: Any, lanes: Any) -> Any:
    """As `numpy.cumsum`."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums, zero = values[0], WIDTH  # the place of a zero, for `shuffle`
        orders = [[at - by if at % HALF >= by else zero for at in range(WIDTH)] for by in (1, 2, 4)]
        for order in (*orders, [zero] * HALF + [HALF - 1] * HALF):
            sums = builder.add(sums, shuffle(builder, sums, VECTOR(None), order))
        return sums

    return LANES(lanes), build


@inline
def clipped(lanes: Lanes, low: int, high: Lanes) -> Lanes:
    return lesser(greater(lanes, low), high)
