"""What refinement needs to know of a frame: its regions' mean colours, and how busy it is."""

import operator
from functools import reduce

import numpy as np

from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.jit import kernel
from superpixel_ros.regions.labels import MASKED

SAMPLED_ROWS = 32
TALLIES = 4  # per region, taken in turn, so that no addition waits for the one before


def measure_means(
    pyramid: Pyramid, colour: np.ndarray, labels: np.ndarray, count: int, means: np.ndarray
) -> None:
    """Fill `Sweep.means`. Where regions are a few cells high, this beats `region_moments`."""
    bands = []

    def band(top: int, bottom: int) -> None:
        shape = len(colour) // 4 + 1, count * TALLIES * 2  # slabs of four sums to a tally
        bands.append(sums := pyramid.buffers.array(("plane sums", top), shape, np.int64))
        add_cells(colour, labels, sums, top, bottom)

    pyramid.threads.in_bands(band, len(labels), cost_ns=labels.size * 1.2 - count * 20)
    pack_means(reduce(operator.iadd, bands).view(np.uint32), means)


@kernel
def add_cells(
    colour: np.ndarray, labels: np.ndarray, sums: np.ndarray, top: int, bottom: int
) -> None:
    """Sum 1 and each plane, two to a word. Rows are skipped only where they would overflow it."""
    sums[:] = 0
    step = 1 + (labels.size >> 23)
    for y in range(top + -top % step, bottom, step):
        row, luma, cb, cr, last = labels[y], colour[0, y], colour[1, y], colour[2, y], colour[-1, y]
        for x in range(len(row)):
            if row[x] != MASKED:
                at = np.uint64(2 * (TALLIES * row[x] + (x & TALLIES - 1)))
                sums[0, at] += 1 | np.int64(luma[x]) << 32
                sums[0, at + np.uint64(1)] += np.int64(cb[x]) | np.int64(cr[x]) << 32
                if len(colour) > COLOUR_PLANES:
                    sums[1, at] += last[x]


@kernel
def pack_means(sums: np.ndarray, means: np.ndarray) -> None:
    for label in range(sums.shape[1] // (4 * TALLIES)):
        area = luma = cb = cr = relief = 0
        for tally in range(TALLIES):
            at = np.uint64(4 * (TALLIES * label + tally))
            four = sums[0, at:]
            area, luma, cb, cr = area + four[0], luma + four[1], cb + four[2], cr + four[3]
            relief += sums[1, at] if len(sums) > 1 else 0
        share, packed = 1.0 / max(area, 1), 0
        for byte, total in enumerate((luma, relief, cb, cr)):
            packed |= int(total * share + 0.5) << 8 * byte
        means[label] = packed


@kernel
def mean_gradient(level: Level) -> float:
    """Return the mean colour step between cells that lie side by side, in grey levels."""
    colour, valid = level.colour, level.valid
    _, height, width = colour.shape
    stride = max(height // SAMPLED_ROWS, 1)
    total = pairs = np.int64(0)
    for y in range(stride // 2, height, stride):
        for plane, weight in enumerate((1, 3, 3)):
            row = colour[plane, y]
            for x in range(width - 1):
                counts = not valid.size or (valid[y, x] & valid[y, x + 1]) != 0
                total += counts * weight * abs(np.int32(row[x + 1]) - np.int32(row[x]))
                pairs += counts
    return float(3 * total / pairs) if pairs else 0.0
