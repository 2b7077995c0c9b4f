"""What refinement needs to know of a frame: its regions' mean colours, and how busy it is."""

import numpy as np

from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import inline, kernel
from superpixel_ros.refine.choice import NO_LUMA
from superpixel_ros.regions.labels import MASKED

SAMPLED_ROWS = 32
TALLIES = 4  # per region, taken in turn, so that no addition waits for the one before

CELLS_FOR_A_MEAN = 32  # per region; more add little where a mean is only being brought up to date


def borrow_tallies(planes: int, count: int, buffers: BufferPool) -> np.ndarray:
    """Return slabs that each hold four sums to a tally."""
    return buffers.array("tallies", (planes // 4 + 1, count * TALLIES * 2), np.int64)


@kernel
def measure_means(
    colour: np.ndarray, labels: np.ndarray, is_update: bool, sums: np.ndarray, means: np.ndarray
) -> None:
    """Fill `Source.means`. Where regions are a few cells high, this beats `survey`.

    An update skips rows, and a region that it misses keeps its mean. Otherwise rows are skipped
    only where they would overflow a sum.
    """
    count = sums.shape[1] // (2 * TALLIES)
    step = 1 + (labels.size >> 23)
    if is_update:
        step = max(step, min(labels.size // (CELLS_FOR_A_MEAN * count), 2))
    else:
        means[:count], means[MASKED] = 0, NO_LUMA
    add_cells(colour, labels, step, sums)
    pack_means(sums.view(np.uint32), means)


@inline
def add_cells(colour: np.ndarray, labels: np.ndarray, step: int, sums: np.ndarray) -> None:
    """Sum 1 and each plane, two to a word."""
    sums[:] = 0
    for y in range(0, len(labels), step):
        row, luma, cb, cr, last = labels[y], colour[0, y], colour[1, y], colour[2, y], colour[-1, y]
        for x in range(len(row)):
            if row[x] != MASKED:
                at = np.uint64(2 * (TALLIES * row[x] + (x & TALLIES - 1)))
                sums[0, at] += 1 | np.int64(luma[x]) << 32
                sums[0, at + np.uint64(1)] += np.int64(cb[x]) | np.int64(cr[x]) << 32
                if len(colour) > COLOUR_PLANES:
                    sums[1, at] += last[x]


@inline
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
        means[label] = packed if area else means[label]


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
