"""Move `Lanes` from and to contiguous arrays of uint8 or uint16.

A place is a tuple of indices, none negative; the lanes run along the last axis from there. Beyond
the end of that axis, loads give 0 and stores do nothing. The `_inside` forms skip that test.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from superpixel_ros.kernels import lane_neon as neon
from superpixel_ros.kernels.lane_neon import shuffle
from superpixel_ros.kernels.lanes import (
    HAS_AVX512,
    VECTOR,
    WIDTH,
    Lanes,
    VectorType,
    broadcast,
    flag_first,
    pack_bytes,
    unpack_bytes,
    vector,
)

WORD = ir.IntType(64)
FOR_READING, INTO_L2, AS_DATA = 0, 2, 1  # the arguments of llvm.prefetch
Triple = tuple[Lanes, Lanes, Lanes]


class Span:
    """Builds the code that reads or writes `count` elements of an array."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any, count: int) -> None:
        kind, place_kinds = signature.args[:2]
        if kind.layout != "C" or len(place_kinds) != kind.ndim:
            raise TypeError(f"lanes need a contiguous array and an index per axis: {signature}")
        array = context.make_array(kind)(context, builder, values[0])
        place = zip(cgutils.unpack_tuple(builder, values[1]), place_kinds, strict=True)
        self.place = [context.cast(builder, *index, types.int64) for index in place]
        self.shape = cgutils.unpack_tuple(builder, array.shape)
        self.context, self.builder, self.count = context, builder, count
        self.vector = ir.VectorType(context.get_data_type(kind.dtype), count)
        # The row is found first, so that LLVM can take that out of a loop along it.
        row = cgutils.get_item_pointer(context, builder, kind, array, [*self.place[:-1], WORD(0)])
        self.start = builder.gep(row, self.place[-1:])
        self.room = builder.sub(self.shape[-1], self.place[-1])

    def read(self, inside: bool) -> Any:
        builder = self.builder
        self.check_bounds(inside)
        if inside:
            return builder.load(self._pointer(), align=1)
        if HAS_AVX512:
            operands = self._pointer(), cgutils.int32_t(1), self._within(), self.vector(None)
            return neon.call(builder, self._masked("load"), self.vector, *operands)
        padded = cgutils.alloca_once(builder, self.vector)
        source = cgutils.alloca_once_value(builder, self._pointer())
        with cgutils.if_unlikely(builder, builder.not_(self._fits())):
            builder.store(self.vector(None), padded)
            self._copy_tail(padded, self.start)
            builder.store(padded, source)
        return builder.load(builder.load(source), align=1)

    def write(self, value: Any, inside: bool) -> None:
        builder = self.builder
        self.check_bounds(inside)
        if value.type != self.vector:
            value = builder.trunc(value, self.vector)
        if inside:
            builder.store(value, self._pointer(), align=1)
        elif HAS_AVX512 and self.count <= 4 * WIDTH:  # A mask register has 64 bits.
            operands = value, self._pointer(), cgutils.int32_t(1), self._within()
            neon.call(builder, self._masked("store"), ir.VoidType(), *operands)
        elif self.count <= 2 * WIDTH:
            with builder.if_else(self._fits(), likely=True) as (whole, partly):
                with whole:
                    builder.store(value, self._pointer(), align=1)
                with partly:
                    self._copy_tail(self.start, cgutils.alloca_once_value(builder, value))
        else:  # LLVM weaves channels well only if a single store takes them.
            fits, spare = self._fits(), cgutils.alloca_once(builder, self.vector)
            builder.store(value, builder.select(fits, self._pointer(), spare), align=1)
            with cgutils.if_unlikely(builder, builder.not_(fits)):
                self._copy_tail(self.start, spare)

    def _pointer(self) -> Any:
        return self.builder.bitcast(self.start, self.vector.as_pointer())

    def _masked(self, access: str) -> str:
        return f"llvm.masked.{access}.v{self.count}{self.vector.element}"

    def _within(self) -> Any:
        return flag_first(self.context, self.builder, self.room, self.count)

    def _fits(self) -> Any:
        return self.builder.icmp_signed(">=", self.room, WORD(self.count))

    def _copy_tail(self, target: Any, source: Any) -> None:
        with self.builder.if_then(self.builder.icmp_signed(">", self.room, WORD(0))):
            item_size = WORD(self.vector.element.width // 8)
            cgutils.raw_memcpy(self.builder, target, source, self.room, item_size)

    def check_bounds(self, inside: bool) -> None:
        if not numba.config.BOUNDSCHECK:
            return
        last = self.builder.add(self.place[-1], WORD(self.count - 1))
        ranges = list(zip(self.place[:-1], self.shape, strict=False))
        ranges += [(self.place[-1], self.shape[-1] if inside else WORD(2**62))]
        for index, size in ranges + [(last, self.shape[-1])] * inside:
            with cgutils.if_unlikely(self.builder, self.builder.icmp_unsigned(">=", index, size)):
                self.context.call_conv.return_user_exc(self.builder, IndexError, ("lanes",))


def loader(ways: int, width: int = WIDTH, inside: bool = False) -> Any:
    """Make a load that deals consecutive elements out to `ways` sets of lanes."""
    lanes, words = VectorType(width), vector(width)

    def load(_typing: Any, array: Any, place: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            stored = Span(context, builder, signature, values, ways * width).read(inside)
            if ways % 2 == 0 and stored.type.element.width == 8:  # Quicker than shuffling bytes.
                pairs = deal(builder, builder.bitcast(stored, vector(ways * width // 2)), ways // 2)
                dealt = [each for pair in pairs for each in unpack_bytes(builder, pair)]
            else:
                dealt = [builder.zext(each, words) for each in deal(builder, stored, ways)]
            return cgutils.pack_array(builder, dealt) if ways > 1 else dealt[0]

        return (types.UniTuple(lanes, ways) if ways > 1 else lanes)(array, place), build

    return intrinsic(load)


def deal(builder: Any, stored: Any, ways: int) -> list[Any]:
    orders = (range(way, stored.type.count, ways) for way in range(ways))
    return [shuffle(builder, stored, stored, order) for order in orders]


def weave(builder: Any, array: Any, even: Any, odd: Any) -> Any:
    """Return the array's elements, taken from two sets of lanes in turn."""
    if array.dtype.bitwidth == 8:
        return pack_bytes(builder, even, odd)
    width = even.type.count
    return shuffle(builder, even, odd, [at + way * width for at in range(width) for way in (0, 1)])


def storer(inside: bool) -> Any:
    def store(_typing: Any, array: Any, place: Any, lanes: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
            value = broadcast(context, builder, values[2], lanes, WIDTH)
            Span(context, builder, signature, values, value.type.count).write(value, inside)

        return types.void(array, place, lanes), build

    return intrinsic(store)


load, load_pairs, load_quads = loader(1), loader(2), loader(4)
load_inside = loader(1, inside=True)
store, store_inside = storer(inside=False), storer(inside=True)


@intrinsic
def store_pairs(_typing: Any, array: Any, place: Any, even: Any, odd: Any) -> Any:
    """Undo `load_pairs`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        woven = weave(builder, array, *values[2:])
        Span(context, builder, signature, values, 2 * even.width).write(woven, inside=False)

    return types.void(array, place, even, odd), build


def flag_bytes(builder: Any, flags: Any) -> list[tuple[Any, Any]]:
    """Return, for each eight lanes, a bit for each flag and the number of bits that are set."""
    if neon.is_target():  # One sum gives both, in its low and its high byte.
        weighted = builder.and_(flags, VECTOR([256 + (1 << lane % 8) for lane in range(WIDTH)]))
        sums = [neon.add_across(builder, half) for half in neon.halves(builder, weighted)]
        return [(builder.and_(each, WORD(255)), builder.lshr(each, WORD(8))) for each in sums]
    bits = builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), WORD)
    both = builder.and_(bits, WORD(255)), builder.lshr(bits, WORD(8))
    return [(byte, builder.ctpop(byte)) for byte in both]


@intrinsic
def list_flagged(_typing: Any, array: Any, place: Any, flags: Any, offset: Any) -> Any:
    """Write `offset` + the number of each flagged lane to uint16, and return how many there are.

    It takes no branch, and so scribbles on an element per lane, for which there must be room.
    """
    octet = ir.VectorType(ir.IntType(16), 8)
    set_bits = [sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)]

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        span = Span(context, builder, signature, values, flags.width)
        offsets = broadcast(context, builder, values[3], offset, flags.width)
        if HAS_AVX512:
            numbers = builder.add(offsets, offsets.type(list(range(flags.width))))
            name = f"llvm.x86.avx512.mask.compress.v{flags.width}i16"
            span.write(neon.call(builder, name, numbers.type, numbers, numbers, values[2]), True)
            bits = builder.bitcast(values[2], ir.IntType(flags.width))
            return builder.ctpop(builder.zext(bits, WORD))
        span.check_bounds(inside=True)
        rows = ir.ArrayType(octet, 256)([octet(bits) for bits in set_bits])
        table = cgutils.global_constant(builder, "set_bits", rows)
        offsets = shuffle(builder, offsets, offsets, range(8))
        count = WORD(0)
        for lane, (byte, flagged) in zip((0, 8), flag_bytes(builder, values[2]), strict=True):
            numbers = builder.load(builder.gep(table, [WORD(0), byte]))
            numbers = builder.add(numbers, builder.add(offsets, octet([lane] * 8)))
            target = builder.bitcast(builder.gep(span.start, [count]), octet.as_pointer())
            builder.store(numbers, target, align=2)
            count = builder.add(count, flagged)
        return count

    return types.int64(array, place, flags, offset), build


@intrinsic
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
        hints = (cgutils.int32_t(hint) for hint in (FOR_READING, INTO_L2, AS_DATA))
        address = builder.bitcast(element, cgutils.voidptr_t)
        neon.call(builder, "llvm.prefetch", ir.VoidType(), address, *hints)

    return types.void(array, place), build
