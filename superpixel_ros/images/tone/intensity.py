"""Map deep pixels (thermal counts, depth, 10- to 16-bit colour) to the 8 bits that are segmented.

An *intensity* records the mapping: the values of a `ToneCurve`'s knots, then their grey levels.
With two knots it is a span, (low, high, dark, bright), and what lies beyond it is compressed into
the levels left over.
"""

import math
import operator

import cv2
import numpy as np

from superpixel_ros.images.tone.curve import ToneCurve, apply_span
from superpixel_ros.images.tone.fitting import fit_curve, lossless_curve
from superpixel_ros.images.tone.following import followed
from superpixel_ros.images.tone.sampling import sample_runs, sample_triangles

Span = tuple[float, float]

SPAN_LEVELS = (16.0, 200.0)  # most room is left at the top, where a warm target lies
SPAN_RISE = SPAN_LEVELS[1] - SPAN_LEVELS[0]
COLOUR_LEVELS = (0.0, 256.0)
WHITES = (1.0, 2.0**8, 2.0**10, 2.0**12, 2.0**14, 2.0**16)  # of the usual colour depths

COLOUR_RUNS, GREY_RUNS = 2048, 256
PIXELS_PER_TRIANGLE = 80  # so that five fall on a patch of 20 × 20
TRIANGLES = (2048, 32768)  # fewest and most
STRIDE = 7  # between the triangles from which an offset is judged

# Times the noise.
CLEAR_SCENE = 32.0  # a span below which the gain is held back
FEATURELESS = 10.0  # a range that noise alone can fill

COUNT_GAIN = 2.0  # the most grey levels that one count is worth

# Shares of the span.
DRIFT = 0.01  # the most that either end of a colour span moves in a frame
OFFSET_JUMP = 0.02
NEW_SCENE = 0.1

FOLLOW = 0.1  # share of its error that an end of a colour span makes up in a frame


