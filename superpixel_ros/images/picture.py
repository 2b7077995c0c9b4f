"""A decoded frame: the sensor's own values, and the pixels that are computed on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from superpixel_ros.images.bayer import Mosaic, demosaic
from superpixel_ros.images.yuv import Yuv, yuv_to_bgr

BYTE, FLOAT = np.dtype(np.uint8), np.dtype(np.float32)
PIXEL_TYPES = BYTE, np.dtype(np.uint16), FLOAT
SIGN_BIT = 128
SAMPLES = 1024
FARTHEST_SCENE = 2.0**10  # spreads from 0; there, float32 has about 10,000 steps to a spread
OFFSET_GRID = 2.0**6  # spreads; coarse, so that a stream's frames share one offset


@dataclass(frozen=True, eq=False)
class Picture:
    """It may share memory with its source, so it is only ever read."""

    samples: np.ndarray | Yuv | Mosaic  # an array is height × width (× 3), of any type
    rgb: bool = False  # red comes first, not blue
    zero: float = 0.0  # what `pixels` has for the sensor's 0
    no_reading: float = math.nan  # the value that the encoding reserves for that
    yuv_range: str = "limited"
    band: np.ndarray | None = None  # a fourth channel that is not alpha, such as infrared

    @property
    def shape(self) -> tuple[int, ...]:
        return self.samples.shape

    @property
    def dtype(self) -> np.dtype:
        """That of `pixels`, one of PIXEL_TYPES."""
        samples = self.samples.raw if isinstance(self.samples, Mosaic) else self.samples
        if isinstance(samples, Yuv) or samples.dtype == np.int8:
            return BYTE
        return samples.dtype if samples.dtype in PIXEL_TYPES else FLOAT

    @property
    def values(self) -> np.ndarray:
        """Grey or three colours, exactly as the sensor gave them."""
        return self.samples if isinstance(self.samples, np.ndarray) else self.pixels

    @property
    def pixels(self) -> np.ndarray:
        """`values` + `zero`, contiguous. They are made on first use, as labels may need none."""
        samples = self.samples
        if isinstance(samples, np.ndarray) and samples.dtype in PIXEL_TYPES and not self.zero:
            return np.ascontiguousarray(samples)
        return self._converted

    @cached_property
    def _converted(self) -> np.ndarray:
        samples = self.samples
        if isinstance(samples, Yuv):
            return yuv_to_bgr(samples, self.yuv_range)
        if isinstance(samples, Mosaic):
            return demosaic(*samples)
        if samples.dtype == np.int8:
            return np.bitwise_xor(samples.view(np.uint8), SIGN_BIT, order="C")
        with np.errstate(over="ignore", invalid="ignore"):  # Beyond float32 is masked.
            shifted = less(samples, -self.zero) if self.zero else samples
            return shifted.astype(self.dtype, order="C", copy=False)

    def without_offset(self, valid: np.ndarray | None) -> "Picture":
        """Shift a scene towards 0 if it lies so far out that float32 would flatten it."""
        samples = self.samples
        if not isinstance(samples, np.ndarray) or samples.itemsize < 4 or samples.dtype == "f4":
            return self
        offset = scene_offset(samples, valid)
        return replace(self, zero=-offset) if offset else self


def scene_offset(values: np.ndarray, valid: np.ndarray | None) -> float:
    """Return a round number near most valid values, or 0 if that is near enough."""
    for stride in max(math.isqrt(values.size // SAMPLES), 1), 1:  # The few may all be alike.
        some = values[::stride, ::stride]
        some = some.ravel() if valid is None else some[valid[::stride, ::stride] != 0].ravel()
        if some.size and (others := some[some != (middle := median(some))]).size:
            spread = float(median(np.maximum(others, middle) - np.minimum(others, middle)))
            if not 0 < spread * FARTHEST_SCENE < abs(float(middle)):
                return 0.0
            grid = 2.0 ** math.ceil(math.log2(spread * OFFSET_GRID))
            return math.trunc(float(middle) / grid) * grid
    return 0.0


def median(values: np.ndarray) -> np.generic:
    """Return a middle one of the values, in their own type."""
    return np.partition(values, values.size // 2)[values.size // 2]


def less(values: np.ndarray, offset: float) -> np.ndarray:
    """Subtract without rounding what lies near the offset, and without wrapping what does not."""
    if values.dtype.kind == "f" or values.itemsize < 8:
        return np.subtract(values, offset, dtype=np.promote_types(values.dtype, float))
    high, low = divmod(int(offset), 2**32)  # float64 holds each half of 64 bits exactly.
    shift, mask = values.dtype.type(32), values.dtype.type(2**32 - 1)
    return ((values >> shift).astype(float) - high) * 2**32 + ((values & mask).astype(float) - low)
