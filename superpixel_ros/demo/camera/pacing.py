"""Frames at their time."""

import time
from collections.abc import Iterable, Iterator

from superpixel_ros.demo.camera.sources import SourceFrame


def paced(frames: Iterable[SourceFrame], rate: float | None) -> Iterator[SourceFrame]:
    """Yield each frame when it is due: at this rate in Hz, or else at the source's own.

    Time lost to a stall is not made up, since a camera never sends a burst.
    """
    due = None
    for frame in frames:
        now = time.monotonic()
        due = now if due is None else max(now, due + (1 / rate if rate else frame.gap))
        time.sleep(due - now)
        yield frame