class IntensityScale:
    """Chooses the intensity of each frame of one stream, and keeps it steady between frames."""

    def __init__(self) -> None:
        self._begin(())

    def _begin(self, shape_and_dtype: tuple[object, ...]) -> None:
        self._format = shape_and_dtype
        self._span: Span | None = None
        self._curve: ToneCurve | None = None
        self._white = self._width = self._warmest = 0.0
        self._values = np.empty(0)

    def measure(
        self, pixels: np.ndarray, valid: np.ndarray | None, intensity_range: tuple[float, ...]
    ) -> tuple[float, ...]:
        """Return the intensity for `to_8bit`, which is () if the frame needs no mapping.

        `pixels` is height × width, with or without three channels, of uint8, uint16 or float32.
        `valid` is uint8, and 0 at the pixels to ignore.
        """
        is_colour = pixels.ndim == 3
        if intensity_range:
            return (*intensity_range, *(COLOUR_LEVELS if is_colour else SPAN_LEVELS))
        if pixels.dtype == np.uint8:
            return ()
        if self._format != (pixels.shape, pixels.dtype):
            self._begin((pixels.shape, pixels.dtype))

        if is_colour:
            return self._colour_intensity(pixels, valid)
        return self._grey_intensity(pixels, valid)

    def _colour_intensity(self, pixels: np.ndarray, valid: np.ndarray | None) -> tuple[float, ...]:
        """Return a span, since a curve would shift hues."""
        values, roughness = sample_runs(pixels, valid, COLOUR_RUNS)
        ordered = sorted_known(values)
        if not ordered.size:
            return (0.0, 1.0, *SPAN_LEVELS)
        if white := white_of(ordered, self._white):
            self._white = white
            return (0.0, white, *COLOUR_LEVELS)
        span = scene_span(ordered, quantile(sorted_known(roughness), 0.1), pixels.dtype)
        if ordered[0] < ordered[-1]:  # A flat frame says nothing about the next one.
            span = self._span = self._steadied_span(span, values)
            self._values = values
        return (*span, *SPAN_LEVELS)

    def _grey_intensity(self, pixels: np.ndarray, valid: np.ndarray | None) -> tuple[float, ...]:
        count = min(max(pixels.size // PIXELS_PER_TRIANGLE, TRIANGLES[0]), TRIANGLES[1])
        triangles = sample_triangles(pixels, valid, count)
        ordered = sorted_known(triangles[0])[1:-1]  # Two dead pixels may meet in a triangle.
        if not ordered.size:
            return (0.0, 1.0, *SPAN_LEVELS)
        noise = grey_noise(sorted_known(sample_runs(pixels, valid, GREY_RUNS)[1]))
        low, high = scene_span(ordered, noise, pixels.dtype)
        if float(ordered[-1]) - float(ordered[0]) <= FEATURELESS * noise:
            return (low, high, *SPAN_LEVELS)  # A closed shutter says nothing about the next frame.

        span_gain = SPAN_RISE / (high - low)
        curve = lossless_curve(pixels, valid, ordered, span_gain)
        curve = curve or fit_curve(
            ordered, triangles, most_gain(ordered, noise, pixels.dtype, span_gain)
        )

        values, (knots, levels) = triangles[0, ::STRIDE].astype(np.float64), curve
        # This range of values would fill a span's levels at the curve's greatest gain.
        width = SPAN_RISE / float(((levels[1:] - levels[:-1]) / (knots[1:] - knots[:-1])).max())
        if self._curve and (offset := self._offset(values, min(width, self._width))) is not None:
            curve = followed(self._curve, self._warmest, offset, curve, ordered)
        self._curve, self._values = curve, values
        self._width, self._warmest = width, float(ordered[-1])
        return curve.record()

    def _offset(self, values: np.ndarray, width: float) -> float | None:
        """Return the whole picture's jump since the last frame, or None if it is a new scene."""
        changes = sorted_known(values - self._values)
        if not changes.size:
            return None
        offset = quantile(changes, 0.5)
        if quantile(sorted_known(np.abs(changes - offset)), 0.5) > NEW_SCENE * width:
            return None
        return offset if abs(offset) > OFFSET_JUMP * width else 0.0

    def _steadied_span(self, wanted: Span, values: np.ndarray) -> Span:
        """Move the last span a little towards this frame's, unless the whole picture changed."""
        if self._span is None:
            return wanted
        low, high = self._span
        offset = self._offset(values, min(high - low, wanted[1] - wanted[0]))
        if offset is None:
            return wanted
        low, high = low + offset, high + offset
        limit = DRIFT * (high - low)
        low += min(max(FOLLOW * (wanted[0] - low), -limit), limit)
        high += min(max(FOLLOW * (wanted[1] - high), -limit), limit)
        return low, high


def to_8bit(pixels: np.ndarray, intensity: tuple[float, ...]) -> np.ndarray:
    """Return the pixels as uint8, alike on any CPU. NaN becomes 0."""
    if not intensity and pixels.dtype == np.uint8:
        return pixels
    if not is_intensity(intensity):
        raise ValueError(f"intensity {intensity} does not fit a {pixels.dtype} frame")
    if pixels.dtype == np.uint8:
        return cv2.LUT(pixels, to_8bit(np.arange(256, dtype=np.float32), intensity))
    if len(intensity) == 4:
        return apply_span(pixels, *intensity)
    return ToneCurve(*np.array(intensity, np.float64).reshape(2, -1)).apply(pixels)


def is_intensity(record: tuple[float, ...]) -> bool:
    values, levels = record[: len(record) // 2], record[len(record) // 2 :]
    return (
        len(values) == len(levels) >= 2
        and all(map(math.isfinite, record))
        and all(map(operator.lt, values, values[1:]))
        and all(map(operator.le, (0, *levels), (*levels, 256)))
    )


def sorted_known(values: np.ndarray) -> np.ndarray:
    """Return the values in order, without NaN."""
    ordered = values.copy()
    ordered.sort()
    return ordered if ordered[-1] == ordered[-1] else ordered[~np.isnan(ordered)]


def quantile(ordered: np.ndarray, share: float) -> float:
    return float(ordered[int(share * ordered.size)])


def grey_noise(roughness: np.ndarray) -> float:
    """Return the usual step between pixels where a frame is even, from its sorted roughness.

    Saturated pixels have none, and are left out unless they are most of the frame.
    """
    flat = roughness.searchsorted(0.0, "right")
    return quantile(roughness[flat:], 0.1) if 2 * flat < roughness.size else 0.0


def most_gain(ordered: np.ndarray, noise: float, dtype: np.dtype, span_gain: float) -> float:
    """Return the levels per unit above which the densest half of a frame would show its noise."""
    half = min(quantile(ordered, q + 0.5) - quantile(ordered, q) for q in (0.02, 0.25, 0.48))
    finest = min(noise, above_noise(2 * half, noise) / SPAN_RISE)
    finest = max(finest, 0.0 if dtype.kind == "f" else 1 / COUNT_GAIN)
    return max(span_gain, 1 / finest if finest else 2**16 * span_gain)


def above_noise(width: float, noise: float) -> float:
    """Widen a span that holds little but noise."""
    return max(width, (CLEAR_SCENE * noise) ** 2 / max(width, noise)) if noise else width


def scene_span(ordered: np.ndarray, noise: float, dtype: np.dtype) -> Span:
    """Return the 1% to 99% span, less far outliers, and widened if it holds little but noise."""
    low, inner_low, inner_high, high = (quantile(ordered, q) for q in (0.01, 0.05, 0.95, 0.99))
    if reach := inner_high - inner_low:
        low, high = max(low, inner_low - reach), min(high, inner_high + reach)
    width = high - low
    if width:
        width = above_noise(width, noise)
    else:
        width = float(ordered[-1]) - float(ordered[0]) or abs(low) / 256 or 1.0
    narrowest = 0.0 if dtype.kind == "f" else SPAN_RISE / COUNT_GAIN
    middle, half = (low + high) / 2, max(width, narrowest) / 2
    return middle - half, middle + half


def white_of(ordered: np.ndarray, last_white: float) -> float:
    """Return a colour frame's full scale, or 0 if the frame fills no usual depth."""
    low, high = quantile(ordered, 0.002), quantile(ordered, 0.998)
    fitting = (w for w in (last_white, *WHITES) if low >= 0 and high <= w < 16 * (high - low))
    return next(fitting, 0.0)
