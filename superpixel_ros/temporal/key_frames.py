"""A key frame's record carries what tracking made of it, so that replay needs no earlier frame."""

from typing import NamedTuple

import numpy as np

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.temporal.warping import Layer, Shift

MOST_FRAMES_APART = 10
MOST_NS_APART = 500_000_000  # So a slow camera has one in each second too.
HEADER = 10  # float64 at the start of a key
MOST_DEGRADED = 0.25  # of the regions


class Tracked(NamedTuple):
    """One frame's regions on the level where they are tracked."""

    layer: Layer
    lag: Shift = (0.0, 0.0)
    is_rigid: bool = False  # The picture has moved as a whole, if at all.
    degraded: int = 0  # regions taken from frames that had no time for the chosen algorithm
    error: float = 0.0  # their squared error when the picture came to rest; 0 while it moves

    @property
    def is_degraded(self) -> bool:
        """Whether all regions are to be replaced as soon as there is time."""
        return self.degraded > MOST_DEGRADED * self.layer.regions


class Key(NamedTuple):
    tracked: Tracked
    number: int  # of the frame
    next_track: int
    identities: np.ndarray  # per published region
    moves: np.ndarray  # the same: `du` and `dv`

    def to_bytes(self) -> bytes:
        (labels, regions, factor), lag, is_rigid, degraded, error = self.tracked
        counts = factor, regions, len(self.identities), degraded, self.number, self.next_track
        steps = labels.copy()
        steps[1:] -= labels[:-1]  # Mostly zeros, which compress well.
        header = np.array([*counts, is_rigid, *lag, error], float)
        parts = header, self.identities, self.moves, steps
        return b"".join(part.tobytes() for part in parts)

    @classmethod
    def from_bytes(cls, data: bytes, pyramid: Pyramid) -> "Key":
        """Read the key of a frame that has this pyramid, or raise a ValueError."""
        try:
            *counts, is_rigid, down, right, error = np.frombuffer(data, float, HEADER).tolist()
            factor, regions, published, degraded, number, next_track = map(int, counts)
            level = pyramid.level(1 << min(max(factor.bit_length() - 1, 0), 16))
            shape = level.colour.shape[1:]
            rows = [(np.int64, (published, 2)), (np.float32, (published, 2)), (np.uint16, shape)]
            layout = [("", *row) for row in rows]
            ((identities, moves, steps),) = np.frombuffer(data[8 * HEADER :], layout)
        except (OverflowError, ValueError) as cause:
            raise ValueError("replay: the record's key is of a frame of another size") from cause
        labels = steps.cumsum(axis=0, dtype=np.uint16)
        is_valid = level.valid != 0 if level.valid.size else True
        if ((labels < min(regions, MASKED)) != is_valid).any():
            raise ValueError("replay: the record's key is of a frame with another mask")
        layer = Layer(labels, regions, level.factor)
        tracked = Tracked(layer, (down, right), bool(is_rigid), degraded, error)
        return cls(tracked, number, next_track, identities.copy(), moves.copy())


def is_due(frames: int, stamp: int | None, key_stamp: int | None) -> bool:
    """Tell whether a frame is a key frame, so many frames after the last one."""
    is_late = stamp is not None and key_stamp is not None and stamp - key_stamp >= MOST_NS_APART
    return is_late or frames >= MOST_FRAMES_APART
