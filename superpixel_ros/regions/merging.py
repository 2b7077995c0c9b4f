"""Merge neighbouring regions that are alike in luminance and entropy (SSCE's Eq 17 to 20)."""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, int64, uint8, uint32, uint64

from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES, MOST_PLANES
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.regions.moments import absorb
from superpixel_ros.regions.survey import survey
from superpixel_ros.regions.union_find import merge_labels, root, unite

# Added to both sides of a ratio, so that two dark or two flat regions count as alike.
DARK = 16.0  # grey levels
FLAT = 0.5  # bits
FULL_CONTRAST = 128.0  # the colour distance that is a difference of 1, whatever the ratios say
BINS = 32  # A step's bin is twice its square root, which is finer where steps are small.
PARTS = 8  # of a row, counted in turn, so that no addition waits for the one before
ENTROPY = MOST_PLANES  # its place in `looks`


class Appearance(NamedTuple):
    """A row for each region."""

    moments: np.ndarray  # of the level's planes
    steps: np.ndarray  # a histogram of the grey steps along its rows
    looks: np.ndarray  # the planes' means, and the entropy of that histogram in bits
    planes: int  # that are compared; the others' means stay 0
    is_changed: np.ndarray  # since its neighbours were compared with it


def merge_similar(
    labels: np.ndarray, count: int, pyramid: Pyramid, threshold: float, has_band: bool = False
) -> tuple[int, np.ndarray]:
    """Merge in place, most alike first, until no neighbours differ by less.

    A merged region is judged afresh, so a slow gradient does not chain into one region.
    The fourth plane counts only with a band, as relief alone marks a rim and not a thing.
    Return the new count, and the new label of each old one.
    """
    level, buffers, threads = pyramid.level(1), pyramid.buffers, pyramid.threads
    moments, sides = survey(level.colour, labels, count, level.wraps, buffers, threads)
    steps = step_histograms(labels, level.colour[0], count)
    looks, planes = np.zeros((count, ENTROPY + 1)), MOST_PLANES if has_band else COLOUR_PLANES
    regions = Appearance(moments, steps, looks, planes, np.ones(count, bool))
    pairs = np.column_stack([(sides >> uint64(shift)).astype(np.uint16) for shift in (48, 32)])
    parents, differences = np.arange(count, dtype=np.int32), np.empty(len(pairs))
    alike = np.empty(0, np.int64)
    while merge_round(pairs, alike, parents, regions, threshold, differences):
        alike = np.flatnonzero(differences < threshold)
        alike = alike[np.argsort(differences[alike], kind="stable")]
    return merge_labels(labels, parents), parents


@kernel
def merge_round(
    pairs: np.ndarray,
    alike: np.ndarray,
    parents: np.ndarray,
    regions: Appearance,
    threshold: float,
    differences: np.ndarray,
) -> bool:
    """Merge those of the `alike` pairs that still are so. Tell whether any others now are."""
    for label in range(0 if len(alike) else len(parents)):
        measure_looks(regions, label)
    for index in alike:
        one, other = root(parents, pairs[index, 0]), root(parents, pairs[index, 1])
        if one != other and difference(regions.looks[one], regions.looks[other]) < threshold:
            kept, gone = unite(parents, one, other)
            absorb(regions.moments[kept], regions.moments[gone])
            for step in range(BINS):
                regions.steps[kept, step] += regions.steps[gone, step]
            measure_looks(regions, kept)
            regions.is_changed[kept] = regions.is_changed[gone] = True
    any_alike = False
    for index, pair in enumerate(pairs):
        if regions.is_changed[pair[0]] | regions.is_changed[pair[1]]:
            one, other = pair[0], pair[1] = root(parents, pair[0]), root(parents, pair[1])
            found = difference(regions.looks[one], regions.looks[other])
            differences[index] = np.inf if one == other else found
            any_alike |= differences[index] < threshold
    regions.is_changed[:] = False
    return any_alike


@inline
def measure_looks(regions: Appearance, label: int) -> None:
    total, weighted = 0, 0.0
    for count in regions.steps[label]:
        total, weighted = total + count, weighted + count * log2(max(count, 1))
    moments, looks = regions.moments[label], regions.looks[label]
    for plane in range(regions.planes):
        looks[plane] = moments.values[plane] / moments.area
    looks[ENTROPY] = max(log2(total) - weighted / total, 0.0) if total else 0.0


@inline
def difference(a: np.ndarray, b: np.ndarray) -> float:
    """Return 1 less the paper's similarity of two `looks`, or their colour distance if more."""
    grey, blue, red, band = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    chroma = CHROMA_WEIGHT * CHROMA_WEIGHT * (blue * blue + red * red)
    similarity = ratio(a[0], b[0], DARK) + ratio(a[ENTROPY], b[ENTROPY], FLAT)
    return max(1 - similarity / 2, np.sqrt(grey * grey + chroma + band * band) / FULL_CONTRAST)


@inline
def ratio(one: float, other: float, floor: float) -> float:
    return (min(one, other) + floor) / (max(one, other) + floor)


@inline
def log2(count: int) -> float:
    """Return it to within 0.01 and alike on every CPU, which the C library does not promise."""
    bits = int64(np.float32(count).view(np.uint32))
    fraction = (bits & 0x7FFFFF) / 0x800000
    return (bits >> 23) - 127 + fraction + 0.346 * fraction * (1 - fraction)


def step_histograms(labels: np.ndarray, luma: np.ndarray, count: int) -> np.ndarray:
    """Return `count` × BINS, in uint32."""
    histograms = np.zeros((count + 1, BINS), np.uint32)
    places = np.full(labels.shape[1] + PARTS, count * BINS, np.uint32)
    count_steps(labels, luma, places, histograms.ravel())
    return histograms[:count]


@kernel
def count_steps(
    labels: np.ndarray, luma: np.ndarray, places: np.ndarray, counts: np.ndarray
) -> None:
    """The last histogram takes the steps across a border or under a mask, which spares a branch.

    A row's `places` in the histograms are found in a loop of their own, which is vectorised.
    """
    spare, stretch = uint32(len(counts) // BINS - 1), len(places) // PARTS
    for y in range(len(labels)):
        row, grey = labels[y], luma[y]
        for x in range(len(row) - 1):
            label = min(uint32(row[x]), spare) if row[x] == row[x + 1] else spare
            step = uint8(max(grey[x], grey[x + 1]) - min(grey[x], grey[x + 1]))
            places[x] = label * BINS + int32(float32(2) * np.sqrt(float32(step)))
        for x in range(stretch):
            for part in range(PARTS):
                counts[places[uint32(part * stretch + x)]] += 1
