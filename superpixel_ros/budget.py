"""One frame's time: what its steps took, and whether another still fits before the deadline."""

import time
from collections import deque
from statistics import median_high, median_low
from typing import NamedTuple

from superpixel_ros.kernels.clock import NEVER

SAMPLES = 9  # of each step's cost
RECENT = 10  # frames
LEAST_CAUTION = 1.25  # what is planned may take this many times its usual time
SPARE = 0.03  # share of the budget that is never planned


class Step(NamedTuple):
    """A piece of work that costs about the same in each frame of a stream."""

    name: tuple[object, ...]  # a stage, and then whatever else decides the cost
    guess_ns: float  # on a fast desktop core; used until the step has been measured

    @property
    def family(self) -> tuple[object, ...]:
        """Steps whose names differ only in numbers miss their guesses by about the same ratio."""
        return tuple(part for part in self.name if isinstance(part, str))


class Costs:
    """What a stream has learnt about its steps, and about the machine.

    Steps are measured in CPU time, which another process on the core does not inflate. So a step
    that was dropped under load is still known to fit once the load has gone.
    """

    def __init__(self) -> None:
        self.pace = 1.0  # this machine's time over that of the guesses
        self._paces: dict[object, float] = {}  # the same, for each family that has run
        self._frame = 0
        self._frames: object = None  # what the samples are of
        self._samples: dict[object, deque[int]] = {}
        self._last_run: dict[object, int] = {}
        self._stretches = deque([1.0, 1.0], maxlen=RECENT)  # frames' wall time over the expected

    def expect(self, frames: object) -> None:
        """Forget the steps' times when frames change size or type, but not the machine's speed."""
        if frames != self._frames:
            self._frames = frames
            self._samples.clear()
            self._last_run.clear()

    def usual_ns(self, step: Step) -> float:
        samples = self._samples.get(step.name)
        if not samples:
            return step.guess_ns * self._paces.get(step.family, self.pace)
        if self._frame - self._last_run[step.name] < RECENT:
            return median_high(samples)
        # It may have been dropped over one bad run, and must get another chance.
        return min(samples) if len(samples) > 1 else min(samples[0], step.guess_ns * self.pace)

    def caution(self) -> float:
        """Return how much longer than usual work may take. One slow frame counts only in part."""
        *_, second, worst = sorted(self._stretches)
        return max(LEAST_CAUTION, 1.1 * min(worst, 1.5 * second))

    def record(self, step: Step, cpu_ns: int) -> None:
        samples = self._samples.setdefault(step.name, deque(maxlen=SAMPLES))
        samples.append(cpu_ns)
        if step.guess_ns and len(samples) > 1:  # A first run may have loaded its kernels.
            self._paces[step.family] = median_low(samples) / step.guess_ns
        self._last_run[step.name] = self._frame

    def record_frame(self, stretch: float) -> None:
        self._stretches.append(stretch)
        self._frame += 1


class Budget:
    """The clock of one frame."""

    def __init__(self, costs: Costs, started_ns: int | None) -> None:
        self.costs = costs
        self.stages_ms: dict[str, float] = {}
        self._began_ns = self._wall_ns = time.monotonic_ns()
        self._cpu_ns = time.thread_time_ns()
        self._started_ns = self._began_ns if started_ns is None else int(started_ns)
        self._deadline_ns = NEVER
        self._expected_ns = 0.0
        self._caution = LEAST_CAUTION

    @property
    def elapsed_ms(self) -> float:
        """The time from the frame's start to the end of its last step."""
        return (self._wall_ns - self._started_ns) / 1e6

    @property
    def limited(self) -> bool:
        return self._deadline_ns != NEVER

    def limit(self, budget_ms: float) -> None:
        self._deadline_ns = self._started_ns + round(budget_ms * 1e6 * (1 - SPARE))
        self._caution = self.costs.caution()

    def deadline_before(self, *steps: Step) -> int:
        """Return the last moment at which these steps can start and still end in time."""
        if not self.limited:
            return NEVER
        return self._deadline_ns - round(self._caution * sum(map(self.costs.usual_ns, steps)))

    def allows(self, *steps: Step) -> bool:
        return time.monotonic_ns() <= self.deadline_before(*steps)

    def done(self, step: Step, cut_short: bool = False) -> None:
        """Book the time since the last step ended."""
        wall_ns, stage = time.monotonic_ns(), str(step.name[0])
        self.stages_ms[stage] = self.stages_ms.get(stage, 0.0) + (wall_ns - self._wall_ns) / 1e6
        self._wall_ns = wall_ns
        if self.limited:
            cpu_ns = time.thread_time_ns()
            spent_ns, self._cpu_ns = cpu_ns - self._cpu_ns, cpu_ns
            if not cut_short or spent_ns > self.costs.usual_ns(step):
                self.costs.record(step, spent_ns)
            self._expected_ns += spent_ns if cut_short else self.costs.usual_ns(step)

    def close(self) -> None:
        """Learn how much longer than expected the whole frame took."""
        if self.limited:
            self.costs.record_frame((self._wall_ns - self._began_ns) / max(self._expected_ns, 1))
