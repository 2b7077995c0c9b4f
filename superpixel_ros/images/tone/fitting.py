"""Share the grey levels out among the bands of values that a grey frame holds.

The curve has one gain wherever values are dense, so an ordinary scene stays linear. A stretch of
values that few pixels take gets levels by their number, not by its width, so a fire cannot take
them all. An empty stretch between two surfaces, a *gap*, gets enough to keep them apart.
"""

from typing import NamedTuple

import cv2
import numpy as np

from superpixel_ros.images.tone.curve import ToneCurve, drop_knots, merge_knots
from superpixel_ros.kernels.jit import inline, kernel

# Grey levels.
DARK, BRIGHT = 6.0, 216.0  # of the samples; most room is left at the top, for small warm targets
EVEN = 30.0  # the most by which nearby pixels of one surface differ, at full gain
LEAST_GAP = 10.0  # at full gain
GAP, ALL_GAPS = 40.0, 90.0  # the most that one gets, and that all get together
PEAK = 36.0  # the most that the warmest few samples get, which are often small targets
FAR = 600.0  # times its width over its distance from the median also limits a gap, and the peak
TOLERANCE = 1.0  # for dropping knots

# Grey levels per share of the frame that a stretch holds.
SPARSE = 260.0  # the most that it gets if it is far too wide
DENSE = 1200.0  # and so much more if it is not
WIDE = 2000.0  # a width, at full gain, that is halfway between the two

SPARE = 1.5  # times their limit that stretches may get, of levels that nothing else needs
BAND = 3  # samples that must lie close to one end of a gap
QUANTILES = np.append(np.arange(48) / 48, (0.998, 1.0))  # The last stretch is the peak.

# Knots beyond the samples: how far off they would be at full gain, and how far they get, both as
# shares of the levels that are left.
TAIL = ((0.5, 0.5), (2.5, 0.85), (16.0, 1.0))
MOST_GAPS = 200
MOST_KNOTS = QUANTILES.size + 2 * MOST_GAPS + 2 * len(TAIL)

Gaps = tuple[np.ndarray, np.ndarray]  # both ends of each, and the levels that it gets


class Scene(NamedTuple):
    """What a frame's samples say of it."""

    ordered: np.ndarray
    quantiles: np.ndarray  # its values at QUANTILES
    most_gain: float


def lossless_curve(
    pixels: np.ndarray, valid: np.ndarray | None, ordered: np.ndarray, most_gain: float
) -> ToneCurve | None:
    """Return a line that gives each of the sensor's steps a level, if there are levels enough."""
    step = sensor_step(ordered)
    if not step:
        return None
    low, high = cv2.minMaxLoc(pixels, valid)[:2]
    if not 0 < high - low < 255.5 * step:
        return None
    gain = max(min((BRIGHT - DARK) / (high - low), most_gain), 1 / step)
    spare = max(round(255 - (high - low) * gain), 0)
    dark = low if gain == 1 and 0 <= low <= spare else spare // 4  # 8-bit values stay themselves.
    black = low - (dark + 0.5) / gain
    return ToneCurve(np.array([black, black + 256 / gain]), np.array([0.0, 256.0]))


def fit_curve(ordered: np.ndarray, triangles: np.ndarray, most_gain: float) -> ToneCurve:
    """Return the curve for `sample_triangles`, whose medians are also given in order.

    Gains are in levels per unit of the sensor.
    """
    quantiles = ordered[(QUANTILES * (ordered.size - 1)).astype(int)]
    scene = Scene(ordered, quantiles, most_gain)
    knots, scratch = np.empty((2, MOST_KNOTS)), np.empty((6, MOST_KNOTS))
    surfaces = np.empty(triangles.shape[1] + 2, np.float32)
    gain, count = find_surfaces(scene, triangles, scratch, surfaces)
    surfaces[:count].sort()
    count = share_levels(scene, surfaces[:count], gain, scratch, knots)
    return ToneCurve(knots[0, :count], knots[1, :count])


@kernel
def sensor_step(ordered: np.ndarray) -> float:
    """Return the least difference between samples, or 0 if they span over 255 of those."""
    width, step = np.float64(ordered[-1]) - ordered[0], np.inf
    for index in range(ordered.size - 1):
        difference = np.float64(ordered[index + 1]) - ordered[index]
        if 0 < difference < step:
            step = difference
            if width > 255.5 * step:
                return 0.0
    return width / np.rint(width / step)  # which undoes float32's rounding


@kernel
def find_surfaces(
    scene: Scene, triangles: np.ndarray, scratch: np.ndarray, surfaces: np.ndarray
) -> tuple[float, int]:
    """List the extremes and the samples that lie on no edge. Return a first gain, and the count."""
    ordered, quantiles, most_gain = scene
    knots = scratch[0, : merge_knots(quantiles, quantiles[:0], scratch[0])]
    widths, limits = scratch[1, : knots.size - 1], scratch[2, : knots.size - 1]
    measure_stretches(ordered, knots, widths, limits)
    gain = min(SPARSE * water_level(widths, limits, (BRIGHT - DARK - GAP) / SPARSE), most_gain)
    surfaces[0], surfaces[1], count = ordered[0], ordered[-1], 2
    for index in range(triangles.shape[1]):
        surfaces[count] = triangles[0, index]
        count += triangles[1, index] * gain < EVEN
    return gain, count


