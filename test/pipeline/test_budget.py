"""The budget's decisions, on a clock that the test moves by hand."""

from types import SimpleNamespace

import pytest

from superpixel_ros.pipeline import budget as module
from superpixel_ros.pipeline.budget import Budget, Costs, Step

MS = 1_000_000
OPTIONAL, CLOSING = Step(("refine",), MS), Step(("graph",), MS)


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(wall=0, cpu=0)
    reads = SimpleNamespace(monotonic_ns=lambda: now.wall, thread_time_ns=lambda: now.cpu)
    monkeypatch.setattr(module, "time", reads)
    return now


@pytest.fixture
def frame(clock):
    """Return a function that runs one frame, and tells whether the optional step ran and fitted."""
    costs = Costs()

    def run(budget_ms=10, optional_ms=4, load=1):
        budget = Budget()
        budget.limit(budget_ms, costs)
        ran = budget.allows(OPTIONAL, CLOSING)
        for step, cost_ms in [(OPTIONAL, optional_ms)] * ran + [(CLOSING, 3)]:
            clock.cpu, clock.wall = clock.cpu + cost_ms * MS, clock.wall + load * cost_ms * MS
            budget.done(step)
        budget.close()
        return ran, budget.elapsed_ms <= budget_ms

    return run


def test_a_step_that_fits_is_taken_and_one_that_does_not_is_learnt(frame):
    assert all(frame() == (True, True) for _ in range(30))
    tight = [frame(budget_ms=6) for _ in range(100)]
    assert tight == [(False, True)] * 100


def test_load_is_answered_within_ten_frames_and_forgotten_when_it_leaves(frame):
    for _ in range(20):
        frame()
    loaded = [frame(load=2) for _ in range(50)]
    assert loaded[10:] == [(False, True)] * 40
    assert [frame() for _ in range(30)][-1] == (True, True)


def test_one_slow_run_does_not_ban_a_step(frame):
    frame(optional_ms=50)
    assert [frame() for _ in range(40)][-1] == (True, True)


def test_only_the_frames_own_cpu_time_decides_what_it_affords(clock):
    costs = Costs()
    for _ in range(20):
        budget = Budget()
        budget.limit(10, costs)
        clock.wall += 30 * MS  # a stall
        assert budget.affords(OPTIONAL, CLOSING) and not budget.allows(CLOSING)
        clock.cpu, clock.wall = clock.cpu + 3 * MS, clock.wall + 3 * MS
        budget.done(CLOSING)
        budget.close()
    clock.cpu, clock.wall = clock.cpu + 4 * MS, clock.wall + 4 * MS
    assert not budget.affords(CLOSING)


def test_a_frame_that_goes_as_usual_reads_the_cpu_clock_only_as_it_starts(frame, clock):
    for _ in range(20):
        frame()
    reads = []
    module.time.thread_time_ns = lambda: reads.append(clock.cpu) or clock.cpu
    started = clock.cpu
    assert frame() == (True, True) and reads == [started]
