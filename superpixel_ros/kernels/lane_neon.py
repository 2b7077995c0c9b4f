"""The pieces of `Lanes` that are written for AArch64's NEON, where LLVM's own choices are poor.

NEON has no flags of one bit. LLVM narrows each comparison to bytes and widens it again, and its
version 14 gathers flags one at a time. So here a flag is a whole lane, of ones or of zeros.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

HALF = ir.VectorType(ir.IntType(16), 8)  # A register holds half of the lanes.
BYTES = ir.VectorType(ir.IntType(8), 16)


def is_target() -> bool:
    return bool(binding.get_process_triple().startswith(("aarch64", "arm64")))


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    """Pick elements by their places in two vectors laid end to end."""
    places = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order))
    return builder.shuffle_vector(first, second, places)


def halves(builder: Any, lanes: Any) -> list[Any]:
    return [shuffle(builder, lanes, lanes, range(at, at + HALF.count)) for at in (0, HALF.count)]


def joined(builder: Any, low: Any, high: Any) -> Any:
    return shuffle(builder, low, high, range(2 * HALF.count))


def call(builder: Any, intrinsic: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, intrinsic), operands)


def compare(builder: Any, symbol: str, left: Any, right: Any) -> Any:
    """Return whole lanes. Empty assembly hides where they come from, or LLVM would narrow them."""
    if symbol == "!=":
        return builder.not_(compare(builder, "==", left, right))
    hide = ir.InlineAsm(ir.FunctionType(HALF, [HALF]), "", "=w,0")
    pairs = zip(halves(builder, left), halves(builder, right), strict=True)
    flags = (builder.sext(builder.icmp_signed(symbol, *pair), HALF) for pair in pairs)
    hidden = (builder.call(hide, [half], attrs=("readnone", "nounwind")) for half in flags)
    return joined(builder, *hidden)


def select(builder: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.or_(builder.and_(flags, chosen), builder.and_(builder.not_(flags), otherwise))


def add_across(builder: Any, half: Any) -> Any:
    total = call(builder, "llvm.vector.reduce.add.v8i16", HALF.element, half)
    return builder.zext(total, ir.IntType(64))


def byte_gaps(builder: Any, one: Any, other: Any) -> Any:
    """Return the sum of the absolute differences of each lane's two bytes."""
    sums = []
    for pair in zip(halves(builder, one), halves(builder, other), strict=True):
        both = (builder.bitcast(half, BYTES) for half in pair)
        gaps = call(builder, "llvm.aarch64.neon.uabd.v16i8", BYTES, *both)
        sums.append(call(builder, "llvm.aarch64.neon.uaddlp.v8i16.v16i8", HALF, gaps))
    return joined(builder, *sums)
