"""Which regions a mask may have cut on their way to full size, and in which rows they lie."""

import numpy as np

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.mask_repair import flagged_rows, mark_rim, reconnect

CELLS_PER_PASS = 2  # that a border can move up or down: one with even rows, and one with odd


class RimWatch:
    """Flags each region that touches the mask's rim, at the start or on reaching a finer level."""

    def __init__(self, labels: np.ndarray, factor: int, pyramid: Pyramid) -> None:
        self._pyramid, self._at_rim = pyramid, np.zeros(MASKED + 1, bool)
        self._coarse: np.ndarray | None = None  # the labels as they left their first level
        self._factor, self._reach = factor, 1  # pixels that borders have moved since, and one more
        mark_rim(labels, 0, pyramid.level(factor), self._at_rim)

    def before_step(self, labels: np.ndarray, factor: int, finer: int, passes: int) -> None:
        """Take note that labels are to go to a level, which may be their own, for some passes."""
        if finer < factor:
            shift = (factor // finer).bit_length() - 1
            mark_rim(labels, shift, self._pyramid.level(finer), self._at_rim)
            if self._coarse is None:
                self._coarse = labels
        if self._coarse is not None:
            self._reach += CELLS_PER_PASS * passes * finer

    def reconnect(self, labels: np.ndarray, count: int) -> int:
        """Repair full-size labels in place, and return their new count."""
        if self._coarse is not None:
            top, bottom = (row * self._factor for row in flagged_rows(self._coarse, self._at_rim))
            labels = labels[max(top - self._reach, 0) : bottom + self._reach]
        return reconnect(labels, count, self._at_rim, self._pyramid.level(1).wraps)
