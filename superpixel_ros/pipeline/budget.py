"""One frame's time: what its steps took, and whether another still fits before the deadline.

There are two clocks. What makes regions regions answers to the frame's own CPU time, which a stall
does not use up. What only polishes them answers to the wall clock.

Reading the CPU clock lets Linux preempt a thread before the next tick, which on a busy computer
halves the frames that are in time. So it is the wall clock less the stalls, and is read only when
there seems to have been one.
"""

import time
from collections import deque
from functools import lru_cache
from typing import Any, NamedTuple

from superpixel_ros.kernels.clock import NEVER

SAMPLES = 9  # of each step's cost
RECENT = 10  # frames
LEAST_SAFETY_FACTOR = 1.25  # what is planned may take this many times its usual time
LEAST_STALL_NS = 200_000  # A step that is late by less is not worth a look at the CPU clock.
SPARE, SPARE_NS = 0.07, 120_000  # of a budget are never planned: for the result, and an interrupt


class Step(NamedTuple):
    """A piece of work that costs about the same in each frame of a stream."""

    name: tuple[Any, ...]  # a stage, and then whatever else decides the cost
    guess_ns: float  # on a fast desktop core; used until the step has been measured


@lru_cache(maxsize=1024)
def family(name: tuple[object, ...]) -> tuple[str, ...]:
    """Steps whose names differ only in numbers miss their guesses by about the same ratio."""
    return tuple(part for part in name if isinstance(part, str))


class Measured(NamedTuple):
    """What is known of a step."""

    samples: deque[int]
    median_ns: int
    frame: int  # in which it last ran


Run = tuple[Step, int, bool]  # a step, its CPU time, and whether the deadline cut it short


