"""SSCE: seeds from the encoding of contours, then a clustering that is loath to cross them.

The first step is the seeding, and the second the clustering. With no step the regions are a grid.
"""

import math
import time

import cv2
import numpy as np
from numpy import float32

from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.ssce.clustering import Distance, EncodedLevel, cluster
from superpixel_ros.algorithms.ssce.contours import surface_of
from superpixel_ros.algorithms.ssce.encoding import scan_columns, scan_rows
from superpixel_ros.algorithms.ssce.seeds import attended_windows, homogeneous_map, windows
from superpixel_ros.images.attention import NO_ATTENTION
from superpixel_ros.images.level import COLOUR_PLANES, Level
from superpixel_ros.images.yuv import NEUTRAL
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import inner
from superpixel_ros.regions.piece_merging import MergeCosts, merge_pieces
from superpixel_ros.regions.pieces import find_pieces, labels_of

WINDOW_SHARE = 1 / 3  # of `n_segments` go to a grid; the rest go where the contours are

# Grey levels that cost as much as one seed spacing.
SEEDING = 12.0  # at any `compactness`, so that a small warm target keeps its seed
# The same, per unit of `compactness`.
CLUSTERING = 1.6
GREY_CLUSTERING = 1.0  # Without chroma, refinement finds fewer of the borders that this misses.
CLOSING = 3.8
KNEE = 0.18  # see `MergeCosts`
SPECK = 3  # cells; a smaller piece is a dead pixel or noise


def partition(task: Task) -> Partition:
    """Form between a third of `n_segments` regions, on a flat frame, and all of them."""
    level, buffers, started_ns = task.level, task.buffers or BufferPool(), time.thread_time_ns()

    def too_late_for(share: float) -> bool:
        """Tell whether this share of the time spent so far is more than is left."""
        now_ns = time.thread_time_ns()
        return now_ns + share * (now_ns - started_ns) > task.deadline_ns

    valid_cells = np.count_nonzero(level.valid) or level.colour[0].size
    most = task.options.n_segments
    area = max(valid_cells / most, 1.0)
    attention = NO_ATTENTION if task.attention is None else task.attention
    if attention.size:
        grid = attended_windows(attention, max(round(WINDOW_SHARE * valid_cells / area), 1))
    else:
        wanted_windows = max(round(WINDOW_SHARE * level.colour[0].size / area), 1)
        grid = windows(*level.colour.shape[1:], min(wanted_windows, MASKED))
    if not task.max_steps or too_late_for(0):
        return grid_partition(level, grid)

    surface = surface_of(level, buffers)

    def merge_costs(grey_levels: float) -> MergeCosts:
        """In a rough frame a small patch of contrast is texture, and in a smooth one a target."""
        clutter = surface.clutter
        compactness = grey_levels * clutter
        shape, speck = compactness * compactness / area, float32(min(SPECK, area / 8))
        return MergeCosts(float32(area), float32(shape), float32(KNEE / clutter), speck, attention)

    if too_late_for(2):
        return grid_partition(level, grid)
    across, down = scan_rows(surface, buffers), scan_columns(surface, buffers)
    if too_late_for(0.5):
        return grid_partition(level, grid)
    keys, luminance = homogeneous_map(surface, across, down, grid, buffers), surface.luminance
    integral = cv2.integral(inner(luminance))
    pieces = find_pieces(keys, integral, buffers)
    if too_late_for(0.6):
        return grid_partition(level, grid)
    seeds, _ = merge_pieces(pieces, merge_costs(SEEDING), most)
    if task.max_steps < 2 or too_late_for(0.6):
        return Partition(labels_of(seeds, grid.shape), len(seeds.means), 1, "deadline")

    cells = EncodedLevel(luminance, across.codes, down.codes, attention)
    is_grey = (level.colour[1:COLOUR_PLANES] == NEUTRAL).all()
    stiffness = GREY_CLUSTERING if is_grey else CLUSTERING
    compactness = stiffness * task.options.compactness * surface.tolerance
    cluster(keys, seeds, cells, Distance(math.sqrt(area), compactness), buffers)
    closing = merge_costs(CLOSING * task.options.compactness)
    regions, _ = merge_pieces(find_pieces(keys, integral, buffers), closing, most)
    return Partition(labels_of(regions, grid.shape), len(regions.means), 2, "count")


def grid_partition(level: Level, grid: np.ndarray) -> Partition:
    """Return the windows that hold a valid cell, for when there is no time to look at the frame."""
    if not level.valid.size:
        return Partition(grid.copy(), int(grid.max()) + 1, 0, "deadline")
    used = np.bincount(grid[level.valid > 0], minlength=int(grid.max()) + 1) > 0
    labels = (np.cumsum(used) - 1).astype(np.uint16)[grid]
    labels[level.valid == 0] = MASKED
    return Partition(labels, int(used.sum()), 0, "deadline")
