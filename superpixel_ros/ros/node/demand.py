"""Which frames are worth segmenting, and when a subscription is worth keeping."""

import math
from collections.abc import Collection

IDLE_S = 1.0  # from the first frame that nobody wanted, until the node unsubscribes


class Demand:
    """Tells when to unsubscribe: once frames have been seen to come for nobody.

    Until then the subscription costs nothing, and it is what cameras and launch files wait for and
    what shows that a camera works. So a new publisher gets one too. Times are in seconds.
    """

    def __init__(self) -> None:
        self._unwanted_since = math.inf
        self._publishers: Collection[object] = ()

    def frame_went_unused(self, now: float) -> None:
        self._unwanted_since = min(self._unwanted_since, now)

    def is_idle(self, now: float, is_needed: bool, publishers: Collection[object]) -> bool:
        if is_needed or publishers != self._publishers:
            self._unwanted_since, self._publishers = math.inf, publishers
        return now - self._unwanted_since >= IDLE_S


class RateLimit:
    """Admits frames at a mean rate, though they jitter by half of its period.

    Slots begin at multiples of the period, so that the nodes of a rig keep the same instants.
    """

    def __init__(self) -> None:
        self._admitted = self._slot = -math.inf  # when the last frame was, and when it was due

    def admits(self, now: float, rate_hz: float) -> bool:
        period = 1 / rate_hz
        if now < max(self._slot + period, self._admitted + period / 2):
            return False
        within_slot = max(self._slot + 1.5 * period, now - period / 2)
        self._admitted, self._slot = now, within_slot // period * period
        return True
