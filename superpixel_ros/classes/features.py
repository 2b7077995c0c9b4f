"""A row of numbers that describes each region and its surroundings, from the two tables.

Stored models name their columns, so a name must never change its meaning. Classes must not depend
on the CPU, so nothing here calls BLAS or the C library's logarithm.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.kernels.quads import SIZE, load_quad, quad_of, store_quad

GEOMETRY = ("u", "v", "area", "u_min", "v_min", "u_max", "v_max")  # the fields that SHAPE needs
SHAPE = ("across", "down", "log_area", "log_thickness", "log_aspect", "fill")
SHAPE_AROUND = ("log_area_over_around_1", "log_thickness_over_around_1")
# A *look* is a value that is compared with the surroundings. These fields bring these looks.
LOOKS = {
    ("mean_r", "mean_g", "mean_b"): ("log_brightness", "red_share", "green_share"),
    ("mean", "min", "max"): ("log_grey", "log_range"),
    ("depth",): ("log_depth",),
}
COLOUR, GREY, DEPTH = range(3)  # in that order
# "above_4" is the mean of the neighbours above, taken four times over, so that it reaches further.
SIDES = {"around": np.array([1, 2, 8]), "above": np.array([1, 4]), "below": np.array([1, 4])}
COMPARISONS = ("", "_over_frame", *(f"_over_{side}_{n}" for side in SIDES for n in SIDES[side]))
OWN_WEIGHT = 1e-9  # of a region in those means, so that one without neighbours equals them
AS_THEY_ARE = ("depth_share", "normal_x", "normal_y", "normal_z", "plane_error", "band_mean")


class Links(NamedTuple):
    """Region `owners[i]` heeds `others[i]` by `weights[i]`, and if mutual is heeded in turn."""

    owners: np.ndarray
    others: np.ndarray
    weights: np.ndarray
    is_mutual: bool = False


@lru_cache(maxsize=16)
def feature_names(fields: tuple[str, ...]) -> tuple[str, ...]:
    """Return the features of regions that have these fields."""
    kinds = [looks for needed, looks in LOOKS.items() if needed[0] in fields]
    compared = [look + how for looks in kinds for how in COMPARISONS for look in looks]
    return *SHAPE, *SHAPE_AROUND, *compared, *(name for name in AS_THEY_ARE if name in fields)


def features_of(
    regions: np.ndarray, edges: np.ndarray, height: int | np.ndarray, width: int | np.ndarray
) -> np.ndarray:
    """Return float32 features × regions. The frame's size is one for all, or one per region."""
    fields, count = regions.dtype.names or (), len(regions)
    table = np.empty((len(feature_names(fields)), count), np.float32)
    geometry, quads = np.empty((len(GEOMETRY) + 2, count)), np.empty((3, count, SIZE))
    for row, column in enumerate((*(regions[name] for name in GEOMETRY), height, width)):
        geometry[row] = column
    if "camera" in fields:  # Places in two cameras do not compare.
        edges = edges[regions["camera"][edges["source"]] == regions["camera"][edges["target"]]]
    owners, others = np.array([edges["source"], edges["target"]], np.uint32)
    around = Links(owners, others, edges["length"].astype(float), is_mutual=True)
    above = Links(owners.copy(), others.copy(), around.weights.copy())
    sides = around, above, Links(above.others, above.owners, above.weights)
    describe_shapes(around, geometry, above, quads[0], table)
    row = compare(around, SIDES["around"][:1], quads, len(SHAPE_AROUND), table, len(SHAPE))
    for kind, (needed, looks) in enumerate(LOOKS.items()):
        if needed[0] in fields:
            values = np.array([regions[name] for name in needed], float)
            row = measure_looks(values, kind, geometry[2], quads[0], len(looks), table, row)
            for links, times in zip(sides, SIDES.values(), strict=True):
                row = compare(links, times, quads, len(looks), table, row)
    for index, name in enumerate(filter(fields.__contains__, AS_THEY_ARE), row):
        table[index] = np.nan_to_num(regions[name])
    return table


