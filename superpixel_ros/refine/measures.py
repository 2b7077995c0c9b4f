"""What refinement needs to know of a frame: its regions' mean colours, and how busy it is."""

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.jit import kernel

SAMPLED_ROWS = 32


@kernel
def pack_means(moments: np.ndarray, means: np.ndarray) -> None:
    """Fill `Sweep.means`."""
    for label, region in enumerate(moments):
        share, sums = 1.0 / max(region.area, 1), region.values
        luma, cb, cr = sums[0] * share, sums[1] * share, sums[2] * share
        means[label] = int(luma + 0.5) | int(cb + 0.5) << 16 | int(cr + 0.5) << 24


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