@kernel
def share_levels(
    scene: Scene, surfaces: np.ndarray, first_gain: float, scratch: np.ndarray, curve: np.ndarray
) -> int:
    """Write the values and levels of the curve's knots in two rows, and return their count."""
    count = find_gaps(surfaces, first_gain, scratch[0], scratch[1])
    gaps = scratch[0, : 2 * count], scratch[1, :count]
    count = merge_knots(scene.quantiles, gaps[0], curve[0, len(TAIL) :])
    values, levels = curve[0, : count + 2 * len(TAIL)], curve[1, : count + 2 * len(TAIL)]
    knots = values[len(TAIL) : -len(TAIL)]
    widths, shares = scratch[2, : count - 1], scratch[3, : count - 1]
    limits, rises = scratch[4, : count - 1], scratch[5, : count - 1]
    measure_stretches(scene.ordered, knots, widths, shares)
    limit_levels(scene, knots, shares, first_gain, gaps, limits)

    gain = min(water_level(widths, limits, BRIGHT - DARK), scene.most_gain)
    for index in range(rises.size):
        rises[index] = gain * widths[index]
    spare, total = min(water_level(limits, rises, BRIGHT - DARK), SPARE), 0.0
    for index in range(rises.size):
        rises[index] = min(rises[index], spare * limits[index])
        total += rises[index]
    levels[len(TAIL)] = DARK + (BRIGHT - DARK - total) / 3
    for index in range(rises.size):
        levels[len(TAIL) + index + 1] = levels[len(TAIL) + index] + rises[index]
    add_tails(values, levels, gain)
    return drop_knots(values, levels, TOLERANCE)


@inline
def measure_stretches(
    ordered: np.ndarray, knots: np.ndarray, widths: np.ndarray, shares: np.ndarray
) -> None:
    """Write the width between each two knots, and the share of the samples that lie there.

    Samples on a knot count only as far as the other knot has as many, since a saturated area
    has no use for the levels below it.
    """
    rank = last_ties = 0
    for index in range(knots.size):
        start, ties = rank, 0
        while rank < ordered.size and ordered[rank] <= knots[index]:
            rank, ties = rank + 1, ties + (ordered[rank] == knots[index])
        if index:
            widths[index - 1] = knots[index] - knots[index - 1]
            shares[index - 1] = (rank - start - ties + min(ties, last_ties) + 0.5) / ordered.size
        last_ties = ties


@inline
def add_tails(values: np.ndarray, levels: np.ndarray, gain: float) -> None:
    """Bend the curve's ends towards black and white, for what the samples missed."""
    first, last = len(TAIL), values.size - 1 - len(TAIL)
    cold, warm = levels[first], 255.5 - levels[last]
    gain = min(gain, 1e12 / max(abs(values[first]), abs(values[last])))  # lest knots coincide
    for index, (distance, share) in enumerate(TAIL):
        values[first - 1 - index] = values[first] - distance * cold / gain
        levels[first - 1 - index] = cold - share * cold
        values[last + 1 + index] = values[last] + distance * warm / gain
        levels[last + 1 + index] = levels[last] + share * warm


@inline
def water_level(widths: np.ndarray, limits: np.ndarray, total: float) -> float:
    """Return the factor for which min(factor × widths, limits) sums to `total`, or infinity."""
    factor = 0.0
    for _ in range(widths.size + 1):
        left, free = total, 0.0
        for index in range(widths.size):
            if factor * widths[index] < limits[index]:
                free += widths[index]
            else:
                left -= limits[index]
        if not free:
            return np.inf
        if left / free <= factor:
            break
        factor = left / free
    return factor


@inline
def gain_at(value: float, gain: float, ordered: np.ndarray) -> float:
    """Return the gain by which a difference is judged: a few kelvin mean little in a flame."""
    return min(gain, FAR / abs(value - ordered[ordered.size // 2]))


@inline
def find_gaps(surfaces: np.ndarray, gain: float, ends: np.ndarray, levels: np.ndarray) -> int:
    """Write both ends of each gap and the levels that it gets, and return the count of gaps."""
    count, total = 0, 0.0
    for index in range(surfaces.size - 1):
        start, end = np.float64(surfaces[index]), np.float64(surfaces[index + 1])
        if (end - start) * gain <= LEAST_GAP or count == MOST_GAPS:
            continue
        # The space between stray samples, as in flames, is no wider than the spaces around it.
        below = start - surfaces[index - BAND] if index >= BAND else np.inf
        above = surfaces[index + 1 + BAND] - end if index + 1 + BAND < surfaces.size else np.inf
        width = end - start - 2 * min(below, above)
        levels[count] = min(width * gain_at(end, gain, surfaces) - LEAST_GAP, GAP)
        if levels[count] > 0:
            ends[2 * count], ends[2 * count + 1] = start, end
            count, total = count + 1, total + levels[count]
    for gap in range(count):
        levels[gap] *= min(ALL_GAPS / total, 1.0)
    return count


@inline
def limit_levels(
    scene: Scene, knots: np.ndarray, shares: np.ndarray, gain: float, gaps: Gaps, limits: np.ndarray
) -> None:
    """Write the most levels that each stretch between two knots may get."""
    (ends, gap_levels), gap, peak = gaps, 0, scene.quantiles[-2]
    peak_gain = min(PEAK / (knots[-1] - peak), gain_at(knots[-1], np.inf, scene.ordered))
    for index in range(limits.size):
        width = knots[index + 1] - knots[index]
        excess = width * gain / (WIDE * shares[index])
        limits[index] = shares[index] * (SPARSE + DENSE / (1 + excess * excess))
        while gap < gap_levels.size and ends[2 * gap + 1] <= knots[index]:
            gap += 1
        extra = peak_gain if knots[index] >= peak else 0.0
        if gap < gap_levels.size and ends[2 * gap] <= knots[index]:
            extra = max(extra, gap_levels[gap] / (ends[2 * gap + 1] - ends[2 * gap]))
        limits[index] += extra * width
