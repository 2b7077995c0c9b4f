"""Every algorithm, with all that the rest of the package needs to know of it.

Launch files read this under a Python that may lack numba, so the code is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from superpixel_ros.algorithms.partition import Partition, Task


class TrackingTuning(NamedTuple):
    """What keeps tracked regions like those that an algorithm forms, and as good."""

    evenness: float = 1  # times plant's weight of size against colour
    passes: int = 3  # of refinement
    firmness: float = 1.4  # times `compactness`; borders that move in every frame grow ragged
    inertia: int = 0  # grey levels that a move must gain; borders wander over plain ground


class Algorithm(NamedTuple):
    """A way to partition a level."""

    module: str  # which has `partition(Task) -> Partition`
    cells_per_region: float = 16  # `downscale=0` takes the coarsest level that has this many
    ns_per_cell: float = 50  # a first guess at its cost, until a stream has measured it
    on_sphere: bool = False  # It heeds a level's `wraps` and `row_scale`.
    follows_edges: bool = True  # even without refinement
    has_priority: bool = False  # It heeds `min_priority`.
    tracking: TrackingTuning = TrackingTuning()

    def partition(self, task: "Task") -> "Partition":
        return import_module(self.module).partition(task)


ALGORITHMS = {
    "plant": Algorithm(
        "superpixel_ros.algorithms.plant",
        ns_per_cell=8,
        on_sphere=True,
        follows_edges=False,
        has_priority=True,
    ),
    "snic": Algorithm(
        "superpixel_ros.algorithms.snic",
        ns_per_cell=40,
        on_sphere=True,
        tracking=TrackingTuning(evenness=100, passes=2, firmness=1.5, inertia=4),
    ),
    "ssce": Algorithm(
        "superpixel_ros.algorithms.ssce",
        cells_per_region=72,
        ns_per_cell=70,
        tracking=TrackingTuning(passes=15, firmness=1.0),
    ),
    "cici": Algorithm(
        "superpixel_ros.algorithms.cici",
        cells_per_region=24,
        on_sphere=True,
        tracking=TrackingTuning(evenness=10, passes=6, inertia=2),
    ),
}
FALLBACK = "plant"  # the cheapest, which runs where there is no time for another
