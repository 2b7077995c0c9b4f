"""What the pipeline asks of an algorithm, and what it gets back."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np

from superpixel_ros.images.level import Level
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.settings.options import Options

imported = cache(import_module)


class Task(NamedTuple):
    """One frame to partition."""

    level: Level  # has at least one valid cell
    options: Options
    deadline_ns: int  # return by then, in the thread's CPU time; NEVER without a budget
    max_steps: int  # stop here, just as an earlier run did that reported these steps; else NEVER
    contours: np.ndarray | None = None  # the caller's, for cici: uint8 at the level's size
    buffers: BufferPool | None = None  # the stream's, to borrow buffers from
    # float32 per cell: regions per area that are wanted, over their mean. 0 on masked cells only.
    attention: np.ndarray | None = None


class Partition(NamedTuple):
    """Regions on the cells of a level.

    Labels are 0..count-1, each in use, and MASKED on exactly the invalid cells. Without a mask each
    region is one 4-connected piece. With one it may be in pieces, which the pipeline connects.
    """

    labels: np.ndarray  # uint16, the level's height × width
    count: int  # type: ignore[assignment]
    steps: int
    stopped_by: str  # "count", "priority" or "deadline"; reaching `max_steps` early is "deadline"


def run_algorithm(name: str, task: Task) -> Partition:
    return imported(ALGORITHMS[name].module).partition(task)
