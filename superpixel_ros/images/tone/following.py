"""Move a stream's tone curve towards each frame's own, gently enough that regions stay put."""

import numpy as np

from superpixel_ros.images.tone.curve import (
    ToneCurve,
    drop_knots,
    knot_before,
    level_at,
    merge_knots,
)
from superpixel_ros.kernels.jit import kernel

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
    if offset:
        values, firsts = np.unique(last.values + offset, return_index=True)
        if values.size < 2:  # The jump was so large that the knots rounded to one.
            return wanted
        last = ToneCurve(values, last.levels[firsts])
    knots = np.empty((4, last.values.size + 2 * wanted.values.size + 1))
    if count := admit_new_band(last, warmest + offset, wanted, float(ordered[-1]), knots[:2]):
        last = ToneCurve(knots[0, :count], knots[1, :count])
    if count := approach(last, wanted, ordered, knots[2:]):
        last = ToneCurve(knots[2, :count], knots[3, :count])
    return last


@kernel
def admit_new_band(
    last: ToneCurve, before: float, wanted: ToneCurve, now: float, knots: np.ndarray
) -> int:
    """If something far warmer has appeared, give it the unused levels at once. Count the knots."""
    values, levels, knot = knots[0], knots[1], knot_before(last, before)
    if last.levels[knot + 1] > level_at(last, before):
        run = last.values[knot + 1] - last.values[knot]
        before += MARGIN * run / (last.levels[knot + 1] - last.levels[knot])
    base, start, count = level_at(last, before), level_at(wanted, before), 0
    if level_at(wanted, now) - start < NEW_BAND:
        return 0
    while count < last.values.size and last.values[count] < before:
        values[count], levels[count] = last.values[count], last.levels[count]
        count += 1
    values[count], levels[count] = before, base
    scale = max(255.5 - base, 0.0) / (wanted.levels[-1] - start)
    for knot in range(wanted.values.size):
        if wanted.values[knot] > before:
            count += 1
            values[count] = wanted.values[knot]
            levels[count] = base + (wanted.levels[knot] - start) * scale
    return count + 1


@kernel
def approach(last: ToneCurve, wanted: ToneCurve, ordered: np.ndarray, knots: np.ndarray) -> int:
    """Write a curve that is nearer to the wanted one, and count its knots. 0 keeps the last."""
    error = 0.0
    for rank in range(0, ordered.size + STRIDE, STRIDE):
        value = np.float64(ordered[min(rank, ordered.size - 1)])
        error = max(error, abs(level_at(wanted, value) - level_at(last, value)))
    if error <= SLACK:
        return 0
    count, share = merge_knots(last.values, wanted.values, knots[0]), min(FOLLOW, DRIFT / error)
    for knot in range(count):
        start = level_at(last, knots[0, knot])
        knots[1, knot] = start + share * (level_at(wanted, knots[0, knot]) - start)
    return drop_knots(knots[0, :count], knots[1, :count], TOLERANCE)