class Costs:
    """What a stream has learnt about its steps, and about the machine.

    Steps are measured in CPU time, which another process on the core does not inflate. So a step
    that was dropped under load is still known to fit once the load has gone.
    """

    def __init__(self, frames: object = None) -> None:
        self._frames = frames  # the size and type that the steps were measured on
        self._speed_ratios: dict[object, float] = {}  # a family's time over its guess
        self._frame = 0
        self._measured: dict[object, Measured] = {}
        # Frames' CPU time and wall time, each over the expected.
        self._stretches = deque([(1.0, 1.0)] * 2, maxlen=RECENT)
        # How much longer than usual work may take, on each of those clocks.
        self.safety_factors = [LEAST_SAFETY_FACTOR] * 2

    def for_frames(self, frames: object) -> "Costs":
        """Return these costs or, for other frames, new ones that know only the machine's speed."""
        if frames == self._frames:
            return self
        other = Costs(frames)
        other._speed_ratios, other._stretches = self._speed_ratios.copy(), self._stretches.copy()
        other.safety_factors = self.safety_factors
        return other

    def usual_ns(self, step: Step, speed_ratio: float) -> float:
        """`speed_ratio` is this machine's time over the guesses, for a step that is new to it."""
        measured = self._measured.get(step.name)
        if measured is None:
            return step.guess_ns * self._speed_ratios.get(family(step.name), speed_ratio)
        samples, median_ns, frame = measured
        if self._frame - frame < RECENT:
            return median_ns
        # It may have been dropped over one bad run, and must get another chance.
        return min(samples) if len(samples) > 1 else min(samples[0], step.guess_ns * speed_ratio)

    def learn(self, runs: list[Run], wall_ns: int, speed_ratio: float) -> None:
        """Take in a finished frame: its steps, and how much longer than expected they all took."""
        expected_ns, spent_ns = 1.0, 0
        for step, cpu_ns, cut_short in runs:
            spent_ns += cpu_ns
            if not cut_short or cpu_ns > self.usual_ns(step, speed_ratio):
                self.record(step, cpu_ns)
            expected_ns += cpu_ns if cut_short else self.usual_ns(step, speed_ratio)
        self._stretches.append((spent_ns / expected_ns, wall_ns / expected_ns))
        slowest = (sorted(each)[-2:] for each in zip(*self._stretches, strict=True))
        self.safety_factors = [  # One slow frame counts only in part.
            max(LEAST_SAFETY_FACTOR, 1.1 * min(worst, 1.5 * second)) for second, worst in slowest
        ]
        self._frame += 1

    def record(self, step: Step, cpu_ns: int) -> None:
        measured = self._measured.get(step.name)
        samples = measured.samples if measured else deque(maxlen=SAMPLES)
        samples.append(cpu_ns)
        ordered, count = sorted(samples), len(samples)
        self._measured[step.name] = Measured(samples, ordered[count // 2], self._frame)
        if step.guess_ns and count > 1:  # A first run may have loaded its kernels.
            self._speed_ratios[family(step.name)] = ordered[(count - 1) // 2] / step.guess_ns


class Budget:
    """The clock of one frame. It only reads the stream's costs, until it is closed."""

    def __init__(self, started_ns: int | None = None, spent_ns: int = 0) -> None:
        self.stages_ms: dict[str, float] = {}
        self._began_ns = self._wall_ns = time.monotonic_ns()
        self._started_ns = self._began_ns if started_ns is None else int(started_ns)
        # The wall clock less the CPU clock: at the last look, and when the last step ended.
        self._lag_ns = self._booked_lag_ns = self._began_ns - (cpu_ns := time.thread_time_ns())
        self._cpu_started_ns = cpu_ns - int(spent_ns or 0)
        self._deadline_ns = self._cpu_deadline_ns = NEVER
        self._costs: Costs | None = None
        self.limited = self._is_closed = False
        self._runs: list[Run] = []
        self._cpu_factor = self._wall_factor = self._speed_ratio = 1.0

    @property
    def elapsed_ms(self) -> float:
        """The time from the frame's start to the end of its last step."""
        return (self._wall_ns - self._started_ns) / 1e6

    def limit(self, budget_ms: float, costs: Costs) -> None:
        usable_ns = round(budget_ms * 1e6 * (1 - SPARE)) - SPARE_NS
        self._deadline_ns = self._started_ns + usable_ns
        self._cpu_deadline_ns = self._cpu_started_ns + usable_ns
        self._cpu_factor, self._wall_factor = costs.safety_factors
        self._costs, self.limited = costs, True

    def cpu_deadline_before(self, *steps: Step) -> int:
        """Return the last CPU time at which these steps can start and still fit the budget."""
        return self._cpu_deadline_ns - round(self._cpu_factor * self._usual_ns(steps))

    def affords(self, *steps: Step) -> bool:
        """Tell whether these steps would end in time if the frame had the CPU to itself."""
        latest_ns = self.cpu_deadline_before(*steps)
        return time.monotonic_ns() - self._lag_ns <= latest_ns or self._read_cpu() <= latest_ns

    def allows(self, *steps: Step) -> bool:
        """Tell whether these steps will end in time, with the load as it has been lately."""
        return time.monotonic_ns() <= self._deadline_ns - self._wall_factor * self._usual_ns(steps)

    def _read_cpu(self) -> int:
        wall_ns, cpu_ns = time.monotonic_ns(), time.thread_time_ns()
        self._lag_ns = wall_ns - cpu_ns
        return cpu_ns

    def _usual_ns(self, steps: tuple[Step, ...]) -> float:
        usual_ns = 0.0
        if self._costs is not None:
            for step in steps:
                usual_ns += self._costs.usual_ns(step, self._speed_ratio)
        return usual_ns

    def done(self, step: Step, cut_short: bool = False, calibrates: bool = False) -> None:
        """Book the time since the last step ended. One that `calibrates` scales the guesses."""
        wall_ns, stage = time.monotonic_ns(), step.name[0]
        spent_ns, self._wall_ns = wall_ns - self._wall_ns, wall_ns
        self.stages_ms[stage] = self.stages_ms.get(stage, 0.0) + spent_ns / 1e6
        if self._costs is not None:
            if spent_ns > LEAST_SAFETY_FACTOR * self._usual_ns((step,)) + LEAST_STALL_NS:
                self._read_cpu()
            spent_ns = max(spent_ns - (self._lag_ns - self._booked_lag_ns), 1)
            self._booked_lag_ns = self._lag_ns
            self._runs.append((step, spent_ns, cut_short))
            if calibrates:
                usual_ns = self._costs.usual_ns(step, spent_ns / step.guess_ns)
                self._speed_ratio = min(usual_ns, spent_ns) / step.guess_ns

    def close(self) -> None:
        """Let the stream's costs learn from this frame, once."""
        if self._costs is not None and not self._is_closed:
            self._costs.learn(self._runs, self._wall_ns - self._began_ns, self._speed_ratio)
        self._is_closed = True
