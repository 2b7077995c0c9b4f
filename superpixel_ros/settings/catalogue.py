"""Every algorithm, with all that the rest of the package needs to know of it.

Launch files read this under a Python that may lack numba, so the code is imported on first use.
"""

import math
from typing import NamedTuple


class Algorithm(NamedTuple):
    """A way to partition a level."""

    module: str  # which has `partition(Task) -> Partition`
    cells_per_region: float = 16  # `downscale=0` takes the coarsest level that has this many
    # If refinement follows, a level with `ample_cells` needs only `fewest_per_region`.
    ample_cells: float = math.inf
    fewest_per_region: float = 0
    ns_per_cell: float = 50  # a first guess at its cost, until a stream has measured it
    on_sphere: bool = False  # It heeds a level's `wraps` and `row_scale`.
    follows_edges: bool = True  # even without refinement

    def cells_wanted(self, regions: int, refined: bool) -> float:
        """Return how many cells the level that is partitioned should have at least."""
        cells = self.cells_per_region * regions
        if not refined:
            return cells
        return max(min(cells, self.ample_cells), self.fewest_per_region * regions)


ALGORITHMS = {
    "plant": Algorithm(
        "superpixel_ros.algorithms.plant",
        ns_per_cell=8,
        on_sphere=True,
        follows_edges=False,
    ),
    "snic": Algorithm(
        "superpixel_ros.algorithms.snic",
        ns_per_cell=40,
        on_sphere=True,
    ),
    "ssce": Algorithm(
        "superpixel_ros.algorithms.ssce",
        cells_per_region=72,
        ample_cells=72_000,
        fewest_per_region=24,
        ns_per_cell=35,
    ),
    "cici": Algorithm(
        "superpixel_ros.algorithms.cici",
        cells_per_region=24,
        ample_cells=18_000,
        fewest_per_region=6,
        ns_per_cell=70,
        on_sphere=True,
    ),
}
FALLBACK = "plant"  # the cheapest, which runs where there is no time for another
