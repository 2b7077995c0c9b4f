"""Each region's texture, as a histogram of the grey steps between its pixels along the rows."""

import numpy as np
from numba import float32, int32, uint8, uint32

from superpixel_ros.kernels.jit import kernel

BINS = 32  # A step's bin is twice its square root, which is finer where steps are small.
PARTS = 8  # of a row, counted in turn, so that no addition waits for the one before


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
