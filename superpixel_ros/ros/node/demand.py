"""What a node asks of its computer: a subscription, which frames, and a claim on the CPU."""

import math
import os
import threading
from collections.abc import Collection

IDLE_S = 1.0  # from the first frame that nobody wanted, until the node unsubscribes
NOT_PERMITTED = (
    "thread_priority {0} is not permitted, so frames run at normal priority; add the line "
    "'<user> - rtprio {0}' to /etc/security/limits.conf and log in again, or set LimitRTPRIO={0} "
    "in systemd, or --ulimit rtprio={0} in Docker"
)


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


class ThreadPriority:
    """Puts the threads that segment under SCHED_FIFO. Those that they start inherit it."""

    def __init__(self, priority: int) -> None:
        self.refusal = ""  # why it is not in force, and the cure
        self._priority = priority
        self._before: dict[threading.Thread, tuple[int, os.sched_param]] = {}

    def claim(self) -> None:
        """Raise the calling thread, the first time that it asks."""
        thread = threading.current_thread()
        if not self._priority or self.refusal or thread in self._before:
            return
        before = os.sched_getscheduler(0), os.sched_getparam(0)
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(self._priority))
            self._before[thread] = before
        except PermissionError:
            self.refusal = NOT_PERMITTED.format(self._priority)

    def release(self) -> None:
        for thread, before in self._before.items():
            if thread.is_alive() and thread.native_id:  # A dead one's id may be another's by now.
                os.sched_setscheduler(thread.native_id, *before)