@kernel
def average(links: Links, quads: np.ndarray, means: np.ndarray) -> None:
    """Take the neighbours' mean of regions × 4. The fourth is 1, and so sums the weights."""
    for label in range(len(quads)):
        store_quad(means, (label, 0), load_quad(quads, (label, 0)) * OWN_WEIGHT)
    for link, weight in enumerate(links.weights):
        owner, other = (links.owners[link], 0), (links.others[link], 0)
        store_quad(means, owner, load_quad(means, owner) + load_quad(quads, other) * weight)
        if links.is_mutual:
            store_quad(means, other, load_quad(means, other) + load_quad(quads, owner) * weight)
    for label in range(len(quads)):
        store_quad(means, (label, 0), load_quad(means, (label, 0)) / means[label, 3])


@kernel
def compare(
    links: Links, times: np.ndarray, quads: np.ndarray, looks: int, table: np.ndarray, row: int
) -> int:
    """Write `quads[0]` less its means after so many `times`, from a row on, and return the next."""
    own = means = quads[0]
    for time in range(1, times[-1] + 1):
        last, means = means, quads[1 + time % 2]
        average(links, last, means)
        for look in range(looks * (time in times)):
            for label in range(len(own)):
                table[row, label] = own[label, look] - means[label, look]
            row += 1
    return row


@kernel
def describe_shapes(
    links: Links, geometry: np.ndarray, above: Links, sizes: np.ndarray, table: np.ndarray
) -> None:
    """Write SHAPE, and two of those to `sizes`. Link each edge's lower end to its upper one."""
    u, v, area, height, width = geometry[0], geometry[1], geometry[2], geometry[7], geometry[8]
    u_min, v_min, u_max, v_max = geometry[3], geometry[4], geometry[5], geometry[6]
    perimeter = table[3]
    perimeter[:] = 0
    for edge in range(len(above.owners)):
        one, other, length = links.owners[edge], links.others[edge], links.weights[edge]
        right, down = np.float32(u[other] - u[one]), np.float32(v[other] - v[one])
        above.owners[edge], above.others[edge] = (other, one) if down > 0 else (one, other)
        above.weights[edge] = length * abs(down / np.sqrt(right**2 + down**2 + np.float32(1)))
        perimeter[one] += length
        perimeter[other] += length
    for label in range(len(area)):  # Loops that write few rows become vector code.
        table[0, label], table[1, label] = u[label] / width[label], v[label] / height[label]
    for label in range(len(area)):
        frame, border = height[label] * width[label], perimeter[label] or 4 * np.sqrt(area[label])
        table[2, label] = log(area[label] / frame)
        perimeter[label] = log(area[label] / (border * np.sqrt(frame)))
    for label in range(len(area)):
        across, down = u_max[label] - u_min[label] + 1, v_max[label] - v_min[label] + 1
        across += width[label] * (across <= 0)  # A panorama's seam runs through it.
        table[4, label], table[5, label] = log(across / down), area[label] / (across * down)
    for label in range(len(area)):
        store_quad(sizes, (label, 0), quad_of(table[2, label], table[3, label], 0.0, 1.0))


@kernel
def measure_looks(
    fields: np.ndarray,
    kind: int,
    area: np.ndarray,
    quads: np.ndarray,
    looks: int,
    table: np.ndarray,
    row: int,
) -> int:
    """Fill `quads` with looks, write the first two COMPARISONS, and return the next row.

    A logarithm makes the exposure cancel in a difference. NaN counts as 0.
    """
    sums = quad_of(0.0, 0.0, 0.0, 0.0)
    for label in range(len(quads)):
        first, second, third = positive(fields[0, label]), 0.0, 0.0
        if kind == COLOUR:
            total = first + positive(fields[1, label]) + positive(fields[2, label])
            first, second, third = log(total / 3), first / total, positive(fields[1, label]) / total
        elif kind == GREY:  # Temperatures may be below 0.
            first = log(first / positive(-fields[0, label]))
            second = log(positive(fields[2, label] - fields[1, label]))
        else:
            first = log(first)
        store_quad(quads, (label, 0), quad_of(first, second, third, 1.0))
        sums = sums + load_quad(quads, (label, 0)) * area[label]
    for look in range(looks):
        for label in range(len(quads)):
            table[row + look, label] = quads[label, look]
            table[row + looks + look, label] = quads[label, look] - sums[look] / sums[3]
    return row + 2 * looks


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
