"""Tone curves, which map a sensor's values to grey levels alike on every CPU."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel, read_only

TABLE_SIZE = 2**16
LARGEST = 3e38  # that float32 holds
BLOCK = 1024  # pixels whose table indices are computed at once, in vectors


class ToneCurve(NamedTuple):
    """Straight lines between knots, and level beyond them. Both arrays are float64."""

    values: np.ndarray  # in the sensor's units, rising
    levels: np.ndarray  # never falling; a pixel's grey is the whole part

    def record(self) -> tuple[float, ...]:
        return (*self.values.tolist(), *self.levels.tolist())

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """Return the pixels as uint8. NaN is the darkest."""
        grey = np.empty(pixels.shape, np.uint8)
        flat, table = read_only(pixels).ravel(), np.empty(TABLE_SIZE, np.uint8)
        if pixels.dtype == np.uint16:
            fill_table(self, 0.0, 1.0, table)
            look_up(flat, table, grey.ravel())
        else:
            map_floats(flat, self, table, np.empty(BLOCK, np.uint16), grey.ravel())
        return grey


def apply_span(
    pixels: np.ndarray, low: float, high: float, dark: float, bright: float
) -> np.ndarray:
    """Map `low`..`high` to `dark`..`bright`, and compress the rest into the levels left over."""
    terms = low, (bright - dark) / (high - low), dark, bright
    span = np.array([min(max(term, -LARGEST), LARGEST) for term in terms], np.float32)
    grey = np.empty(pixels.shape, np.uint8)
    map_span(read_only(pixels).ravel(), span, grey.ravel())
    return grey


@inline
def knot_before(curve: ToneCurve, value: float) -> int:
    """Return the knot that starts a value's line."""
    knot = 0
    while knot < curve.values.size - 2 and value > curve.values[knot + 1]:
        knot += 1
    return knot


@inline
def level_at(curve: ToneCurve, value: float) -> float:
    (values, levels), knot = curve, knot_before(curve, value)
    share = (value - values[knot]) / (values[knot + 1] - values[knot])
    share = min(share, 1.0) if share > 0 else 0.0
    return levels[knot] + share * (levels[knot + 1] - levels[knot])


@inline
def merge_knots(one: np.ndarray, other: np.ndarray, merged: np.ndarray) -> int:
    """Write the distinct values of two sorted arrays in order, and count them."""
    count = first = second = 0
    while first < one.size or second < other.size:
        if second == other.size or (first < one.size and one[first] <= other[second]):
            value, first = one[first], first + 1
        else:
            value, second = other[second], second + 1
        if not count or value > merged[count - 1]:
            merged[count], count = value, count + 1
    return count


@inline
def drop_knots(values: np.ndarray, levels: np.ndarray, tolerance: float) -> int:
    """Move the knots that matter to the front, and return their count.

    Each line runs on for as long as it passes all knots within the tolerance, in levels.
    """
    first, last = 0, values.size - 1
    while first < last - 1 and levels[first + 1] < levels[0] + tolerance:
        first += 1
    while first < last - 1 and levels[last - 1] > levels[-1] - tolerance:
        last -= 1
    values[0] = values[first]
    kept, flattest, steepest = 0, -np.inf, np.inf
    for knot in range(first + 1, last + 1):
        slope = (levels[knot] - levels[kept]) / (values[knot] - values[kept])
        if not flattest <= slope <= steepest:
            kept, flattest, steepest = kept + 1, -np.inf, np.inf
            values[kept], levels[kept] = values[knot - 1], levels[knot - 1]
        rise, run = levels[knot] - levels[kept], values[knot] - values[kept]
        flattest = max(flattest, (rise - tolerance) / run)
        steepest = min(steepest, (rise + tolerance) / run)
    values[kept + 1], levels[kept + 1] = values[last], levels[-1]
    for knot in range(kept + 2):  # Sixteenths are short in JSON.
        levels[knot] = max(np.rint(16 * levels[knot]) / 16, levels[knot - 1] if knot else 0.0)
    return kept + 2


@kernel
def fill_table(curve: ToneCurve, origin: float, step: float, table: np.ndarray) -> None:
    """Give entry i the grey of the value origin + i × step, a run of equal greys at a time."""
    values, levels = curve
    start, grey = 0, min(int(levels[0]), 255)
    for knot in range(values.size - 1):
        run, rise = values[knot + 1] - values[knot], levels[knot + 1] - levels[knot]
        while grey < 255 and grey + 1 <= levels[knot + 1]:
            edge = values[knot] + (grey + 1 - levels[knot]) / rise * run
            end = int(min(max(np.ceil((edge - origin) / step), start), table.size))
            for entry in range(np.uint64(start), np.uint64(end)):
                table[entry] = grey
            start, grey = end, grey + 1
    for entry in range(np.uint64(start), np.uint64(table.size)):
        table[entry] = grey


@kernel
def look_up(indices: np.ndarray, table: np.ndarray, grey: np.ndarray) -> None:
    for index in range(indices.size):
        grey[index] = table[indices[index]]


@kernel
def map_floats(
    pixels: np.ndarray, curve: ToneCurve, table: np.ndarray, indices: np.ndarray, grey: np.ndarray
) -> None:
    """Go through a table, unless its steps would skip levels, as beside a no-data value of 1e30."""
    values, levels = curve
    step = (values[-1] - values[0]) / (table.size - 1)
    fine = 1e-30 < step < 1e30
    for knot in range(values.size - 1):
        fine &= step * (levels[knot + 1] - levels[knot]) <= values[knot + 1] - values[knot]
    if not fine:
        for index in range(pixels.size):
            grey[index] = int(min(level_at(curve, np.float64(pixels[index])), 255))
        return
    fill_table(curve, values[0] + step / 2, step, table)
    origin, scale, top = np.float32(values[0]), np.float32(1 / step), np.float32(table.size - 1)
    for start in range(0, pixels.size, BLOCK):
        block = pixels[start : start + BLOCK]
        for index in range(block.size):
            entry = (np.float32(block[index]) - origin) * scale
            entry = entry if entry > 0 else np.float32(0)
            indices[index] = np.int32(entry if entry < top else top)
        look_up(indices[: block.size], table, grey[start : start + BLOCK])


@kernel
def map_span(pixels: np.ndarray, span: np.ndarray, grey: np.ndarray) -> None:
    """Map linearly, then bend each tail by excess × room / (excess + room), which has no kink."""
    low, gain, dark, bright = span[0], span[1], span[2], span[3]
    top, far, tiny = np.float32(255), np.float32(1e6), np.float32(1e-6)
    headroom = np.float32(256) - bright
    if not (dark or headroom):  # As for most colour, there are no levels for tails.
        for index in range(pixels.size):
            linear = (np.float32(pixels[index]) - low) * gain
            linear = linear if linear > dark else dark
            grey[index] = np.int32(linear if linear < top else top)
        return
    for index in range(pixels.size):
        linear = (np.float32(pixels[index]) - low) * gain + dark
        linear = linear if linear > -far else -far
        linear = linear if linear < far else far
        inside = linear if linear > dark else dark
        inside = inside if inside < bright else bright
        excess = linear - inside
        room = headroom if linear > bright else dark
        level = inside + excess * room / (abs(excess) + room + tiny)
        grey[index] = np.int32(level if level < top else top)
