"""Loads of as many `Lanes` as suit the CPU, for passes along whole rows.

Results must not depend on WIDTH. A plain integer is still stored in 16 lanes.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from superpixel_ros.kernels.lane_memory import Span, deal, loader, weave
from superpixel_ros.kernels.lane_neon import shuffle
from superpixel_ros.kernels.lanes import HAS_AVX512, VectorType, first_of, unpack_bytes

WIDTH = 32 if HAS_AVX512 else 16
PIXELS = 2 * WIDTH
TRIPLES = types.UniTuple(types.UniTuple(VectorType(WIDTH), 3), 2)

first = first_of(WIDTH)
load, load_pairs, load_quads = loader(1, WIDTH), loader(2, WIDTH), loader(4, WIDTH)
load_inside, load_pairs_inside = loader(1, WIDTH, inside=True), loader(2, WIDTH, inside=True)


@intrinsic
def load_pixel_pairs(_typing: Any, array: Any, place: Any) -> Any:
    """Return the even and the odd of PIXELS pixels of three bytes, each as a `Triple`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = Span(context, builder, signature, values, 3 * PIXELS).read(inside=False)
        pairs = [unpack_bytes(builder, plane) for plane in deal(builder, stored, 3)]
        triples = [cgutils.pack_array(builder, each) for each in zip(*pairs, strict=True)]
        return cgutils.pack_array(builder, triples)

    return TRIPLES(array, place), build


@intrinsic
def store_pixel_pairs(_typing: Any, array: Any, place: Any, even: Any, odd: Any) -> Any:
    """Undo `load_pixel_pairs`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = zip(*(cgutils.unpack_tuple(builder, each) for each in values[2:]), strict=True)
        a, b, c = (weave(builder, array, *pair) for pair in pairs)
        both, last = (
            shuffle(builder, one, other, range(2 * PIXELS)) for one, other in ((a, b), (c, c))
        )
        order = [pixel + way * PIXELS for pixel in range(PIXELS) for way in range(3)]
        woven = shuffle(builder, both, last, order)
        Span(context, builder, signature, values, 3 * PIXELS).write(woven, inside=False)

    return types.void(array, place, even, odd), build
