"""A row of numbers that describes each region and its surroundings, from the two tables.

Stored models name their columns, so a name must never change its meaning. Classes must not depend
on the CPU, so nothing here calls BLAS or the C library's logarithm.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.quads import SIZE, load_quad, quad_of, store_quad, where_greater

MEAN, MIN, MAX = range(3)
REDUCTIONS = ("mean", "min", "max", "std")
LEAST_WEIGHT = 1e-3  # of a neighbour on the wrong side, so that the top row has some "above"

GEOMETRY = ("u", "v", "area", "u_min", "v_min", "u_max", "v_max")  # the fields that SHAPE needs
SHAPE = ("across", "down", "log_area", "log_thickness", "log_aspect", "fill")
SHAPE_AROUND = ("log_area_of_neighbours", "log_thickness_of_neighbours")
# A *look* is a value that is compared with the surroundings. These fields bring these looks.
LOOKS = {
    ("mean_r", "mean_g", "mean_b"): ("log_brightness", "red_share", "green_share"),
    ("mean", "min", "max"): ("log_grey", "log_range"),
    ("depth",): ("log_depth",),
}
COLOUR, GREY, DEPTH = range(3)  # in that order
# A mean with the weights of each side is taken again and again, and compared after so many times.
SIDES, REPETITIONS = ("around", "above", "below"), ((2, 8), (1, 4), (1, 4))
COMPARISONS = (
    *("", "_over_neighbours", "_over_lowest", "_over_highest", "_spread", "_over_frame"),
    *(f"_over_{side}_{n}" for side, times in zip(SIDES, REPETITIONS, strict=True) for n in times),
)
PER_LOOK = len(COMPARISONS)
AS_THEY_ARE = ("depth_share", "normal_x", "normal_y", "normal_z", "plane_error", "band_mean")


class Links(NamedTuple):
    """Each edge from both ends. Region i's are those from `firsts[i]` up to `firsts[i + 1]`."""

    firsts: np.ndarray
    others: np.ndarray
    lengths: np.ndarray


def links_of(count: int, edges: np.ndarray, lengths: np.ndarray) -> Links:
    """Leave out the edges whose length is 0."""
    ends, size = np.array([edges["source"], edges["target"]], np.uint32), 2 * len(edges)
    if ends.max(initial=0) >= max(count, 1):  # The kernels check no index.
        raise ValueError(f"the edges are not those of these {count} regions")
    links = Links(np.zeros(count + 2, np.uint32), np.empty(size, np.uint32), np.empty(size))
    sort_links(ends, lengths.astype(float), links)
    return links


def pool_neighbours(links: Links, values: np.ndarray, reduction: str) -> np.ndarray:
    """Reduce float64 regions × channels over each region's neighbours, leaving out NaN."""
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be one of {', '.join(REDUCTIONS)}, got {reduction!r}")
    if reduction == "std":
        mean, squares = (pool_neighbours(links, each, "mean") for each in (values, values**2))
        return np.sqrt(np.maximum(squares - mean**2, 0))
    how, channels = REDUCTIONS.index(reduction), values.shape[1]
    quads = np.pad(np.ascontiguousarray(values), ((0, 0), (0, -channels % SIZE)))
    is_known, (pooled, shares) = ~np.isnan(quads), np.empty((2, *quads.shape))
    quads[~is_known] = (0, np.inf, -np.inf)[how]
    reduce_links(links, links.lengths, quads, how, pooled)
    reduce_links(links, links.lengths, is_known.astype(float), MEAN, shares)
    shares[links.firsts[1:-1] == links.firsts[:-2]] = 0
    return (pooled / np.where(shares, shares if how == MEAN else 1, np.nan))[:, :channels]


@lru_cache(maxsize=16)
def feature_names(fields: tuple[str, ...]) -> tuple[str, ...]:
    """Return the features of regions that have these fields."""
    looks = [name for needed in LOOKS if needed[0] in fields for name in LOOKS[needed]]
    compared = [look + comparison for look in looks for comparison in COMPARISONS]
    plain = [name for name in AS_THEY_ARE if name in fields]
    return *SHAPE, *SHAPE_AROUND, *compared, *plain, *["largest_step"] * ("depth" in fields)


