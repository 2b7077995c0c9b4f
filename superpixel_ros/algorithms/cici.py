"""CICI: SNIC from Fibonacci seeds, with contours that both place the seeds and hold back growth."""

import time

from superpixel_ros.algorithms.growth.context import redistributed
from superpixel_ros.algorithms.growth.contours import contour_map
from superpixel_ros.algorithms.growth.grid import distinct, fibonacci_seeds
from superpixel_ros.algorithms.growth.grower import Metric, grow
from superpixel_ros.algorithms.growth.joining import join_alike
from superpixel_ros.algorithms.partition import Partition, Task
from superpixel_ros.algorithms.snic import COMPACTNESS_SCALE
from superpixel_ros.kernels.clock import NEVER

STRENGTH_PER_BARRIER = 8  # the strongest contour makes what lies behind it 3.8 times as far


def partition(task: Task) -> Partition:
    """Grow about `n_segments` regions. The first step reads the contours, and the rest grow."""
    level, options, started_ns = task.level, task.options, time.thread_time_ns()
    seeds = fibonacci_seeds(level, options.n_segments, task.attention)
    metric = Metric(COMPACTNESS_SCALE * options.compactness)
    if not task.max_steps or started_ns >= task.deadline_ns:
        return grow(task._replace(max_steps=0), distinct(seeds), metric)[0]
    wanted = len(seeds)
    if options.contour_seeding or options.contour_distance:
        contours = contour_map(level) if task.contours is None else task.contours
        if options.contour_seeding:
            seeds, wanted = redistributed(seeds, level, contours, task.attention)
        if options.contour_distance:
            metric = metric._replace(barriers=contours // STRENGTH_PER_BARRIER)
    seeds, deadline_ns = distinct(seeds), task.deadline_ns
    has_surplus = len(seeds) > wanted
    if has_surplus and deadline_ns != NEVER:  # Joining takes about as long as seeding did.
        deadline_ns -= time.thread_time_ns() - started_ns
    growth = task._replace(max_steps=task.max_steps - 1, deadline_ns=deadline_ns)
    grown, regions = grow(growth, seeds, metric)
    count = join_alike(task, grown.labels, seeds, regions, wanted) if has_surplus else grown.count
    return grown._replace(count=count, steps=grown.steps + 1)
