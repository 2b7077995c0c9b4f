"""A node on a busy computer: what it reports, and the priority that cures it."""

import os
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from superpixel_ros import Segmenter
from testbed.session import frame

PROBE = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(7))"


@pytest.mark.parametrize(
    ("budget_ms", "level"), [(20.0, DiagnosticStatus.WARN), (0.0, DiagnosticStatus.OK)]
)
def test_frames_that_wait_for_the_cpu_are_reported_with_the_cure(
    session, report_saying, picture, monkeypatch, budget_ms, level
):
    session.node(budget_ms=budget_ms)
    labels, camera, call = session.output("labels"), session.publisher(), Segmenter.__call__

    def stalled(*arguments, **keywords):
        time.sleep(0.03)
        return call(*arguments, **keywords)

    monkeypatch.setattr(Segmenter, "__call__", stalled)
    report = report_saying(
        "frames wait for the CPU", lambda: session.ask(camera, frame(picture()), labels)
    )
    assert "thread_priority" in report.status[0].message and report.status[0].level == level


def test_the_priority_is_in_force_where_the_system_permits_it(session):
    is_permitted = session.start((sys.executable, "-c", PROBE)).popen.wait() == 0
    pid = session.start_ready(thread_priority=7).popen.pid
    scheduled = os.sched_getscheduler(pid), os.sched_getparam(pid).sched_priority
    assert scheduled == ((os.SCHED_FIFO, 7) if is_permitted else (os.SCHED_OTHER, 0))


def test_a_refused_priority_says_how_to_permit_it_and_frames_go_on(
    session, report_saying, picture, monkeypatch, capfd
):
    def refuse(*_arguments):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    session.node(thread_priority=7)
    labels, camera = session.output("labels"), session.publisher()
    report = report_saying("rtprio 7", lambda: session.ask(camera, frame(picture()), labels))
    assert report.status[0].level == DiagnosticStatus.WARN
    assert capfd.readouterr().err.count("limits.conf") == 1