def features_of(
    regions: np.ndarray, edges: np.ndarray, height: int | np.ndarray, width: int | np.ndarray
) -> np.ndarray:
    """Return float32 features × regions. The frame's size is one for all, or one per region."""
    fields, count = regions.dtype.names or (), len(regions)
    table = np.empty((len(feature_names(fields)), count), np.float32)
    links = links_of(count, edges, edges["length"])
    geometry = np.empty((len(GEOMETRY) + 2, count))
    for row, column in enumerate((*(regions[name] for name in GEOMETRY), height, width)):
        geometry[row] = column
    weights, quads = np.empty((len(SIDES), len(links.others))), np.empty((3, count, SIZE))
    describe_shapes(links, geometry, weights, quads, table)
    row = len(SHAPE) + len(SHAPE_AROUND)
    for kind, (needed, looks) in enumerate(LOOKS.items()):
        if needed[0] in fields:
            measure_looks(np.array([regions[name] for name in needed], float), kind, quads[0])
            rows = table[row : (row := row + len(looks) * PER_LOOK)]
            compare_looks(links, weights, geometry[2], quads, rows)
    for index, name in enumerate(filter(fields.__contains__, AS_THEY_ARE), row):
        table[index] = np.nan_to_num(regions[name])
    if "depth" in fields:
        table[-1] = 0
        for end in "source", "target":
            np.fmax.at(table[-1], edges[end], edges["step"])
    return table


@kernel
def sort_links(ends: np.ndarray, lengths: np.ndarray, links: Links) -> None:
    """Sort by counting. Each of `firsts` serves as a cursor, and ends where the next began."""
    firsts, others = links.firsts, links.others
    for edge, length in enumerate(lengths):
        for side in range(2 * (length > 0)):
            firsts[ends[side, edge] + np.uint32(2)] += 1
    for label in range(1, len(firsts)):
        firsts[label] += firsts[label - 1]
    for edge, length in enumerate(lengths):
        for side in range(2 * (length > 0)):
            cursor = ends[side, edge] + np.uint32(1)
            others[firsts[cursor]], links.lengths[firsts[cursor]] = ends[1 - side, edge], length
            firsts[cursor] += 1


@kernel
def reduce_links(
    links: Links, weights: np.ndarray, values: np.ndarray, how: int, pooled: np.ndarray
) -> None:
    """Reduce regions × channels, in whole quads. A region with no neighbour keeps its own."""
    for channel in range(0, values.shape[1], SIZE):
        for label in range(len(values)):
            first, end = np.uint64(links.firsts[label]), np.uint64(links.firsts[label + 1])
            if first == end:
                result = load_quad(values, (label, channel))
            elif how == MEAN:
                result, total = quad_of(0.0, 0.0, 0.0, 0.0), 0.0
                for link in range(first, end):
                    other = load_quad(values, (links.others[link], channel))
                    result, total = result + other * weights[link], total + weights[link]
                result = result / total
            else:
                result = low = high = load_quad(values, (links.others[first], channel))
                for link in range(first, end):
                    other = load_quad(values, (links.others[link], channel))
                    low = where_greater(low, other, other, low)
                    high = where_greater(other, high, other, high)
                result = low if how == MIN else high
            store_quad(pooled, (label, channel), result)


@kernel
def describe_shapes(
    links: Links, geometry: np.ndarray, weights: np.ndarray, quads: np.ndarray, table: np.ndarray
) -> None:
    """Write SHAPE and SHAPE_AROUND, and each link's weight for each of SIDES."""
    u, v, area, height, width = geometry[0], geometry[1], geometry[2], geometry[7], geometry[8]
    u_min, v_min, u_max, v_max = geometry[3], geometry[4], geometry[5], geometry[6]
    for label in range(len(area)):
        perimeter = 0.0
        for link in range(np.uint64(links.firsts[label]), np.uint64(links.firsts[label + 1])):
            other, length = links.others[link], links.lengths[link]
            right, down = np.float32(u[other] - u[label]), np.float32(v[other] - v[label])
            below = length * (down / np.sqrt(right * right + down * down + np.float32(1)))
            weights[0, link] = length * np.sqrt(np.float32(area[other]))
            weights[1, link] = max(-below, 0.0) + LEAST_WEIGHT
            weights[2, link] = max(below, 0.0) + LEAST_WEIGHT
            perimeter += length
        table[3, label] = perimeter if perimeter else 4 * np.sqrt(area[label])
    for label in range(len(area)):
        across, down = u_max[label] - u_min[label] + 1, v_max[label] - v_min[label] + 1
        across += width[label] * (across <= 0)  # A panorama's seam runs through it.
        frame = height[label] * width[label]
        size = log(area[label] / frame)
        thickness = log(area[label] / (table[3, label] * np.sqrt(frame)))
        table[0, label], table[1, label] = u[label] / width[label], v[label] / height[label]
        table[2, label], table[3, label] = size, thickness
        table[4, label], table[5, label] = log(across / down), area[label] / (across * down)
        store_quad(quads, (0, label, 0), quad_of(size, thickness, 0.0, 0.0))
    reduce_links(links, links.lengths, quads[0], np.int64(MEAN), quads[1])
    for label in range(len(area)):
        table[6, label], table[7, label] = quads[1, label, 0], quads[1, label, 1]


