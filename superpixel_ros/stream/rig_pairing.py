"""Which frames of a rig's cameras go together. Times are in nanoseconds."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from superpixel_ros.stream.camera import ArrivalClock
from superpixel_ros.stream.pairing import SKEW_NS, Arrival, Nearest

MOST_FRAMES = 32  # kept of each camera


class FrameSet(NamedTuple):
    """The frames that make one frame of the rig, which has the stamp of the `lead` camera's."""

    lead: str
    frames: dict[str, Any]


class RigPairing:
    """Each frame of the first camera that runs gets the nearest frame of every other.

    A camera is left out where that frame is more than `tolerance_ns` away. One whose next frame is
    overdue by `timeout_ns` is *silent*, and is not waited for.
    """

    def __init__(self, names: Iterable[str], tolerance_ns: int, timeout_ns: int) -> None:
        self._cameras = {name: Nearest(tolerance_ns, is_eager=True) for name in names}
        self._tolerance, self._timeout = tolerance_ns, timeout_ns
        self._clock = ArrivalClock()
        self._began: int | None = None  # when a frame last ended the silence of every camera
        self._lead = ""
        self._last: Arrival | None = None  # the frame that led the last set

    def add(self, name: str, frame: Any, stamp: int, now: int) -> None:
        time = self._clock(now)
        if all(self._is_silent(each, time) for each in self._cameras):
            self._began = time
        self._cameras[name].add(Arrival(frame, stamp, time), MOST_FRAMES)

    def paired(self, now: int | None) -> Iterator[FrameSet]:
        """Yield the sets that are decided by now or, for None, all that are left."""
        time = None if now is None else self._clock(now)
        while lead := self._next_lead(time):
            name, frame = lead
            if time is not None and self._must_wait(name, frame, time):
                return
            self._cameras[name].skip_to(frame)
            self._lead, self._last = name, frame
            chosen = {
                other: frame if other == name else camera.take(frame)
                for other, camera in self._cameras.items()
            }
            yield FrameSet(name, {other: each.value for other, each in chosen.items() if each})

    def is_silent(self, name: str, now: int) -> bool:
        return self._is_silent(name, self._clock(now))

    def why_left_out(self, name: str, now: int) -> tuple[str, str]:
        """Say why a camera is not in the sets, and what may be done about it."""
        if (newest := self._cameras[name].newest) is None:
            return "no frame has come", ""
        if self.is_silent(name, now):
            return "it has stopped", ""
        apart = newest.stamp - (self._last or newest).stamp
        if abs(apart) <= self._tolerance:
            cause = f"it has just begun, or is much slower than {self._lead}"
            return cause, "; for a slow camera, raise tolerance_ms"
        return (
            f"no frame is within tolerance_ms, {self._tolerance / 1e6:g}, of {self._lead}'s",
            f"; its newest is {abs(apart) / 1e6:.0f} ms {'ahead' if apart > 0 else 'behind'}; "
            "check the clocks, or raise it",
        )

    def _is_silent(self, name: str, now: int) -> bool:
        if self._began is None:
            return True
        camera = self._cameras[name]
        due = camera.newest.time + camera.arrival_period if camera.newest else self._began
        return now - max(due, self._began) >= self._timeout

    def _next_lead(self, now: int | None) -> tuple[str, Arrival] | None:
        """Return the first camera that runs and its next frame, or None until that has come."""
        for name, camera in self._cameras.items():
            for frame in camera.known:
                if frame is not camera.taken and (name == self._lead or not self._is_past(frame)):
                    return name, frame
            if now is not None and not self._is_silent(name, now):
                break
        return None

    def _is_past(self, frame: Arrival) -> bool:
        """Tell whether another camera has led a set for this frame's instant, or a later one."""
        if (last := self._last) is None:
            return False
        if 0 < abs(last.stamp - frame.stamp) <= SKEW_NS:
            return frame.stamp < last.stamp
        return frame.time < last.time

    def _must_wait(self, lead: str, frame: Arrival, now: int) -> bool:
        if now - frame.time >= self._timeout or len(self._cameras[lead].known) == MOST_FRAMES:
            return False
        return any(self._may_deliver(name, frame, now) for name in self._cameras if name != lead)

    def _may_deliver(self, name: str, frame: Arrival, now: int) -> bool:
        """Tell whether a camera may yet send a frame that goes better with this one."""
        camera = self._cameras[name]
        if camera.is_settled(frame) or self._is_silent(name, now):
            return False
        if (newest := camera.newest) is None:
            return True
        longest_gap = frame.stamp + self._tolerance - newest.stamp
        if longest_gap < 0 or camera.period <= longest_gap:
            return True
        # Only an early frame would do, so a slow camera holds the others up no longer than that.
        return now <= max(newest.time + longest_gap, frame.time + self._tolerance)
