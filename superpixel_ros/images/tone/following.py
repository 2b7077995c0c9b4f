"""Move a stream's tone curve towards each frame's own, gently enough that regions stay put."""

import numpy as np

from superpixel_ros.images.tone.curve import ToneCurve, drop_knots, level_at
from superpixel_ros.kernels.jit import inline, kernel

# Grey levels.
SLACK = 3.0  # a curve that is this near the wanted one stays as it is
DRIFT = 1.5  # the most that it moves in a frame
TOLERANCE = 0.25  # for dropping knots
MARGIN = 6.0  # above the last frame's warmest sample, to cover its warmest pixel
NEW_BAND = 16.0  # above that

FOLLOW = 0.15  # share of its error that the curve makes up in a frame
STRIDE = 64  # between the samples at which the error is judged


def followed(
    last: ToneCurve, warmest: float, offset: float, wanted: ToneCurve, ordered: np.ndarray
) -> ToneCurve:
    """Return the curve for a frame of these sorted samples.

    `warmest` was the last frame's warmest sample, and all values have since jumped by `offset`.
    """
    knots = np.empty((4, last.values.size + 2 * wanted.values.size + 1))
    count = follow(last, warmest, offset, wanted, ordered, knots)
    return ToneCurve(knots[0, :count], knots[1, :count])


@kernel
def follow(
    before: ToneCurve,
    warmest: float,
    offset: float,
    wanted: ToneCurve,
    ordered: np.ndarray,
    knots: np.ndarray,
) -> int:
    """Write the new curve in the first two rows of `knots`, and return its count of knots."""
    (values, levels), count = before, 0
    for knot in range(values.size):
        if not count or values[knot] + offset > knots[2, count - 1]:
            knots[2, count], knots[3, count] = values[knot] + offset, levels[knot]
            count += 1
    if count > 1:
        count = admit_new_band(knots[2], knots[3], count, warmest + offset, wanted, ordered[-1])
    else:  # The jump was so large that the knots rounded to one.
        count = copy_knots(wanted, knots[2], knots[3])
    last, error = ToneCurve(knots[2, :count], knots[3, :count]), 0.0
    for rank in range(0, ordered.size + STRIDE, STRIDE):
        value = np.float64(ordered[min(rank, ordered.size - 1)])
        error = max(error, abs(level(wanted, value) - level(last, value)))
    if error <= SLACK:
        return copy_knots(last, knots[0], knots[1])
    count = blend(last, wanted, min(FOLLOW, DRIFT / error), knots[0], knots[1])
    return drop_knots(knots[0, :count], knots[1, :count], TOLERANCE)


@inline
def level(curve: ToneCurve, value: float) -> float:
    return level_at(curve.values, curve.levels, value)[0]


@inline
def copy_knots(curve: ToneCurve, values: np.ndarray, levels: np.ndarray) -> int:
    for knot in range(curve.values.size):
        values[knot], levels[knot] = curve.values[knot], curve.levels[knot]
    return curve.values.size


@inline
def admit_new_band(
    values: np.ndarray, levels: np.ndarray, count: int, before: float, wanted: ToneCurve, now: float
) -> int:
    """If something far warmer has appeared, give it the unused levels at once. Return the count."""
    last = ToneCurve(values[:count], levels[:count])
    base, knot = level_at(last.values, last.levels, before)
    if levels[knot + 1] > base:
        before += MARGIN * (values[knot + 1] - values[knot]) / (levels[knot + 1] - levels[knot])
    base, start = level(last, before), level(wanted, before)
    if level(wanted, np.float64(now)) - start < NEW_BAND:
        return count
    while count and values[count - 1] >= before:
        count -= 1
    values[count], levels[count] = before, base
    scale = max(255.5 - base, 0.0) / (wanted.levels[-1] - start)
    for knot in range(wanted.values.size):
        if wanted.values[knot] > before:
            count += 1
            values[count] = wanted.values[knot]
            levels[count] = base + (wanted.levels[knot] - start) * scale
    return count + 1


@inline
def blend(
    one: ToneCurve, other: ToneCurve, share: float, values: np.ndarray, levels: np.ndarray
) -> int:
    """Write the curve that lies this share of the way to `other`, on the knots of both."""
    count = first = second = 0
    while first < one.values.size or second < other.values.size:
        next_one = one.values[first] if first < one.values.size else np.inf
        next_other = other.values[second] if second < other.values.size else np.inf
        value = min(next_one, next_other)
        first, second = first + (next_one == value), second + (next_other == value)
        start = level(one, value)
        values[count], levels[count] = value, start + share * (level(other, value) - start)
        count += 1
    return count