@kernel
def measure_looks(fields: np.ndarray, kind: int, looks: np.ndarray) -> None:
    """A logarithm makes the exposure cancel in a difference. NaN counts as 0."""
    for label in range(len(looks)):
        first, second, third = positive(fields[0, label]), 0.0, 0.0
        if kind == COLOUR:
            total = first + positive(fields[1, label]) + positive(fields[2, label])
            first, second, third = log(total / 3), first / total, positive(fields[1, label]) / total
        elif kind == GREY:  # Temperatures may be below 0.
            first = log(first / positive(-fields[0, label]))
            second = log(positive(fields[2, label] - fields[1, label]))
        else:
            first = log(first)
        store_quad(looks, (label, 0), quad_of(first, second, third, 0.0))


@kernel
def compare_looks(
    links: Links, weights: np.ndarray, area: np.ndarray, quads: np.ndarray, table: np.ndarray
) -> None:
    """Write the COMPARISONS of each look in `quads[0]`. The other two are room to work in."""
    looks, pooled, spare = quads[0], quads[1], quads[2]
    for how in MAX, MIN, MEAN:
        reduce_links(links, links.lengths, looks, how, pooled)
        write_differences(looks, pooled, table, 1 + how)
    sums, total = quad_of(0.0, 0.0, 0.0, 0.0), 0.0
    for label in range(len(looks)):
        own, mean = load_quad(looks, (label, 0)), load_quad(pooled, (label, 0))
        sums, total = sums + own * area[label], total + area[label]
        squares, length = quad_of(0.0, 0.0, 0.0, 0.0), 0.0
        for link in range(np.uint64(links.firsts[label]), np.uint64(links.firsts[label + 1])):
            gap = load_quad(looks, (links.others[link], 0)) - mean
            squares, length = (
                squares + gap * gap * links.lengths[link],
                length + links.lengths[link],
            )
        store_quad(spare, (label, 0), squares / max(length, 1.0))
    for look in range(len(table) // PER_LOOK):
        rows = table[look * PER_LOOK :]
        for label in range(len(looks)):
            rows[0, label], rows[4, label] = (
                looks[label, look],
                np.sqrt(np.float32(spare[label, look])),
            )
            rows[5, label] = looks[label, look] - sums[look] / total
    row = 6
    for side, times in enumerate(REPETITIONS):
        for time in range(1, times[-1] + 1):
            pooled, spare = spare, pooled
            reduce_links(
                links, weights[side], looks if time == 1 else spare, np.int64(MEAN), pooled
            )
            if time in times:
                write_differences(looks, pooled, table, row)
                row += 1


@inline
def write_differences(looks: np.ndarray, pooled: np.ndarray, table: np.ndarray, row: int) -> None:
    for look, column in enumerate(table[row::PER_LOOK]):
        for label in range(len(looks)):
            column[label] = looks[label, look] - pooled[label, look]


@inline
def positive(value: float) -> float:
    """Return 1 more than the value, and at least 1."""
    return value + 1 if value > 0 else 1.0


@inline
def log(value: float) -> float:
    """Return the natural logarithm to within 1e-9, by the series of 2 atanh((x - 1) / (x + 1))."""
    bits = np.float64(value).view(np.int64)
    fraction = np.int64(bits & (1 << 52) - 1 | 1023 << 52).view(np.float64)  # from 1 to 2
    z = (fraction - 1.4142135623730951) / (fraction + 1.4142135623730951)
    series = 1 + z * z * (1 / 3 + z * z * (1 / 5 + z * z * (1 / 7 + z * z * (1 / 9))))
    return 2 * z * series + ((bits >> 52) - 1022.5) * 0.6931471805599453  # ln 2
