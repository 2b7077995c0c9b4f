"""Sums along `Lanes`."""

from typing import Any

from superpixel_ros.kernels.lane_neon import shuffle
from superpixel_ros.kernels.lanes import LANES, VECTOR, WIDTH, primitive

HALF = WIDTH // 2  # Lanes move cheaply only within a half, on AVX2 as on NEON.


@primitive
def running_total(_typing: Any, lanes: Any) -> Any:
    """As `numpy.cumsum`."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        sums, zero = values[0], WIDTH  # the place of a zero, for `shuffle`
        orders = [[at - by if at % HALF >= by else zero for at in range(WIDTH)] for by in (1, 2, 4)]
        for order in (*orders, [zero] * HALF + [HALF - 1] * HALF):
            sums = builder.add(sums, shuffle(builder, sums, VECTOR(None), order))
        return sums

    return LANES(lanes), build
