"""The planner's decisions, on a clock that stands still and with steps that cost their guesses."""

from types import SimpleNamespace

import numpy as np
import pytest

from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.pipeline import budget as budget_module
from superpixel_ros.pipeline.budget import Budget, Costs
from superpixel_ros.pipeline.frame import Frame
from superpixel_ros.pipeline.plan import Plan, Replay, features_step, start_factor
from superpixel_ros.pipeline.work import Work
from superpixel_ros.settings.options import Options

BUDGETS_MS = np.geomspace(100, 0.01, 200)


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(ns=0)
    reads = SimpleNamespace(monotonic_ns=lambda: now.ns, thread_time_ns=lambda: now.ns)
    monkeypatch.setattr(budget_module, "time", reads)
    return now


def frame_of(share=1.0):
    pyramid = Pyramid(np.zeros((1080, 1920), np.uint8), False, None, Options())
    return Frame(None, (), pyramid, round(share * 1080 * 1920), None)


def plan_for(budget_ms=0, tracks=False, **options):
    budget = Budget()
    if budget_ms:
        budget.limit(budget_ms, Costs())
    frame, options = frame_of(), Options(n_segments=1000, **options)
    return Plan(frame, start_factor(frame, options), options, budget, tracks)


def test_without_a_deadline_nothing_is_left_out(clock):
    plan = plan_for(algorithm="ssce")
    clock.ns = 10**12
    assert (plan.start(), plan.passes(4, 3)) == (("ssce", 4), 3)
    assert plan.partition_deadline_ns("ssce", 4) == NEVER and not plan.degraded


def test_less_time_gives_a_coarser_level_then_the_fallback_then_the_floor(clock):
    plans = [plan_for(budget_ms, algorithm="ssce") for budget_ms in BUDGETS_MS]
    starts = [plan.start() for plan in plans]
    own, fallback = [("ssce", 4), ("ssce", 8), ("ssce", 16)], [("plant", 16)]
    assert [start for start in dict.fromkeys(starts) if start != ("plant", 8)] == own + fallback
    assert [plan.degraded for plan in plans] == [start != starts[0] for start in starts]


def test_time_is_kept_back_for_tracking_until_it_is_done(clock):
    tracked, untracked = plan_for(3, tracks=True), plan_for(3)
    assert tracked.partition_deadline_ns("plant", 4) < untracked.partition_deadline_ns("plant", 4)
    assert tracked.partition_deadline_ns("plant", 2) == untracked.partition_deadline_ns("plant", 2)


def test_passes_fall_one_by_one_as_the_time_runs_out(clock):
    plan, passes = plan_for(20), []
    for clock.ns in range(0, 20_000_000, 50_000):
        passes.append(plan.passes(2, 3))
    assert list(dict.fromkeys(passes)) == [3, 2, 1, 0] and plan.degraded


def test_the_partition_must_end_in_time_for_the_graph(clock):
    with_graph, without = (
        plan_for(4, graph=graph).partition_deadline_ns("plant", 4) for graph in (True, False)
    )
    assert 0 < with_graph < without < 4_000_000


def test_the_time_that_depth_takes_is_not_mistaken_for_a_slow_computer(clock):
    frame, budget = frame_of()._replace(depth=np.ones((1080, 1920), np.uint16)), Budget()
    budget.limit(16, Costs())
    clock.ns = 1_800_000  # as on a desktop core
    budget.done(features_step(frame, budget), calibrates=True)
    plan = Plan(frame, 8, Options(n_segments=1000), budget)
    assert (plan.start(), plan.passes(8, 2), plan.degraded) == (("plant", 8), 2, False)


def test_a_replay_does_what_was_done_however_late_it_is(clock):
    work = Work(Options(algorithm="snic", budget_ms=1), "plant", 4, 77, (0, 1, 2))
    plan, clock.ns = Replay(frame_of(), 8, work, Budget()), 10**12
    assert (plan.start(), plan.max_steps, plan.passes(2, 3)) == (("plant", 4), 77, 1)
    assert plan.degraded


@pytest.mark.parametrize(
    ("share", "options", "factor"),
    [
        (1, {}, 8),
        (0.7, {}, 8),
        (0.01, {}, 1),
        (1, {"downscale": 7}, 4),
        (1, {"n_segments": 9000}, 2),
    ],
)
def test_regions_are_formed_on_the_coarsest_level_with_enough_cells(share, options, factor):
    assert start_factor(frame_of(share), Options(**options)) == factor
